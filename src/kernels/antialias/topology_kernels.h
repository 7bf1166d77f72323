// Finding each triangle's neighbours through a hash table of edges. The result does not depend on the order in
// which threads arrive.
#pragma once

#include "kernels/antialias/params.h"

KERNELS_BEGIN

// An edge's bit among the hints of its lower vertex is the low part of its higher one.
enum { HINT_MASK = 31 };

// The first guess follows the vertex numbers, which neighbouring triangles share, so the table is swept in order.
DEVICE unsigned first_key(int low, int high) { return 3u * high + low; }

DEVICE int slot_of(const TopologyParams* p, unsigned key) { return (int)(key % (unsigned)p->slots); }

// The edge opposite one corner of a triangle. The table is used by one lane at a time.
typedef struct {
  int opposite, low, high;
} OppositeEdge;

DEVICE OppositeEdge edge_opposite(const TopologyParams* p, int triangle, int corner) {
  GLOBAL const int* v = p->tri + 3 * triangle;
  const int from = v[corner == 0 ? 1 : 0], to = v[corner == 2 ? 1 : 2];
  const OppositeEdge edge = {v[corner], min(from, to), max(from, to)};
  return edge;
}

// Notes a corner's vertex in the slot of the edge opposite it, and returns the slot. An edge without a slot gets one if
// `claim` is set, and is otherwise left out.
DEVICE int enter_edge(const TopologyParams* p, int triangle, int corner, bool claim) {
  const OppositeEdge edge = edge_opposite(p, triangle, corner);
  const int opposite = edge.opposite, low = edge.low, high = edge.high;
  unsigned key = first_key(low, high);
  for (int tries = 0;; ++tries) {
    const int slot = slot_of(p, key);
    GLOBAL int* words = p->edges + (i64)slot * EDGE_WORDS;
    const int first =
        (claim ? atomic_claim(words + EDGE_FIRST_CORNER, 3 * triangle + corner + 1) : words[EDGE_FIRST_CORNER]) - 1;
    if (first < 0) {
      if (claim && p->hints) atomic_set_bits(p->hints + low, (int)(1u << (high & HINT_MASK)));
      return slot;
    }
    const OppositeEdge other = edge_opposite(p, first / 3, first % 3);
    const int third = other.opposite;
    if (other.low == low && other.high == high) {
      if (opposite < third) atomic_raise(words + EDGE_LOWEST, third - opposite);
      if (opposite > third) atomic_raise(words + EDGE_HIGHEST, opposite - third);
      return slot;
    }
    // One step aside, then far away, so that crowded stretches do not grow together; then every slot in turn.
    key = tries % 2 == 0 || tries > 32 ? slot + 1 : (key ^ key >> 15) * 0x9e3779b1u + low * 0x85ebca6bu + high;
  }
}

DEVICE Corners in_order(Corners v) {
  const i32 low = min(v.a, v.b), high = max(v.a, v.b);
  const Corners sorted = {min(low, v.c), max(low, min(high, v.c)), max(high, v.c)};
  return sorted;
}

// Whether a triangle has edges to enter.
DEVICE mask is_proper(const TopologyParams* p, Corners v, mask live) {
  const mask proper = live && (v.a | v.b | v.c) >= 0 && v.a != v.b && v.b != v.c && v.c != v.a;
  // Two corners within the hints make the lower end of every edge so.
  return p->hints ? proper && in_order(v).b < p->vertices : proper;
}

DEVICE void expect_edge(const TopologyParams* p, OppositeEdge edge) {
  expect(p->edges + (i64)slot_of(p, first_key(edge.low, edge.high)) * EDGE_WORDS);
}

enum { EXPECT_SLOTS, USE_SLOTS, EDGE_STAGES };

