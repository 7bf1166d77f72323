#include "anyrast/voxels.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "anyrast/limits.h"
#include "host/checks.h"
#include "host/reporter.h"
#include "tools/bake/arguments.h"
#include "tools/bake/map_lookup.h"
#include "tools/blocks/slicing.h"

namespace anyrast::blocks {
namespace {

constexpr const char* operation = "voxelize";
/// Tinted glass is above this, and the clear parts of a leaf's picture are below.
constexpr float least_alpha = 0.1F;
/// Of a texture, for each cell's worth of area. The mean of black and white noise is then within about a tenth.
constexpr double samples_per_area = 32;
constexpr double least_area = 1e-30;
constexpr int polling_period = 1 << 12;

using Triangle = std::array<Point, 3>;

double length(const Point& vector) {
  return std::sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]);
}

const Array& uv_of(const ColoredMesh& mesh, const SurfaceMaterial& material) {
  return material.uses_uv2 ? mesh.uv2 : mesh.uv;
}

void check(const ColoredMesh& mesh, int size) {
  const HostChecks checks(operation);
  if (size < 1 || size > limits::grid_side) checks.fail("size must be from 1 to ", limits::grid_side, ", not ", size);
  checks.array("vertices", mesh.vertices, Type::float32, {any, 3});
  checks.faces("faces", mesh.faces, any, "vertices", mesh.vertices);
  if (mesh.uv) checks.array("uv", mesh.uv, Type::float32, {mesh.vertices.shape[0], 2});
  if (mesh.uv2) checks.array("uv2", mesh.uv2, Type::float32, {mesh.vertices.shape[0], 2});
  if (mesh.colors) checks.array("colors", mesh.colors, Type::float32, {mesh.vertices.shape[0], 4});
  if (mesh.materials.empty()) checks.fail("there must be a material");
  for (const SurfaceMaterial& material : mesh.materials) {
    for (const MapLookup* lookup : {&material.color, &material.alpha}) {
      baking::check_lookup(checks, "a material", *lookup);
      if (lookup->texture && !uv_of(mesh, material)) checks.fail("a material has a texture, but the mesh has no UVs");
    }
  }
  if (!mesh.face_materials) return;
  checks.array("face_materials", mesh.face_materials, Type::int32, {mesh.faces.shape[0]});
  for (const int material : std::span(mesh.face_materials.as<int>(), mesh.faces.shape[0])) {
    if (material < 0 || material >= std::ssize(mesh.materials))
      checks.fail("a face names material ", material, ", but there are ", mesh.materials.size());
  }
}

/// Calls `visit(face, triangle)` for those that are finite and have area.
template <class Visit>
void for_each_face(const ColoredMesh& mesh, const Visit& visit) {
  for (std::int64_t face = 0; face < mesh.faces.shape[0]; ++face) {
    Triangle triangle{};
    for (int corner = 0; corner < 3; ++corner) {
      const std::int64_t vertex = mesh.faces.as<int>()[3 * face + corner];
      std::copy_n(mesh.vertices.as<float>() + 3 * vertex, 3, triangle[corner].begin());
    }
    const double area = length(area_vector(triangle[0], triangle[1], triangle[2]));
    if (area > 0 && std::isfinite(area)) visit(face, triangle);
  }
}

/// Where the mesh lies in its grid: on the floor, and centred along x and z.
class Placement {
 public:
  Placement(const ColoredMesh& mesh, int size) {
    Point high{};
    high.fill(-std::numeric_limits<double>::infinity());
    low_.fill(std::numeric_limits<double>::infinity());
    for_each_face(mesh, [&](std::int64_t /*face*/, const Triangle& triangle) {
      for (const Point& point : triangle) {
        for (int axis = 0; axis < 3; ++axis) {
          low_[axis] = std::min(low_[axis], point[axis]);
          high[axis] = std::max(high[axis], point[axis]);
        }
      }
    });
    if (low_[0] > high[0]) refuse(operation, "the mesh has no face that is finite and has area");
    scale_ = size / std::max({high[0] - low_[0], high[1] - low_[1], high[2] - low_[2]});
    for (int axis = 0; axis < 3; ++axis) {
      const double extent = (high[axis] - low_[axis]) * scale_;
      grid_size_[axis] = std::max(1, static_cast<int>(std::ceil(extent - wall_tolerance)));
      margin_[axis] = axis == 1 ? 0 : (grid_size_[axis] - extent) / 2;
    }
  }

  [[nodiscard]] const Cell& grid_size() const { return grid_size_; }
  [[nodiscard]] Triangle in_cells(Triangle triangle) const {
    for (Point& point : triangle) {
      for (int axis = 0; axis < 3; ++axis) point[axis] = (point[axis] - low_[axis]) * scale_ + margin_[axis];
    }
    return triangle;
  }

 private:
  Point low_{}, margin_{};
  double scale_ = 1;
  Cell grid_size_{};
};

