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

// Notes `opposite` in the slot of the edge from `low` to `high`, and returns the slot. `corner` is its index into
// `tri`. An edge without a slot gets one if `claim` is set, and is otherwise left out.
DEVICE int enter_edge(const TopologyParams* p, int corner, int opposite, int low, int high, bool claim) {
  unsigned key = first_key(low, high);
  for (int tries = 0;; ++tries) {
    const int slot = slot_of(p, key);
    GLOBAL int* words = p->edges + (i64)slot * EDGE_WORDS;
    const int first = (claim ? atomic_claim(words + EDGE_FIRST_CORNER, corner + 1) : words[EDGE_FIRST_CORNER]) - 1;
    if (first < 0) {
      if (claim && p->hints) atomic_set_bits(p->hints + low, (int)(1u << (high & HINT_MASK)));
      return slot;
    }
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

// The edge opposite one corner of a triangle.
typedef struct {
  i32 opposite, low, high;
  mask live;
} OppositeEdge;

typedef struct {
  OppositeEdge of[3];
} Edges;

DEVICE OppositeEdge edge_between(i32 from, i32 to, i32 opposite, mask live) {
  const OppositeEdge edge = {opposite, min(from, to), max(from, to), live};
  return edge;
}

DEVICE Corners in_order(Corners v) {
  const i32 low = min(v.a, v.b), high = max(v.a, v.b);
  const Corners sorted = {min(low, v.c), max(low, min(high, v.c)), max(high, v.c)};
  return sorted;
}

DEVICE Edges edges_of(const TopologyParams* p, Corners v, mask live) {
  mask proper = live && (v.a | v.b | v.c) >= 0 && v.a != v.b && v.b != v.c && v.c != v.a;
  // Two corners within the hints make the lower end of every edge so.
  if (p->hints) proper = proper && in_order(v).b < p->vertices;
  const Edges edges = {
      {edge_between(v.b, v.c, v.a, proper), edge_between(v.c, v.a, v.b, proper), edge_between(v.a, v.b, v.c, proper)}};
  return edges;
}

DEVICE void expect_edges(const TopologyParams* p, const Edges* edges) {
  UNROLL
  for (int index = 0; index < 3; ++index) {
    const OppositeEdge* edge = &edges->of[index];
    FOR_EACH_LANE(lane, edge->live) {
      expect(p->edges + (i64)slot_of(p, first_key(lane_of(edge->low, lane), lane_of(edge->high, lane))) * EDGE_WORDS);
    }
  }
}

DEVICE i32 enter_edges(const TopologyParams* p, Lanes lanes, const Edges* edges, int index, bool claim) {
  const OppositeEdge* edge = &edges->of[index];
  const i32 corner = lanes.element * 3 + index;
  i32 slots = -1;
  FOR_EACH_LANE(lane, edge->live) {
    const int slot = enter_edge(p, lane_of(corner, lane), lane_of(edge->opposite, lane), lane_of(edge->low, lane),
                                lane_of(edge->high, lane), claim);
    slots = with_lane(slots, lane, slot);
  }
  return slots;
}

DEVICE void store_corners(GLOBAL int* table, Lanes lanes, i32 a, i32 b, i32 c) {
  store4((GLOBAL float*)table, 3, 3, lanes, make4(from_bits(a), from_bits(b), from_bits(c), 0.0f));
}

enum { EXPECT_SLOTS, USE_SLOTS, EDGE_STAGES };

// Leaves each edge's slot in `topology`.
DEVICE void insert_edges_stage(const TopologyParams* p, Lanes lanes, int stage, Edges* edges, Sums* sums) {
  (void)sums;
  if (stage == EXPECT_SLOTS) {
    *edges = edges_of(p, load_corners(p->tri, lanes), only_marked(lanes, p->shown).live);
    expect_edges(p, edges);
    return;
  }
  const i32 a = enter_edges(p, lanes, edges, 0, true), b = enter_edges(p, lanes, edges, 1, true);
  store_corners(p->topology, lanes, a, b, enter_edges(p, lanes, edges, 2, true));
}

DEVICE mask is_hinted(i32 hints, i32 high) { return (hints >> (high & HINT_MASK) & 1) != 0; }

// The triangles that are not shown enter only the edges that they share with those that are.
DEVICE void join_edges_stage(const TopologyParams* p, Lanes lanes, int stage, Edges* edges, Sums* sums) {
  (void)sums;
  if (stage == EXPECT_SLOTS) {
    const Corners v = in_order(load_corners(p->tri, lanes));
    *edges = edges_of(p, v, lanes.live && load_byte(p->shown, lanes) == 0);
    const i32 at_a = gather_int(p->hints, v.a, edges->of[0].live), at_b = gather_int(p->hints, v.b, edges->of[0].live);
    edges->of[0].live = is_hinted(at_b, v.c);
    edges->of[1].live = is_hinted(at_a, v.c);
    edges->of[2].live = is_hinted(at_a, v.b);
    expect_edges(p, edges);
    return;
  }
  UNROLL
  for (int index = 0; index < 3; ++index) enter_edges(p, lanes, edges, index, false);
}

DEVICE i32 facing_vertex(const TopologyParams* p, i32 slot, i32 own, mask live) {
  const mask found = live && slot >= 0;
  const Corners words = gather_corners(p->edges, slot, found);
  const i32 first = gather_int(p->tri, words.a - 1, found), lowest = first - words.b, highest = first + words.c;
  return where(found && lowest != highest, where(own == lowest, highest, where(own == highest, lowest, -1)), -1);
}

DEVICE void expect_slot(const TopologyParams* p, i32 slot) {
  FOR_EACH_LANE(lane, slot > 0) expect(p->edges + (i64)lane_of(slot, lane) * EDGE_WORDS);
}

DEVICE void match_edges_stage(const TopologyParams* p, Lanes lanes, int stage, Corners* slots, Sums* sums) {
  (void)sums;
  if (stage == EXPECT_SLOTS) {
    *slots = load_corners(p->topology, lanes);
    expect_slot(p, slots->a);
    expect_slot(p, slots->b);
    expect_slot(p, slots->c);
    return;
  }
  const Corners v = load_corners(p->tri, lanes);
  store_corners(p->topology, lanes, facing_vertex(p, slots->a, v.a, lanes.live),
                facing_vertex(p, slots->b, v.b, lanes.live), facing_vertex(p, slots->c, v.c, lanes.live));
}

LANE_KERNEL_IN_STAGES(insert_edges, TopologyParams, Edges, EDGE_STAGES, insert_edges_stage)
LANE_KERNEL_IN_STAGES(join_edges, TopologyParams, Edges, EDGE_STAGES, join_edges_stage)
LANE_KERNEL_IN_STAGES(match_edges, TopologyParams, Corners, EDGE_STAGES, match_edges_stage)

KERNELS_END
