// Finding the first vertex at each position through a hash table. The result does not depend on the threads' order.
#pragma once

#include "kernels/geometry/params.h"

KERNELS_BEGIN

// The two zeros are one. Compared by bits, even NaNs find their slot at once.
DEVICE unsigned coordinate_bits(const WeldParams* p, int vertex, int axis) {
  const unsigned bits = p->coordinates[3 * (i64)vertex + axis];
  return bits == 0x80000000u ? 0u : bits;
}

DEVICE int first_slot(const WeldParams* p, int vertex) {
  unsigned hash = 0;
  for (int axis = 0; axis < 3; ++axis) {
    // MurmurHash3's finalizer, as round coordinates differ only in their high bits.
    hash ^= coordinate_bits(p, vertex, axis);
    hash = (hash ^ hash >> 16) * 0x85ebca6bu;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35u;
    hash ^= hash >> 16;
  }
  return (int)((i64)hash * p->slots >> 32);
}

DEVICE bool coincide(const WeldParams* p, int one, int other) {
  return coordinate_bits(p, one, 0) == coordinate_bits(p, other, 0) &&
         coordinate_bits(p, one, 1) == coordinate_bits(p, other, 1) &&
         coordinate_bits(p, one, 2) == coordinate_bits(p, other, 2);
}

DEVICE int enter_position(const WeldParams* p, int vertex) {
  for (int slot = first_slot(p, vertex);; slot = slot + 1 < p->slots ? slot + 1 : 0) {
    const int found = atomic_claim(p->table + slot, p->vertices - vertex);
    if (found == 0) return slot;
    if (coincide(p, vertex, p->vertices - found)) {
      atomic_raise(p->table + slot, p->vertices - vertex);
      return slot;
    }
  }
}

// Leaves each vertex's slot in `welded`.
DEVICE void enter_positions_lanes(const WeldParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  FOR_EACH_LANE(lane, lanes.live) { p->welded[element_of(lanes, lane)] = enter_position(p, element_of(lanes, lane)); }
}

DEVICE void read_positions_lanes(const WeldParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  FOR_EACH_LANE(lane, lanes.live) {
    GLOBAL int* own = p->welded + element_of(lanes, lane);
    *own = p->vertices - p->table[*own];
  }
}

LANE_KERNEL(enter_positions, WeldParams, enter_positions_lanes)
LANE_KERNEL(read_positions, WeldParams, read_positions_lanes)

KERNELS_END
