#include <bit>

#include "anyrast/texture.h"
#include "ops/cameras.h"
#include "ops/draw.h"
#include "targets.h"

namespace anyrast::testing {
namespace {

using namespace kernels;  // NOLINT(google-build-using-namespace): for the words of the tables

Array table_of(const Shape& shape, const std::vector<int>& words) {
  Array table = Array::allocate(Type::int32, shape);
  std::ranges::copy(words, table.as<int>());
  return table;
}

/// One of floats and one of bytes.
void give_maps(MapFields& maps, Inputs& in) {
  const int height = 1 + in.below(9), width = 1 + in.below(9), levels = mip_levels(height, width);
  const int channels = in.flag() ? 3 : 4;
  std::vector<int> words;
  for (const int each : {channels, 0}) {
    words.insert(words.end(), {width, height, each, levels, 0, each == 0 ? width * height : 0,
                               mixed_boundary(in.below(3), in.below(3)), in.below(16)});
    for (int word = MAP_TRANSFORM; word < MAP_WORDS; ++word) words.push_back(std::bit_cast<int>(in.real()));
  }
  maps.records = maps.host_records = table_of({2, MAP_WORDS}, words);
  maps.texels = in.reals({height, width, channels});
  maps.bytes = pack_picture(in.bytes({height, width, 4}), true, levels, {});
  maps.mips_size = mip_texels_before(width, height, levels + 1) * channels;
  maps.mipmaps = in.flag();
  maps.anisotropy = 1 + in.below(3);
}

// The package makes this table, so its maps exist. All else is the user's.
void give_materials(DrawMesh& call, Inputs& in) {
  const int count = 1 + in.below(3), flags = in.below(2 * MATERIAL_UNLIT);
  std::vector<int> words;
  for (int material = 0; material < count; ++material) {
    for (int property = 0; property < PROPERTIES; ++property) words.push_back(call.maps.records ? in.below(3) - 1 : -1);
    words.insert(words.end(), {flags & in.below(2 * MATERIAL_UNLIT), std::bit_cast<int>(in.real())});
  }
  call.materials = table_of({count, MATERIAL_WORDS}, words);
  call.used_flags = flags;
  call.mapped = call.maps.records ? in.below(1 << PROPERTIES) : 0;
  call.factors = in.reals({count, MATERIAL_FLOATS});
  call.face_materials = in.maybe(in.indices({call.faces.shape[0]}, count));
}

void give_light(LightFields& light, Inputs& in) {
  light.brdf_table = in.reals({BRDF_PLANES, BRDF_SIDE, BRDF_SIDE, 4});
  if (in.flag()) light.environment = in.reals({texels_before_level(MIN_MIRROR_LEVEL, MIN_MIRROR_LEVEL + 1), 4});
  light.lamps = in.maybe(in.reals({in.size(2), 2, 3}));
  light.conserve_energy = in.flag();
}

}  // namespace

void fuzz_render(Inputs& in) {
  const int count = in.size(30), triangles = in.size(30), views = in.size(2);
  ProjectMesh projected;
  projected.vertices = in.reals({count, 3});
  projected.view = in.reals({views, 4, 4});
  projected.projection = in.reals({4, 4});
  projected.rays_in_camera_space = in.flag();
  projected.forward({});

  DrawMesh call;
  // As on a GPU, where nothing checks the indices first.
  call.convention.skip_bad_indices = in.flag();
  call.pos = in.flag() ? in.reals(projected.pos.shape) : projected.pos;
  call.cameras = static_cast<const Array&>(projected.cameras);
  call.faces = in.indices({triangles, 3}, count);
  if (call.faces.shape.rank() == 0) return;
  std::tie(call.height, call.width) = std::tuple{in.size(20), in.size(40)};
  std::tie(call.side, call.layers) = std::tuple{1 + in.below(3), 1 + in.below(3)};
  call.shows = static_cast<Shows>(in.flag() ? 0 : in.below(SHOWS_ATTRIBUTES + 1));
  for (Option<bool>* option : {&call.frames_per_corner, &call.in_camera_space, &call.linear, &call.as_stored,
                               &call.straight_alpha, &call.shades_once}) {
    *option = in.flag();
  }
  if (in.flag()) give_maps(call.maps, in);
  give_materials(call, in);
  if (in.flag()) give_light(call.light, in);
  const int frames = *call.frames_per_corner ? 3 * triangles : count;
  call.uv = in.reals({count, 2});
  call.uv2 = in.maybe(in.reals({count, 2}));
  call.colors = in.maybe(in.reals({count, 4}));
  call.normals = in.reals({frames, 3});
  call.tangents = in.maybe(in.reals({frames, 4}));
  call.attributes = in.maybe(in.reals({count, in.size(6)}));
  call.antialias = in.one_in(4);
  call.forward({});
  call.image.grad = in.reals(call.image.shape);
  for (ArrayField* input : call.inputs) input->needs_grad = in.flag();
  call.backward({});
  std::tie(projected.pos.grad, projected.cameras.grad) = std::tie(call.pos.grad, call.cameras.grad);
  projected.backward({});
}

}  // namespace anyrast::testing
