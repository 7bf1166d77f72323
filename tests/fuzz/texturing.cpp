#include <cmath>

#include "anyrast/bake.h"
#include "anyrast/hunyuan.h"
#include "check.h"
#include "targets.h"

namespace anyrast::testing {
namespace {

/// Without `channels`, it has no features. Few views would be accepted if none were `confined` to the cube.
hunyuan::LayeredView layered_view(Inputs& in, int channels, bool confined) {
  const int layers = in.size(3), height = in.size(16), width = in.size(16);
  const Array positions = in.reals({layers, height, width, 4}, confined ? 1.0F : 0.7F);
  const std::span values = values_of(positions);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (i % 4 == 3 && in.one_in(3)) values[i] = 0;
    if (i % 4 != 3 && confined) values[i] = std::fmin(std::fmax(values[i], -1.0F), std::nextafter(1.0F, 0.0F));
  }
  return {positions, in.reals({layers, height, width, 3}),
          channels > 0 ? in.reals({layers, height, width, channels}) : Array()};
}

bool all_within(const std::vector<std::int64_t>& values, std::int64_t low, std::int64_t end) {
  return std::ranges::all_of(values, [&](std::int64_t value) { return value >= low && value < end; });
}

}  // namespace

void fuzz_bake(Inputs& in) {
  const int vertices = in.size(40), faces = in.size(12);
  const BakeMesh mesh{in.reals({vertices, 3}), in.reals({vertices, 2}, 0.7), in.indices({faces, 3}, vertices)};
  if (in.flag()) {
    const Array colors = in.reals({vertices, 3}), seen = in.bytes({vertices});
    for (std::uint8_t& mark : values_of<std::uint8_t>(seen)) mark &= 1;
    fill_vertex_colors(mesh.vertices, mesh.faces, colors, seen);
    return;
  }
  std::vector<BakeView> views(in.size(3));
  for (BakeView& view : views) {
    view.image = in.bytes({in.size(40), in.size(40), 3 + in.below(2)});
    for (int i = 0; i < 16; ++i) view.matrix[i] = (i % 5 == 0 ? 1 : 0) + in.real(0.3);
  }
  bake(mesh, views, {.size = 16 + in.size(50)});
}

void fuzz_inpaint(Inputs& in) {
  const int height = in.size(30), width = in.size(30), vertices = in.size(40), uvs = in.size(40), faces = in.size(60);
  const hunyuan::MaskedTexture image{in.reals({height, width, in.size(4)}), in.bytes({height, width})};
  for (std::uint8_t& mark : values_of<std::uint8_t>(image.mask)) mark &= 1;
  const hunyuan::TexturedMesh mesh{in.reals({vertices, 3}), in.reals({uvs, 2}), in.indices({faces, 3}, vertices),
                                   in.indices({faces, 3}, uvs)};
  const auto method = static_cast<hunyuan::InpaintMethod>(in.below(2));
  CHECK(hunyuan::color_vertices(image, mesh, method).colors.shape[0] == mesh.positions.shape[0]);
  CHECK(hunyuan::inpaint_vertices(image, mesh, method).texture.shape == image.texture.shape);
}

void fuzz_hierarchy(Inputs& in) {
  const int channels = in.below(4);
  const bool confined = !in.one_in(8);
  const std::array views{layered_view(in, channels, confined), layered_view(in, channels, confined),
                         layered_view(in, channels, confined)};
  const int resolution = in.one_in(8) ? in.index(hunyuan::max_hierarchy_resolution + 1) : in.size(130);
  const hunyuan::Hierarchy tree =
      hunyuan::build_hierarchy(views, in.one_in(8) ? in.index(22) : 1 + in.below(4), resolution);

  const auto points = [&](std::size_t level) { return std::ssize(tree.levels[level].even_corners); };
  CHECK(std::ssize(tree.real) == points(0) && std::ssize(tree.positions) == 3 * points(0));
  for (std::size_t level = 0; level < tree.levels.size(); ++level) {
    const hunyuan::HierarchyLevel& tables = tree.levels[level];
    CHECK(std::ssize(tables.neighbours) == 9 * points(level) && all_within(tables.neighbours, -1, points(level)));
    if (level + 1 == tree.levels.size()) break;
    CHECK(std::ssize(tables.parents) == points(level) && all_within(tables.parents, 0, points(level + 1)));
  }
}

}  // namespace anyrast::testing
