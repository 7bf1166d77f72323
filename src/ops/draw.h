// The second step of `render`: one image of a mesh whose vertices are in clip space.
#pragma once

#include <map>

#include "kernels/rasterize/params.h"
#include "kernels/render/image_params.h"
#include "kernels/render/shading_params.h"
#include "ops/images.h"
#include "ops/light.h"
#include "ops/maps.h"

namespace anyrast {

enum class Shows { color, base_color, metallic_roughness, normal, camera_normal, attributes };

/// The tables are those of kernels/render/params.h, and the options those of kernels/render/shading_params.h.
struct DrawMesh final : Operation {
  static constexpr const char* image_names[] = {"color",  "base_color",    "metallic_roughness",
                                                "normal", "camera_normal", "attributes"};

  Input<float> pos{this, "pos", differentiable}, cameras{this, "cameras", differentiable};
  Input<int> faces{this, "faces", saved};
  /// The `triangle` and `pixel_kinds` of an earlier call with the same faces, which spare this one the rasterizer.
  Input<int> drawn{this, "drawn", optional | saved}, drawn_kinds{this, "drawn_kinds", optional | saved};
  Input<int> face_materials{this, "face_materials", optional | saved}, materials{this, "materials", saved};
  Input<float> factors{this, "factors", differentiable};
  Input<float> colors{this, "colors", optional | differentiable};  ///< In linear light.
  Input<float> uv{this, "uv", optional | differentiable}, uv2{this, "uv2", optional | differentiable};
  Input<float> normals{this, "normals", optional | differentiable};
  Input<float> tangents{this, "tangents", optional | differentiable};
  Input<float> attributes{this, "attributes", optional | differentiable};
  Option<Size> height{this, "height"}, width{this, "width"};
  Option<Size> side{this, "side", 1};  ///< Of a pixel, in samples.
  Option<Shows> shows{this, "shows", Shows::color, image_names};
  Option<Size> mapped{this, "mapped"};
  Option<Size> used_flags{this, "used_flags"};  ///< Those that any material has.
  Option<Size> layers{this, "layers", 1};       ///< The most see-through ones that are blended.
  Option<bool> frames_per_corner{this, "frames_per_corner"}, in_camera_space{this, "in_camera_space"};
  Option<bool> linear{this, "linear"}, as_stored{this, "as_stored"}, straight_alpha{this, "straight_alpha"};
  Option<bool> antialias{this, "antialias"};
  Option<bool> shades_once{this, "shades_once"};  ///< Where a pixel shows one smooth surface.
  Output<float> image{this, "image", differentiable | saved};
  Output<int> triangle{this, "triangle", optional | saved};  ///< Of each sample, among the opaque faces.
  Output<int> pixel_kinds{this, "pixel_kinds", optional | saved};
  MapFields maps{this};
  LightFields light{this};

  DrawMesh() : Operation("render") {}
  void plan() override;
  void run(Job& job) override;
  void run_backward(Job& job) override;

 private:
  using Shading = kernels::ShadingParams;

  void check_tables();
  [[nodiscard]] bool uses(int flags) const { return ((*used_flags).value & flags) != 0; }
  [[nodiscard]] bool is_layered() const { return *shows == Shows::color && uses(kernels::MATERIAL_BLENDED); }
  [[nodiscard]] bool is_resolved() const {
    return (*side).value > 1 || ((is_layered() || *antialias) && *straight_alpha);
  }
  [[nodiscard]] bool is_multisampled() const { return (*side).value > 1 && *shades_once && !is_layered(); }
  [[nodiscard]] std::int64_t sample_count() const { return sample_images_.shape().elements(); }
  Shading read_inputs(Job& job);
  float* open_sum(Job& job, Input<float>& input);
  void rasterize(Job& job, const Shading& shading, int pass, kernels::RasterParams outputs) const;
  void find_pixel_kinds(Job& job, const Shading& shading, int* kinds) const;
  [[nodiscard]] Shading at_centres(Shading shading) const;
  void shade(Job& job, const Shading& shading) const;
  void shade_backward(Job& job, Shading shading);
  void resolve(Job& job, const LaneKernel<kernels::ResolveParams>& kernel, kernels::ResolveParams params) const;
  void move_borders(Job& job, const Shading& shading, const float* colors, const int* ids, const float* grad);

  // In draw_outlines.cpp.
  const int* mark_outlines(Job& job, const Shading& shading, int* kinds) const;
  void blend_outlines(Job& job, const Shading& shading, const int* crossings) const;

  // In draw_layers.cpp.
  struct Layers;
  void draw_layers(Job& job, Shading shading, int* solid, float* result) const;
  void draw_layers_backward(Job& job, Shading shading, const float* grad);

  Images images_, sample_images_;
  kernels::MeshSizes mesh_{};
  int floats_ = 4;
  /// The gradients that the shading has added to so far, each with its input.
  std::map<const ArrayField*, float*> sums_;
};

/// sRGB colours [V, 3 or 4] in linear light, with alpha.
struct DecodeColors final : Operation {
  Input<float> colors{this, "colors", differentiable};
  Output<float> linear{this, "linear", differentiable};

  DecodeColors() : Operation("decode_colors") {}
  void plan() override;
  void run(Job& job) override;
  void run_backward(Job& job) override;

 private:
  kernels::DecodeParams read_colors(Job& job) const;
};

}  // namespace anyrast
