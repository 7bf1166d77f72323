#include "ops/light.h"

namespace anyrast {
namespace {

/// Zero if no environment has that many texels.
int mirror_level_of(std::int64_t texels) {
  for (int level = kernels::MIN_MIRROR_LEVEL; level <= kernels::MAX_MIRROR_LEVEL; ++level) {
    if (texels_before_level(level, level + 1) == texels) return level;
  }
  return 0;
}

}  // namespace

int texels_before_level(int mirror_level, int level) {
  int texels = 0;
  for (int earlier = kernels::DIFFUSE_LEVEL; earlier < level; ++earlier) {
    texels += kernels::bordered_texels(kernels::level_side(mirror_level, earlier));
  }
  return texels;
}

LightFields::LightFields(Operation* owner)
    : environment(owner, "environment", Operation::optional | Operation::differentiable),
      lamps(owner, "lamps", Operation::optional | Operation::differentiable),
      brdf_table(owner, "brdf_table", Operation::optional | Operation::saved),
      conserve_energy(owner, "conserve_energy", true) {}

void LightFields::check() const {
  if (!is_lit() && !environment && !lamps) return;
  const Operation& operation = brdf_table.operation;
  brdf_table.require_shape({kernels::BRDF_PLANES, kernels::BRDF_SIDE, kernels::BRDF_SIDE, 4});
  const Shape& texels = environment.shape;
  if (environment && (texels.rank() != 2 || texels[1] != 4 || mirror_level_of(texels[0]) == 0)) {
    operation.refuse("environment must be prefiltered, and none has shape ", texels);
  }
  if (!lamps) return;
  lamps.require_shape({lamps.shape[0], 2, 3});
  operation.check_limit("directional lights", lamps.shape[0], 1 << 16);
}

kernels::LightSizes LightFields::sizes() const {
  return {lamps ? static_cast<int>(lamps.shape[0]) : 0, environment ? mirror_level_of(environment.shape[0]) : 0,
          *conserve_energy ? 1 : 0};
}

kernels::LightTables LightFields::read(Job& job) const {
  return {environment.read(job), lamps.read(job), brdf_table.read(job), nullptr, nullptr};
}

}  // namespace anyrast
