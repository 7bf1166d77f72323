// The texels that one lookup reads on one level.
#pragma once

#include "kernels/texture/cube.h"
#include "kernels/texture/params.h"

KERNELS_BEGIN

// A point on a 2D texture, or on one face of a cube.
typedef struct {
  real u, v;
  i32 face;
} Spot;

typedef struct {
  i32 low, high;
  real fraction;
  real slope;  // Of `fraction` with the coordinate.
} AxisTaps;

DEVICE real wrapped(real coordinate, int boundary) {
  return boundary == BOUNDARY_WRAP ? coordinate - floor(coordinate) : coordinate;
}

// Under the zero and cube boundaries, taps may lie outside.
DEVICE AxisTaps axis_taps(real coordinate, int side, int boundary) {
  const float last = (float)(side - 1), reach = boundary == BOUNDARY_CLAMP ? 0.0f : 2.0f;
  const real position = wrapped(coordinate, boundary) * (float)side - 0.5f;
  const real held = clamped(position, -reach, last + reach), whole = floor(held);
  AxisTaps taps = {to_int(whole), to_int(whole) + 1, held - whole, (float)side};
  if (boundary == BOUNDARY_WRAP) {
    taps.low = where(taps.low < 0, side - 1, taps.low);
    taps.high = where(taps.high >= side, 0, taps.high);
  } else if (boundary == BOUNDARY_CLAMP) {
    taps.high = min(taps.high, side - 1);
    taps.slope = where(position > 0.0f && position < last, taps.slope, 0.0f);
  }
  return taps;
}

DEVICE i32 nearest_texel(real coordinate, int side, int boundary) {
  const float reach = boundary == BOUNDARY_ZERO ? 1.0f : 0.0f;
  return to_int(floor(clamped(wrapped(coordinate, boundary) * (float)side, -reach, (float)(side - 1) + reach)));
}

typedef struct {
  i32 row;
  mask live;
  mask missing;  // Past two edges of a cube's face, where there is no texel.
} Tap;

DEVICE Tap tap_at(i32 face, i32 column, i32 row, int width, int height, int boundary, mask live) {
  Tap tap = {texel_row(face, column, row, width, height), live, false};
  if (boundary == BOUNDARY_WRAP || boundary == BOUNDARY_CLAMP) return tap;
  const mask in_columns = is_index(column, width), in_rows = is_index(row, height);
  if (boundary == BOUNDARY_ZERO) {
    tap.live = live && in_columns && in_rows;
  } else if (any_lane(live && !(in_columns && in_rows))) {
    tap.row = where(in_columns && in_rows, tap.row, row_around_edge(face, column, row, width));
    tap.missing = live && !in_columns && !in_rows;
    tap.live = live && !tap.missing;
  }
  return tap;
}

DEVICE Tap nearest_tap(Spot spot, int width, int height, int boundary, mask live) {
  return tap_at(spot.face, nearest_texel(spot.u, width, boundary), nearest_texel(spot.v, height, boundary), width,
                height, boundary, live);
}

// Taps are numbered along u first.
typedef struct {
  AxisTaps u, v;
  Tap tap[4];
} Taps;

DEVICE Taps bilinear_taps(Spot spot, int width, int height, int boundary, mask live) {
  Taps taps;
  taps.u = axis_taps(spot.u, width, boundary);
  taps.v = axis_taps(spot.v, height, boundary);
  UNROLL
  for (int index = 0; index < 4; ++index) {
    taps.tap[index] = tap_at(spot.face, index & 1 ? taps.u.high : taps.u.low, index & 2 ? taps.v.high : taps.v.low,
                             width, height, boundary, live);
  }
  return taps;
}

DEVICE bool has_missing_tap(const Taps* taps) {
  return any_lane(taps->tap[0].missing || taps->tap[1].missing || taps->tap[2].missing || taps->tap[3].missing);
}

// A missing tap is the mean of the other three.
#define MISSING_TAP_SHARE (1.0f / 3)

DEVICE void read_taps(GLOBAL const float* texels, int stride, int count, const Taps* taps, real4* texel) {
  UNROLL
  for (int index = 0; index < 4; ++index) {
    texel[index] = gather4(texels, stride, count, taps->tap[index].row, taps->tap[index].live);
  }
  if (!has_missing_tap(taps)) return;
  const real4 mean = scale4(add4(add4(texel[0], texel[1]), add4(texel[2], texel[3])), MISSING_TAP_SHARE);
  UNROLL
  for (int index = 0; index < 4; ++index) texel[index] = where4(taps->tap[index].missing, mean, texel[index]);
}

// Each texel's share of the sample.
DEVICE void tap_weights(const Taps* taps, real* weight) {
  real spare = 0.0f;
  UNROLL
  for (int index = 0; index < 4; ++index) {
    weight[index] = (index & 1 ? taps->u.fraction : 1.0f - taps->u.fraction) *
                    (index & 2 ? taps->v.fraction : 1.0f - taps->v.fraction);
    spare = where(taps->tap[index].missing, weight[index] * MISSING_TAP_SHARE, spare);
  }
  if (!has_missing_tap(taps)) return;
  UNROLL
  for (int index = 0; index < 4; ++index) weight[index] = weight[index] + spare;
}

// This form gives back exactly `a` when `b` equals it.
DEVICE real4 mixed(real4 a, real4 b, real share) { return add_scaled4(a, sub4(b, a), share); }

DEVICE real4 bilinear(const Taps* taps, const real4* texel) {
  return mixed(mixed(texel[0], texel[1], taps->u.fraction), mixed(texel[2], texel[3], taps->u.fraction),
               taps->v.fraction);
}

DEVICE real4 bilinear_per_u(const Taps* taps, const real4* texel) {
  return scale4(mixed(sub4(texel[1], texel[0]), sub4(texel[3], texel[2]), taps->v.fraction), taps->u.slope);
}

DEVICE real4 bilinear_per_v(const Taps* taps, const real4* texel) {
  return scale4(mixed(sub4(texel[2], texel[0]), sub4(texel[3], texel[1]), taps->u.fraction), taps->v.slope);
}

KERNELS_END
