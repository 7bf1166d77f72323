#include "anyrast/edge_gradients.h"

#include "kernels/edge_gradients/params.h"
#include "ops/mesh.h"

namespace anyrast {

DECLARE_LANE_KERNEL("edge_gradients/kernels.h", edge_gradients, EdgeGradientParams)

namespace {

kernels::EdgeGradientParams checked_sizes(const Job& job, const Array& color, const Array& pos, const Array& tri,
                                          const Array& triangle, const Convention& convention) {
  const Images images = Images::of_values(job, triangle, "triangle");
  Images::of_channels(job, color, "color");
  job.check_shape(color, "color", images.with_channels(color.shape[-1]));
  kernels::EdgeGradientParams params{};
  params.mesh = position_sizes(job, pos, tri, images.count(), convention);
  params.grid = images.grid();
  params.viewport = viewport_of(images, convention);
  params.channels = static_cast<int>(color.shape[-1]);
  check_indices(job.operation(), tri, "pos", params.mesh.vertices, convention);
  return params;
}

}  // namespace

void check_edge_gradients(const Array& color, const Array& pos, const Array& tri, const Array& triangle,
                          const Context& context, const Convention& convention) {
  checked_sizes(Job(context, "edge_gradients", color.place), color, pos, tri, triangle, convention);
}

Array edge_gradients(const Array& color, const Array& pos, const Array& tri, const Array& triangle,
                     const Array& gradient, const Context& context, const Convention& convention) {
  Job job(context, "edge_gradients", color.place);
  kernels::EdgeGradientParams params = checked_sizes(job, color, pos, tri, triangle, convention);
  params.color = job.input<float>(color, "color");
  params.pos = job.input<float>(pos, "pos");
  params.tri = job.input<int>(tri, "tri");
  params.triangle = job.input<int>(triangle, "triangle");
  params.grad_color = job.input<float>(gradient, "the gradient", color.shape);
  Array grad_pos;
  params.grad_pos = job.sum(grad_pos, pos.shape);
  job.launch(kernels::edge_gradients, params, {{"channels", params.channels}});
  job.finish();
  return grad_pos;
}

}  // namespace anyrast
