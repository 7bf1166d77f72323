#pragma once

#include "anyrast/context.h"

namespace anyrast {

enum class Lobe : std::uint8_t {
  diffuse,  ///< The cosine.
  ggx,      ///< GGX with an alpha of the roughness squared, seen along the normal, times the cosine.
  all,      ///< Every cube that shading needs, as one table [texels, 4].
};

struct PrefilterOptions {
  Lobe lobe = Lobe::diffuse;
  float roughness = 1;  ///< For `ggx`, from 0 to 1.
  int side = 0;         ///< For `all`: that of the sharpest cube, a power of two from 16 to 1024.
  float rotation = 0;   ///< For `all`: degrees about y.
};

struct Prefiltered {
  Array filtered;  ///< Of the cube map's shape, unless the lobe is `all`.
  Array weights;   ///< For the backward pass.
};

/// The mean of light over a lobe around each texel's direction. `picture` is a cube map [6, n, n, 3]; for `all` it may
/// be a lat-long picture [height, width, 3].
Prefiltered prefilter(const Array& picture, const PrefilterOptions& options, const Context& context = {});

/// The gradient of `picture`.
Array prefilter_backward(const Array& picture, const PrefilterOptions& options, const Array& weights,
                         const Array& gradient, const Context& context = {});

}  // namespace anyrast
