// The trial of the rasterizer's face tests, which no operation shows by themselves.
#include <array>
#include <bit>

#include "ops/mesh.h"
#include "ops/rasterize_plans.h"
#include "trials/trials.h"

namespace anyrast {
namespace {

using kernels::MAP_WORDS;
using kernels::MATERIAL_WORDS;

constexpr int height = 56, width = 72, map_side = 6, material_count = 5;
constexpr int one_sided = kernels::MATERIAL_ONE_SIDED, cutout = kernels::MATERIAL_CUTOUT;

constexpr std::array<int, MATERIAL_WORDS> material(int flags, int map, float cutoff) {
  std::array<int, MATERIAL_WORDS> words{map};
  words[kernels::MATERIAL_FLAGS] = flags;
  words[kernels::MATERIAL_CUTOFF] = std::bit_cast<int>(cutoff);
  return words;
}

constexpr std::array<int, MAP_WORDS> record(int channels, int boundary) {
  std::array<int, MAP_WORDS> words{};
  words[kernels::MAP_WIDTH] = words[kernels::MAP_HEIGHT] = map_side;
  words[kernels::MAP_CHANNELS] = channels;
  words[kernels::MAP_BOUNDARY] = boundary;
  return words;
}

constexpr std::array materials{material(one_sided, -1, 0), material(cutout, 0, 0.04F),
                               material(cutout | one_sided, 1, 0.1F), material(cutout, -1, 0.2F),
                               material(kernels::MATERIAL_BLENDED, -1, 0)};
constexpr std::array records{record(0, kernels::BOUNDARY_WRAP), record(4, kernels::BOUNDARY_CLAMP)};

// The second of two images is seen in a mirror.
constexpr auto cameras = [] {
  std::array<float, std::size_t{2} * kernels::CAMERA_FLOATS> floats{};
  floats[kernels::CAMERA_HANDEDNESS] = 1;
  floats[kernels::CAMERA_FLOATS + kernels::CAMERA_HANDEDNESS] = -1;
  return floats;
}();

struct RasterizeFaces final : Operation {
  Input<float> pos{this, "pos"}, behind{this, "behind", optional};
  Input<int> tri{this, "tri"};
  Output<int> triangle{this, "triangle"};
  Output<float> depth{this, "depth"};
  TrialInputs& made;
  int face_pass = kernels::ALL_FACES;
  bool has_cutouts = false;
  Images images;

  explicit RasterizeFaces(TrialInputs& made) : Operation("rasterize"), made(made) {}

  void plan() override {
    images = {*this, Sizes{2, height, width}};
    triangle.plan(images.shape());
    depth.plan(images.shape());
  }

  kernels::FaceTables read_tables(Job& job) const {
    const std::int64_t vertices = pos.shape[-2], texels = std::int64_t{map_side} * map_side;
    const auto floats = [&](const Array& array) { return job.input<float>(array, "a table"); };
    const auto words = [&](const Array& array) { return job.input<int>(array, "a table"); };
    return {.face_materials = words(made.integers({tri.shape[0]}, 0, material_count + 1)),
            .materials = words(Array::view(materials[0].data(), {material_count, MATERIAL_WORDS})),
            .factors = floats(made.ramps(1, 0.5F, 1)),
            .uv = floats(made.gradient({vertices, 2})),
            .colors = floats(made.noise({vertices, 4})),
            .cameras = floats(Array::view(cameras.data(), {2, kernels::CAMERA_FLOATS})),
            .maps = {.records = words(Array::view(records[0].data(), {2, MAP_WORDS})),
                     .bytes = words(made.integers({texels}, 0, INT32_MAX / 2)),
                     .texels = floats(made.noise({texels, 4}))}};
  }

  void run(Job& job) override {
    rasterize_into(job,
                   {.pos = pos.read(job),
                    .tri = tri.read(job),
                    .behind = behind.read(job),
                    .triangle = triangle.write(job),
                    .depth = depth.write(job),
                    .faces = read_tables(job),
                    .mesh = position_sizes(pos, tri, images),
                    .material_count = material_count,
                    .face_pass = face_pass,
                    .has_cutouts = has_cutouts ? 1 : 0},
                   images);
  }
};

}  // namespace

TrialResults try_face_tests(const Context& context, Choices& choose, TrialInputs& inputs) {
  const bool has_cutouts = choose.flag();
  TrialResults results;
  const auto draw = [&](const TrialInputs::Mesh& mesh, int face_pass, const Array& behind) -> Array {
    RasterizeFaces call(inputs);
    std::tie(call.pos, call.tri, call.behind) = std::tie(mesh.pos, mesh.tri, behind);
    std::tie(call.face_pass, call.has_cutouts) = std::tie(face_pass, has_cutouts);
    call.forward(context);
    results.insert(results.end(), {{"the tested triangle", call.triangle}, {"its depth", call.depth, true}});
    return call.depth;
  };
  // Few triangles and many take different ways within one kernel.
  draw(inputs.sheet(20), kernels::SOLID_FACES, {});
  draw(inputs.rivals(200), kernels::BLENDED_FACES, {});
  draw(inputs.rivals(200), kernels::ALL_FACES, draw(inputs.rivals(200), kernels::ALL_FACES, {}));
  return results;
}

}  // namespace anyrast
