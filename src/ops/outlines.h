// The search for outlines, which `antialias` and `edge_gradients` share.
#pragma once

#include "kernels/antialias/params.h"
#include "kernels/edge_gradients/params.h"
#include "ops/mesh.h"

namespace anyrast {

kernels::CrossingLayout crossing_layout(const Images& images, const kernels::MeshSizes& mesh);

/// Finds which silhouette edge, if any, parts each pair of neighbouring pixels. `params` has the caller's `pos`, `tri`,
/// images, `mesh`, choice of rule, and `crossings` with its marks cleared.
void find_outlines(Job& job, const Images& images, const Convention& convention, kernels::OutlineParams params);

/// Writes to `blended` the marked pixels that change. It reads no other pixel of `color`.
void blend_marked(Job& job, const kernels::AntialiasParams& params);

/// Adds to `grad_pos`, which came from `Job::sum`, the gradient from moving the borders in `color`. `params` also has
/// the caller's `pos`, `tri`, `triangle`, `grad_color`, `mesh`, `channels`, `shading` and any `face_materials`.
void add_edge_gradients(Job& job, const Images& images, const Convention& convention,
                        kernels::EdgeGradientParams params);

/// The grid for a LANE_KERNEL_ON_MARKS.
kernels::Grid grid_of_marks(const Job& job, const Images& images);

/// Copies `count` floats, and clears `cleared_count` words if `cleared` is given. It sets the grid.
void copy_image(Job& job, kernels::CopyParams params);

}  // namespace anyrast
