#include <algorithm>
#include <string_view>

#include "anyrast/texture.h"
#include "ops/cameras.h"
#include "ops/draw.h"
#include "trials/trials.h"

namespace anyrast {
namespace {

using namespace kernels;  // NOLINT(google-build-using-namespace): for the words of the tables

constexpr std::int64_t images = TrialInputs::images;
constexpr int map_width = 10, map_height = 6, map_texels = map_width * map_height, material_count = 3;

void give_matrices(ProjectMesh& call) {
  static constexpr float views[images][4][4] = {
      {{0.8F, 0, -0.6F, 0.1F}, {0, 1, 0, 0.2F}, {0.6F, 0, 0.8F, -3}, {0, 0, 0, 1}},
      {{1, 0, 0, -0.3F}, {0, 0.6F, -0.8F, 0}, {0, 0.8F, 0.6F, -4}, {0, 0, 0, 1}}};
  static constexpr float projection[4][4] = {{2, 0, 0.1F, 0}, {0, 3, 0, 0}, {0, 0, -1.2F, -2.2F}, {0, 0, -1, 0}};
  call.view = Array::view(&views[0][0][0], {images, 4, 4});
  call.projection = Array::view(&projection[0][0], {4, 4});
}

TrialResults gradients_of(const Operation& call) {
  TrialResults gradients;
  for (const ArrayField* input : call.inputs) gradients.push_back({input->name, input->grad});
  return gradients;
}

TrialResults try_projection(const Context& context, TrialInputs& inputs) {
  ProjectMesh call;
  give_matrices(call);
  call.vertices = inputs.noise({1100, 3});
  call.forward(context);
  call.pos.grad = inputs.gradient(call.pos.shape);
  call.cameras.grad = inputs.gradient(call.cameras.shape);
  call.backward(context);
  TrialResults results = gradients_of(call);
  results.insert(results.end(), {{"pos", call.pos, true}, {"cameras", call.cameras}});
  return results;
}

TrialResults try_decoding(const Context& context, TrialInputs& inputs) {
  DecodeColors call;
  call.colors = inputs.noise({1100, 4});
  call.forward(context);
  call.linear.grad = inputs.gradient(call.linear.shape);
  call.backward(context);
  return {{"the linear colours", call.linear}, {"their gradient", call.colors.grad}};
}

/// What a shading kernel is given. It has too many optional arrays to try each combination, so a variant's own
/// constants say which. Otherwise there is all that one of the kernels can use.
class WantedCall {
 public:
  explicit WantedCall(Choices& choose) : variant_(choose.wanted_variant("draw_")) {
    if (variant_ == nullptr) kind_ = choose.among({Kind::lit, Kind::unlit, Kind::layered, Kind::attributes});
    is_backward = variant_ != nullptr ? std::string_view(variant_->entry).ends_with("_backward") : !choose.flag();
  }

  /// `offset` is a pointer's in ShadingParams.
  [[nodiscard]] bool has(std::size_t offset) const {
    if (variant_ != nullptr) return (variant_->present >> offset / sizeof(void*) & 1) != 0;
    if (offset == offsetof(ShadingParams, attributes)) return kind_ == Kind::attributes;
    if (offset == offsetof(ShadingParams, passed)) return kind_ == Kind::layered;
    const bool is_light = offset - offsetof(ShadingParams, light) < sizeof(LightTables);
    return kind_ != Kind::unlit || (!is_light && offset != offsetof(ShadingParams, uv2));
  }

  [[nodiscard]] int setting(std::string_view field, int otherwise) const {
    if (variant_ == nullptr) return field == "shows" && kind_ == Kind::attributes ? SHOWS_ATTRIBUTES : otherwise;
    const auto found = std::ranges::find(variant_->settings, field, &Setting::field);
    return found != variant_->settings.end() ? found->value : otherwise;
  }

  bool is_backward;

 private:
  enum class Kind { lit, unlit, layered, attributes };

