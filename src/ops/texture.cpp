#include "anyrast/texture.h"

#include "kernels/texture/params.h"
#include "ops/images.h"
#include "ops/pyramid.h"

namespace anyrast {

DECLARE_LANE_KERNEL("texture/flat_kernels.h", sample_flat, TextureParams)
DECLARE_LANE_KERNEL("texture/flat_kernels.h", sample_flat_backward, TextureParams)
DECLARE_LANE_KERNEL("texture/cube_kernels.h", sample_cube, TextureParams)
DECLARE_LANE_KERNEL("texture/cube_kernels.h", sample_cube_backward, TextureParams)

namespace {

static_assert(static_cast<int>(Filter::linear_mipmap_linear) == kernels::FILTER_MIPMAP_LINEAR &&
              static_cast<int>(Boundary::cube) == kernels::BOUNDARY_CUBE);

/// The checks and inputs of both passes.
struct Sampling {
  Sampling(Job& job, const Texture& texture, const Lookups& lookups, Sampler sampler)
      : cube(sampler.boundary == Boundary::cube),
        pyramid(job, texture.texels, sampler.filter > Filter::linear ? texture.levels : 0, cube),
        images(Images::of_channels(job, lookups.uv, "uv")) {
    if (sampler.filter > Filter::linear_mipmap_linear || sampler.boundary > Boundary::cube)
      job.refuse("unknown filter or boundary");
    const std::int64_t coordinates = cube ? 3 : 2;
    job.check_shape(lookups.uv, "uv", images.with_channels(coordinates));
    if (pyramid.batch != 1 && pyramid.batch != images.count()) {
      job.refuse("tex is a batch of ", pyramid.batch, ", but uv is a batch of ", images.count());
    }
    params.grid = images.flat_grid(job);
    params.width = pyramid.width;
    params.height = pyramid.height;
    params.channels = pyramid.channels;
    params.planes = pyramid.batch * pyramid.faces;
    params.planes_per_image = pyramid.batch == 1 ? 0 : pyramid.faces;
    params.filter = static_cast<int>(sampler.filter);
    params.boundary = static_cast<int>(sampler.boundary);
    params.last_level = pyramid.levels;
    params.texels = job.input<float>(texture.texels, "tex");
    params.uv = job.input<float>(lookups.uv, "uv");
    if (pyramid.levels == 0) return;

    params.mips = job.input<float>(texture.mips, "mips", {pyramid.mips_size()});
    params.derivatives =
        job.optional_input<float>(lookups.derivatives, "derivatives", images.with_channels(2 * coordinates));
    params.bias = job.optional_input<float>(lookups.bias, "bias", images.shape());
  }

  bool cube;
  Pyramid pyramid;
  Images images;
  kernels::TextureParams params{};
};

void launch(Job& job, const LaneKernel<kernels::TextureParams>& kernel, const kernels::TextureParams& params) {
  job.launch(kernel, params, {{"channels", params.channels}, {"filter", params.filter}, {"boundary", params.boundary}});
}

}  // namespace

Array texture(const Texture& texture, const Lookups& lookups, Sampler sampler, const Context& context) {
  Job job(context, "texture", texture.texels.place);
  auto [cube, pyramid, images, params] = Sampling(job, texture, lookups, sampler);
  Array value;
  params.value = job.output<float>(value, images.with_channels(pyramid.channels));
  launch(job, cube ? kernels::sample_cube : kernels::sample_flat, params);
  job.finish();
  return value;
}

TextureGradients texture_backward(const Texture& texture, const Lookups& lookups, Sampler sampler,
                                  const Array& gradient, TextureWanted wanted, const Context& context) {
  Job job(context, "texture", texture.texels.place);
  auto [cube, pyramid, images, params] = Sampling(job, texture, lookups, sampler);
  params.grad_value = job.input<float>(gradient, "the gradient", images.with_channels(pyramid.channels));
  TextureGradients out;
  if (wanted.texture) params.grad_texels = job.sum(out.texels, texture.texels.shape);
  if (wanted.texture && pyramid.levels > 0) {
    params.grad_mips =
        wanted.through_mips ? job.scratch_sum(pyramid.mips_size()) : job.sum(out.mips, texture.mips.shape);
  }
  if (wanted.lookups) {
    params.grad_uv = job.output<float>(out.lookups.uv, lookups.uv.shape);
    const bool smooth_levels = pyramid.levels > 0 && sampler.filter == Filter::linear_mipmap_linear;
    if (smooth_levels && lookups.derivatives) {
      params.grad_derivatives = job.output<float>(out.lookups.derivatives, lookups.derivatives.shape);
    }
    if (smooth_levels && lookups.bias) params.grad_bias = job.output<float>(out.lookups.bias, lookups.bias.shape);
  }
  launch(job, cube ? kernels::sample_cube_backward : kernels::sample_flat_backward, params);
  if (wanted.texture && wanted.through_mips) pyramid.fold(job, params.grad_texels, params.grad_mips);
  job.finish();
  return out;
}

}  // namespace anyrast
