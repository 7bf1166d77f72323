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
  Spot spot;
  real u, v;          // From the face's centre.
  real half_inverse;  // Half the reciprocal of the major axis.
  mask is_valid;
} CubePoint;

DEVICE CubePoint cube_point(real4 direction) {
  const i32 face = cube_face(direction);
  const real4 f = to_face(face, direction);
  const real half_inverse = 0.5f / f.z, u = f.x * half_inverse, v = f.y * half_inverse;
  const CubePoint point = {
      {clamped(u + 0.5f, 0.0f, 1.0f), clamped(v + 0.5f, 0.0f, 1.0f), face}, u, v, half_inverse, is_finite(u + v + f.z)};
  return point;
}

// The gradient of the direction.
DEVICE real4 cube_point_backward(Spot spot, real half_inverse, real grad_u, real grad_v) {
  const real to_major = -2.0f * (grad_u * (spot.u - 0.5f) + grad_v * (spot.v - 0.5f));
  return from_face(spot.face, scale4(make4(grad_u, grad_v, to_major, 0.0f), half_inverse));
}

typedef struct {
  i32 low, high;
  real fraction;
  real slope;  // Of `fraction` with the coordinate.
} AxisTaps;

// From the nearest even number, about which a mirrored texture is symmetric.
DEVICE real past_even(real coordinate) { return coordinate - 2.0f * floor(0.5f * coordinate + 0.5f); }

// Functions of one axis take that axis's boundary.
DEVICE real wrapped(real coordinate, int boundary) {
  if (boundary == BOUNDARY_WRAP) return coordinate - floor(coordinate);
  return boundary == BOUNDARY_MIRROR ? fabs(past_even(coordinate)) : coordinate;
}

// A mirrored texture goes on with its outermost texel, as a clamped one does.
DEVICE bool repeats_its_edge(int boundary) { return boundary == BOUNDARY_CLAMP || boundary == BOUNDARY_MIRROR; }

// In texels from the first one's centre.
DEVICE real texel_position(real coordinate, i32 side, int boundary) {
  return wrapped(coordinate, boundary) * to_real(side) - 0.5f;
}

// Between the centres of the outermost texels, all boundaries agree.
DEVICE mask is_interior(real position, i32 side) { return position > 0.0f && position < to_real(side - 1); }

DEVICE AxisTaps taps_around(real position, i32 side) {
  const real whole = floor(position);
  const AxisTaps taps = {to_int(whole), to_int(whole) + 1, position - whole, to_real(side)};
  return taps;
}

// Under the zero and cube boundaries, taps may lie outside.
DEVICE AxisTaps bounded_taps(real position, i32 side, int boundary) {
  const float reach = repeats_its_edge(boundary) ? 0.0f : 2.0f;
  AxisTaps taps = taps_around(clamped(position, -reach, to_real(side - 1) + reach), side);
  if (boundary == BOUNDARY_WRAP) {
    taps.low = where(taps.low < 0, side - 1, taps.low);
    taps.high = where(taps.high >= side, 0, taps.high);
  } else if (repeats_its_edge(boundary)) {
    taps.high = min(taps.high, side - 1);
    taps.slope = where(is_interior(position, side), taps.slope, 0.0f);
  }
  return taps;
}

DEVICE i32 nearest_texel(real coordinate, i32 side, int boundary) {
  const float reach = boundary == BOUNDARY_ZERO ? 1.0f : 0.0f;
  return to_int(floor(clamped(wrapped(coordinate, boundary) * to_real(side), -reach, to_real(side - 1) + reach)));
}

typedef struct {
  i32 row;
  mask live;
  mask missing;  // Past two edges of a cube's face, where there is no texel.
} Tap;

DEVICE Tap interior_tap(i32 face, i32 column, i32 row, i32 width, i32 height, int boundary, mask live) {
  const Tap tap = {texel_row(boundary == BOUNDARY_CUBE ? face : broadcast(0), column, row, width, height), live, false};
  return tap;
}

DEVICE Tap tap_at(i32 face, i32 column, i32 row, i32 width, i32 height, int boundary, mask live) {
  Tap tap = interior_tap(face, column, row, width, height, boundary, live);
  if (boundary_along_u(boundary) < BOUNDARY_ZERO && boundary_along_v(boundary) < BOUNDARY_ZERO) return tap;
  const mask in_columns = is_index(column, width), in_rows = is_index(row, height);
  if (boundary != BOUNDARY_CUBE) {
    tap.live = live && in_columns && in_rows;
  } else if (any_lane(live && !(in_columns && in_rows))) {
    tap.row = where(in_columns && in_rows, tap.row, row_around_edge(face, column, row, width));
    tap.missing = live && !in_columns && !in_rows;
    tap.live = live && !tap.missing;
  }
  return tap;
}

DEVICE Tap nearest_tap(Spot spot, i32 width, i32 height, int boundary, mask live) {
  return tap_at(spot.face, nearest_texel(spot.u, width, boundary_along_u(boundary)),
                nearest_texel(spot.v, height, boundary_along_v(boundary)), width, height, boundary, live);
}