// Leaves each edge's slot in `topology`, or -1.
DEVICE void insert_edges_stage(const TopologyParams* p, Lanes lanes, int stage, mask* proper, Sums* sums) {
  (void)sums;
  if (stage == EXPECT_SLOTS) {
    const Lanes needed = only_marked(lanes, p->shown);
    *proper = is_proper(p, load_corners(p->tri, needed), needed.live);
    const real none = from_bits(-1);
    if (any_lane(needed.live && !*proper)) {
      store4((GLOBAL float*)p->topology, 3, 3, needed, make4(none, none, none, none));
    }
  }
  FOR_EACH_LANE(lane, *proper) {
    const int triangle = element_of(lanes, lane);
    UNROLL
    for (int corner = 0; corner < 3; ++corner) {
      if (stage == EXPECT_SLOTS) expect_edge(p, edge_opposite(p, triangle, corner));
      if (stage == USE_SLOTS) p->topology[3 * triangle + corner] = enter_edge(p, triangle, corner, true);
    }
  }
}

// Whether the table may have the edge opposite `vertex`. The hints are those of the two lowest of the sorted corners.
DEVICE mask is_hinted(i32 vertex, Corners sorted, i32 at_a, i32 at_b) {
  const i32 hints = where(vertex == sorted.a, at_b, at_a), high = where(vertex == sorted.c, sorted.b, sorted.c);
  return (hints >> (high & HINT_MASK) & 1) != 0;
}

// The triangles that are not shown enter only the edges that they share with those that are.
DEVICE void join_edges_stage(const TopologyParams* p, Lanes lanes, int stage, i32* hinted, Sums* sums) {
  (void)sums;
  if (stage == EXPECT_SLOTS) {
    const Corners v = load_corners(p->tri, lanes), sorted = in_order(v);
    const mask live = is_proper(p, v, lanes.live && load_byte(p->shown, lanes) == 0);
    const i32 at_a = gather_int(p->hints, sorted.a, live), at_b = gather_int(p->hints, sorted.b, live);
    *hinted = where(is_hinted(v.a, sorted, at_a, at_b), 1, 0) | where(is_hinted(v.b, sorted, at_a, at_b), 2, 0) |
              where(is_hinted(v.c, sorted, at_a, at_b), 4, 0);
  }
  FOR_EACH_OF_THREE_BITS(lane, corner, *hinted) {
    const int triangle = element_of(lanes, lane);
    if (stage == EXPECT_SLOTS) expect_edge(p, edge_opposite(p, triangle, corner));
    if (stage == USE_SLOTS) enter_edge(p, triangle, corner, false);
  }
}

DEVICE int facing_vertex(const TopologyParams* p, GLOBAL const int* words, int own) {
  const int first = p->tri[words[EDGE_FIRST_CORNER] - 1];
  const int lowest = first - words[EDGE_LOWEST], highest = first + words[EDGE_HIGHEST];
  // Without a branch, as which of the two this corner is cannot be predicted.
  const bool paired = (lowest != highest) & ((own == lowest) | (own == highest));
  return paired ? lowest ^ highest ^ own : -1;
}

// Turns each slot in `topology` into the vertex that faces its corner.
DEVICE void match_edges_stage(const TopologyParams* p, Lanes lanes, int stage, mask* needed, Sums* sums) {
  (void)sums;
  if (stage == EXPECT_SLOTS) *needed = only_marked(lanes, p->shown).live;
  FOR_EACH_LANE(lane, *needed) {
    const int first = 3 * element_of(lanes, lane);
    UNROLL
    for (int corner = 0; corner < 3; ++corner) {
      const int slot = p->topology[first + corner];
      if (slot < 0) continue;
      GLOBAL const int* words = p->edges + (i64)slot * EDGE_WORDS;
      if (stage == EXPECT_SLOTS) expect(words);
      if (stage == USE_SLOTS) p->topology[first + corner] = facing_vertex(p, words, p->tri[first + corner]);
    }
  }
}

LANE_KERNEL_IN_STAGES(insert_edges, TopologyParams, mask, EDGE_STAGES, insert_edges_stage)
LANE_KERNEL_IN_STAGES(join_edges, TopologyParams, i32, EDGE_STAGES, join_edges_stage)
LANE_KERNEL_IN_STAGES(match_edges, TopologyParams, mask, EDGE_STAGES, match_edges_stage)

KERNELS_END
