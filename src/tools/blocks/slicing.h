// Cutting a triangle into its pieces in the cells of a grid.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "anyrast/blocks.h"

namespace anyrast::blocks {

using Point = std::array<double, 3>;

/// In cells. Far above the rounding of float32 coordinates, so that a face meant to end at a cell's wall does.
constexpr double wall_tolerance = 1e-3;

/// Twice the area, times the unit normal.
inline Point area_vector(const Point& a, const Point& b, const Point& c) {
  const auto along = [&](int u, int v) { return (b[u] - a[u]) * (c[v] - a[v]) - (b[v] - a[v]) * (c[u] - a[u]); };
  return {along(1, 2), along(2, 0), along(0, 1)};
}

/// A convex part of a triangle.
struct Piece {
  struct Corner {
    Point place;
    Point weights;  ///< Of the triangle's corners.
  };

  void add(const Corner& corner) {
    if (std::cmp_less(count, corners.size())) corners[count++] = corner;
  }

  /// Six walls leave at most nine corners, unless rounding doubles some.
  std::array<Corner, 12> corners;
  int count = 0;
};

/// The parts below and above the plane at `wall` along `axis`.
inline void split(const Piece& piece, int axis, double wall, Piece& below, Piece& above) {
  below.count = above.count = 0;
  for (int index = 0; index < piece.count; ++index) {
    const Piece::Corner &from = piece.corners[index], &to = piece.corners[index + 1 == piece.count ? 0 : index + 1];
    const double start = from.place[axis] - wall, end = to.place[axis] - wall;
    if (start <= 0) below.add(from);
    if (start >= 0) above.add(from);
    if (start * end >= 0) continue;
    Piece::Corner cut = from;
    const double share = start / (start - end);
    for (int i = 0; i < 3; ++i) {
      cut.place[i] += share * (to.place[i] - from.place[i]);
      cut.weights[i] += share * (to.weights[i] - from.weights[i]);
    }
    cut.place[axis] = wall;
    below.add(cut);
    above.add(cut);
  }
}

/// Calls `visit(cell, part)` for each cell that `piece` passes through. A part that lies in a wall goes to the cell
/// behind it by `normal`, so that a box which fills whole cells gets exactly those.
template <int axis = 0, class Visit>
void slice(const Piece& piece, const Point& normal, const Cell& grid_size, const Visit& visit, Cell cell = {}) {
  if constexpr (axis == 3) {
    visit(cell, piece);
  } else if (piece.count > 0) {
    double low = piece.corners[0].place[axis], high = low;
    for (int index = 1; index < piece.count; ++index) {
      low = std::min(low, piece.corners[index].place[axis]);
      high = std::max(high, piece.corners[index].place[axis]);
    }
    int first = static_cast<int>(std::floor(low + wall_tolerance));
    int last = static_cast<int>(std::ceil(high - wall_tolerance)) - 1;
    if (last < first) first = last = normal[axis] > 0 ? last : first;
    last = std::clamp(last, 0, grid_size[axis] - 1);

    const Piece* rest = &piece;
    Piece layer;
    std::array<Piece, 2> rests;
    for (cell[axis] = std::clamp(first, 0, last); cell[axis] < last; ++cell[axis]) {
      Piece& above = rests[cell[axis] % 2];
      split(*rest, axis, cell[axis] + 1, layer, above);
      slice<axis + 1>(layer, normal, grid_size, visit, cell);
      rest = &above;
    }
    slice<axis + 1>(*rest, normal, grid_size, visit, cell);
  }
}

}  // namespace anyrast::blocks
