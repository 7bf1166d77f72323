// Argument checks and parameters that the operations on a rasterized mesh share.
#pragma once

#include "anyrast/fragments.h"
#include "kernels/mesh/params.h"
#include "ops/images.h"

namespace anyrast {

/// Checks `table`, [V, C] or [1 or N, V, C], and `tri` against each other and the number of images.
kernels::MeshSizes mesh_sizes(const Job& job, const Array& table, const char* name, const Array& tri,
                              std::int64_t images, const Convention& convention);

/// As `mesh_sizes`, for clip-space positions.
kernels::MeshSizes position_sizes(const Job& job, const Array& pos, const Array& tri, std::int64_t images,
                                  const Convention& convention);

void check_triangles(const Job& job, const Array& tri);

/// Refuses host indices outside `table`, unless the convention skips them. Nothing is read back from a GPU.
void check_indices(const char* operation, const Array& tri, const char* table, std::int64_t vertices,
                   const Convention& convention);

kernels::Viewport viewport_of(const Images& images, const Convention& convention);

/// The images of `fragments.packed` if that is given, else of `fragments.triangle`.
Images images_of(const Job& job, const Fragments& fragments);

}  // namespace anyrast
