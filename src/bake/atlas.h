#pragma once

#include <cstdint>
#include <vector>

#include "anyrast/context.h"
#include "bake/diffusion.h"
#include "bake/uv_map.h"

namespace anyrast::baking {

/// A texel and a place on the surface that it colours. Where UVs overlap, a texel has several.
struct Sample {
  std::int32_t texel;
  SurfacePoint point;
  Float4 color{};  ///< the weighted sum over the views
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
