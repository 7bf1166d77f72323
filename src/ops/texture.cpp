#include "anyrast/texture.h"

#include "kernels/texture/params.h"
#include "ops/images.h"
#include "ops/pyramid.h"

namespace anyrast {

DECLARE_LANE_KERNEL("texture/flat_kernels.h", sample_flat, TextureParams)
DECLARE_LANE_KERNEL("texture/flat_kernels.h", sample_flat_backward, TextureParams)
DECLARE_LANE_KERNEL("texture/cube_kernels.h", sample_cube, TextureParams)
DECLARE_LANE_KERNEL("texture/cube_kernels.h", sample_cube_backward, TextureParams)
DECLARE_LANE_KERNEL("texture/anisotropic_kernels.h", sample_probes, TextureParams)
DECLARE_LANE_KERNEL("texture/anisotropic_kernels.h", sample_probes_backward, TextureParams)

namespace {

static_assert(static_cast<int>(Filter::linear_mipmap_linear) == kernels::FILTER_MIPMAP_LINEAR);

constexpr const char* filter_names[] = {"nearest", "linear", "linear-mipmap-nearest", "linear-mipmap-linear"};
constexpr const char* boundary_names[] = {"wrap", "clamp", "zero", "cube", "mirror"};
constexpr int kernel_boundaries[] = {kernels::BOUNDARY_WRAP, kernels::BOUNDARY_CLAMP, kernels::BOUNDARY_ZERO,
                                     kernels::BOUNDARY_CUBE, kernels::BOUNDARY_MIRROR};

/// The boundary along v: a `Boundary`, or the same as along u.
enum class SecondBoundary : std::uint8_t { same = std::size(boundary_names) };
constexpr const char* second_boundary_names[] = {"wrap", "clamp", "zero", "cube", "mirror", "same"};

void launch(Job& job, const LaneKernel<kernels::TextureParams>& kernel, const kernels::TextureParams& params) {
  job.launch(kernel, params, {{"channels", params.channels}, {"filter", params.filter}, {"boundary", params.boundary}});
}

/// Each texture's sample at (0, 0) on level 0.
const float* sample_origins(Job& job, kernels::TextureParams params) {
  params.grid = job.flat_grid(params.planes, 1);
  params.uv = job.scratch<float>(2 * std::int64_t{params.planes}, 2 * std::int64_t{params.planes});
  params.derivatives = params.bias = nullptr;
  params.value = job.scratch<float>(std::int64_t{params.planes} * params.channels);
  launch(job, kernels::sample_flat, params);
  return params.value;
}

struct SampleTexture final : Operation {
  Input<float> tex{this, "tex", differentiable};
  Input<float> uv{this, "uv", differentiable};
  Input<float> derivatives{this, "derivatives", optional | differentiable};
  Input<float> bias{this, "bias", optional | differentiable};
  Input<float> mips{this, "mips", optional | differentiable};
  Option<Filter> filter{this, "filter", Filter::linear, filter_names};
  Option<Boundary> boundary{this, "boundary", Boundary::wrap, boundary_names};
  Option<SecondBoundary> second_boundary{this, "boundary_v", SecondBoundary::same, second_boundary_names};
  Option<Size> anisotropy{this, "anisotropy", 1};
  Option<Size> max_level{this, "max_level"};
  Option<bool> fold_mips{this, "fold_mips", true};
  Output<float> value{this, "value", differentiable};
  Output<float> built_mips{this, "built_mips", optional | saved};  ///< If they are needed and not given.
  Pyramid pyramid{};
  Images images;

  SampleTexture() : Operation("texture") {}

  [[nodiscard]] bool cube() const { return *boundary == Boundary::cube; }
  [[nodiscard]] bool anisotropic() const { return (*anisotropy).value > 1; }
  [[nodiscard]] Boundary boundary_v() const {
    return *second_boundary == SecondBoundary::same ? *boundary : static_cast<Boundary>(*second_boundary);
  }

  void check_sampler() const {
    if (*filter > Filter::linear_mipmap_linear || std::max(*boundary, boundary_v()) > Boundary::mirror) {
      refuse("unknown filter or boundary");
    }
    if (cube() != (boundary_v() == Boundary::cube)) refuse("the boundary 'cube' cannot be paired with another");
    check_anisotropy(*this, (*anisotropy).value);
    if (anisotropic() && cube()) refuse("a cube map cannot be filtered with anisotropy");
    if (anisotropic() && (!derivatives || *filter <= Filter::linear)) {
      refuse("anisotropy needs derivatives and a mipmap filter");
    }
    const Shape& shape = tex.shape;
    if (!cube() && shape.rank() >= 4 && shape[-4] == kernels::CUBE_FACES && shape[-3] == shape[-2] &&
        uv.shape.rank() > 0 && uv.shape[-1] == 3) {
      refuse("tex of shape ", shape, " with directions for uv is a cube map, which needs the boundary 'cube'");
    }
  }

