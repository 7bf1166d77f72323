// Argument checks and parameters that the operations on a rasterized mesh share.
#pragma once

#include "kernels/mesh/params.h"
#include "ops/images.h"

namespace anyrast {

/// Checks `table`, [V, C] or [1 or N, V, C], and `tri` against each other and the number of images.
kernels::MeshSizes mesh_sizes(const ArrayField& table, const ArrayField& tri, const Images& images);

/// As `mesh_sizes`, for clip-space positions.
kernels::MeshSizes position_sizes(const ArrayField& pos, const ArrayField& tri, const Images& images);

void check_triangles(const ArrayField& tri);

// The next three read data, so they belong to `run`. They pass over a GPU's arrays, and where the convention says so.

/// Refuses a vertex index that is outside `table`.
void check_indices(const ArrayField& tri, const char* table, std::int64_t vertices);

/// Refuses a face's material that does not exist.
void check_material_indices(const ArrayField& face_materials, int materials);

/// Refuses an id past the end of `tri`. `ids` is an image of int32, or packed fragments.
void check_ids(const ArrayField& ids, const ArrayField& tri);

kernels::Viewport viewport_of(const Images& images, const Convention& convention);

}  // namespace anyrast
