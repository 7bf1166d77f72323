// Finding each triangle's neighbours through a hash table of edges. The result does not depend on the order in
// which threads arrive.
#pragma once

#include "kernels/antialias/params.h"

KERNELS_BEGIN

// Returns the edge's slot. `corner` is the index into `tri` of the vertex `opposite`, and low < high.
DEVICE int insert_edge(const TopologyParams* p, int corner, int opposite, int low, int high) {
  // The first guess follows the vertex numbers, which neighbouring triangles share, so it is mostly in the cache.
  unsigned key = 3u * high + low;
  for (int tries = 0;; ++tries) {
    const int slot = (int)(key % (unsigned)p->slots);
    GLOBAL int* words = p->edges + (i64)slot * EDGE_WORDS;
    const int first = atomic_claim(words + EDGE_FIRST_CORNER, corner + 1) - 1;
    if (first < 0) return slot;
    GLOBAL const int* other = p->tri + (first - first % 3);
    const int third = p->tri[first];
    const int a = other[first % 3 == 0 ? 1 : 0], b = other[first % 3 == 2 ? 1 : 2];
    if (min(a, b) == low && max(a, b) == high) {
      if (opposite < third) atomic_raise(words + EDGE_LOWEST, third - opposite);
      if (opposite > third) atomic_raise(words + EDGE_HIGHEST, opposite - third);
      return slot;
    }
    // One step aside, then far away, so that crowded stretches do not grow together; then every slot in turn.
    key = tries % 2 == 0 || tries > 32 ? slot + 1 : (key ^ key >> 15) * 0x9e3779b1u + low * 0x85ebca6bu + high;
  }
}

DEVICE i32 slots_of(const TopologyParams* p, i32 corner, i32 opposite, i32 from, i32 to, mask live) {
  const i32 low = min(from, to), high = max(from, to);
  i32 slots = -1;
  FOR_EACH_LANE(lane, live) {
    slots = with_lane(
        slots, lane,
        insert_edge(p, lane_of(corner, lane), lane_of(opposite, lane), lane_of(low, lane), lane_of(high, lane)));
  }
  return slots;
}

DEVICE void store_corners(GLOBAL int* table, Lanes lanes, i32 a, i32 b, i32 c) {
  store4((GLOBAL float*)table, 3, 3, lanes, make4(from_bits(a), from_bits(b), from_bits(c), 0.0f));
}

DEVICE mask is_seen(const TopologyParams* p, i32 vertex, mask live) {
  return p->seen ? gather_int(p->seen, vertex, live && vertex < p->vertices) != 0 : live;
}

// Leaves each edge's slot in `topology`.
DEVICE void insert_edges_lanes(const TopologyParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const Corners v = load_corners(p->tri, lanes);
  const mask proper = lanes.live && (v.a | v.b | v.c) >= 0 && v.a != v.b && v.b != v.c && v.c != v.a;
  const mask a = is_seen(p, v.a, proper), b = is_seen(p, v.b, proper), c = is_seen(p, v.c, proper);
  const i32 corner = lanes.element * 3;
  const i32 opposite_a = slots_of(p, corner, v.a, v.b, v.c, b && c),
            opposite_b = slots_of(p, corner + 1, v.b, v.c, v.a, c && a);
  store_corners(p->topology, lanes, opposite_a, opposite_b, slots_of(p, corner + 2, v.c, v.a, v.b, a && b));
}

DEVICE i32 facing_vertex(const TopologyParams* p, i32 slot, i32 own, mask live) {
  const mask found = live && slot >= 0;
  const Corners words = gather_corners(p->edges, slot, found);
  const i32 first = gather_int(p->tri, words.a - 1, found), lowest = first - words.b, highest = first + words.c;
  return where(found && lowest != highest, where(own == lowest, highest, where(own == highest, lowest, -1)), -1);
}

DEVICE void match_edges_lanes(const TopologyParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const Corners v = load_corners(p->tri, lanes), slots = load_corners(p->topology, lanes);
  store_corners(p->topology, lanes, facing_vertex(p, slots.a, v.a, lanes.live),
                facing_vertex(p, slots.b, v.b, lanes.live), facing_vertex(p, slots.c, v.c, lanes.live));
}

LANE_KERNEL(insert_edges, TopologyParams, insert_edges_lanes)
LANE_KERNEL(match_edges, TopologyParams, match_edges_lanes)

KERNELS_END
