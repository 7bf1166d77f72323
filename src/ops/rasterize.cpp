#include "anyrast/rasterize.h"

#include <algorithm>
#include <cmath>

#include "anyrast/limits.h"
#include "ops/mesh.h"
#include "ops/rasterize_plans.h"

namespace anyrast {

DECLARE_LANE_KERNEL("rasterize/backward_kernels.h", rasterize_backward, RasterBackwardParams)

namespace {

std::vector<kernels::Range> ranges_within(const Array& ranges, int triangles) {
  std::vector<kernels::Range> result;
  for (std::int64_t image = 0; ranges && image < ranges.shape[0]; ++image) {
    const std::int64_t first = ranges.as<int>()[2 * image], count = ranges.as<int>()[2 * image + 1];
    const std::int64_t begin = std::clamp<std::int64_t>(first, 0, triangles);
    const std::int64_t end = std::clamp<std::int64_t>(first + count, begin, triangles);
    result.push_back({static_cast<int>(begin), static_cast<int>(end - begin)});
  }
  return result;
}

kernels::Rules rules_of(bool cull, float margin, const Convention& convention, kernels::Viewport viewport) {
  constexpr float guard_pixels = static_cast<float>(kernels::GUARD_BAND) / static_cast<float>(kernels::SUBPIXELS);
  const float columns = viewport.columns_per_x, rows = std::abs(viewport.rows_per_y);
  const float clockwise_sign = convention.top_down ? 1 : -1;
  return {.near_limit = convention.near_limit,
          .far_limit = convention.far_limit,
          .guard_x = guard_pixels / columns,
          .guard_y = guard_pixels / rows,
          .inverse_guard_x = columns / guard_pixels,
          .inverse_guard_y = rows / guard_pixels,
          .culled_sign = cull ? clockwise_sign : 0,
          .margin = margin,
          .closed_edges = convention.closed_edges ? 1 : 0,
          .behind_includes_equal = convention.behind_includes_equal ? 1 : 0,
          .tie_flip = convention.later_wins ? 0 : INT32_MAX};
}

void draw(Job& job, kernels::RasterParams& params, std::span<const kernels::Range> ranges) {
  if (job.gpu() == nullptr) {
    rasterize_on_cpu(params, ranges);
  } else if (params.grid.images > 0) {
    rasterize_on_gpu(job, params, ranges);
  }
}

struct Rasterize final : Operation {
  Input<float> pos{this, "pos", differentiable};
  Input<int> tri{this, "tri", saved};
  Input<int> ranges{this, "ranges", optional | on_host};
  Input<float> behind{this, "behind", optional};
  Option<Size> height{this, "height"}, width{this, "width"};
  Option<float> margin{this, "margin"};
  Option<bool> cull{this, "cull"};
  Option<bool> with_triangle{this, "with_triangle", true}, with_barycentrics{this, "with_barycentrics"};
  Option<bool> with_depth{this, "with_depth"}, with_derivatives{this, "with_derivatives"}, with_rast{this, "with_rast"};
  Option<bool> detach_derivatives{this, "detach_derivatives"};
  Output<int> triangle{this, "triangle", optional | saved};
  Output<float> barycentrics{this, "barycentrics", optional | differentiable};
  Output<float> depth{this, "depth", optional | differentiable};
  Output<float> derivatives{this, "derivatives", optional | differentiable};
  Output<float> rast{this, "rast", optional | differentiable};
  Images images;
  kernels::MeshSizes mesh{};

  Rasterize() : Operation("rasterize") {}

  void plan() override {
    const Size rows = *height, columns = *width;
    if (rows.value < 1 || columns.value < 1) {
      refuse("resolution must be positive, not (", rows.value, ", ", columns.value, ")");
    }
    check_limit("pixels along a side of the resolution", std::max(rows.value, columns.value), limits::image_side);
    if (ranges) {
      if (ranges.shape.rank() != 2 || ranges.shape[1] != 2) refuse("ranges must have shape [N, 2], not ", ranges.shape);
      if (ranges.type != Type::int32 || !ranges.place.is_host()) refuse("ranges must be int32 and on the host");
      images = {*this, {ranges.side(0), rows, columns}};
    } else {
      images = {*this, pos.shape.rank() == 3 ? Sizes{pos.side(0), rows, columns} : Sizes{rows, columns}};
    }
    plan_images();
    if (behind) behind.require_shape(images.shape());
  }