void check_limits(const ColoredMesh& mesh, const Placement& placement) {
  const auto [x, y, z] = placement.grid_size();
  if (std::int64_t{x} * y * z > limits::cells) {
    refuse(operation, "a grid of ", x, "x", y, "x", z, " is over the limit of ", limits::cells,
           " cells: choose a smaller size");
  }
  double crossings = 0;
  for_each_face(mesh, [&](std::int64_t /*face*/, const Triangle& triangle) {
    const auto [a, b, c] = placement.in_cells(triangle);
    const Point shadows = area_vector(a, b, c);
    for (int axis = 0; axis < 3; ++axis) {
      const auto [low, high] = std::minmax({a[axis], b[axis], c[axis]});
      crossings += std::abs(shadows[axis]) / 2 + high - low;
    }
  });
  if (crossings > limits::crossings) {
    refuse(operation, "the faces cross about ", static_cast<std::int64_t>(crossings), " cells, over the limit of ",
           limits::crossings, ": choose a smaller size");
  }
}

/// Red, green and blue times a weight, and the weight.
using ColorSum = std::array<double, 4>;

class FaceColors {
 public:
  FaceColors(const ColoredMesh& mesh, std::int64_t face)
      : mesh_(mesh),
        vertices_(mesh.faces.as<int>() + 3 * face),
        material_(mesh.materials[mesh.face_materials ? mesh.face_materials.as<int>()[face] : 0]) {}

  /// The integral over `piece`, weighted by alpha.
  [[nodiscard]] ColorSum over(const Piece& piece) const {
    ColorSum sum{};
    const bool textured = material_.color.texture || material_.alpha.texture;
    for (int index = 2; index < piece.count; ++index) {
      const Piece::Corner &a = piece.corners[0], &b = piece.corners[index - 1], &c = piece.corners[index];
      const double area = std::max(length(area_vector(a.place, b.place, c.place)) / 2, least_area);
      const int count = textured ? static_cast<int>(std::ceil(area * samples_per_area)) : 1;
      for (int sample = 0; sample < count; ++sample) {
        const Float4 color = at(spread(sample, a.weights, b.weights, c.weights));
        const double weight = color[3] * area / count;
        for (int channel = 0; channel < 3; ++channel) sum[channel] += weight * color[channel];
        sum[3] += weight;
      }
    }
    return sum;
  }

 private:
  /// From the centroid on, by the R2 sequence, which no regular pattern in a texture keeps step with.
  static Point spread(int sample, const Point& a, const Point& b, const Point& c) {
    constexpr double plastic_number = 1.324717957244746;
    Double2 place = 1.0 / 3 + Double2{1, 1 / plastic_number} * (sample / plastic_number);
    place -= Double2{std::floor(place[0]), std::floor(place[1])};
    if (place[0] + place[1] > 1) place = 1 - place;
    Point point{};
    for (int i = 0; i < 3; ++i) point[i] = a[i] + place[0] * (b[i] - a[i]) + place[1] * (c[i] - a[i]);
    return point;
  }

  /// What is not finite becomes `otherwise`.
  [[nodiscard]] double interpolated(const Array& values, int column, const Point& weights, double otherwise) const {
    double sum = 0;
    for (int i = 0; i < 3; ++i) sum += weights[i] * values.as<float>()[values.shape[1] * vertices_[i] + column];
    return std::isfinite(sum) ? sum : otherwise;
  }

  [[nodiscard]] Float4 looked_up(const MapLookup& lookup, const Point& weights) const {
    const Float4 factor = load3(lookup.factor.data(), 0);
    if (!lookup.texture) return factor;
    const Array& uvs = uv_of(mesh_, material_);
    const Double2 uv{interpolated(uvs, 0, weights, 0), interpolated(uvs, 1, weights, 0)};
    return factor * (baking::texel_of(lookup, uv) / 255);
  }

  [[nodiscard]] Float4 at(const Point& weights) const {
    Float4 color = looked_up(material_.color, weights);
    color[3] = looked_up(material_.alpha, weights)[0];
    for (int channel = 0; channel < 4; ++channel) {
      const double factor = mesh_.colors ? interpolated(mesh_.colors, channel, weights, 1) : 1;
      color[channel] = static_cast<float>(std::clamp(color[channel] * factor, 0.0, 1.0));
    }
    if (material_.alpha_cutoff) color[3] = color[3] >= *material_.alpha_cutoff ? 1 : 0;
    return color[3] >= least_alpha ? color : Float4{};
  }

  const ColoredMesh& mesh_;
  const int* vertices_;
  const SurfaceMaterial& material_;
};

class Volume {
 public:
  Volume(const Cell& size, const Reporter& reporter)
      : size_(size), states_(static_cast<std::size_t>(size[0]) * size[1] * size[2], enclosed), reporter_(reporter) {}

  void add_surface(const Cell& cell, const ColorSum& sum) {
    tick();
    if (sum[3] == 0) return;
    int& state = states_[index_of(cell)];
    if (state == enclosed) {
      check_count(std::ssize(sums_) + 1);
      state = static_cast<int>(sums_.size());
      sums_.emplace_back();
    }
    for (int channel = 0; channel < 4; ++channel) sums_[state][channel] += sum[channel];
  }

