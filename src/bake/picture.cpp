#include "bake/picture.h"

#include <cmath>

#include "bake/nearest_site.h"
#include "host/parallel.h"

namespace anyrast::baking {
namespace {

constexpr std::uint8_t least_alpha = 128;
/// How far a painted outline may lie inside the mesh's own, as a share of the picture's side.
constexpr float deepest_intrusion = 1.0F / 64;
/// Colours this close, in levels of 255, are the same background.
constexpr float background_tolerance = 16;
/// An outline is still blurred while its contrast with the background grows by this factor from pixel to pixel.
constexpr float least_rise = 1.03F;
/// Keeps bilinear taps off the pixels of an outline, which antialiasing mixes with what lies behind.
constexpr float least_margin = 1.2F;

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
  // A blur of one pixel is the outline itself. A wider one varies with where an edge fell between the original pixels.
  margin_ = least_margin + 1.5F * static_cast<float>(std::max(mark_intruding_background(outlines) - 1, 0));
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

/// A generated picture is blurred, and often shows the object a little thinner than the mesh is. So from a pixel on the
/// mesh's outline, follow the background's colour inwards. Only a run that soon ends at another colour is background:
/// a white horn on white stays.
std::optional<Picture::Intrusion> Picture::follow_background(int column, int row, int column_step, int row_step) const {
  const auto reach = static_cast<int>(deepest_intrusion * static_cast<float>(std::max(view_.width(), view_.height())));
  const Float4 background = color_at(view_.pixel(column - column_step, row - row_step));
  std::optional<Intrusion> found;
  float previous = 0;
  for (int depth = 0; depth <= reach; ++depth, column += column_step, row += row_step) {
    const bool inside = column >= 0 && row >= 0 && column < view_.width() && row < view_.height();
    if (!inside || !shows_surface(view_.pixel(column, row))) break;
    const float contrast = length3(color_at(view_.pixel(column, row)) - background);
    if (found) {
      if (contrast < least_rise * previous) break;
      found->blurred = depth;
    } else if (contrast > background_tolerance) {
      found = {depth, depth};
    }
    previous = contrast;
  }
  return found;
}

/// Returns how deep the background's blur typically reaches. Where one part hides another, it will be the same.
int Picture::mark_intruding_background(std::vector<std::uint8_t>& outlines) const {
  std::vector<int> depths;
  for (int row = 0; row < view_.height(); ++row) {
    for (int column = 0; column < view_.width(); ++column) {
      if (view_.face_at(view_.pixel(column, row)) < 0 || outlines[view_.pixel(column, row)] == 0) continue;
      for_neighbours(view_, column, row, [&](int column_step, int row_step) {
        if (view_.face_at(view_.pixel(column + column_step, row + row_step)) >= 0) return;
        const auto intrusion = follow_background(column, row, -column_step, -row_step);
        depths.push_back(intrusion ? intrusion->blurred : 0);
        if (!intrusion) return;
        for (int i = 0; i <= intrusion->plain; ++i) {
          outlines[view_.pixel(column - i * column_step, row - i * row_step)] = 1;
        }
      });
    }
  }
  if (depths.empty()) return 0;
  const auto median = depths.begin() + std::ssize(depths) / 2;
  std::ranges::nth_element(depths, median);
  return *median;
}

}  // namespace anyrast::baking