  const KernelName* variant_;
  Kind kind_ = Kind::lit;
};

#define HAS(pointer) wanted.has(offsetof(ShadingParams, pointer))

/// Two maps: of floats and of bytes if there are both.
void give_maps(MapFields& maps, const WantedCall& wanted, TrialInputs& inputs) {
  maps.mipmaps = wanted.setting("filter.mipmaps", 1) != 0;
  maps.anisotropy = wanted.setting("filter.anisotropy", 1);
  if (!HAS(faces.maps.records)) return;
  const int levels = mip_levels(map_height, map_width);
  const int channels = wanted.setting("filter.kind", ANY_MAPS) == RGB_MAPS ? 3 : 4;
  const bool plain = wanted.setting("filter.plain", 0) != 0;
  const Array records = Array::allocate(Type::int32, {2, MAP_WORDS});
  for (int map = 0; map < 2; ++map) {
    const bool of_floats = HAS(faces.maps.texels) && (map == 0 || !HAS(faces.maps.bytes));
    const int record[MAP_WORDS] = {map_width,
                                   map_height,
                                   of_floats ? channels : 0,
                                   of_floats && !HAS(faces.maps.mips) ? 0 : levels,
                                   0,
                                   of_floats ? 0 : map_texels,
                                   mixed_boundary(BOUNDARY_WRAP, map == 0 || plain ? BOUNDARY_WRAP : BOUNDARY_CLAMP),
                                   MAP_IS_COLOR | (map == 0 ? 0 : MAP_SECOND_UV)};
    std::ranges::copy(record, records.as<int>() + std::ptrdiff_t{map} * MAP_WORDS);
  }
  maps.records = maps.host_records = records;
  if (HAS(faces.maps.texels)) maps.texels = inputs.noise({map_texels, channels});
  if (HAS(faces.maps.mips)) maps.mips_size = mip_texels_before(map_width, map_height, levels + 1) * channels;
  if (HAS(faces.maps.bytes)) {
    const Array picture = Array::view(inputs.noise({map_texels}).as<std::uint8_t>(), {map_height, map_width, 4});
    maps.bytes = pack_picture(picture, true, levels, {.backend = Backend::cpu});
  }
  maps.texels.needs_grad = HAS(faces.maps.grad_texels);
}

void give_materials(DrawMesh& call, const WantedCall& wanted, TrialInputs& inputs) {
  const int blended = HAS(passed) ? MATERIAL_BLENDED | MATERIAL_ALPHA : 0;
  const int flags[material_count] = {blended, 0, MATERIAL_UNLIT};
  call.materials = Array::allocate(Type::int32, {material_count, MATERIAL_WORDS});
  for (int material = 0; material < material_count; ++material) {
    int* words = call.materials.as<int>() + std::ptrdiff_t{material} * MATERIAL_WORDS;
    for (int property = 0; property < PROPERTIES; ++property) {
      words[property] = call.maps.records ? (material + property + 1) % 3 - 1 : -1;
    }
    words[MATERIAL_FLAGS] = flags[material];
    words[MATERIAL_CUTOFF] = 0;
  }
  call.used_flags = blended | MATERIAL_UNLIT;
  call.layers = 2;
  call.factors = inputs.noise({material_count, MATERIAL_FLOATS});
  call.factors.needs_grad = HAS(grad_factors);
  if (HAS(faces.face_materials)) call.face_materials = inputs.integers({call.faces.shape[0]}, 0, material_count);
}

void give_arrays(DrawMesh& call, const WantedCall& wanted, TrialInputs& inputs, int floats) {
  const std::int64_t vertices = call.pos.shape[1];
  int draw = 0;
  const auto give = [&](Input<float>& input, const Shape& shape, bool is_there, bool needs_grad) {
    if (is_there) input = inputs.noise(shape, ++draw);
    input.needs_grad = needs_grad;
  };
  give(call.colors, {vertices, 4}, HAS(faces.colors), HAS(grad_colors));
  give(call.uv, {vertices, 2}, HAS(faces.uv), HAS(grad_uv));
  give(call.uv2, {vertices, 2}, HAS(uv2), HAS(grad_uv2));
  give(call.normals, {vertices, 3}, HAS(normals), HAS(grad_normals));
  give(call.tangents, {vertices, 4}, HAS(tangents), HAS(grad_tangents));
  give(call.attributes, {vertices, floats}, HAS(attributes), HAS(grad_attributes));
  LightFields& light = call.light;
  give(light.environment, {texels_before_level(MIN_MIRROR_LEVEL, MIN_MIRROR_LEVEL + 1), 4}, HAS(light.environment),
       HAS(light.grad_environment));
  give(light.lamps, {2, 2, 3}, HAS(light.lamps), HAS(light.grad_lamps));
  give(light.brdf_table, {BRDF_PLANES, BRDF_SIDE, BRDF_SIDE, 4}, HAS(light.brdf_table), false);
  call.pos.needs_grad = HAS(grad_pos);
  call.cameras.needs_grad = HAS(grad_cameras);
}

void give_scene(DrawMesh& call, const WantedCall& wanted, TrialInputs& inputs, int channels) {
  const auto& sheet = inputs.sheet(4);
  std::tie(call.pos, call.faces) = std::tie(sheet.pos, sheet.tri);
  ProjectMesh cameras;
  give_matrices(cameras);
  cameras.vertices = inputs.noise({1, 3});
  cameras.forward({.backend = Backend::cpu});
  call.cameras = static_cast<const Array&>(cameras.cameras);
  call.shows = static_cast<Shows>(wanted.setting("shows", SHOWS_COLOR));
  call.mapped = wanted.setting("mapped", (1 << PROPERTIES) - 1);
  call.as_stored = wanted.setting("as_stored", 0) != 0;
  call.light.conserve_energy = wanted.setting("light_sizes.conserves_energy", 1) != 0;
  call.in_camera_space = true;
  give_maps(call.maps, wanted, inputs);
  give_materials(call, wanted, inputs);
  give_arrays(call, wanted, inputs, wanted.setting("floats", channels));
}

#undef HAS

TrialResults try_drawing(const Context& context, Choices& choose, TrialInputs& inputs) {
  const WantedCall wanted(choose);
  DrawMesh call;
  give_scene(call, wanted, inputs, choose.channels());
  const int side = choose.among({2, 1});
  std::tie(call.height, call.width) = std::tuple(TrialInputs::height / side, TrialInputs::width / side);
  call.side = side;
  call.straight_alpha = side > 1 && choose.flag();
  call.shades_once = side > 1 && choose.flag();
  call.antialias = !wanted.is_backward && *call.shows == Shows::color && choose.flag();
  call.forward(wanted.is_backward ? Context{.backend = Backend::cpu} : context);
  if (!wanted.is_backward)
    return {{"the rendered image", call.image},
            {"its triangles", call.triangle},
            {"its kinds of pixels", call.pixel_kinds}};
  call.image.grad = inputs.gradient(call.image.shape);
  call.backward(context);
  return gradients_of(call);
}

}  // namespace

TrialResults try_render(const Context& context, Choices& choose, TrialInputs& inputs) {
  if (choose.flag()) return try_drawing(context, choose, inputs);
  return choose.flag() ? try_projection(context, inputs) : try_decoding(context, inputs);
}

}  // namespace anyrast
