// The normals that a mesh is shaded with.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace anyrast::mesh_files {

struct ShadingNormals {
  std::vector<float> values;  ///< Rows of three, of unit length or zero.
  bool per_corner;            ///< Otherwise there is a row for each vertex.
};

/// `given` are the file's normals [V, 3], or empty. Those of a face are turned to its front. Where one is zero or not
/// finite, the normal is smooth within creases, and across seams. `corners` are three rows of `positions` to a face.
ShadingNormals shading_normals(std::span<const float> positions, std::span<const std::int32_t> corners,
                               std::span<const float> given);

}  // namespace anyrast::mesh_files
