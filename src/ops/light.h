#pragma once

#include "kernels/light/params.h"
#include "ops/operation.h"

namespace anyrast {

/// The texels of a prefiltered environment before a level. Past the mirror level, that is all of them.
int texels_before_level(int mirror_level, int level);

/// The fields of an operation that shades. `anyrast.light.arguments` gives them.
struct LightFields {
  explicit LightFields(Operation* owner);

  /// Without the table of the BRDF, there is no light at all.
  [[nodiscard]] bool is_lit() const { return static_cast<bool>(brdf_table); }
  /// For `plan`.
  void check() const;
  [[nodiscard]] kernels::LightSizes sizes() const;
  kernels::LightTables read(Job& job) const;

  Input<float> environment, lamps, brdf_table;
  Option<bool> conserve_energy;
};

}  // namespace anyrast
