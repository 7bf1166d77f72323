// The colour of a mesh that has see-through faces.
#include "ops/draw.h"

namespace anyrast {

DECLARE_LANE_KERNEL("render/layer_kernels.h", peel_layer, LayerParams)
DECLARE_LANE_KERNEL("render/layer_kernels.h", split_borders, LayerParams)
DECLARE_LANE_KERNEL("render/layer_kernels.h", blend_layer, LayerParams)
DECLARE_LANE_KERNEL("render/layer_kernels.h", blend_layer_backward, LayerParams)
DECLARE_LANE_KERNEL("render/layer_kernels.h", finish_layers, LayerParams)
DECLARE_LANE_KERNEL("render/layer_kernels.h", finish_layers_backward, LayerParams)

/// Goes through the layers, as often as it is asked to, in the same memory.
struct DrawMesh::Layers {
  /// Draws the opaque faces into `solid`.
  Layers(const DrawMesh& call, Job& job, const Shading& shading, int* solid) : call(call), job(job), solid(solid) {
    auto* solid_depth = job.scratch<float>(count);
    call.rasterize(job, shading, kernels::SOLID_FACES, {.triangle = solid, .depth = solid_depth});
    params = {.solid_triangle = solid,
              .solid_depth = solid_depth,
              .layer = layer,
              .passed = passed,
              .gathered = job.scratch<float>(4 * count, 4 * count),
              .absorbed = job.scratch<float>(4 * count, 4 * count),
              .grid = shading.grid,
              .linear = shading.linear};
  }

  /// Shades each layer from the front, and then calls `blend`. Its `params` and `shading` are that layer's.
  template <class Blend>
  void each(Shading& shading, const Blend& blend) {
    std::tie(shading.image, shading.passed) = std::tie(layer, passed);
    shading.linear = shading.skips_empty = 1;
    shading.triangle = params.triangle = peeled;
    for (std::int64_t index = 0; index < (*call.layers).value; ++index) {
      if (!peel(shading, index)) break;
      call.shade(job, shading);
      blend();
    }
    shading.triangle = params.triangle = solid;
    call.shade(job, shading);
    blend();
  }

  /// False if the layer is known to be empty.
  bool peel(const Shading& shading, std::int64_t index) {
    const Job::ScratchScope scope(job);
    params.depth = depths[index % 2];
    params.found = job.scratch<std::uint8_t>(1, 1);
    call.rasterize(job, shading, kernels::BLENDED_FACES,
                   {.behind = index > 0 ? depths[1 - index % 2] : nullptr, .triangle = peeled, .depth = params.depth});
    job.launch(kernels::peel_layer, params);
    if (params.front_triangle != nullptr) job.launch(kernels::split_borders, params);
    params.front_triangle = nullptr;
    return job.may_be_set(params.found);
  }

  const DrawMesh& call;
  Job& job;
  int* solid;
  std::int64_t count = call.sample_count();
  int* peeled = job.scratch<int>(count);
  float* depths[2] = {job.scratch<float>(count), job.scratch<float>(count)};
  float *layer = job.scratch<float>(4 * count), *passed = job.scratch<float>(4 * count);
  kernels::LayerParams params{};
};

void DrawMesh::draw_layers(Job& job, Shading shading, int* solid, float* result) const {
  if (drawn) refuse("see-through faces cannot be drawn from ids alone");
  Layers stack(*this, job, shading, solid);
  stack.each(shading, [&] { job.launch(kernels::blend_layer, stack.params); });
  stack.params.samples = result;
  job.launch(kernels::finish_layers, stack.params);
}

void DrawMesh::draw_layers_backward(Job& job, Shading shading, const float* grad) {
  float* colors = shading.image;
  const std::int64_t count = sample_count();
  Layers stack(*this, job, shading, job.scratch<int>(count));
  kernels::LayerParams& params = stack.params;
  params.for_gradients = 1;
  params.grad_samples = grad;
  int* front = params.front_triangle = job.scratch<int>(count);
  const float* grad_behind_front = params.grad_behind_front = job.scratch<float>(4 * count);
  stack.each(shading, [&] { job.launch(kernels::blend_layer, params); });
  params.samples = colors;
  if (is_resolved()) job.launch(kernels::finish_layers, params);

  params.samples = job.scratch<float>(4 * count);
  job.launch(kernels::finish_layers_backward, params);
  params.grad_layer = job.scratch<float>(4 * count);
  params.grad_passed = job.scratch<float>(4 * count);
  stack.each(shading, [&] {
    job.launch(kernels::blend_layer_backward, params);
    Shading backward = shading;
    std::tie(backward.grad_image, backward.grad_passed) = std::tie(params.grad_layer, params.grad_passed);
    shade_backward(job, backward);
  });

  // The borders of the nearest faces move, and those of the opaque ones that show through them.
  move_borders(job, shading, colors, front, grad);
  move_borders(job, shading, colors, stack.solid, grad_behind_front);
}

}  // namespace anyrast
