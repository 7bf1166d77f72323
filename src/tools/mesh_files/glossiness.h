// From glTF's specular-glossiness maps to its metallic-roughness ones.
#pragma once

#include <cstdint>
#include <span>

namespace anyrast::mesh_files {

struct SrgbTables {
  std::span<const float> to_linear;       ///< For each of the 256 levels.
  std::span<const std::uint8_t> to_srgb;  ///< In even steps of linear light, from 0 to 1.
};

/// Turns RGBA `diffuse` into the base colour, and `specular` into metallic-roughness. The seven `factors`, from 0 to 1,
/// are those of the diffuse colour, the specular one and glossiness. The results include them.
void metal_from_glossiness(std::span<std::uint8_t> diffuse, std::span<std::uint8_t> specular,
                           std::span<const float> factors, const SrgbTables& tables);

}  // namespace anyrast::mesh_files
