// Polygons that are stored twice, once for each side.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace anyrast::mesh_files {

/// For each polygon, 1 if another runs through the same positions the other way, and their `labels` differ.
/// `corners` are rows of `positions` [V, 3]. Without `sizes`, all polygons are triangles.
template <class Real>
std::vector<std::uint8_t> find_twins(std::span<const Real> positions, std::span<const std::int32_t> corners,
                                     std::span<const std::int32_t> sizes, std::span<const std::int32_t> labels);

}  // namespace anyrast::mesh_files
