// The operations that send a ray from each pixel through a dense grid.
#include "anyrast/blocks.h"
#include "kernels/blocks/params.h"
#include "ops/images.h"

namespace anyrast {

DECLARE_LANE_KERNEL("blocks/march_kernels.h", march_cells, MarchParams)
DECLARE_LANE_KERNEL("blocks/march_kernels.h", march_cells_backward, MarchParams)
DECLARE_LANE_KERNEL("blocks/evidence_kernels.h", count_evidence, EvidenceParams)

namespace blocks {
namespace {

static_assert(limits::evidence_states == 4 * kernels::MOST_STATE_GROUPS);

kernels::CellCounts cell_counts(const Job& job, const Array& array, const char* name, int rank) {
  if (array.shape.rank() != rank || array.shape.elements() == 0) {
    job.refuse(name, " must have ", rank, " axes, none of them empty, but has shape ", array.shape);
  }
  kernels::CellCounts size{};
  for (int axis = 0; axis < 3; ++axis) {
    job.check_limit("cells along one axis", array.shape[axis], limits::grid_side);
    size.along[axis] = static_cast<int>(array.shape[axis]);
  }
  job.check_limit("cells", array.shape[0] * array.shape[1] * array.shape[2], limits::cells);
  return size;
}

Images images_of_rays(const Job& job, const Array& rays, std::int64_t height, std::int64_t width) {
  if (rays.shape.rank() != 3) job.refuse("rays must have shape [N, 4, 4], not ", rays.shape);
  if (height <= 0 || width <= 0) job.refuse("the height and width must be positive, not ", height, " and ", width);
  return {job, {rays.shape[0], height, width}};
}

kernels::MarchParams march_inputs(Job& job, const Array& cells, const Array& rays, const Images& images) {
  kernels::MarchParams params{};
  params.size = cell_counts(job, cells, "cells", 5);
  params.grid = images.grid();
  params.cells =
      job.input<float>(cells, "cells", {cells.shape[0], cells.shape[1], cells.shape[2], kernels::CELL_SIDES, 4});
  params.rays = job.input<float>(rays, "rays", {images.count(), 4, 4});
  return params;
}

}  // namespace

Array march(const Array& cells, const Array& rays, std::int64_t height, std::int64_t width, const Context& context) {
  Job job(context, "march", cells.place);
  const Images images = images_of_rays(job, rays, height, width);
  kernels::MarchParams params = march_inputs(job, cells, rays, images);
  Array image;
  params.image = job.output<float>(image, {images.count(), 4, height, width});
  job.launch(kernels::march_cells, params);
  job.finish();
  return image;
}

Array march_backward(const Array& cells, const Array& rays, const Array& gradient, const Context& context) {
  Job job(context, "march", cells.place);
  if (gradient.shape.rank() != 4) job.refuse("the gradient must have shape [N, 4, H, W], not ", gradient.shape);
  const Images images = images_of_rays(job, rays, gradient.shape[2], gradient.shape[3]);
  kernels::MarchParams params = march_inputs(job, cells, rays, images);
  params.grad_image = job.input<float>(gradient, "the gradient", {images.count(), 4, images.height(), images.width()});
  Array grad_cells;
  params.grad_cells = job.sum(grad_cells, cells.shape);
  job.launch(kernels::march_cells_backward, params);
  job.finish();
  return grad_cells;
}

Evidence count_evidence(const Array& beliefs, const Observations& observations, const Context& context) {
  Job job(context, "count_evidence", beliefs.place);
  const Images images = Images::of_values(job, observations.pixels, "pixels");
  kernels::EvidenceParams params{};
  params.size = cell_counts(job, beliefs, "beliefs", 4);
  job.check_limit("states", beliefs.shape[3], limits::evidence_states);
  params.states = static_cast<int>(beliefs.shape[3]);
  if (params.states % 4 != 0) job.refuse("the number of states must be a multiple of 4, not ", params.states);
  if (!(observations.tolerance > 0)) job.refuse("tolerance must be positive, not ", observations.tolerance);
  params.sharpness = 1 / (observations.tolerance * observations.tolerance);
  params.grid = images.grid();
  params.beliefs = job.input<float>(beliefs, "beliefs");
  params.rays = job.input<float>(observations.rays, "rays", {images.count(), 4, 4});
  params.pixels = job.input<int>(observations.pixels, "pixels");
  params.starts = job.input<float>(observations.starts, "starts", images.shape());
  params.colors = job.input<float>(observations.colors, "colors", {kernels::CELL_SIDES, params.states, 3});
  Evidence evidence;
  params.likelihoods = job.output<float>(evidence.likelihoods, images.shape());
  params.new_starts = job.output<float>(evidence.starts, images.shape());
  params.counts = job.sum(evidence.counts, beliefs.shape);
  job.launch(kernels::count_evidence, params);
  job.finish();
  return evidence;
}

}  // namespace blocks
}  // namespace anyrast
