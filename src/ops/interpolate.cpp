#include "anyrast/interpolate.h"

#include "kernels/interpolate/params.h"
#include "ops/mesh.h"

namespace anyrast {

DECLARE_LANE_KERNEL("interpolate/kernels.h", interpolate, InterpolateParams)
DECLARE_LANE_KERNEL("interpolate/kernels.h", interpolate_backward, InterpolateParams)

namespace {

kernels::InterpolateParams inputs(Job& job, const Images& images, const Array& attr, const Array& tri,
                                  const Fragments& fragments, const Convention& convention) {
  kernels::InterpolateParams params{};
  params.mesh = mesh_sizes(job, attr, "attr", tri, images.count(), convention);
  params.grid = images.flat_grid(job);
  params.channels = static_cast<int>(attr.shape[-1]);
  params.attr = job.input<float>(attr, "attr");
  params.tri = job.input<int>(tri, "tri");
  if (fragments.packed) {
    params.packed = job.input<float>(fragments.packed, "rast");
  } else {
    params.triangle = job.input<int>(fragments.triangle, "triangle");
    params.barycentrics = job.input<float>(fragments.barycentrics, "barycentrics", images.with_channels(3));
  }
  params.derivatives = job.optional_input<float>(fragments.derivatives, "derivatives", images.with_channels(4));
  return params;
}

}  // namespace

Interpolated interpolate(const Array& attr, const Array& tri, const Fragments& fragments, const Context& context,
                         const Convention& convention) {
  Job job(context, "interpolate", attr.place);
  const Images images = images_of(job, fragments);
  kernels::InterpolateParams params = inputs(job, images, attr, tri, fragments, convention);
  check_indices(job.operation(), tri, "attr", params.mesh.vertices, convention);
  Interpolated out;
  params.value = job.output<float>(out.value, images.with_channels(attr.shape[-1]));
  if (fragments.derivatives) {
    params.value_derivatives = job.output<float>(out.derivatives, images.with_channels(2 * attr.shape[-1]));
  }
  job.launch(kernels::interpolate, params, {{"channels", params.channels}});
  job.finish();
  return out;
}

InterpolateGradients interpolate_backward(const Array& attr, const Array& tri, const Fragments& fragments,
                                          const Interpolated& gradients, InterpolateWanted wanted,
                                          const Context& context, const Convention& convention) {
  Job job(context, "interpolate", attr.place);
  const Images images = images_of(job, fragments);
  if (gradients.derivatives && !fragments.derivatives) job.refuse("derivatives have a gradient, but are missing");
  Fragments used = fragments;
  // The pixels' own slopes matter only to the gradient of `attr`.
  if (!gradients.derivatives || !wanted.attr) used.derivatives = {};
  kernels::InterpolateParams params = inputs(job, images, attr, tri, used, convention);
  params.grad_value =
      job.optional_input<float>(gradients.value, "the gradient of value", images.with_channels(attr.shape[-1]));
  params.grad_value_derivatives = job.optional_input<float>(gradients.derivatives, "the gradient of derivatives",
                                                            images.with_channels(2 * attr.shape[-1]));
  InterpolateGradients out;
  if (wanted.attr) params.grad_attr = job.sum(out.attr, attr.shape);
  if (wanted.fragments) {
    params.grad_weights = fragments.packed ? job.output<float>(out.fragments.packed, images.with_channels(4))
                                           : job.output<float>(out.fragments.barycentrics, images.with_channels(3));
    if (gradients.derivatives) {
      params.grad_derivatives = job.output<float>(out.fragments.derivatives, images.with_channels(4));
    }
  }
  job.launch(kernels::interpolate_backward, params, {{"channels", params.channels}});
  job.finish();
  return out;
}

}  // namespace anyrast
