#include "anyrast/antialias.h"

#include "kernels/antialias/params.h"
#include "ops/outlines.h"

namespace anyrast {

DECLARE_LANE_KERNEL("antialias/kernels.h", antialias, AntialiasParams)
DECLARE_LANE_KERNEL("antialias/kernels.h", antialias_backward, AntialiasParams)

namespace {

constexpr const char* rule_names[] = {"anyrast", "nvdiffrast"};

void launch(Job& job, const LaneKernel<kernels::AntialiasParams>& kernel, const kernels::AntialiasParams& params) {
  job.launch(kernel, params, {{"channels", params.channels}, {"like_nvdiffrast", params.like_nvdiffrast}});
}

struct Antialias final : Operation {
  Input<float> color{this, "color", differentiable};
  Input<float> pos{this, "pos", differentiable};
  Input<int> tri{this, "tri", saved};
  Input<int> triangle{this, "triangle", optional}, topology{this, "topology", optional};
  Input<float> depth{this, "depth", optional}, rast{this, "rast", optional};
  Option<AntialiasRule> rule{this, "rule", AntialiasRule::anyrast, rule_names};
  Option<float> boost{this, "boost", 1};
  Output<float> blended{this, "blended", differentiable};
  Output<std::uint8_t> crossings{this, "crossings", saved};
  Images images;
  kernels::AntialiasParams params{};

  Antialias() : Operation("antialias") {}

  void plan_backward() override {
    images = Images::of_channels(color);
    params.mesh = position_sizes(pos, tri, images);
    params.like_nvdiffrast = *rule == AntialiasRule::nvdiffrast ? 1 : 0;
    blended.plan(images.with_channels(color.side(-1)));
    crossings.plan(images.with_channels(kernels::CROSSING_BYTES));
  }

  void plan() override {
    plan_backward();
    if (rast) rast.require_shape(images.with_channels(4));
    if (!rast) triangle.require_shape(images.shape());
    if (!rast && params.like_nvdiffrast != 0) depth.require_shape(images.shape());
    if (topology) topology.require_shape(tri.shape);
  }

  void read_inputs(Job& job) {
    params.grid = grid_of_marks(job, images);
    params.viewport = viewport_of(images, convention);
    params.channels = static_cast<int>(color.shape[-1]);
    params.layout = crossing_layout(images, params.mesh);
    params.color = color.read(job);
    params.pos = pos.read(job);
    params.tri = tri.read(job);
  }

  void run(Job& job) override {
    read_inputs(job);
    kernels::OutlineParams search{
        .pos = params.pos, .tri = params.tri, .mesh = params.mesh, .like_nvdiffrast = params.like_nvdiffrast};
    search.packed = rast.read(job);
    if (!rast) search.triangle = triangle.read(job);
    if (!rast && params.like_nvdiffrast != 0) search.depth = depth.read(job);
    check_indices(tri, pos.name, params.mesh.vertices);
    check_ids(rast ? static_cast<ArrayField&>(rast) : triangle, tri);
    params.crossings = search.crossings = reinterpret_cast<int*>(crossings.write(job));
    params.blended = blended.write(job);
    copy_image(job, {.from = params.color,
                     .to = params.blended,
                     .cleared = search.crossings,
                     .count = color.shape.elements(),
                     .cleared_count = kernels::mark_words(params.layout)});
    find_outlines(job, images, convention, search);
    blend_marked(job, params);
  }

  void run_backward(Job& job) override {
    read_inputs(job);
    params.crossings = reinterpret_cast<const int*>(crossings.read(job));
    params.grad_blended = blended.read_grad(job);
    if (params.like_nvdiffrast != 0) {
      params.one_sided_midpoint = convention.one_sided_midpoint ? 1 : 0;
      params.damping = convention.crossing_damping;
    }
    params.boost = *boost;
    if (color.needs_grad) {
      params.grad_color = color.write_grad(job);
      copy_image(job, {.from = params.grad_blended, .to = params.grad_color, .count = color.shape.elements()});
    }
    if (pos.needs_grad) params.grad_pos = pos.sum_grad(job);
    launch(job, kernels::antialias_backward, params);
  }
};

const Registration<Antialias> registration;

}  // namespace

void blend_marked(Job& job, const kernels::AntialiasParams& params) { launch(job, kernels::antialias, params); }

Antialiased antialias(const Array& color, const Array& pos, const Array& tri, const Fragments& fragments,
                      const Array& topology, const Context& context, const Convention& convention, AntialiasRule rule) {
  Antialias call;
  std::tie(call.color, call.pos, call.tri, call.rule, call.convention) = std::tie(color, pos, tri, rule, convention);
  std::tie(call.triangle, call.depth, call.rast, call.topology) =
      std::tie(fragments.triangle, fragments.depth, fragments.packed, topology);
  call.forward(context);
  return {call.blended, call.crossings};
}

AntialiasGradients antialias_backward(const Array& color, const Array& pos, const Array& tri,
                                      const Fragments& /*fragments*/, const Array& crossings, const Array& gradient,
                                      AntialiasWanted wanted, const Context& context, const Convention& convention,
                                      AntialiasRule rule) {
  Antialias call;
  std::tie(call.color, call.pos, call.tri, call.rule, call.convention) = std::tie(color, pos, tri, rule, convention);
  std::tie(call.crossings, call.blended.grad) = std::tie(crossings, gradient);
  std::tie(call.color.needs_grad, call.pos.needs_grad, call.boost) = std::tie(wanted.color, wanted.pos, wanted.boost);
  call.backward(context);
  return {call.color.grad, call.pos.grad};
}

}  // namespace anyrast