  /// Outside is what can be reached from the grid's border without passing through surface.
  void find_outside() {
    if (sums_.empty()) refuse(operation, "the mesh is transparent all over");
    std::vector<Cell> border;
    for_each_cell([&](const Cell& cell, int& state) {
      if (state != enclosed || std::ranges::all_of(sides, [&](const Side& side) { return has(next_to(cell, side)); }))
        return;
      state = outside;
      border.push_back(cell);
    });
    flood(std::move(border));
  }

  void fill_inside() {
    std::vector<Cell> surface;
    for_each_cell([&](const Cell& cell, int state) {
      if (state >= 0) surface.push_back(cell);
    });
    flood(std::move(surface));
  }

  Voxels voxels() {
    const std::int64_t count = std::ranges::count_if(states_, [](int state) { return state >= 0; });
    check_count(count);
    const Voxels result{size_, Array::allocate(Type::int32, {count, 3}), Array::allocate(Type::float32, {count, 3}),
                        Array::allocate(Type::uint8, {count})};
    std::int64_t block = 0;
    for_each_cell([&](const Cell& cell, int state) {
      if (state < 0) return;
      for (int i = 0; i < 3; ++i) {
        result.positions.as<int>()[3 * block + i] = cell[i];
        result.colors.as<float>()[3 * block + i] = static_cast<float>(sums_[state][i] / sums_[state][3]);
      }
      result.open_sides.as<std::uint8_t>()[block++] = open_sides(cell);
    });
    return result;
  }

 private:
  /// The other states are indices into `sums_`.
  static constexpr int enclosed = -1, outside = -2;

  static void check_count(std::int64_t count) {
    if (count > limits::blocks)
      refuse(operation, "the mesh takes more than the limit of ", limits::blocks, " blocks: choose a smaller size");
  }
  static Cell next_to(const Cell& cell, const Side& side) {
    return {cell[0] + side.normal[0], cell[1] + side.normal[1], cell[2] + side.normal[2]};
  }
  [[nodiscard]] bool has(const Cell& cell) const {
    return std::min({cell[0], cell[1], cell[2]}) >= 0 && cell[0] < size_[0] && cell[1] < size_[1] && cell[2] < size_[2];
  }
  [[nodiscard]] int index_of(const Cell& cell) const { return (cell[0] * size_[1] + cell[1]) * size_[2] + cell[2]; }

  [[nodiscard]] std::uint8_t open_sides(const Cell& cell) const {
    unsigned bits = 0;
    for (unsigned side = 0; side < sides.size(); ++side) {
      const Cell next = next_to(cell, sides[side]);
      if (!has(next) || states_[index_of(next)] == outside) bits |= 1U << side;
    }
    return static_cast<std::uint8_t>(bits);
  }

  void tick() {
    if (++ticks_ % polling_period == 0) reporter_.poll();
  }

  template <class Visit>
  void for_each_cell(const Visit& visit) {
    int* state = states_.data();
    for (int x = 0; x < size_[0]; ++x) {
      for (int y = 0; y < size_[1]; ++y) {
        tick();
        for (int z = 0; z < size_[2]; ++z) visit(Cell{x, y, z}, *state++);
      }
    }
  }

  /// Gives the enclosed cells that `front` reaches the state of the nearest of its cells.
  void flood(std::vector<Cell> front) {
    for (std::vector<Cell> reached; !front.empty(); front.swap(reached), reached.clear()) {
      for (const Cell& cell : front) {
        tick();
        for (const Side& side : sides) {
          const Cell next = next_to(cell, side);
          if (!has(next) || states_[index_of(next)] != enclosed) continue;
          states_[index_of(next)] = states_[index_of(cell)];
          reached.push_back(next);
        }
      }
    }
  }

  Cell size_;
  std::vector<int> states_;
  std::vector<ColorSum> sums_;
  const Reporter& reporter_;
  std::int64_t ticks_ = 0;
};

}  // namespace

Voxels voxelize(const ColoredMesh& mesh, int size, bool solid, const Progress& progress) {
  check(mesh, size);
  const Placement placement(mesh, size);
  check_limits(mesh, placement);
  Reporter reporter(progress);
  Volume volume(placement.grid_size(), reporter);

  constexpr int steps = 100;
  int reported = -1;
  for_each_face(mesh, [&](std::int64_t face, const Triangle& triangle) {
    if (const auto done = static_cast<int>(steps * face / mesh.faces.shape[0]); done > reported) {
      reported = done;
      reporter.report("voxelizing", done, steps);
    }
    const auto [a, b, c] = placement.in_cells(triangle);
    Piece whole;
    whole.add({a, {1, 0, 0}});
    whole.add({b, {0, 1, 0}});
    whole.add({c, {0, 0, 1}});
    const FaceColors colors(mesh, face);
    slice(whole, area_vector(a, b, c), placement.grid_size(),
          [&](const Cell& cell, const Piece& piece) { volume.add_surface(cell, colors.over(piece)); });
  });
  volume.find_outside();
  if (solid) volume.fill_inside();
  return volume.voxels();
}

}  // namespace anyrast::blocks
