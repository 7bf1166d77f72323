// Ruling out most edges as silhouettes without a table, and finding which vertices share a place.
#pragma once

#include "kernels/mesh/fetch.h"
#include "kernels/outlines/ledger.h"
#include "kernels/outlines/located.h"
#include "kernels/outlines/params.h"
#include "kernels/outlines/winding.h"

KERNELS_BEGIN

DEVICE Corners in_order(Corners v) {
  const i32 low = min(v.a, v.b), high = max(v.a, v.b);
  const Corners sorted = {min(low, v.c), max(low, min(high, v.c)), max(high, v.c)};
  return sorted;
}

DEVICE i32 scrambled(i32 a) {
  const i32 spread = wrapping_product(a, 0x2c1b3c6d);
  return spread ^ (spread >> 15 & 0x1ffff);
}

// Odd, so that no multiple cancels, and not linear, as the vertex numbers of a grid are.
DEVICE i32 token_of(i32 vertex, int pose) {
  const i32 hash = scrambled(vertex ^ (pose + 1) << 24);
  return wrapping_product(hash, hash ^ 0x5bd1e995 ^ hash >> 16) | 1;
}

// Each edge adds a token of its higher vertex to the balance of its lower one, with the sign of the side on which its
// triangle lies in the picture. Where the surface goes on, the two triangles cancel. The grid is the triangles.
DEVICE void balance_edges_lanes(const TopologyParams* p, Lanes lanes, Ledger* ledger) {
  const Face face = checked_face(in_order(load_corners(p->tri, lanes)), p->mesh, lanes.live);
  const LocatedCorners at = locate_corners(p->pos, face);
  i32 to_lowest = 0, to_middle = 0;
  NO_UNROLL
  for (int pose = 0; pose < p->poses; ++pose) {
    const CornerValues v = positions_in(&at, p->mesh, pose);
    const real winding = winding_of(v.a, v.b, v.c);
    const i32 side = where(has_area(winding), where(winding > 0.0f, 1, -1), 0);
    const i32 middle = token_of(face.corners.b, pose), highest = token_of(face.corners.c, pose);
    to_lowest = wrapping_dot(side, middle, -side, highest, to_lowest);
    to_middle = wrapping_dot(side, highest, 0, 0, to_middle);
  }
  post(ledger, p->balances, face.corners.a, to_lowest, face.live);
  post(ledger, p->balances, face.corners.b, to_middle, face.live);
}

// The balances of a triangle's two lower vertices.
typedef struct {
  Located lowest, middle;
  i32 opposite_lowest;  // That edge's bit. Zero if there is no such triangle.
} Balances;

DEVICE Balances locate_balances(const TopologyParams* p, Lanes lanes) {
  const Face face = checked_face(load_corners(p->tri, lanes), p->mesh, lanes.live);
  const Corners v = face.corners, sorted = in_order(v);
  GLOBAL const float* table = (GLOBAL const float*)p->balances;
  const Balances at = {locate(table, 1, sorted.a, face.live), locate(table, 1, sorted.b, face.live),
                       where(face.live, where(v.a == sorted.a, 1, where(v.b == sorted.a, 2, 4)), 0)};
  return at;
}

// An edge is a suspect if its lower vertex is out of balance. Each triangle with one clears its share of the table.
DEVICE void mark_unbalanced(const TopologyParams* p, Lanes lanes, const Balances* at, Sums* sums) {
  (void)sums;
  const mask exists = at->opposite_lowest != 0;
  const i32 suspects = where(exists && to_bits(load_located(&at->lowest, 0, 1).x) != 0, 7 ^ at->opposite_lowest, 0) |
                       where(to_bits(load_located(&at->middle, 0, 1).x) != 0, at->opposite_lowest, 0);
  if (shortcut_for_all(suspects == 0)) {
    store_byte(p->suspects, lanes, 0);
    return;
  }
  store_byte(p->suspects, lanes, suspects);
  const i32 share = take_numbers(p->balances + p->mesh.vertices, suspects != 0);
  FOR_EACH_LANE(lane, suspects != 0) {
    GLOBAL int* words = p->edges + (i64)lane_of(share, lane) * WORDS_PER_TRIANGLE;
    for (int word = 0; word < WORDS_PER_TRIANGLE; ++word) words[word] = 0;
  }
}

// Adding zero makes the two zeros one.
DEVICE i32 with_coordinate(i32 hash, real coordinate) { return scrambled(hash ^ to_bits(coordinate + 0.0f)); }

// The copies of a vertex along a seam get the same number, as they coincide in every pose. The grid is the vertices.
DEVICE void hash_places_lanes(const TopologyParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  i32 hash = 1;
  for (int pose = 0; pose < p->poses; ++pose) {
    const real4 v = load4(p->pos + image_offset(p->mesh, pose, 4), 4, 4, lanes);
    // Twice for each, since a product alone lets two changed signs cancel.
    hash = scrambled(with_coordinate(scrambled(with_coordinate(hash, v.x)), v.y));
    hash = scrambled(with_coordinate(scrambled(with_coordinate(hash, v.z)), v.w));
  }
  store_int(p->places, lanes, hash & 0x7fffffff);
}

KERNELS_END