// Taps are numbered along u first.
typedef struct {
  real fraction_u, fraction_v;
  real slope_u, slope_v;
  TexelQuad quad;
  mask missing[4];  // Set only for a cube.
} Taps;

DEVICE void set_fractions(Taps* taps, AxisTaps u, AxisTaps v) {
  taps->fraction_u = u.fraction, taps->slope_u = u.slope;
  taps->fraction_v = v.fraction, taps->slope_v = v.slope;
}

DEVICE void set_tap(Taps* taps, int index, Tap tap, int boundary) {
  taps->quad.row[index] = tap.row, taps->quad.live[index] = tap.live;
  if (boundary == BOUNDARY_CUBE) taps->missing[index] = tap.missing;
}

// The spot must be finite in every lane.
DEVICE void find_taps(Spot spot, i32 width, i32 height, int boundary, mask live, Taps* taps) {
  const int along_u = boundary_along_u(boundary), along_v = boundary_along_v(boundary);
  const real x = texel_position(spot.u, width, along_u), y = texel_position(spot.v, height, along_v);
  if (shortcut_for_all(!live || (is_interior(x, width) && is_interior(y, height)))) {
    const AxisTaps u = taps_around(x, width), v = taps_around(y, height);
    set_fractions(taps, u, v);
    const Tap first = interior_tap(spot.face, u.low, v.low, width, height, boundary, live);
    UNROLL
    for (int index = 0; index < 4; ++index) {
      const Tap tap = {first.row + (index & 1) + (index & 2 ? width : broadcast(0)), live, false};
      set_tap(taps, index, tap, boundary);
    }
    return;
  }
  const AxisTaps u = bounded_taps(x, width, along_u), v = bounded_taps(y, height, along_v);
  set_fractions(taps, u, v);
  UNROLL
  for (int index = 0; index < 4; ++index) {
    set_tap(taps, index,
            tap_at(spot.face, index & 1 ? u.high : u.low, index & 2 ? v.high : v.low, width, height, boundary, live),
            boundary);
  }
}

// The taps' slopes are those of the coordinate once it is mirrored. This gives the sign that mirroring adds.
DEVICE real unmirrored(real slope, real coordinate, int boundary) {
  return boundary == BOUNDARY_MIRROR ? slope * sign_of(past_even(coordinate)) : slope;
}

DEVICE bool has_missing_tap(const Taps* taps) {
  return any_lane(taps->missing[0] || taps->missing[1] || taps->missing[2] || taps->missing[3]);
}

// A missing tap is the mean of the other three.
#define MISSING_TAP_SHARE (1.0f / 3)

DEVICE void read_taps(const TexelAddresses* texels, int stride, int first, int count, const Taps* taps, bool cube,
                      real4* texel) {
  gather_texels(texels, stride, first, count, &taps->quad, texel);
  if (!cube || !has_missing_tap(taps)) return;
  const real4 mean = scale4(add4(add4(texel[0], texel[1]), add4(texel[2], texel[3])), MISSING_TAP_SHARE);
  UNROLL
  for (int index = 0; index < 4; ++index) texel[index] = where4(taps->missing[index], mean, texel[index]);
}

// Each texel's share of the sample.
DEVICE void tap_weights(const Taps* taps, bool cube, real* weight) {
  UNROLL
  for (int index = 0; index < 4; ++index) {
    weight[index] = (index & 1 ? taps->fraction_u : 1.0f - taps->fraction_u) *
                    (index & 2 ? taps->fraction_v : 1.0f - taps->fraction_v);
  }
  if (!cube || !has_missing_tap(taps)) return;
  real spare = 0.0f;
  UNROLL
  for (int index = 0; index < 4; ++index) spare = where(taps->missing[index], weight[index] * MISSING_TAP_SHARE, spare);
  UNROLL
  for (int index = 0; index < 4; ++index) weight[index] = weight[index] + spare;
}

// This form gives back exactly `a` when `b` equals it.
DEVICE real4 mixed(real4 a, real4 b, real share) { return add_scaled4(a, sub4(b, a), share); }

DEVICE real4 bilinear(const Taps* taps, const real4* texel) {
  return mixed(mixed(texel[0], texel[1], taps->fraction_u), mixed(texel[2], texel[3], taps->fraction_u),
               taps->fraction_v);
}

typedef struct {
  real value, per_u, per_v;
} Projection;

// The dot product of `onto` with the sample, and its slopes. Texels are subtracted first, which keeps their precision.
DEVICE Projection projected_bilinear(const Taps* taps, const real4* texel, real4 onto) {
  const real low_step = dot4(onto, sub4(texel[1], texel[0])), high_step = dot4(onto, sub4(texel[3], texel[2]));
  const real twist = high_step - low_step, rise = mad(twist, taps->fraction_u, dot4(onto, sub4(texel[2], texel[0])));
  const Projection result = {mad(rise, taps->fraction_v, mad(low_step, taps->fraction_u, dot4(onto, texel[0]))),
                             mad(twist, taps->fraction_v, low_step) * taps->slope_u, rise * taps->slope_v};
  return result;
}

KERNELS_END
