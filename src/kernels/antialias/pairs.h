// A pixel and its neighbours. Of each pair, only the nearer one's triangle can have an edge between the two.
//
// Lanes do not go through the four neighbours together: each takes its next pair that may have an edge. Few have more
// than two, so that halves the rounds of a vector or a warp.
#pragma once

#include "kernels/antialias/crossing.h"
#include "kernels/antialias/surface.h"

KERNELS_BEGIN

// Sets of neighbours, with a bit for each.
enum { NEXT_NEIGHBOURS = 2 | 8, VERTICAL_NEIGHBOURS = 4 | 8 };

// Values for the four neighbours are kept as the components of a real4.
DEVICE real component(real4 v, int index) { return index == 0 ? v.x : index == 1 ? v.y : index == 2 ? v.z : v.w; }

DEVICE real4 with_component(real4 v, int index, real value) {
  return make4(index == 0 ? value : v.x, index == 1 ? value : v.y, index == 2 ? value : v.z, index == 3 ? value : v.w);
}

DEVICE real component_at(real4 v, i32 bit) {
  return where(bit == 1, v.x, where(bit == 2, v.y, where(bit == 4, v.z, v.w)));
}

DEVICE real4 with_component_at(real4 v, i32 bit, real value) {
  return make4(where(bit == 1, value, v.x), where(bit == 2, value, v.y), where(bit == 4, value, v.z),
               where(bit == 8, value, v.w));
}

typedef struct {
  i32 waiting;       // The neighbours whose pairs have yet to be taken.
  i32 farther;       // Those that are farther than the pixel itself.
  real4 candidates;  // As bits: the nearer pixel's triangle.
} Pairs;

DEVICE Pairs no_pairs(void) {
  const Pairs pairs = {0, 0, zero4()};
  return pairs;
}

DEVICE mask is_nearer(Surface own, Surface other, int neighbour) {
  // At equal depth, the pixel in the higher column or row counts as nearer.
  const mask by_depth = direction_of(neighbour) > 0 ? own.depth < other.depth : !(other.depth < own.depth);
  return own.triangle >= 0 && (other.triangle < 0 || by_depth);
}

DEVICE void add_pair(Pairs* pairs, int neighbour, Surface own, Surface other, mask live) {
  const mask own_is_nearer = is_nearer(own, other, neighbour);
  pairs->waiting = pairs->waiting | where(live && own.triangle != other.triangle, 1 << neighbour, 0);
  pairs->farther = pairs->farther | where(own_is_nearer, 1 << neighbour, 0);
  pairs->candidates =
      with_component(pairs->candidates, neighbour, from_bits(where(own_is_nearer, own.triangle, other.triangle)));
}

typedef struct {
  i32 neighbour;  // As its bit. Zero in a lane with no pair left.
  mask own_is_nearer;
  PairFrame frame;
  Crossing crossing;
  mask live;
} Pair;

DEVICE PairFrame frame_of(Viewport viewport, Lanes lanes, i32 neighbour, mask own_is_nearer) {
  const mask vertical = (neighbour & VERTICAL_NEIGHBOURS) != 0;
  const real direction = where((neighbour & NEXT_NEIGHBOURS) != 0, 1.0f, -1.0f);
  const real step = where(own_is_nearer, 0.0f, direction);
  const PairFrame frame = {vertical, where(own_is_nearer, direction, -direction),
                           to_real(lanes.column) - viewport.centre_column + where(vertical, 0.0f, step),
                           ((float)lanes.row - viewport.centre_row) + where(vertical, step, 0.0f)};
  return frame;
}

DEVICE Pair take_pair(const AntialiasParams* p, Lanes lanes, Pairs* pairs) {
  Pair pair;
  pair.neighbour = pairs->waiting & -pairs->waiting;
  pairs->waiting = pairs->waiting ^ pair.neighbour;
  pair.own_is_nearer = (pairs->farther & pair.neighbour) != 0;
  pair.frame = frame_of(p->viewport, lanes, pair.neighbour, pair.own_is_nearer);
  const i32 triangle = to_bits(component_at(pairs->candidates, pair.neighbour));
  const Face face = fetch_face(p->tri, p->mesh, triangle, pair.neighbour != 0);
  pair.crossing = find_crossing(p, lanes.image, pair.frame, face);
  pair.live = face.live;
  return pair;
}

// Notes the share of this pixel that the neighbour's surface covers or, if negative, the other way round.
DEVICE real4 with_share(real4 shares, Pair pair) {
  const real past_midpoint = clamped(pair.crossing.distance, 0.0f, 1.0f) - 0.5f;
  return with_component_at(shares, where(pair.live, pair.neighbour, 0),
                           where(pair.own_is_nearer, -past_midpoint, past_midpoint));
}

KERNELS_END
