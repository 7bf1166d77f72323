// Finding each triangle's neighbours through a hash table of edges. The result does not depend on the order in
// which threads arrive.
#pragma once

#include "kernels/outlines/chosen.h"
#include "kernels/outlines/suspects.h"

KERNELS_BEGIN

// The first guess follows the vertex numbers, which neighbouring triangles share, so the table is swept in order.
DEVICE unsigned first_key(int low, int high) { return 3u * high + low; }

DEVICE int slot_of(const TopologyParams* p, unsigned key) {
  const int triangles = p->suspects ? p->balances[p->mesh.vertices] : p->mesh.triangles;
  return (int)(key % (SLOTS_PER_TRIANGLE * (unsigned)triangles));
}

// What edges are matched by.
DEVICE int name_of(const TopologyParams* p, int vertex) { return p->places ? p->places[vertex] : vertex; }

// The edge opposite one corner of a triangle, by the names of its ends. The table is used by one lane at a time.
typedef struct {
  int opposite, low, high;
} OppositeEdge;

DEVICE OppositeEdge edge_opposite(const TopologyParams* p, int triangle, int corner) {
  GLOBAL const int* v = p->tri + 3 * triangle;
  const int from = name_of(p, v[corner == 0 ? 1 : 0]), to = name_of(p, v[corner == 2 ? 1 : 2]);
  const OppositeEdge edge = {v[corner], min(from, to), max(from, to)};
  return edge;
}

// Notes a corner's vertex in the slot of the edge opposite it, and returns the slot.
DEVICE int enter_edge(const TopologyParams* p, int triangle, int corner) {
  const OppositeEdge edge = edge_opposite(p, triangle, corner);
  const int opposite = edge.opposite, low = edge.low, high = edge.high;
  unsigned key = first_key(low, high);
  // No `return` inside the loop: see "Loops" in docs/kernels.md.
  int slot = 0;
  bool entered = false;
  for (int tries = 0; !entered; ++tries) {
    slot = slot_of(p, key);
    GLOBAL int* words = p->edges + (i64)slot * EDGE_WORDS;
    const int first = atomic_claim(words + EDGE_FIRST_CORNER, 3 * triangle + corner + 1) - 1;
    entered = first < 0;
    if (entered) continue;
    const OppositeEdge other = edge_opposite(p, first / 3, first % 3);
    const int third = other.opposite;
    entered = other.low == low && other.high == high;
    if (entered && opposite < third) atomic_raise(words + EDGE_LOWEST, third - opposite);
    if (entered && opposite > third) atomic_raise(words + EDGE_HIGHEST, opposite - third);
    // One step aside, then far away, so that crowded stretches do not grow together; then every slot in turn.
    key = tries % 2 == 0 || tries > 32 ? slot + 1u : (key ^ key >> 15) * 0x9e3779b1u + low * 0x85ebca6bu + high;
  }
  return slot;
}

// Whether a triangle has three different corners, and so edges to enter.
DEVICE mask is_proper(const TopologyParams* p, Corners v, mask live) {
  live = live && (v.a | v.b | v.c) >= 0;
  if (p->places) {
    live = checked_face(v, p->mesh, live).live;
    v.a = gather_int(p->places, v.a, live);
    v.b = gather_int(p->places, v.b, live);
    v.c = gather_int(p->places, v.c, live);
  }
  return live && v.a != v.b && v.b != v.c && v.c != v.a;
}

DEVICE i32 edges_to_match(const TopologyParams* p, Lanes lanes) {
  return p->suspects ? load_byte(p->suspects, lanes) : where(lanes.live, 7, 0);
}

// The edges to enter, a bit for each. An improper triangle has none, and gets -1 for its slots.
DEVICE i32 prefetch_edges(const TopologyParams* p, Chosen chosen) {
  const mask live = chosen.bits != 0;
  const mask improper = live && !is_proper(p, gather_corners(p->tri, chosen.element, live), live);
  FOR_EACH_OF_THREE_BITS(lane, corner, where(improper, 7, 0)) {
    p->topology[3 * lane_of(chosen.element, lane) + corner] = -1;
  }
  const i32 edges = where(improper, 0, chosen.bits);
  FOR_EACH_OF_THREE_BITS(lane, corner, edges) {
    const OppositeEdge edge = edge_opposite(p, lane_of(chosen.element, lane), corner);
    prefetch_line(p->edges + (i64)slot_of(p, first_key(edge.low, edge.high)) * EDGE_WORDS);
  }
  return edges;
}

// Leaves each edge's slot in `topology`.
DEVICE void enter_edges(const TopologyParams* p, Chosen chosen) {
  FOR_EACH_OF_THREE_BITS(lane, corner, chosen.bits) {
    const int triangle = lane_of(chosen.element, lane);
    p->topology[3 * triangle + corner] = enter_edge(p, triangle, corner);
  }
}

DEVICE int facing_vertex(const TopologyParams* p, GLOBAL const int* words, int own) {
  const int first = p->tri[words[EDGE_FIRST_CORNER] - 1];
  const int lowest = first - words[EDGE_LOWEST], highest = first + words[EDGE_HIGHEST];
  // A sheet whose back is a second set of faces has four on each edge, and none of them ends the surface.
  if (p->places) return p->places[own] == p->places[lowest] ? highest : lowest;
  // Without a branch, as which of the two this corner is cannot be predicted.
  const bool paired = (lowest != highest) & ((own == lowest) | (own == highest));
  return paired ? lowest ^ highest ^ own : -1;
}

DEVICE i32 prefetch_slots(const TopologyParams* p, Chosen chosen) {
  FOR_EACH_OF_THREE_BITS(lane, corner, chosen.bits) {
    const int slot = p->topology[3 * lane_of(chosen.element, lane) + corner];
    if (slot >= 0) prefetch_line(p->edges + (i64)slot * EDGE_WORDS);
  }
  return chosen.bits;
}

// Turns each slot in `topology` into the vertex that faces its corner.
DEVICE void read_slots(const TopologyParams* p, Chosen chosen) {
  FOR_EACH_OF_THREE_BITS(lane, corner, chosen.bits) {
    const int index = 3 * lane_of(chosen.element, lane) + corner, slot = p->topology[index];
    if (slot >= 0) p->topology[index] = facing_vertex(p, p->edges + (i64)slot * EDGE_WORDS, p->tri[index]);
  }
}

LANE_KERNEL(hash_places, TopologyParams, hash_places_lanes)
LANE_KERNEL_WITH_LEDGER(balance_edges, TopologyParams, balance_edges_lanes)
LANE_KERNEL_2(mark_suspects, TopologyParams, Balances, locate_balances, mark_unbalanced)
LANE_KERNEL_ON_CHOSEN(insert_edges, TopologyParams, edges_to_match, prefetch_edges, enter_edges)
LANE_KERNEL_ON_CHOSEN(match_edges, TopologyParams, edges_to_match, prefetch_slots, read_slots)

KERNELS_END