  void plan_backward() override {
    images = Images::of_values(triangle);
    plan_images();
  }

  void plan_images() {
    mesh = position_sizes(pos, tri, images);
    triangle.plan(images.shape(), *with_triangle);
    barycentrics.plan(images.with_channels(3), *with_barycentrics);
    depth.plan(images.shape(), *with_depth);
    derivatives.plan(images.with_channels(4), *with_derivatives);
    rast.plan(images.with_channels(4), *with_rast);
  }

  template <class Params>
  Params read_mesh(Job& job) const {
    return {.pos = pos.read(job),
            .tri = tri.read(job),
            .grid = images.grid(),
            .mesh = mesh,
            .viewport = viewport_of(images, convention)};
  }

  void run(Job& job) override {
    auto params = read_mesh<kernels::RasterParams>(job);
    params.rules = rules_of(*cull, *margin, convention, params.viewport);
    params.behind = behind.read(job);
    check_indices(tri, pos.name, mesh.vertices);
    params.triangle = triangle.write(job);
    params.barycentrics = barycentrics.write(job);
    params.depth = depth.write(job);
    params.derivatives = derivatives.write(job);
    params.packed = rast.write(job);
    draw(job, params, ranges_within(ranges, mesh.triangles));
  }

  void run_backward(Job& job) override {
    auto params = read_mesh<kernels::RasterBackwardParams>(job);
    params.damping = convention.barycentric_damping;
    params.triangle = triangle.read(job);
    check_ids(triangle, tri);
    params.grad_barycentrics = barycentrics.read_optional_grad(job);
    params.grad_depth = depth.read_optional_grad(job);
    params.grad_derivatives = *detach_derivatives ? nullptr : derivatives.read_optional_grad(job);
    params.grad_packed = rast.read_optional_grad(job);
    params.grad_pos = pos.sum_grad(job);
    job.launch(kernels::rasterize_backward, params);
  }
};

const Registration<Rasterize> registration;

}  // namespace

void rasterize_into(Job& job, kernels::RasterParams params, const Images& images) {
  params.grid = images.grid();
  params.viewport = viewport_of(images, {});
  params.rules = rules_of(false, params.rules.margin, {}, params.viewport);
  draw(job, params, {});
}

Fragments rasterize(const Array& pos, const Array& tri, const RasterizeOptions& options, const Context& context,
                    const Convention& convention) {
  Rasterize call;
  std::tie(call.pos, call.tri, call.convention) = std::tie(pos, tri, convention);
  std::tie(call.height, call.width, call.ranges, call.behind, call.margin, call.cull) =
      std::tie(options.height, options.width, options.ranges, options.behind, options.margin, options.cull);
  std::tie(call.with_triangle, call.with_barycentrics, call.with_depth, call.with_derivatives, call.with_rast) =
      std::tie(options.triangle, options.barycentrics, options.depth, options.derivatives, options.packed);
  call.forward(context);
  return {call.triangle, call.barycentrics, call.depth, call.derivatives, call.rast};
}

Array rasterize_backward(const Array& pos, const Array& tri, const Array& triangle, const Fragments& gradients,
                         const Context& context, const Convention& convention) {
  Rasterize call;
  std::tie(call.pos, call.tri, call.triangle, call.convention) = std::tie(pos, tri, triangle, convention);
  std::tie(call.barycentrics.grad, call.depth.grad, call.derivatives.grad, call.rast.grad) =
      std::tie(gradients.barycentrics, gradients.depth, gradients.derivatives, gradients.packed);
  call.backward(context);
  return call.pos.grad;
}

}  // namespace anyrast
