#pragma once

#include <optional>

#include "anyrast/context.h"

namespace anyrast {

enum class Filter : std::uint8_t { nearest, linear, linear_mipmap_nearest, linear_mipmap_linear };
enum class Boundary : std::uint8_t { wrap, clamp, zero, cube, mirror };

/// Where to sample. Images are [H, W] or [N, H, W].
struct Lookups {
  Array uv;           ///< [..., 2], or directions [..., 3] for a cube.
  Array derivatives;  ///< [..., 4] or [..., 6]: each coordinate's change per column and per row. Optional.
  Array bias;         ///< Added to the mip level. Optional.
};

struct Texture {
  /// float32 [h, w, C] or [1 or N, h, w, C]. A cube has an axis of six faces before h.
  Array texels;
  /// Levels 1 to `levels`, flattened and laid end to end. Each halves the sides of the one before, rounding down.
  Array mips;
  int levels = 0;
};

struct Sampler {
  Filter filter = Filter::linear;
  Boundary boundary = Boundary::wrap;
  /// The boundary along v, if it is not the one along u. A cube has only one.
  std::optional<Boundary> boundary_v{};
  /// The most samples along a pixel's footprint. Above 1 it needs derivatives, a mipmap filter and a 2D texture.
  int anisotropy = 1;
};

/// The number of levels below a texture of these sides.
int mip_levels(std::int64_t height, std::int64_t width);

/// `Texture::mips` for `levels` levels. Each texel is the mean of the area that it covers in the level before.
Array build_mips(const Array& texels, int levels, bool cube, const Context& context = {});

/// Returns [..., C]. A lookup that is not finite gives zeros.
Array texture(const Texture& texture, const Lookups& lookups, Sampler sampler, const Context& context = {});

struct TextureGradients {
  Array texels;
  Array mips;
  Lookups lookups;
};

struct TextureWanted {
  bool texture = true;
  /// The mips came from `build_mips`: their gradient goes to `texels`.
  bool through_mips = true;
  bool lookups = true;
};

TextureGradients texture_backward(const Texture& texture, const Lookups& lookups, Sampler sampler,
                                  const Array& gradient, TextureWanted wanted = {}, const Context& context = {});

}  // namespace anyrast
