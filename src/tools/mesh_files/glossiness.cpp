// With f = 0.04, a metallic-roughness surface reflects `base (1 - f) (1 - metallic)` diffusely, and
// `f (1 - metallic) + base metallic` specularly. Given the brightness of both, that is a quadratic for `metallic`.
#include "tools/mesh_files/glossiness.h"

#include <algorithm>
#include <cmath>

#include "core/message.h"
#include "host/parallel.h"
#include "host/vectors.h"

namespace anyrast::mesh_files {
namespace {

constexpr float dielectric = 0.04F;

/// With the weights of BT.601.
float brightness(Float4 color) { return std::sqrt(dot3(color * color, Float4{0.299F, 0.587F, 0.114F})); }

/// `matte` is `base (1 - metallic)`.
float metallic_of(float matte, float specular) {
  if (specular <= dielectric) return 0;
  const float linear = matte + specular - 2 * dielectric;
  const float root = std::sqrt(linear * linear + 4 * dielectric * (specular - dielectric));
  return std::min(2 * (specular - dielectric) / (linear + root), 1.0F);
}

/// NaN gives 0.
std::size_t nearest_step(float share, std::size_t last) {
  return static_cast<std::size_t>(std::min(std::max(0.0F, share), 1.0F) * static_cast<float>(last) + 0.5F);  // NOLINT
}

}  // namespace

void metal_from_glossiness(std::span<std::uint8_t> diffuse, std::span<std::uint8_t> specular,
                           std::span<const float> factors, const SrgbTables& tables) {
  if (diffuse.size() != specular.size() || factors.size() != 7 || tables.to_linear.size() != 256 ||
      tables.to_srgb.empty()) {
    refuse("metal_from_glossiness", "the shapes do not fit");
  }
  const auto linear = [&](const std::uint8_t* texel) {
    return Float4{tables.to_linear[texel[0]], tables.to_linear[texel[1]], tables.to_linear[texel[2]]};
  };
  for_each_index(std::ssize(diffuse) / 4, [&](std::int64_t index) {
    std::uint8_t* const color = &diffuse[4 * index];
    std::uint8_t* const metal = &specular[4 * index];
    const Float4 shine = linear(metal) * load3(factors.data(), 1);
    const float unreflected = 1 - std::max({shine[0], shine[1], shine[2]});
    const Float4 matte = linear(color) * load3(factors.data(), 0) * (unreflected / (1 - dielectric));
    const float metallic = metallic_of(brightness(matte), brightness(shine));
    // The sum of the two parts of the base colour. That of a non-metal is all in the first.
    const Float4 base = metallic > 0 ? matte + shine - dielectric * (1 - metallic) : matte;
    for (int channel = 0; channel < 3; ++channel) {
      color[channel] = tables.to_srgb[nearest_step(base[channel], tables.to_srgb.size() - 1)];
    }
    metal[1] = static_cast<std::uint8_t>(nearest_step(1 - factors[6] * static_cast<float>(metal[3]) / 255, 255));
    metal[2] = static_cast<std::uint8_t>(nearest_step(metallic, 255));
    metal[0] = metal[3] = 255;
  });
}

}  // namespace anyrast::mesh_files
