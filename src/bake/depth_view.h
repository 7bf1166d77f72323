#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "anyrast/bake.h"
#include "bake/surface.h"
#include "host/vectors.h"

namespace anyrast::baking {

/// Surfaces that are seen more obliquely than this cosine (88 degrees) count as unseen.
constexpr float least_cosine = 0.03F;

/// The mesh as one camera sees it. A place in it is (column, row, depth, w), with pixel centres at whole numbers.
class DepthView {
 public:
  DepthView(const Surface& surface, const Array& faces, const BakeView& view, const Context& context);

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] std::int64_t pixel(int column, int row) const { return std::int64_t{row} * width_ + column; }
  /// The face at a pixel, or -1.
  [[nodiscard]] std::int32_t face_at(std::int64_t pixel) const { return faces_.as<std::int32_t>()[pixel]; }

  [[nodiscard]] Float4 project(const SurfacePoint& point) const {
    const auto [a, b, c] = surface_.at_corners(projected_, point.face);
    const Float4 blended = point.blend(a, b, c);
    Float4 place = blended / blended[3];
    place[3] = blended[3];
    return place;
  }
  [[nodiscard]] bool contains(Float4 place) const {
    return place[3] > 0 && std::abs(place[2]) <= 1 && place[0] > -0.5F && place[1] > -0.5F &&
           place[0] < static_cast<float>(width_) - 0.5F && place[1] < static_cast<float>(height_) - 0.5F;
  }
  /// Along the line of sight at `place`, as long as the number of pixels on a unit of area that faces the camera.
  [[nodiscard]] Float4 ray(Float4 place) const {
    return cross3(rows_[0] - place[0] * rows_[3], rows_[1] - place[1] * rows_[3]) / (place[3] * place[3]);
  }

  /// Whether the surface at a covered pixel runs on, without a jump in depth, to the pixel one step away.
  [[nodiscard]] bool continues(int column, int row, int column_step, int row_step) const;
  /// Whether the point of `face` at `place`, which the view contains, is the first on its line of sight.
  [[nodiscard]] bool sees(std::int32_t face, Float4 place) const;

 private:
  using Slope = std::array<float, 2>;

  [[nodiscard]] float depth_at(std::int64_t pixel) const { return depths_.as<float>()[pixel]; }
  /// How much the depth changes over one pixel's width along the line of sight.
  [[nodiscard]] float depth_of_one_pixel(float depth) const { return pixel_depth_[0] + pixel_depth_[1] * depth; }
  [[nodiscard]] Slope slope_of(std::int32_t face) const;
  [[nodiscard]] bool joins(std::int32_t face, Float4 place, int column, int row) const;
  [[nodiscard]] bool hides(std::int32_t face, Float4 place) const;

  const Surface& surface_;
  int width_, height_;
  std::array<Float4, 4> rows_{};   ///< of the matrix from the surface to places, before the division by w
  std::vector<Float4> projected_;  ///< each vertex under that matrix
  std::vector<Slope> slopes_;      ///< each face's change in depth per column and per row
  std::array<float, 2> pixel_depth_{};
  Array faces_, depths_;
};

}  // namespace anyrast::baking
