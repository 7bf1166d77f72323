#include "anyrast/edge_gradients.h"

#include "ops/outlines.h"

namespace anyrast {

namespace {

struct EdgeGradients final : Operation {
  Input<float> color{this, "color", differentiable};
  Input<float> pos{this, "pos", differentiable};
  Input<int> tri{this, "tri", saved}, triangle{this, "triangle", saved};
  Option<bool> flat{this, "flat"}, smooth{this, "smooth"};
  Output<float> copy{this, "copy", differentiable};
  Images images;
  kernels::EdgeGradientParams params{};

  EdgeGradients() : Operation("edge_gradients") {}

  void plan() override {
    if (*flat && *smooth) refuse("colours cannot be both flat and smooth");
    images = Images::of_values(triangle);
    Images::of_channels(color);
    color.require_shape(images.with_channels(color.shape[-1]));
    params.mesh = position_sizes(pos, tri, images);
    copy.plan(images.with_channels(color.side(-1)));
  }

  void check_mesh() const {
    check_indices(tri, pos.name, params.mesh.vertices);
    check_ids(triangle, tri);
  }

  void run(Job& job) override {
    check_mesh();
    copy_image(job, {.from = color.read(job), .to = copy.write(job), .count = color.shape.elements()});
  }

  void run_backward(Job& job) override {
    color.grad = copy.grad;
    if (!pos.needs_grad) return;
    check_mesh();
    params.channels = static_cast<int>(color.shape[-1]);
    params.color = color.read(job);
    params.pos = pos.read(job);
    params.tri = tri.read(job);
    params.triangle = triangle.read(job);
    params.grad_color = copy.read_grad(job);
    params.grad_pos = pos.sum_grad(job);
    params.shading = *flat ? kernels::SHADING_FLAT : *smooth ? kernels::SHADING_SMOOTH : kernels::SHADING_ANY;
    add_edge_gradients(job, images, convention, params);
  }
};

const Registration<EdgeGradients> registration;

}  // namespace

void check_edge_gradients(const Array& color, const Array& pos, const Array& tri, const Array& triangle,
                          const Context& /*context*/, const Convention& convention) {
  EdgeGradients call;
  std::tie(call.color, call.pos, call.tri, call.triangle) = std::tie(color, pos, tri, triangle);
  call.convention = convention;
  call.plan();
  call.check_mesh();
}

Array edge_gradients(const Array& color, const Array& pos, const Array& tri, const Array& triangle,
                     const Array& gradient, const Context& context, const Convention& convention, Shading shading) {
  EdgeGradients call;
  std::tie(call.color, call.pos, call.tri, call.triangle) = std::tie(color, pos, tri, triangle);
  std::tie(call.copy.grad, call.flat, call.convention) = std::tuple(gradient, shading == Shading::flat, convention);
  call.smooth = shading == Shading::smooth;
  call.backward(context);
  return call.pos.grad;
}

}  // namespace anyrast
