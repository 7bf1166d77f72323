#include "anyrast/blocks.h"

#include <bit>
#include <cmath>

#include "anyrast/voxels.h"
#include "check.h"
#include "targets.h"

namespace anyrast::testing {
namespace {

bool all_indices(const Array& array, std::int64_t count) {
  return std::ranges::all_of(values_of<int>(array), [&](int index) { return index >= 0 && index < count; });
}

/// Random cells would mostly repeat, so these are distinct, and gather at the far corner of the grid.
Array distinct_cells(Inputs& in, const blocks::Cell& grid) {
  constexpr int side = 5;
  std::vector<blocks::Cell> cells;
  const int sparseness = 1 + in.below(4);
  for (int i = 0; i < side * side * side; ++i) {
    const blocks::Cell steps{i % side, i / side % side, i / side / side};
    const bool inside = steps[0] < grid[0] && steps[1] < grid[1] && steps[2] < grid[2];
    if (!inside || !in.one_in(sparseness)) continue;
    cells.push_back({grid[0] - 1 - steps[0], grid[1] - 1 - steps[1], grid[2] - 1 - steps[2]});
  }
  Array positions = in.indices({std::ssize(cells), 3}, side);
  const std::span values = values_of<int>(positions);
  for (std::size_t i = 0; i < std::min(values.size(), 3 * cells.size()); ++i) values[i] = cells[i / 3][i % 3];
  return positions;
}

/// A dense grid, and pictures whose rays start in or around it and mostly cross it.
struct RayScene {
  explicit RayScene(Inputs& in)
      : size{in.size(9), in.size(9), in.size(9)},
        images(in.size(2)),
        height(in.size(20)),
        width(in.size(40)),
        rays(in.reals({images, 4, 4}, 1)) {
    if (in.one_in(4)) return;
    const std::span values = values_of(rays);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t point = i / 4 % 4, axis = i % 4;
      if (point >= 2) {
        values[i] *= axis < 3 ? 0.3F : 0.01F;
      } else if (axis < 3) {
        values[i] = (0.5F + values[i]) * static_cast<float>(size[axis]);
      } else {
        values[i] = point == 1 && in.flag() ? 0 : 1;
      }
    }
  }

  blocks::Cell size;
  int images, height, width;
  Array rays;
};

/// Rays treat 0 and 1 specially, and noise would hardly ever give them.
Array probabilities(Inputs& in, const Shape& shape) {
  Array array = in.reals(shape, 1);
  if (in.one_in(4)) return array;
  for (float& value : values_of(array)) value = in.flag() ? static_cast<float>(in.flag()) : std::abs(value);
  return array;
}

}  // namespace

void fuzz_block_mesh(Inputs& in) {
  blocks::Cell grid{};
  for (int& side : grid) side = in.one_in(8) ? in.index(blocks::limits::grid_side + 1) : in.size(6);
  const Array positions = in.one_in(8) ? in.indices({in.size(20), 3}, 4) : distinct_cells(in, grid);
  const std::int64_t count = positions.shape.rank() > 0 ? positions.shape[0] : 0;
  const blocks::Mesh mesh = blocks::build_mesh({grid, positions, in.maybe(in.indices({count}, blocks::cube + 1)),
                                                in.maybe(in.indices({count}, 2)), in.maybe(in.indices({count}, 64))});
  CHECK(all_indices(mesh.triangles, mesh.vertices.shape[0]));
  CHECK(all_indices(mesh.face_blocks, count) && all_indices(mesh.face_sides, std::ssize(blocks::sides)));
  const std::span vertices = values_of(mesh.vertices);
  for (std::size_t i = 0; i < vertices.size(); ++i) {
    CHECK(vertices[i] >= 0 && vertices[i] <= static_cast<float>(grid[i % 3]));
  }
  for (const float coordinate : values_of(mesh.uvs)) CHECK(coordinate >= 0 && coordinate <= 1);
}

void fuzz_voxelize(Inputs& in) {
  const int vertices = in.size(12), faces = in.size(20), materials = 1 + in.below(3);
  blocks::ColoredMesh mesh{in.reals({vertices, 3}),           in.indices({faces, 3}, vertices),
                           in.reals({vertices, 2}),           in.reals({vertices, 2}),
                           in.maybe(in.reals({vertices, 4})), in.maybe(in.indices({faces}, materials))};
  for (int index = 0; index < materials; ++index) {
    blocks::SurfaceMaterial& material = mesh.materials.emplace_back();
    for (MapLookup* lookup : {&material.color, &material.alpha}) {
      lookup->texture = in.maybe(in.bytes({1 + in.below(5), 1 + in.below(5), in.flag() ? 1 : 4}));
      lookup->uv_transform[in.below(6)] = in.real();
      lookup->wrap[in.below(2)] = static_cast<TextureWrap>(in.below(3));
      lookup->pixelated = in.flag();
    }
    material.uses_uv2 = in.flag();
    if (in.flag()) material.alpha_cutoff = in.real();
  }
  const blocks::Voxels voxels = blocks::voxelize(mesh, in.size(12), in.flag());
  const std::span positions = values_of<int>(voxels.positions);
  for (std::size_t i = 0; i < positions.size(); ++i) CHECK(positions[i] >= 0 && positions[i] < voxels.grid_size[i % 3]);
  for (const float value : values_of(voxels.colors)) CHECK(value >= 0 && value <= 1);
}

void fuzz_paint(Inputs& in) {
  const Array values = in.reals({in.size(50), in.size(9)});
  const Array triangle = in.indices({in.size(3), in.size(40), in.size(70)}, in.size(100));
  const Array image = blocks::paint(values, triangle);
  const std::int64_t faces = values.shape[0] - 1, channels = values.shape[1];
  const std::int64_t pixels = triangle.shape[1] * triangle.shape[2];
  for (std::int64_t i = 0; i < image.shape.elements(); ++i) {
    const int id = triangle.as<int>()[i / pixels / channels * pixels + i % pixels];
    const std::int64_t row = id >= 0 && id / 2 < faces ? id / 2 : faces;
    const float expected = values.as<float>()[row * channels + i / pixels % channels];
    CHECK(std::bit_cast<int>(image.as<float>()[i]) == std::bit_cast<int>(expected));
  }
  blocks::paint_backward(values, triangle, in.reals(image.shape), {.repeatable = in.flag()});
}

void fuzz_march(Inputs& in) {
  const RayScene scene(in);
  const Array cells = probabilities(in, {scene.size[0], scene.size[1], scene.size[2], 6, 4});
  const Array image = blocks::march(cells, scene.rays, scene.height, scene.width);
  CHECK(blocks::march_backward(cells, scene.rays, in.reals(image.shape), {.repeatable = in.flag()}).shape ==
        cells.shape);
}

void fuzz_evidence(Inputs& in) {
  const RayScene scene(in);
  const int states = in.one_in(20) ? in.size(70) : 4 * (1 + in.below(in.flag() ? 2 : 16));
  const Array beliefs = probabilities(in, {scene.size[0], scene.size[1], scene.size[2], states});
  const Shape pictures{scene.images, scene.height, scene.width};
  blocks::Observations seen{scene.rays, in.indices(pictures, 1 << 24), in.reals(pictures, 3),
                            in.reals({6, states, 3}, 255), std::abs(in.real(200))};
  seen.starts = blocks::count_evidence(beliefs, seen).starts;
  CHECK(blocks::count_evidence(beliefs, seen, {.repeatable = in.flag()}).counts.shape == beliefs.shape);
}

}  // namespace anyrast::testing
