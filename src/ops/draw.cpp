#include "ops/draw.h"

#include <utility>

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
DECLARE_LANE_KERNEL("render/image_kernels.h", find_pixel_kinds, PixelKindParams)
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
              {"filter.anisotropy", shading.filter.anisotropy},
              {"filter.kind", shading.filter.kind},
              {"filter.plain", shading.filter.plain}});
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
  if (drawn && is_multisampled()) drawn_kinds.require_shape(images_.shape());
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
  if (*antialias && (*shows != Shows::color || drawn)) refuse("only a colour image can be antialiased");

  Size floats = *shows == Shows::color ? 4 : *shows == Shows::metallic_roughness ? 2 : 3;
  if (*shows == Shows::attributes) floats = attributes ? attributes.side(-1) : 1;
  if (attributes && mesh_sizes(attributes, faces, images_).vertices != mesh_.vertices) {
    refuse("attributes has ", attributes.shape[-2], " rows, but there are ", mesh_.vertices, " vertices");
  }
  floats_ = static_cast<int>(floats.value);
  image.plan(images_.with_channels(floats));
  pixel_kinds.plan(images_.shape(), !drawn && is_multisampled());
  triangle.plan(sample_images_.shape(), !drawn);
}

DrawMesh::Shading DrawMesh::read_inputs(Job& job) {
  const bool is_batch = attributes && attributes.shape.rank() == 3 && attributes.shape[0] > 1;
  return {.pos = pos.read(job),
          .tri = faces.read(job),
          .triangle = drawn.read(job),
          .pixel_kinds = is_multisampled() ? drawn_kinds.read(job) : nullptr,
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
          .side = static_cast<int>((*side).value),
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
  rasterize_into(job, outputs, shading.grid.width == images_.width() ? images_ : sample_images_);
}

/// For the pixels that are shaded once.
DrawMesh::Shading DrawMesh::at_centres(Shading shading) const {
  shading.triangle = std::exchange(shading.pixel_kinds, nullptr);
  shading.grid = images_.grid();
  shading.viewport = viewport_of(images_, convention);
  return shading;
}

void DrawMesh::find_pixel_kinds(Job& job, const Shading& shading, int* kinds) const {
  const Job::ScratchScope scope(job);
  int* centres = job.scratch<int>(images_.shape().elements());
  rasterize(job, at_centres(shading), kernels::ALL_FACES, {.triangle = centres});
  job.launch(kernels::find_pixel_kinds, {.tri = shading.tri,
                                         .face_materials = shading.faces.face_materials,
                                         .corner_normals = *frames_per_corner ? shading.normals : nullptr,
                                         .triangle = shading.triangle,
                                         .centre_triangle = centres,
                                         .pixel_kinds = kinds,
                                         .grid = images_.grid(),
                                         .mesh = mesh_,
                                         .side = shading.side});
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
  int* kinds = pixel_kinds.write(job);
  if (kinds != nullptr) {
    find_pixel_kinds(job, shading, kinds);
    shading.pixel_kinds = kinds;
  }
  const int* crossings = *antialias ? mark_outlines(job, shading, kinds) : nullptr;
  float* pixels = shading.image = image.write(job);
  if (is_multisampled()) shade(job, at_centres(shading));
  if (is_resolved()) shading.image = job.scratch<float>(sample_count() * floats_);
  if (is_layered()) {
    draw_layers(job, shading, ids, shading.image);
  } else {
    shading.skips_empty = is_resolved() && !*antialias ? 1 : 0;
    shade(job, shading);
  }
  if (*antialias) blend_outlines(job, shading, crossings);
  if (!is_resolved()) return;
  resolve(job, kernels::resolve_samples,
          {.triangle = shading.skips_empty != 0 ? shading.triangle : nullptr,
           .pixel_kinds = shading.pixel_kinds,
           .samples = shading.image,
           .image = pixels,
           .grid = images_.grid()});
}

// The first launch that adds to a gradient makes it, and later ones resume it.
float* DrawMesh::open_sum(Job& job, Input<float>& input) {
  if (!input || !input.needs_grad) return nullptr;
  float*& sum = sums_[&input];
  return sum = sum != nullptr ? job.resume_sum(sum) : input.sum_grad(job);
}

void DrawMesh::shade_backward(Job& job, Shading shading) {
  shading.grad_pos = open_sum(job, pos);
  if (*shows == Shows::attributes) {
    // A mask changes only at its borders, so it needs no more than the cleared sum.
    if (!attributes) shading.grid.images = 0;
    shading.grad_attributes = open_sum(job, attributes);
    return launch(job, kernels::draw_attributes_backward, shading);
  }
  shading.grad_factors = open_sum(job, factors);
  shading.grad_colors = open_sum(job, colors);
  shading.grad_uv = open_sum(job, uv);
  kernels::MapPools& pools = shading.faces.maps;
  pools.grad_texels = open_sum(job, maps.texels);
  if (pools.grad_texels != nullptr && pools.mips != nullptr) {
    float*& sum = sums_[&maps.mips];
    pools.grad_mips = sum = sum != nullptr ? job.resume_sum(sum) : job.scratch_sum((*maps.mips_size).value);
  }
  if (needs_only_base_color(shading)) return launch(job, kernels::draw_unlit_backward, shading);
  shading.grad_cameras = normals ? open_sum(job, cameras) : nullptr;
  shading.grad_uv2 = open_sum(job, uv2);
  shading.grad_normals = open_sum(job, normals);
  shading.grad_tangents = open_sum(job, tangents);
  shading.light.grad_environment = open_sum(job, light.environment);
  shading.light.grad_lamps = open_sum(job, light.lamps);
  launch(job, kernels::draw_surface_backward, shading);
}

void DrawMesh::move_borders(Job& job, const Shading& shading, const float* colors, const int* ids, const float* grad) {
  if (!pos.needs_grad) return;
  add_edge_gradients(job, sample_images_, convention,
                     {.color = colors,
                      .pos = shading.pos,
                      .tri = shading.tri,
                      .triangle = ids,
                      .face_materials = shading.faces.face_materials,
                      .grad_color = grad,
                      .grad_pos = sums_[&pos],
                      .mesh = mesh_,
                      .channels = floats_,
                      .shading = *frames_per_corner ? kernels::SHADING_ANY : kernels::SHADING_SMOOTH});
}

// No sample is saved: they are shaded again.
void DrawMesh::run_backward(Job& job) {
  if (*antialias) refuse("antialias=True is for pictures, and has no gradient; without it, outlines have theirs");
  Shading shading = read_inputs(job);
  if (!drawn) shading.triangle = triangle.read(job);
  if (pixel_kinds.planned) shading.pixel_kinds = pixel_kinds.read(job);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the kernels that write images take the same parameters
  shading.image = const_cast<float*>(image.read(job));
  const auto with_gradient = [](Shading given, const float* grad) {
    given.grad_image = grad;
    return given;
  };
  const float* grad = image.read_grad(job);
  if (is_multisampled()) shade_backward(job, with_gradient(at_centres(shading), grad));
  if (is_resolved()) {
    auto* grad_samples = job.scratch<float>(sample_count() * floats_);
    resolve(job, kernels::resolve_samples_backward,
            {.image = *straight_alpha ? shading.image : nullptr,
             .grad_image = std::exchange(grad, grad_samples),
             .grad_samples = grad_samples,
             .grid = sample_images_.grid()});
    shading.image = job.scratch<float>(sample_count() * floats_);
  }
  if (is_layered()) {
    draw_layers_backward(job, shading, grad);
  } else {
    // Borders are found by the colours of all samples.
    Shading again = shading;
    if (pos.needs_grad) again.pixel_kinds = nullptr;
    again.skips_empty = pos.needs_grad ? 0 : 1;
    if (is_resolved()) shade(job, again);
    shade_backward(job, with_gradient(shading, grad));
    move_borders(job, shading, shading.image, shading.triangle, grad);
  }
  maps.fold(job, {.grad_texels = sums_[&maps.texels], .grad_mips = sums_[&maps.mips]});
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
