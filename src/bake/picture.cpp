#include "bake/picture.h"

#include <cmath>

#include "bake/nearest_site.h"
#include "bake/parallel.h"

namespace anyrast::baking {
namespace {

constexpr std::uint8_t least_alpha = 128;
/// How far a painted outline may lie inside the mesh's own, as a share of the picture's side.
constexpr float deepest_intrusion = 1.0F / 64;
/// Colours this close, in levels of 255, are the same background.
constexpr float background_tolerance = 16;

/// Calls `visit(column_step, row_step)` for each of the four neighbours that are inside the view.
template <class Visit>
void for_neighbours(const DepthView& view, int column, int row, const Visit& visit) {
  if (column > 0) visit(-1, 0);
  if (column + 1 < view.width()) visit(1, 0);
  if (row > 0) visit(0, -1);
  if (row + 1 < view.height()) visit(0, 1);
}

}  // namespace

Picture::Picture(const Array& image, const DepthView& view)
    : view_(view),
      pixels_(image.as<std::uint8_t>()),
      channels_(image.shape[2]),
      clearances_(Array::allocate(Type::float32, {view.height(), view.width()})) {
  std::vector<std::uint8_t> outlines = find_outlines();
  mark_intruding_background(outlines);
  find_nearest_sites(outlines, view.width(), [&](int row, std::span<const Site> nearest) {
    float* clearances = clearances_.as<float>() + view.pixel(0, row);
    for (int column = 0; column < view.width(); ++column) {
      const auto across = static_cast<float>(nearest[column].column - column);
      const auto down = static_cast<float>(nearest[column].row - row);
      clearances[column] = std::sqrt(across * across + down * down);
    }
  });
}

bool Picture::shows_surface(std::int64_t pixel) const {
  return view_.face_at(pixel) >= 0 && (channels_ < 4 || pixels_[4 * pixel + 3] >= least_alpha);
}

/// The background, and the pixels on both sides of a jump in depth.
std::vector<std::uint8_t> Picture::find_outlines() const {
  std::vector<std::uint8_t> outlines(view_.pixel(0, view_.height()), 1);
  for_rows(view_.height(), [&](int row) {
    for (int column = 0; column < view_.width(); ++column) {
      if (!shows_surface(view_.pixel(column, row))) continue;
      bool inside = true;
      for_neighbours(view_, column, row, [&](int column_step, int row_step) {
        inside = inside && shows_surface(view_.pixel(column + column_step, row + row_step)) &&
                 view_.continues(column, row, column_step, row_step);
      });
      outlines[view_.pixel(column, row)] = inside ? 0 : 1;
    }
  });
  return outlines;
}

/// A generated picture often shows the object a little thinner than the mesh is. So follow the background's colour
/// inwards. Only a run that soon ends at another colour is background: a white horn on white stays.
void Picture::mark_intruding_background(std::vector<std::uint8_t>& outlines) const {
  const auto reach = static_cast<int>(deepest_intrusion * static_cast<float>(std::max(view_.width(), view_.height())));
  const auto follow = [&](int column, int row, int column_step, int row_step) {
    const std::int64_t stride = view_.pixel(column_step, row_step);
    const std::int64_t start = view_.pixel(column, row);
    if (view_.face_at(start - stride) >= 0) return;
    const Float4 background = color_at(start - stride);
    for (int run = 0; run <= reach; ++run, column += column_step, row += row_step) {
      if (column < 0 || row < 0 || column >= view_.width() || row >= view_.height()) return;
      if (!shows_surface(start + run * stride)) return;
      if (length3(color_at(start + run * stride) - background) > background_tolerance) {
        for (int i = 0; i <= run; ++i) outlines[start + i * stride] = 1;
        return;
      }
    }
  };
  for (int row = 0; row < view_.height(); ++row) {
    for (int column = 0; column < view_.width(); ++column) {
      if (view_.face_at(view_.pixel(column, row)) < 0 || outlines[view_.pixel(column, row)] == 0) continue;
      for_neighbours(view_, column, row,
                     [&](int column_step, int row_step) { follow(column, row, -column_step, -row_step); });
    }
  }
}

}  // namespace anyrast::baking
