#include "anyrast/blocks.h"
#include "anyrast/limits.h"
#include "kernels/blocks/params.h"
#include "ops/images.h"

namespace anyrast {

DECLARE_LANE_KERNEL("blocks/paint_kernels.h", paint_faces, PaintParams)
DECLARE_LANE_KERNEL("blocks/paint_kernels.h", paint_faces_backward, PaintParams)

namespace blocks {
namespace {

kernels::PaintParams inputs(Job& job, const Array& values, const Array& triangle) {
  if (values.shape.rank() != 2 || values.shape[0] == 0) {
    job.refuse("values must have shape [F + 1, C], not ", values.shape);
  }
  if (triangle.shape.rank() != 3) job.refuse("triangle must have shape [N, H, W], not ", triangle.shape);
  job.check_limit("faces", values.shape[0], anyrast::limits::triangles);
  job.check_limit("channels", values.shape[1], anyrast::limits::channels);
  kernels::PaintParams params{};
  params.grid = Images(job, triangle.shape).flat_grid(job);
  params.faces = static_cast<int>(values.shape[0] - 1);
  params.channels = static_cast<int>(values.shape[1]);
  params.triangle = job.input<int>(triangle, "triangle");
  return params;
}

Shape planes(const Array& values, const Array& triangle) {
  return {triangle.shape[0], values.shape[1], triangle.shape[1], triangle.shape[2]};
}

}  // namespace

Array paint(const Array& values, const Array& triangle, const Context& context) {
  Job job(context, "paint", values.place);
  kernels::PaintParams params = inputs(job, values, triangle);
  params.values = job.input<float>(values, "values");
  Array image;
  params.image = job.output<float>(image, planes(values, triangle));
  job.launch(kernels::paint_faces, params);
  job.finish();
  return image;
}

Array paint_backward(const Array& values, const Array& triangle, const Array& gradient, const Context& context) {
  Job job(context, "paint", values.place);
  kernels::PaintParams params = inputs(job, values, triangle);
  params.grad_image = job.input<float>(gradient, "the gradient", planes(values, triangle));
  Array grad_values;
  params.grad_values = job.sum(grad_values, values.shape);
  job.launch(kernels::paint_faces_backward, params);
  job.finish();
  return grad_values;
}

}  // namespace blocks
}  // namespace anyrast
