// Blending the outlines among the samples of a colour image, as `antialias` does.
#include "kernels/render/smoothing_params.h"
#include "ops/draw.h"
#include "ops/outlines.h"

namespace anyrast {

DECLARE_LANE_KERNEL("render/smoothing_kernels.h", mix_marked, SmoothingParams)
DECLARE_LANE_KERNEL("render/smoothing_kernels.h", copy_marked, SmoothingParams)

const int* DrawMesh::mark_outlines(Job& job, const Shading& shading, int* kinds) const {
  const int* nearest = shading.triangle;
  if (is_layered()) {
    int* of_all_faces = job.scratch<int>(sample_count());
    rasterize(job, shading, kernels::ALL_FACES, {.triangle = of_all_faces});
    nearest = of_all_faces;
  }
  const kernels::CrossingLayout layout = crossing_layout(sample_images_, mesh_);
  const std::int64_t marks = kernels::mark_words(layout);
  int* crossings = job.scratch<int>(marks + 2 * layout.pixels, marks);
  find_outlines(job, sample_images_, convention,
                {.pos = shading.pos, .tri = shading.tri, .triangle = nearest, .crossings = crossings, .mesh = mesh_});
  if (kinds == nullptr) return crossings;
  job.launch(kernels::mix_marked, {.crossings = crossings,
                                   .pixel_kinds = kinds,
                                   .grid = grid_of_marks(job, sample_images_),
                                   .layout = layout,
                                   .side = shading.side});
  return crossings;
}

void DrawMesh::blend_outlines(Job& job, const Shading& shading, const int* crossings) const {
  const kernels::SmoothingParams marked{.crossings = crossings,
                                        .samples = shading.image,
                                        .copy = job.scratch<float>(4 * sample_count()),
                                        .grid = grid_of_marks(job, sample_images_),
                                        .layout = crossing_layout(sample_images_, mesh_),
                                        .channels = 4};
  job.launch(kernels::copy_marked, marked);
  blend_marked(job, {.color = marked.copy,
                     .pos = shading.pos,
                     .tri = shading.tri,
                     .crossings = crossings,
                     .blended = shading.image,
                     .grid = marked.grid,
                     .layout = marked.layout,
                     .mesh = mesh_,
                     .viewport = shading.viewport,
                     .channels = 4});
}

}  // namespace anyrast
