#pragma once

#include <span>

#include "kernels/rasterize/params.h"
#include "ops/images.h"
#include "runtime/job.h"

namespace anyrast {

/// Draws every image by anyrast's own convention, on whichever side `job` runs. `params` brings `pos`, `tri`, `mesh`,
/// the outputs and, if wanted, `behind`, `rules.margin` and the face tests. Faces that name no vertex are skipped.
void rasterize_into(Job& job, kernels::RasterParams params, const Images& images);

inline bool tests_faces(const kernels::RasterParams& params) { return params.faces.materials != nullptr; }
inline bool tests_alpha(const kernels::RasterParams& params) { return tests_faces(params) && params.has_cutouts != 0; }

/// `ranges` has one range for each image, or is empty if every image draws every triangle.
void rasterize_on_cpu(const kernels::RasterParams& params, std::span<const kernels::Range> ranges);
void rasterize_on_gpu(Job& job, kernels::RasterParams& params, std::span<const kernels::Range> ranges);

/// The number of cells that cover `pixels` when each is 2^shift wide.
constexpr int cells_along(int pixels, int shift) { return ((pixels - 1) >> shift) + 1; }

}  // namespace anyrast
