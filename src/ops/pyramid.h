#pragma once

#include "ops/operation.h"

namespace anyrast {

/// The sizes of a batch of textures and of their mip levels.
struct Pyramid {
  Pyramid() = default;
  /// Checks the texture's shape. There are as many levels as its size allows, up to `max_level`.
  Pyramid(const ArrayField& tex, std::int64_t max_level, bool cube);

  /// Where a level, 1 or above, starts among the mips. One past the last gives their size.
  [[nodiscard]] std::int64_t level_start(int level) const;
  [[nodiscard]] std::int64_t mips_size() const { return level_start(levels + 1); }

  /// Fills `mips` and returns it.
  float* build(Job& job, const float* texels, float* mips) const;
  /// Adds the gradient of the mips to that of the texels. It changes `grad_mips`.
  void fold(Job& job, float* grad_texels, float* grad_mips) const;

  int batch, faces, height, width, channels, levels;
  /// Where it lies in arrays that it shares with others.
  std::int64_t texels_start = 0, mips_start = 0;
};

/// `Pyramid::mips_size`, in steps that a tracer can follow.
Size traced_mips_size(const ArrayField& tex, const Size& max_level);

void check_anisotropy(const Operation& operation, std::int64_t anisotropy);

/// For the C++ interface, which is given the exact number of levels.
void check_levels(const ArrayField& tex, int levels, bool cube);

}  // namespace anyrast
