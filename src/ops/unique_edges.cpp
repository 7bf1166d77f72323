#include <algorithm>
#include <bit>

#include "anyrast/limits.h"
#include "host/buckets.h"
#include "host/parallel.h"
#include "host/vectors.h"
#include "ops/geometry.h"

namespace anyrast::geometry {
namespace {

/// A side of a face, and its place among all sides.
struct Side {
  std::int32_t low, high, place;

  [[nodiscard]] std::int64_t key() const { return std::int64_t{low} << 32 | high; }
};

}  // namespace

void UniqueEdges::plan() {
  if (faces.shape.rank() != 2 || faces.shape[1] < 2 || faces.shape[1] > 3) {
    refuse("faces must have shape [F, 3] or [F, 2], not ", faces.shape);
  }
  check_limit("faces", faces.shape[0], limits::triangles);
  const Size sides = faces.side(0) * (faces.shape[1] == 3 ? 3 : 1);
  edges.plan({sides, 2});
  inverse.plan({sides});
  count.plan({1});
}

void UniqueEdges::run(Job& job) {
  if (job.gpu() != nullptr) refuse("it runs on the CPU alone");
  const int* corners = faces.read(job);
  const bool triangles = faces.shape[1] == 3;
  const auto sides = static_cast<std::int32_t>(faces.shape[0] * (triangles ? 3 : 1));
  std::uint32_t highest = 0;
  for (const std::uint32_t index : std::span(corners, faces.shape.elements())) highest = std::max(highest, index);
  if (highest >= limits::vertices) refuse("faces must hold indices from 0 to ", limits::vertices - 1);

  // A bucket for each lower end, unless the indices are so sparse that buckets would outnumber the sides.
  const int shift = static_cast<int>(std::bit_width(highest / (2 * static_cast<std::uint32_t>(sides) + 1)));
  const std::int64_t keys = std::int64_t{highest >> shift} + 1;
  Buckets<Side> buckets(keys, [&](const auto& add) {
    for (std::int32_t side = 0; side < sides; ++side) {
      const std::int32_t from = corners[triangles ? side : 2 * side];
      const std::int32_t to = corners[triangles ? next_corner(side) : 2 * side + 1];
      add(std::min(from, to) >> shift, {std::min(from, to), std::max(from, to), side});
    }
  });
  for_each_index(keys, [&](std::int32_t key) { std::ranges::sort(buckets[key], {}, &Side::key); });

  int *ends = edges.write(job), *edge_of_side = inverse.write(job);
  std::int64_t edge = -1, last_key = -1;
  for (const Side& side : buckets.items()) {
    edge += side.key() != last_key ? 1 : 0;
    last_key = side.key();
    ends[2 * edge] = side.low;
    ends[2 * edge + 1] = side.high;
    edge_of_side[side.place] = static_cast<int>(edge);
  }
  *count.write(job) = static_cast<int>(edge + 1);
}

}  // namespace anyrast::geometry
