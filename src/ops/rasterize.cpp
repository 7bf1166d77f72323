#include "anyrast/rasterize.h"

#include <algorithm>
#include <cmath>

#include "anyrast/limits.h"
#include "ops/mesh.h"
#include "ops/rasterize_plans.h"

namespace anyrast {

DECLARE_LANE_KERNEL("rasterize/backward_kernels.h", rasterize_backward, RasterBackwardParams)

namespace {

Images requested_images(const Job& job, const Array& pos, const RasterizeOptions& options) {
  const std::int64_t height = options.height, width = options.width;
  if (height < 1 || width < 1) job.refuse("resolution must be positive, not (", height, ", ", width, ")");
  job.check_limit("pixels along a side of the resolution", std::max(height, width), limits::image_side);
  if (const Array& ranges = options.ranges) {
    if (ranges.shape.rank() != 2 || ranges.shape[1] != 2)
      job.refuse("ranges must have shape [N, 2], not ", ranges.shape);
    if (ranges.type != Type::int32 || !ranges.place.is_host()) job.refuse("ranges must be int32 and on the host");
    return {job, {ranges.shape[0], height, width}};
  }
  return {job, pos.shape.rank() == 3 ? Shape{pos.shape[0], height, width} : Shape{height, width}};
}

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

kernels::Rules rules_of(const RasterizeOptions& options, const Convention& convention, kernels::Viewport viewport) {
  constexpr float guard_pixels = static_cast<float>(kernels::GUARD_BAND) / static_cast<float>(kernels::SUBPIXELS);
  const float columns = viewport.columns_per_x, rows = std::abs(viewport.rows_per_y);
  const float clockwise_sign = convention.top_down ? 1 : -1;
  return {.near_limit = convention.near_limit,
          .far_limit = convention.far_limit,
          .guard_x = guard_pixels / columns,
          .guard_y = guard_pixels / rows,
          .inverse_guard_x = columns / guard_pixels,
          .inverse_guard_y = rows / guard_pixels,
          .culled_sign = options.cull ? clockwise_sign : 0,
          .margin = options.margin,
          .closed_edges = convention.closed_edges ? 1 : 0,
          .behind_includes_equal = convention.behind_includes_equal ? 1 : 0,
          .tie_flip = convention.later_wins ? 0 : INT32_MAX};
}

}  // namespace

Fragments rasterize(const Array& pos, const Array& tri, const RasterizeOptions& options, const Context& context,
                    const Convention& convention) {
  Job job(context, "rasterize", pos.place);
  const Images images = requested_images(job, pos, options);
  kernels::RasterParams params{};
  params.mesh = position_sizes(job, pos, tri, images.count(), convention);
  params.grid = images.grid();
  params.viewport = viewport_of(images, convention);
  params.rules = rules_of(options, convention, params.viewport);
  params.pos = job.input<float>(pos, "pos");
  params.tri = job.input<int>(tri, "tri");
  params.behind = job.optional_input<float>(options.behind, "behind", images.shape());
  check_indices(job.operation(), tri, "pos", params.mesh.vertices, convention);

  Fragments out;
  if (options.triangle) params.triangle = job.output<int>(out.triangle, images.shape());
  if (options.barycentrics) params.barycentrics = job.output<float>(out.barycentrics, images.with_channels(3));
  if (options.depth) params.depth = job.output<float>(out.depth, images.shape());
  if (options.derivatives) params.derivatives = job.output<float>(out.derivatives, images.with_channels(4));
  if (options.packed) params.packed = job.output<float>(out.packed, images.with_channels(4));

  const std::vector<kernels::Range> ranges = ranges_within(options.ranges, params.mesh.triangles);
  if (job.gpu() == nullptr) {
    rasterize_on_cpu(job, params, ranges);
  } else if (images.count() > 0) {
    rasterize_on_gpu(job, params, ranges);
  }
  job.finish();
  return out;
}

Array rasterize_backward(const Array& pos, const Array& tri, const Array& triangle, const Fragments& gradients,
                         const Context& context, const Convention& convention) {
  Job job(context, "rasterize", pos.place);
  const Images images = Images::of_values(job, triangle, "triangle");
  const auto gradient = [&](const Array& array, const char* name, const Shape& shape) {
    return job.optional_input<float>(array, name, shape);
  };
  kernels::RasterBackwardParams params{};
  params.mesh = position_sizes(job, pos, tri, images.count(), convention);
  params.grid = images.grid();
  params.viewport = viewport_of(images, convention);
  params.damping = convention.barycentric_damping;
  params.pos = job.input<float>(pos, "pos");
  params.tri = job.input<int>(tri, "tri");
  params.triangle = job.input<int>(triangle, "triangle");
  params.grad_barycentrics = gradient(gradients.barycentrics, "the gradient of barycentrics", images.with_channels(3));
  params.grad_packed = gradient(gradients.packed, "the gradient of rast", images.with_channels(4));
  params.grad_depth = gradient(gradients.depth, "the gradient of depth", images.shape());
  params.grad_derivatives = gradient(gradients.derivatives, "the gradient of derivatives", images.with_channels(4));
  Array grad_pos;
  params.grad_pos = job.sum(grad_pos, pos.shape);
  job.launch(kernels::rasterize_backward, params);
  job.finish();
  return grad_pos;
}

}  // namespace anyrast
