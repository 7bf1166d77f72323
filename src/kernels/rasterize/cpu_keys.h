// Drawing small triangles into keys as soon as they are found, which spares them the bins and a second set-up.
// Lanes are triangles throughout.
#pragma once

#include "kernels/rasterize/cpu_lists.h"

KERNELS_BEGIN

// A row of a small triangle's box has one bit of a byte for each pixel. Larger triangles fill a vector with their own
// pixels well enough to be faster in tiles.
constexpr int small_side = 8;
constexpr int rows_in_word = 4;

DEVICE mask is_small(GridTriangle t) {
  const i32 width = max(t.a.x, max(t.b.x, t.c.x)) - min(t.a.x, min(t.b.x, t.c.x));
  const i32 height = max(t.a.y, max(t.b.y, t.c.y)) - min(t.a.y, min(t.b.y, t.c.y));
  return (width | height) < small_side * SUBPIXELS;
}

DEVICE void store_corners(SmallTriangles& small, int at, ScreenTriangle t, mask live) {
  const auto store = [&](int first, ScreenPoint point) ALWAYS_INLINE {
    store_packed(small.corners[first] + at, to_bits(point.x), live);
    store_packed(small.corners[first + 1] + at, to_bits(point.y), live);
    store_packed(small.corners[first + 2] + at, to_bits(point.z), live);
  };
  store(0, t.a);
  store(3, t.b);
  store(6, t.c);
}

DEVICE ScreenTriangle load_corners(const SmallTriangles& small, int at) {
  const auto load = [&](int first) ALWAYS_INLINE -> ScreenPoint {
    return {load_vector(small.corners[first] + at), load_vector(small.corners[first + 1] + at),
            load_vector(small.corners[first + 2] + at)};
  };
  return {load(0), load(3), load(6)};
}

DEVICE void find_extent(SmallTriangles& small) {
  if (small.count == 0) return;
  Box all = box_between(small.first_pixel[0], small.last_pixel[0]);
  for (int first = 0; first < small.count; first += LANES) {
    const mask live = lane_numbers() < small.count - first;
    all = joined(all, box_between(where(live, load_ints(small.first_pixel + first), small.first_pixel[0]),
                                  where(live, load_ints(small.last_pixel + first), small.last_pixel[0])));
  }
  Box one = all;
  for (int lane = 1; lane < LANES; ++lane) {
    one = joined(one, make_box(lane_of(all.left, lane), lane_of(all.top, lane), lane_of(all.right, lane),
                               lane_of(all.bottom, lane)));
  }
  small.first_of_all = lane_of(first_pixel(one), 0);
  small.last_of_all = lane_of(last_pixel(one), 0);
}

// Where an edge crosses one row after another of a small box.
struct Crossing {
  real column, per_row;  // One more than the column, so that truncating it gives the first pixel past the edge.
  i32 flip;              // All ones if the inside lies before the edge.
};

// The edge function is a whole number at each pixel, so with a half added its zero is at least 1 / (2 * per_column)
// from any centre. For slopes below 2^11 that is hundreds of times the rounding, and the pixels are the exact ones.
DEVICE Crossing crossing_of(Edge edge) {
  // A level edge crosses far to one side.
  const real inverse = -1.0f / where(edge.per_column == 0, 0x1p-6f, to_real(edge.per_column));
  return {(to_real(edge.value) + 0.5f) * inverse + 1.0f, to_real(edge.per_row) * inverse, edge.per_column >> 31};
}

// The row's pixels on the inner side of the edge, with the first in bit 7. Moves on to the next row.
DEVICE i32 inside_in_row(Crossing& crossing) {
  const i32 first_past = to_int(clamped(crossing.column, 0.0f, static_cast<float>(small_side)));
  crossing.column = crossing.column + crossing.per_row;
  return (i32(0xff) >> first_past) ^ crossing.flip;
}

// Fragments wait here, so that the loops that make and that draw them are each long and regular.
struct KeyFragments {
  static constexpr int enough = 256, room = enough + (small_side * small_side + 1) * LANES;
  int pixel[room];
  unsigned high[room], low[room];
};

