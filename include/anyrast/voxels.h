#pragma once

#include <optional>
#include <vector>

#include "anyrast/bake.h"
#include "anyrast/blocks.h"
#include "anyrast/progress.h"

namespace anyrast::blocks {

namespace limits {
/// In `voxelize`: about how many times a face passes from one cell into another, over all faces.
constexpr std::int64_t crossings = 1 << 26;
}  // namespace limits

struct SurfaceMaterial {
  MapLookup color;
  MapLookup alpha;                    ///< Its first channel counts.
  std::optional<float> alpha_cutoff;  ///< If set, alpha becomes 1 from this value up, and 0 below.
  bool uses_uv2 = false;
};

/// Arrays on the host. Faces that are not finite or have no area are passed over.
struct ColoredMesh {
  Array vertices;        ///< float32 [V, 3]
  Array faces;           ///< int32 [F, 3]
  Array uv;              ///< float32 [V, 2]. Only textures need it.
  Array uv2;             ///< The same, for the materials that use it.
  Array colors;          ///< none, or float32 [V, 4], which multiply the materials' colour and alpha
  Array face_materials;  ///< none for 0, or int32 [F]
  std::vector<SurfaceMaterial> materials;
};

struct Voxels {
  Cell grid_size{};
  Array positions;   ///< int32 [N, 3], in lexicographic order.
  Array colors;      ///< float32 [N, 3]: the mean of the surface in the cell, or else in the nearest that has any.
  Array open_sides;  ///< uint8 [N]: a bit for each of `sides` whose next cell is outside.
};

/// The cells that the surface passes through, and if `solid` those that they enclose. The grid just holds the mesh,
/// with `size` cells along its longest side. Surface that is nearly transparent does not count.
Voxels voxelize(const ColoredMesh& mesh, int size, bool solid = true, const Progress& progress = {});

}  // namespace anyrast::blocks
