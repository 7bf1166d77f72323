// The corners around a position form fans, which end at creases. A fan's normal is the mean of its faces' normals. Each
// counts by its angle there, times the area of the flat region that it is part of, so a bevel does not bend a wall.
#include "tools/mesh_files/normals.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "core/message.h"
#include "host/buckets.h"
#include "host/disjoint_sets.h"
#include "host/parallel.h"
#include "host/vectors.h"
#include "tools/bake/surface.h"

namespace anyrast::mesh_files {
namespace {

/// 40 degrees: a chamfer of 45 is a crease, and a prism of ten sides is round.
constexpr float crease_cosine = 0.766F;
/// A tenth of a degree, which is about what the six digits of a text file leave of a plane.
constexpr float flat_sine = 0.002F;
/// The faces of a fan lie farther than 60 degrees from its normal only at a tip, which has no normal of its own.
constexpr float tip_cosine = 0.5F;
/// A sheet that is stored once for each side has four faces at an edge.
constexpr std::size_t most_faces_at_edge = 4;

float largest(Float4 vector) { return std::max({std::abs(vector[0]), std::abs(vector[1]), std::abs(vector[2])}); }

/// Zero if it has no direction. No square leaves the range of a float.
Float4 direction(Float4 vector) {
  vector[3] = 0;
  return normalize3(vector / largest(vector));
}

bool is_zero(Float4 unit) { return dot3(unit, unit) == 0; }

class Faces {
 public:
  Faces(std::span<const float> positions, std::span<const std::int32_t> corners)
      : positions_(positions), corners_(corners), normals_(corners.size() / 3) {
    for_each_index(count(), [&](std::int32_t face) {
      normals_[face] = direction(cross3(direction(side(3 * face)), direction(side(3 * face + 1))));
    });
  }

  [[nodiscard]] std::int32_t count() const { return static_cast<std::int32_t>(normals_.size()); }
  [[nodiscard]] std::int32_t vertex(std::int32_t corner) const { return corners_[corner]; }
  [[nodiscard]] Float4 normal_at(std::int32_t corner) const { return normals_[corner / 3]; }
  [[nodiscard]] Float4 side(std::int32_t corner) const {
    return load3(positions_.data(), vertex(next_corner(corner))) - load3(positions_.data(), vertex(corner));
  }

  /// For each vertex, the first one at its position.
  [[nodiscard]] std::vector<std::int32_t> welded() const {
    std::vector<baking::WeldKey> keys(positions_.size() / 3);
    for_each_index(std::ssize(keys), [&](std::int32_t index) {
      const Float4 position = load3(positions_.data(), index);
      // The two sides of a seam can differ by rounding, as the sines of 0 and of a full turn do.
      const float noise = largest(position) * 0x1p-22F;
      for (int axis = 0; axis < 3; ++axis) {
        keys[index][axis] = std::abs(position[axis]) <= noise ? 0 : std::bit_cast<std::uint32_t>(float{position[axis]});
      }
    });
    return baking::weld(keys);
  }