  void plan() override {
    check_sampler();
    pyramid = {tex, *filter > Filter::linear ? (*max_level).value : 0, cube()};
    images = Images::of_channels(uv);
    const int coordinates = cube() ? 3 : 2;
    uv.require_shape(images.with_channels(coordinates));
    if (pyramid.batch != 1 && pyramid.batch != images.count()) {
      refuse("tex is a batch of ", pyramid.batch, ", but uv is a batch of ", images.count());
    }
    value.plan(images.with_channels(tex.side(-1)));
    if (!mips && *filter > Filter::linear) built_mips.plan({traced_mips_size(tex, *max_level)});
    if (pyramid.levels == 0 && !anisotropic()) return;
    if (mips && pyramid.levels > 0) mips.require_shape({pyramid.mips_size()});
    if (derivatives) derivatives.require_shape(images.with_channels(2 * coordinates));
    if (bias) bias.require_shape(images.shape());
  }

  kernels::TextureParams read_inputs(Job& job) {
    kernels::TextureParams params{};
    params.grid = images.flat_grid(job);
    params.width = pyramid.width;
    params.height = pyramid.height;
    params.channels = pyramid.channels;
    params.planes = pyramid.batch * pyramid.faces;
    params.planes_per_image = pyramid.batch == 1 ? 0 : pyramid.faces;
    params.filter = static_cast<int>(*filter);
    params.boundary = kernels::mixed_boundary(kernel_boundaries[static_cast<int>(*boundary)],
                                              kernel_boundaries[static_cast<int>(boundary_v())]);
    params.anisotropy = static_cast<int>((*anisotropy).value);
    params.last_level = pyramid.levels;
    params.texels = tex.read(job);
    params.uv = uv.read(job);
    const bool builds = built_mips.planned && !built_mips;
    const float* built = builds ? pyramid.build(job, params.texels, built_mips.write(job)) : nullptr;
    if (pyramid.levels == 0 && !anisotropic()) return params;
    if (pyramid.levels > 0) params.mips = builds ? built : mips ? mips.read(job) : built_mips.read(job);
    params.derivatives = derivatives.read(job);
    params.bias = bias.read(job);
    return params;
  }

  void run(Job& job) override {
    kernels::TextureParams params = read_inputs(job);
    params.value = value.write(job);
    if (anisotropic()) return launch(job, kernels::sample_probes, params);
    // A GPU would spend more on the launch than on those lookups, which all hit its cache.
    if (!cube() && job.gpu() == nullptr) params.origin_value = sample_origins(job, params);
    launch(job, cube() ? kernels::sample_cube : kernels::sample_flat, params);
  }

  void run_backward(Job& job) override {
    kernels::TextureParams params = read_inputs(job);
    params.grad_value = value.read_grad(job);
    const bool to_texels = tex.needs_grad || mips.needs_grad;
    if (to_texels) params.grad_texels = tex.sum_grad(job);
    if (to_texels && pyramid.levels > 0) {
      params.grad_mips = *fold_mips ? job.scratch_sum(pyramid.mips_size()) : mips.sum_grad(job);
    }
    if (uv.needs_grad || derivatives.needs_grad || bias.needs_grad) {
      params.grad_uv = uv.write_grad(job);
      const bool smooth_levels = pyramid.levels > 0 && *filter == Filter::linear_mipmap_linear;
      if ((smooth_levels || anisotropic()) && derivatives) params.grad_derivatives = derivatives.write_grad(job);
      if (smooth_levels && bias) params.grad_bias = bias.write_grad(job);
    }
    const auto& isotropic = cube() ? kernels::sample_cube_backward : kernels::sample_flat_backward;
    launch(job, anisotropic() ? kernels::sample_probes_backward : isotropic, params);
    if (to_texels && *fold_mips) pyramid.fold(job, params.grad_texels, params.grad_mips);
  }

  void assign(const Texture& texture, const Lookups& lookups, Sampler sampler) {
    std::tie(tex, mips, max_level) = std::tie(texture.texels, texture.mips, texture.levels);
    std::tie(uv, derivatives, bias) = std::tie(lookups.uv, lookups.derivatives, lookups.bias);
    std::tie(filter, boundary, anisotropy) = std::tie(sampler.filter, sampler.boundary, sampler.anisotropy);
    second_boundary = static_cast<SecondBoundary>(sampler.boundary_v.value_or(sampler.boundary));
    if (sampler.filter <= Filter::linear) return;
    check_levels(tex, texture.levels, cube());
    if (texture.levels > 0 && !mips) refuse("mips is missing");
  }
};

const Registration<SampleTexture> registration;

}  // namespace

Array texture(const Texture& texture, const Lookups& lookups, Sampler sampler, const Context& context) {
  SampleTexture call;
  call.assign(texture, lookups, sampler);
  call.forward(context);
  return call.value;
}

TextureGradients texture_backward(const Texture& texture, const Lookups& lookups, Sampler sampler,
                                  const Array& gradient, TextureWanted wanted, const Context& context) {
  SampleTexture call;
  call.assign(texture, lookups, sampler);
  std::tie(call.value.grad, call.fold_mips) = std::tie(gradient, wanted.through_mips);
  call.tex.needs_grad = call.mips.needs_grad = wanted.texture;
  call.uv.needs_grad = call.derivatives.needs_grad = call.bias.needs_grad = wanted.lookups;
  call.backward(context);
  return {call.tex.grad, call.mips.grad, {call.uv.grad, call.derivatives.grad, call.bias.grad}};
}

}  // namespace anyrast
