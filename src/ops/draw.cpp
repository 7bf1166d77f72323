#include "ops/draw.h"

#include "anyrast/limits.h"
#include "ops/outlines.h"
#include "ops/rasterize_plans.h"

namespace anyrast {

DECLARE_LANE_KERNEL("render/unlit_kernels.h", draw_unlit, ShadingParams)
DECLARE_LANE_KERNEL("render/unlit_kernels.h", draw_unlit_backward, ShadingParams)
DECLARE_LANE_KERNEL("render/surface_kernels.h", draw_surface, ShadingParams)
DECLARE_LANE_KERNEL("render/surface_backward_kernels.h", draw_surface_backward, ShadingParams)
DECLARE_LANE_KERNEL("render/attribute_kernels.h", draw_attributes, ShadingParams)
DECLARE_LANE_KERNEL("render/attribute_kernels.h", draw_attributes_backward, ShadingParams)
DECLARE_LANE_KERNEL("render/image_kernels.h", resolve_samples, ResolveParams)
DECLARE_LANE_KERNEL("render/image_kernels.h", resolve_samples_backward, ResolveParams)
DECLARE_LANE_KERNEL("render/image_kernels.h", decode_colors, DecodeParams)
DECLARE_LANE_KERNEL("render/image_kernels.h", decode_colors_backward, DecodeParams)

namespace {

static_assert(static_cast<int>(Shows::attributes) == kernels::SHOWS_ATTRIBUTES);

const Registration<DrawMesh> draw_registration;
const Registration<DecodeColors> decode_registration;

bool needs_only_base_color(const kernels::ShadingParams& shading) {
  return shading.shows == kernels::SHOWS_COLOR && shading.light.brdf_table == nullptr && shading.passed == nullptr &&
         shading.uv2 == nullptr;
}

void launch(Job& job, const LaneKernel<kernels::ShadingParams>& kernel, const kernels::ShadingParams& shading) {
  job.launch(kernel, shading,
             {{"shows", shading.shows},
              {"floats", shading.floats},
              {"mapped", shading.mapped},
              {"as_stored", shading.as_stored},
              {"light_sizes.conserves_energy", shading.light_sizes.conserves_energy},
              {"filter.mipmaps", shading.filter.mipmaps},
              {"filter.anisotropy", shading.filter.anisotropy}});
}

}  // namespace

void DrawMesh::check_tables() {
  const std::int64_t vertices = mesh_.vertices, count = materials.shape.rank() > 0 ? materials.shape[0] : 0;
  cameras.require_shape({images_.count(), kernels::CAMERA_FLOATS});
  if (count == 0) refuse("there is no material");
  check_limit("materials", count, limits::images);
  materials.require_shape({count, kernels::MATERIAL_WORDS});
  factors.require_shape({count, kernels::MATERIAL_FLOATS});
  if (face_materials) face_materials.require_shape({mesh_.triangles});
  if (colors && colors.shape.rank() == 2 && colors.shape[0] != vertices) {
    refuse("colors has ", colors.shape[0], " rows, but there are ", vertices, " vertices");
  }
  if (colors) colors.require_shape({vertices, 4});
  if (uv || maps.count() > 0 || (*mapped).value != 0) uv.require_shape({vertices, 2});
  if (uv2) uv2.require_shape({vertices, 2});
  const std::int64_t frames = *frames_per_corner ? 3 * std::int64_t{mesh_.triangles} : vertices;
  const bool shows_normals = *shows == Shows::normal || *shows == Shows::camera_normal;
  if (normals || shows_normals || light.is_lit()) normals.require_shape({frames, 3});
  if (tangents) tangents.require_shape({frames, 4});
  if (drawn) drawn.require_shape(sample_images_.shape());
  maps.plan();
  light.check();
}

void DrawMesh::plan() {
  const Size rows = *height, columns = *width;
  if (rows.value < 1 || columns.value < 1) {
    refuse("resolution must be positive, not (", rows.value, ", ", columns.value, ")");
  }
  if ((*side).value < 1) refuse("a pixel needs a sample");
  if ((*layers).value < 1) refuse("layers must be positive, not ", (*layers).value);
  check_limit("layers", (*layers).value, limits::layers);
  check_limit("samples along a side of the resolution",
              Shape{std::max(rows.value, columns.value), (*side).value}.elements(), limits::image_side);
  if (pos.shape.rank() != 3) refuse("pos must have shape [N, V, 4], not ", pos.shape);
  images_ = {*this, {pos.side(0), rows, columns}};
  sample_images_ = {*this, {pos.side(0), rows * *side, columns * *side}};
  mesh_ = position_sizes(pos, faces, images_);
  check_tables();

  Size floats = *shows == Shows::color ? 4 : *shows == Shows::metallic_roughness ? 2 : 3;
  if (*shows == Shows::attributes) floats = attributes ? attributes.side(-1) : 1;
  if (attributes && mesh_sizes(attributes, faces, images_).vertices != mesh_.vertices) {
    refuse("attributes has ", attributes.shape[-2], " rows, but there are ", mesh_.vertices, " vertices");
  }
  floats_ = static_cast<int>(floats.value);
  image.plan(images_.with_channels(floats));
  samples.plan(sample_images_.with_channels(floats), is_resolved() && *for_gradients);
  triangle.plan(sample_images_.shape(), !drawn);
}

DrawMesh::Shading DrawMesh::read_inputs(Job& job) {
  const bool is_batch = attributes && attributes.shape.rank() == 3 && attributes.shape[0] > 1;
  return {.pos = pos.read(job),
          .tri = faces.read(job),
          .triangle = drawn.read(job),
          .faces = {.face_materials = face_materials.read(job),
                    .materials = materials.read(job),
                    .factors = factors.read(job),
                    .uv = uv.read(job),
                    .colors = colors.read(job),
                    .cameras = cameras.read(job),
                    .maps = maps.read(job)},
          .uv2 = uv2.read(job),
          .normals = normals.read(job),
          .tangents = tangents.read(job),
          .attributes = attributes.read(job),
          .light = light.read(job),
          .grid = sample_images_.grid(),
          .mesh = mesh_,
          .attributes_per_image = is_batch ? mesh_.vertices : 0,
          .viewport = viewport_of(sample_images_, convention),
          .light_sizes = light.sizes(),
          .filter = maps.filter(),
          .material_count = static_cast<int>(materials.shape[0]),
          .shows = static_cast<int>(*shows),
          .floats = floats_,
          .mapped = static_cast<int>((*mapped).value & ((1 << kernels::PROPERTIES) - 1)),
          .frames_per_corner = *frames_per_corner ? 1 : 0,
          .in_camera_space = *in_camera_space ? 1 : 0,
          .linear = *linear ? 1 : 0,
          .as_stored = *as_stored ? 1 : 0};
}

void DrawMesh::rasterize(Job& job, const Shading& shading, int pass, kernels::RasterParams outputs) const {
  std::tie(outputs.pos, outputs.tri, outputs.mesh) = std::tie(shading.pos, shading.tri, shading.mesh);
  if (pass != kernels::ALL_FACES || uses(kernels::MATERIAL_ONE_SIDED | kernels::MATERIAL_CUTOUT)) {
    outputs.faces = shading.faces;
    outputs.uv2 = shading.uv2;
    outputs.material_count = shading.material_count;
    outputs.face_pass = pass;
    outputs.has_cutouts = uses(kernels::MATERIAL_CUTOUT) ? 1 : 0;
  }
  rasterize_into(job, outputs, sample_images_);
}

void DrawMesh::shade(Job& job, const Shading& shading) const {
  launch(job,
         *shows == Shows::attributes      ? kernels::draw_attributes
         : needs_only_base_color(shading) ? kernels::draw_unlit
                                          : kernels::draw_surface,
         shading);
}

void DrawMesh::resolve(Job& job, const LaneKernel<kernels::ResolveParams>& kernel,
                       kernels::ResolveParams params) const {
  params.channels = floats_;
  params.side = static_cast<int>((*side).value);
  params.straight_alpha = *straight_alpha && *shows == Shows::color ? 1 : 0;
  job.launch(kernel, params, {{"channels", floats_}});
}

void DrawMesh::run(Job& job) {
  Shading shading = read_inputs(job);
  if (!drawn) check_indices(faces, "the mesh", mesh_.vertices);
  if (!drawn && face_materials) check_material_indices(face_materials, shading.material_count);
  int* ids = triangle.write(job);
  if (!drawn) shading.triangle = ids;
  if (!drawn && !is_layered()) rasterize(job, shading, kernels::ALL_FACES, {.triangle = ids});
  float* pixels = image.write(job);
  shading.image = !is_resolved()    ? pixels
                  : samples.planned ? samples.write(job)
                                    : job.scratch<float>(sample_count() * floats_);
  if (is_layered()) {
    draw_layers(job, shading, ids, shading.image);
  } else {
    shading.skips_empty = is_resolved() && !samples.planned ? 1 : 0;
    shade(job, shading);
  }
  if (!is_resolved()) return;
  resolve(job, kernels::resolve_samples,
          {.triangle = is_layered() ? nullptr : shading.triangle,
           .samples = shading.image,
           .image = pixels,
           .grid = images_.grid()});
}

// The first launch that adds to the gradients makes them, and later ones resume them.
void DrawMesh::open_sums(Job& job, Shading& shading) {
  const auto open = [&](Input<float>& input, float*& sum) {
    if (input && input.needs_grad) sum = has_sums_ ? job.resume_sum(sum) : input.sum_grad(job);
  };
  open(pos, shading.grad_pos);
  open(attributes, shading.grad_attributes);
  if (*shows != Shows::attributes) {
    if (normals) open(cameras, shading.grad_cameras);
    open(factors, shading.grad_factors);
    open(colors, shading.grad_colors);
    open(uv, shading.grad_uv);
    open(uv2, shading.grad_uv2);
    open(normals, shading.grad_normals);
    open(tangents, shading.grad_tangents);
    open(light.environment, shading.light.grad_environment);
    open(light.lamps, shading.light.grad_lamps);
    kernels::MapPools& pools = shading.faces.maps;
    open(maps.texels, pools.grad_texels);
    if (pools.grad_texels != nullptr && pools.mips != nullptr) {
      pools.grad_mips = has_sums_ ? job.resume_sum(pools.grad_mips) : job.scratch_sum((*maps.mips_size).value);
    }
  }
  has_sums_ = true;
}

void DrawMesh::shade_backward(Job& job, Shading& shading) {
  open_sums(job, shading);
  // A mask changes only at its borders.
  if (*shows == Shows::attributes && !attributes) return;
  launch(job,
         *shows == Shows::attributes      ? kernels::draw_attributes_backward
         : needs_only_base_color(shading) ? kernels::draw_unlit_backward
                                          : kernels::draw_surface_backward,
         shading);
}

void DrawMesh::move_borders(Job& job, const Shading& shading, const float* colors, const int* ids,
                            const float* grad) const {
  if (shading.grad_pos == nullptr) return;
  add_edge_gradients(job, sample_images_, convention,
                     {.color = colors,
                      .pos = shading.pos,
                      .tri = shading.tri,
                      .triangle = ids,
                      .face_materials = shading.faces.face_materials,
                      .grad_color = grad,
                      .grad_pos = shading.grad_pos,
                      .mesh = mesh_,
                      .channels = floats_,
                      .shading = *frames_per_corner ? kernels::SHADING_ANY : kernels::SHADING_SMOOTH});
}

void DrawMesh::run_backward(Job& job) {
  Shading shading = read_inputs(job);
  if (!drawn) shading.triangle = triangle.read(job);
  shading.grad_image = image.read_grad(job);
  // The kernels that write images take the same parameters.
  const auto saved_image = [&](const Output<float>& saved) { return const_cast<float*>(saved.read(job)); };  // NOLINT
  shading.image = saved_image(is_resolved() ? samples : image);
  if (is_resolved()) {
    auto* grad_samples = job.scratch<float>(sample_count() * floats_);
    resolve(job, kernels::resolve_samples_backward,
            {.image = *straight_alpha ? saved_image(image) : nullptr,
             .grad_image = shading.grad_image,
             .grad_samples = grad_samples,
             .grid = sample_images_.grid()});
    shading.grad_image = grad_samples;
  }
  if (is_layered()) {
    draw_layers_backward(job, shading);
  } else {
    shade_backward(job, shading);
    move_borders(job, shading, shading.image, shading.triangle, shading.grad_image);
  }
  maps.fold(job, shading.faces.maps);
}

void DecodeColors::plan() {
  if (colors.shape.rank() != 2 || colors.shape[1] < 3 || colors.shape[1] > 4) {
    anyrast::refuse("render", "colors must have shape [V, 3] or [V, 4], not ", colors.shape);
  }
  check_limit("colours", colors.shape[0], limits::vertices);
  linear.plan({colors.side(0), 4});
}

kernels::DecodeParams DecodeColors::read_colors(Job& job) const {
  return {.colors = colors.read(job),
          .grid = job.flat_grid(1, colors.shape[0]),
          .floats = static_cast<int>(colors.shape[1])};
}

void DecodeColors::run(Job& job) {
  kernels::DecodeParams params = read_colors(job);
  params.linear = linear.write(job);
  job.launch(kernels::decode_colors, params);
}

void DecodeColors::run_backward(Job& job) {
  kernels::DecodeParams params = read_colors(job);
  params.grad_linear = linear.read_grad(job);
  params.grad_colors = colors.write_grad(job);
  job.launch(kernels::decode_colors_backward, params);
}

}  // namespace anyrast
