#pragma once

#include <cstdint>
#include <vector>

#include "anyrast/array.h"
#include "anyrast/context.h"
#include "bake/diffusion.h"
#include "bake/surface.h"

namespace anyrast::baking {

/// A texel and a place on the surface that it colours. Where UVs overlap, a texel has several.
struct Sample {
  std::int32_t texel;
  SurfacePoint point;
  Float4 color{};  ///< the weighted sum over the views
};

/// A mesh's UVs in units of texels.
class UvMap {
 public:
  UvMap(const Surface& surface, const Array& uv, int size) : surface_(surface), uv_(uv), size_(size) {}

  [[nodiscard]] const Surface& surface() const { return surface_; }
  [[nodiscard]] const Array& uv() const { return uv_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] Double2 corner(std::int32_t corner) const {
    const float* uv = uv_.as<float>() + 2 * std::int64_t{surface_.vertex(corner)};
    return Double2{uv[0], uv[1]} * static_cast<double>(size_);
  }
  /// Twice the face's area, negative where it is mirrored.
  [[nodiscard]] double signed_area(std::int32_t face) const {
    return cross2(corner(3 * face + 1) - corner(3 * face), corner(3 * face + 2) - corner(3 * face));
  }
  /// The changes in a point's two weights from one texel to the next column, then to the next row.
  [[nodiscard]] Float4 texel_steps(std::int32_t face) const {
    const double area = signed_area(face);
    if (area == 0) return Float4{};
    const Double2 second = (corner(3 * face + 1) - corner(3 * face)) / area;
    const Double2 third = (corner(3 * face + 2) - corner(3 * face)) / area;
    return Float4{static_cast<float>(third[1]), static_cast<float>(-second[1]), static_cast<float>(-third[0]),
                  static_cast<float>(second[0])};
  }
  /// A texel's sides on the surface: along its row, and along its column.
  [[nodiscard]] std::array<Float4, 2> texel_sides(std::int32_t face) const {
    const Float4 steps = texel_steps(face);
    const auto [a, b, c] = surface_.at_corners(surface_.positions(), face);
    return {steps[0] * (b - a) + steps[1] * (c - a), steps[2] * (b - a) + steps[3] * (c - a)};
  }
  /// The texel that holds `place`, as the texture repeats.
  [[nodiscard]] std::int32_t texel_at(Double2 place) const {
    const auto wrap = [&](double coordinate) {
      return static_cast<std::int32_t>(std::floor(coordinate) - size_ * std::floor(std::floor(coordinate) / size_));
    };
    return wrap(place[1]) * size_ + wrap(place[0]);
  }

 private:
  const Surface& surface_;
  const Array& uv_;
  int size_;
};

/// Which part of the surface each texel stands for.
struct Atlas {
  static constexpr std::int32_t unused = -1;
  static constexpr int band_height = 16;

  /// The samples of `band_height` rows, which no other band shares a texel with.
  struct Band {
    std::vector<Sample> samples;
    std::size_t interior_count;  ///< how many lie inside a face; those of the rims come after them
  };

  std::vector<Band> bands;
  /// For each texel, a number that it shares with the other texels of its chart, or `unused`.
  std::vector<std::int32_t> charts;
  /// Texels that are neighbours on the surface, though not in the texture.
  std::vector<Link> seams;
  bool overlaps = false;
};

/// Samples the texels inside the faces, and the rim around each chart that bilinear filtering reads.
Atlas build_atlas(const UvMap& map, const Context& context);

}  // namespace anyrast::baking