OUT_OF_LINE void raise_keys(const KeyFragments& fragments, int count, KeyImage to) {
  const auto key_of = [&](int index) ALWAYS_INLINE { return Key{fragments.high[index]} << 32 | fragments.low[index]; };
  if (!to.shared) {
    _Pragma("GCC unroll 2") for (int index = 0; index < count; ++index) {
      Key& best = to.keys[fragments.pixel[index]];
      best = key_of(index) > best ? key_of(index) : best;
    }
    return;
  }
  // An atomic step holds up later loads, so their misses would not overlap.
  constexpr int ahead = 16;
  for (int index = 0; index < count; ++index) {
    prefetch_line(to.keys + fragments.pixel[min(index + ahead, count - 1)]);
    Key* at = to.keys + fragments.pixel[index];
    const Key key = key_of(index);
    Key best = __atomic_load_n(at, __ATOMIC_RELAXED);
    while (best < key && !__atomic_compare_exchange_n(at, &best, key, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
  }
}

// One bit for each covered pixel of a vector of small triangles: a byte for each row, from the lowest of the first
// word.
struct CoveredPixels {
  i32 words[small_side / rows_in_word];
};

DEVICE void find_covered(const RasterParams* p, const SmallTriangles& small, int first, CoveredPixels& out) {
  const GridTriangle snapped = snapped_triangle(p->grid, load_corners(small, first));
  const Box box = box_between(load_ints(small.first_pixel + first), load_ints(small.last_pixel + first));
  const i32 area = small_winding(snapped);
  const Coverage coverage = small_coverage_at(p->rules, snapped, area, box.left, box.top);
  Crossing a = crossing_of(coverage.a), b = crossing_of(coverage.b), c = crossing_of(coverage.c);
  const i32 in_box = (i32(0x7f) >> ((box.right - box.left) & 7)) ^ 0xff;
  const i32 rows = where(lane_numbers() < small.count - first && area != 0, box.bottom - box.top + 1, 0);
  out = {0, 0};
  for (int top = 0; top < small_side && any_lane(rows > top); top += rows_in_word) {
    i32 covered = 0;
    UNROLL
    for (int row = 0; row < rows_in_word; ++row) {
      const i32 inside = inside_in_row(a) & inside_in_row(b) & inside_in_row(c);
      covered = covered | (inside & where(rows > top + row, in_box, 0)) << small_side * row;
    }
    out.words[top / rows_in_word] = covered;
  }
}

template <bool has_floor>
OUT_OF_LINE void draw_small_triangles(const RasterParams* p, int image, const SmallTriangles& small, KeyImage to) {
  // Each step has a short loop of its own, in which the processor overlaps one vector's work with the next one's.
  constexpr int at_once = 128;
  const Grid grid = p->grid;
  CoveredPixels covered[at_once / LANES];
  DepthPlane planes[at_once / LANES];
  KeyFragments fragments;
  int count = 0;
  for (int start = 0; start < small.count; start += at_once) {
    const int vectors = (min(at_once, small.count - start) - 1) / LANES + 1;
    for (int vector = 0; vector < vectors; ++vector) find_covered(p, small, start + vector * LANES, covered[vector]);
    for (int vector = 0; vector < vectors; ++vector) {
      planes[vector] = depth_plane(load_corners(small, start + vector * LANES));
    }
    for (int vector = 0; vector < vectors; ++vector) {
      const int first = start + vector * LANES;
      const Box box = box_between(load_ints(small.first_pixel + first), 0);
      const i32 rank = load_ints(small.entry + first) ^ p->rules.tie_flip;
      // Each lane goes on to its second word as soon as it is through the first.
      i32 word = covered[vector].words[0], next_word = covered[vector].words[1], top = box.top;
      for (mask shows = (word | next_word) != 0; any_lane(shows); shows = (word | next_word) != 0) {
        const mask through = word == 0;
        word = where(through, next_word, word);
        next_word = where(through, 0, next_word);
        top = where(through, top + rows_in_word, top);
        const i32 lowest = word & -word, position = (to_bits(to_real(lowest)) >> 23) - 127;
        word = word ^ lowest;
        const i32 column = box.left + ((position ^ 7) & 7), row = top + (position >> 3 & 3);
        const real depth = depth_at_pixel(planes[vector], grid, column, row);
        if constexpr (has_floor) {
          const real behind = gather4(p->behind + image * grid.elements, 1, 1, row * grid.width + column, shows).x;
          shows = shows && depth > depth_floor(p->rules, behind);
        }
        store_packed(fragments.pixel + count, row * to.pitch + column, shows);
        store_packed(fragments.high + count, nearness(to_bits(depth)), shows);
        store_packed(fragments.low + count, rank, shows);
        count += count_lanes(shows);
      }
      if (count < KeyFragments::enough) continue;
      raise_keys(fragments, count, to);
      count = 0;
    }
  }
  raise_keys(fragments, count, to);
}

void draw_into_keys(const RasterParams& params, int image, const SmallTriangles& small, KeyImage to) {
  (params.behind != nullptr ? draw_small_triangles<true> : draw_small_triangles<false>)(&params, image, small, to);
}

KERNELS_END