 private:
  std::span<const float> positions_;
  std::span<const std::int32_t> corners_;
  std::vector<Float4> normals_;
};

/// Calls `visit` with the corners of each two faces that run along an edge in opposite ways.
template <class Visit>
void for_each_shared_edge(const Faces& faces, const Visit& visit) {
  const std::vector<std::int32_t> welded = faces.welded();
  const auto start = [&](std::int32_t corner) { return welded[faces.vertex(corner)]; };
  using FarEndAndCorner = std::pair<std::int32_t, std::int32_t>;
  Buckets<FarEndAndCorner> edges_at(std::ssize(welded), [&](const auto& add) {
    for (std::int32_t corner = 0; corner < 3 * faces.count(); ++corner) {
      const auto [low, high] = std::minmax({start(corner), start(next_corner(corner))});
      if (!is_zero(faces.normal_at(corner))) add(low, {high, corner});
    }
  });
  for_each_index(std::ssize(welded), [&](std::int32_t low) { std::ranges::sort(edges_at[low]); });
  for (std::int32_t low = 0; low < std::ssize(welded); ++low) {
    const std::span<const FarEndAndCorner> edges = edges_at[low];
    for (std::size_t one = 0; one < edges.size(); ++one) {
      const std::size_t end = std::min(edges.size(), one + most_faces_at_edge);
      for (std::size_t other = one + 1; other < end && edges[other].first == edges[one].first; ++other) {
        if (start(edges[one].second) != start(edges[other].second)) visit(edges[one].second, edges[other].second);
      }
    }
  }
}

/// For each face, the area of its flat region, as a share of the largest one.
std::vector<float> flat_areas(const Faces& faces, DisjointSets& flats) {
  std::vector<double> sums(faces.count());
  for (std::int32_t face = 0; face < faces.count(); ++face) {
    if (is_zero(faces.normal_at(3 * face))) continue;
    const Float4 first = faces.side(3 * face);
    const Float4 second = faces.side(3 * face + 1);
    const double scale = double{largest(first)} * largest(second);
    sums[flats.root(face)] += scale * length3(cross3(first / largest(first), second / largest(second)));
  }
  const double most = *std::ranges::max_element(sums);
  std::vector<float> areas(sums.size());
  for (std::int32_t face = 0; face < faces.count(); ++face) {
    areas[face] = most > 0 ? static_cast<float>(sums[flats.root(face)] / most) : 0;
  }
  return areas;
}

std::vector<Float4> smooth_normals(const Faces& faces) {
  std::vector<Float4> normals(3 * std::size_t(faces.count()));
  DisjointSets fans(normals.size());
  DisjointSets flats(faces.count());
  for_each_shared_edge(faces, [&](std::int32_t one, std::int32_t other) {
    if (dot3(faces.normal_at(one), faces.normal_at(other)) < crease_cosine) return;
    fans.join(one, next_corner(other));
    fans.join(next_corner(one), other);
    const Float4 bend = faces.normal_at(one) - faces.normal_at(other);
    if (dot3(bend, bend) < flat_sine * flat_sine) flats.join(one / 3, other / 3);
  });
  const std::vector<float> areas = flat_areas(faces, flats);
  for_each_index(faces.count(), [&](std::int32_t face) {
    const Float4 sides[] = {direction(faces.side(3 * face)), direction(faces.side(3 * face + 1)),
                            direction(faces.side(3 * face + 2))};
    for (int corner = 0; corner < 3; ++corner) {
      const float angle = std::acos(std::clamp(-dot3(sides[corner], sides[(corner + 2) % 3]), -1.0F, 1.0F));
      normals[3 * face + corner] = angle * areas[face] * faces.normal_at(3 * face);
    }
  });
  // A fan's root is its first corner, so going backwards it is the last to give up the sum.
  const auto corners = static_cast<std::int32_t>(normals.size());
  for (std::int32_t corner = 0; corner < corners; ++corner) {
    if (const std::int32_t root = fans.root(corner); root != corner) normals[root] += normals[corner];
  }
  for (std::int32_t corner = corners - 1; corner >= 0; --corner) normals[corner] = normals[fans.root(corner)];
  for_each_index(corners, [&](std::int32_t corner) {
    const Float4 normal = direction(normals[corner]);
    normals[corner] = dot3(normal, faces.normal_at(corner)) < tip_cosine ? faces.normal_at(corner) : normal;
  });
  return normals;
}

std::vector<float> rows_of(const std::vector<Float4>& vectors) {
  std::vector<float> rows(3 * vectors.size());
  for_each_index(std::ssize(vectors), [&](std::int32_t row) {
    for (int axis = 0; axis < 3; ++axis) rows[3 * std::size_t(row) + axis] = vectors[row][axis];
  });
  return rows;
}

/// Gives each vertex the normal of its corners, if they agree. Faces without area have no say.
bool gather_at_vertices(const Faces& faces, const std::vector<Float4>& of_corners, std::vector<Float4>& of_vertices) {
  std::ranges::fill(of_vertices, Float4{});
  for (std::int32_t corner = 0; corner < std::ssize(of_corners); ++corner) {
    Float4& known = of_vertices[faces.vertex(corner)];
    if (is_zero(known)) known = of_corners[corner];
    if (!is_zero(of_corners[corner]) && largest(known - of_corners[corner]) > 0) return false;
  }
  return true;
}

}  // namespace

ShadingNormals shading_normals(std::span<const float> positions, std::span<const std::int32_t> corners,
                               std::span<const float> given) {
  const std::int64_t vertex_count = std::ssize(positions) / 3;
  if (!given.empty() && given.size() != positions.size()) refuse("normals", "there must be one for each vertex");
  if (corners.size() % 3 != 0 || !std::in_range<std::int32_t>(std::max(corners.size(), positions.size() / 3))) {
    refuse("normals", "the faces must be triangles, with fewer than 2^31 corners and vertices");
  }
  for (std::size_t corner = 0; corner < corners.size(); ++corner) {
    if (corners[corner] < 0 || corners[corner] >= vertex_count) {
      refuse("normals", "faces[", corner / 3, "] names vertex ", corners[corner], ", but there are ", vertex_count);
    }
  }
  const Faces faces(positions, corners);
  std::vector<Float4> of_vertices(vertex_count);
  for_each_index(std::ssize(given) / 3,
                 [&](std::int32_t row) { of_vertices[row] = direction(load3(given.data(), row)); });
  const auto at = [&](std::int32_t corner) { return of_vertices[corners[corner]]; };
  const auto is_on_back = [&](std::int32_t face) {
    return dot3(at(3 * face) + at(3 * face + 1) + at(3 * face + 2), faces.normal_at(3 * face)) < 0;
  };
  const bool any_missing = std::ranges::any_of(corners, [&](std::int32_t row) { return is_zero(of_vertices[row]); });
  bool all_serve = !any_missing;
  for (std::int32_t face = 0; all_serve && face < faces.count(); ++face) all_serve = !is_on_back(face);
  if (all_serve) return {rows_of(of_vertices), false};

  std::vector<Float4> of_corners = any_missing ? smooth_normals(faces) : std::vector<Float4>(corners.size());
  for_each_index(given.empty() ? 0 : faces.count(), [&](std::int32_t face) {
    const float side = is_on_back(face) ? -1 : 1;
    for (std::int32_t corner = 3 * face; corner < 3 * face + 3; ++corner) {
      if (!is_zero(at(corner))) of_corners[corner] = side * at(corner);
    }
  });
  const bool per_vertex = gather_at_vertices(faces, of_corners, of_vertices);
  return {rows_of(per_vertex ? of_vertices : of_corners), !per_vertex};
}

}  // namespace anyrast::mesh_files
