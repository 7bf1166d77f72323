// Bilinear lookups in the prefiltered environment and in the table of the BRDF's integrals.
#pragma once

#include "kernels/light/params.h"
#include "kernels/texture/taps.h"

KERNELS_BEGIN

DEVICE Tables whole_table(GLOBAL const float* table) { return tables_in(true, table, table, wide_product(0, 0), 0); }

// The taps around (x, y), in a plane of `pitch` by `pitch` texels that holds all four.
DEVICE void taps_in_plane(i32 first, i32 pitch, real x, real y, Taps* taps) {
  const i32 column = min(to_int(x), pitch - 2), row = min(to_int(y), pitch - 2);
  taps->fraction_u = x - to_real(column), taps->fraction_v = y - to_real(row);
  taps->slope_u = taps->slope_v = 1.0f;
  UNROLL
  for (int index = 0; index < 4; ++index) {
    taps->quad.row[index] = first + row * pitch + column + (index & 1) + (index & 2 ? pitch : broadcast(0));
    taps->quad.live[index] = true;
  }
}

// One row for all lanes.
DEVICE real4 shared_row(GLOBAL const float* table, int row) {
  GLOBAL const float* at = table + 4 * (i64)row;
  return ON_A_GPU ? gather4(at, 4, 4, 0, true) : make4(at[0], at[1], at[2], at[3]);
}

DEVICE void read_quad(GLOBAL const float* table, const Taps* taps, real4* texel) {
  // The usual case on a smooth surface. Here the first row decides the others, which `locate_texels` cannot know.
  const int first = lane_of(taps->quad.row[0], 0), third = lane_of(taps->quad.row[2], 0);
  if (shortcut_for_all(taps->quad.row[0] == first)) {
    texel[0] = shared_row(table, first), texel[1] = shared_row(table, first + 1);
    texel[2] = shared_row(table, third), texel[3] = shared_row(table, third + 1);
    return;
  }
  TexelAddresses at;
  locate_texels(whole_table(table), 4, &taps->quad, &at);
  gather_texels(&at, 4, 0, 4, &taps->quad, texel);
}

DEVICE real4 sample_quad(GLOBAL const float* table, const Taps* taps) {
  real4 texel[4];
  read_quad(table, taps, texel);
  return bilinear(taps, texel);
}

DEVICE Projection project_quad(GLOBAL const float* table, const Taps* taps, real4 onto) {
  real4 texel[4];
  read_quad(table, taps, texel);
  return projected_bilinear(taps, texel, onto);
}

#define BRDF_STEPS ((float)(BRDF_SIDE - 1))

// Both coordinates are from 0 to 1.
DEVICE void brdf_taps(int plane, real root_of_facing, real roughness, Taps* taps) {
  taps_in_plane(plane * BRDF_SIDE * BRDF_SIDE, BRDF_SIDE, root_of_facing * BRDF_STEPS, roughness * BRDF_STEPS, taps);
  taps->slope_u = taps->slope_v = BRDF_STEPS;
}

DEVICE real4 brdf_integrals(const LightTables* tables, int plane, real root_of_facing, real roughness) {
  Taps taps;
  brdf_taps(plane, root_of_facing, roughness, &taps);
  return sample_quad(tables->brdf_table, &taps);
}

// The gradient of the two coordinates is in `per_u` and `per_v`.
DEVICE Projection brdf_integrals_backward(const LightTables* tables, int plane, real root_of_facing, real roughness,
                                          real4 grad) {
  Taps taps;
  brdf_taps(plane, root_of_facing, roughness, &taps);
  return project_quad(tables->brdf_table, &taps, grad);
}

// One cube of the environment.
typedef struct {
  i32 start, side;
} Level;

DEVICE Level diffuse_level(LightSizes sizes) {
  const Level level = {0, level_side(sizes.mirror_level, DIFFUSE_LEVEL)};
  return level;
}

DEVICE real power_of_two(i32 exponent) { return from_bits((exponent + 127) << 23); }

// `level_side`, and the sum of `bordered_texels` over the cubes before: some smallest, some that double, some largest.
DEVICE Level specular_level(LightSizes sizes, i32 index) {
  const int least = smallest_exponent(sizes.mirror_level), small = 1 << least, large = 1 << sizes.mirror_level;
  const i32 wanted = index + LEVEL_OVERSAMPLING, exponent = min(max(wanted, least), sizes.mirror_level);
  const real side = power_of_two(exponent);
  const i32 doubling = to_int(mad(side, mad(side, 2.0f, 24.0f), (float)(-2 * small * small - 24 * (small + least))));
  const Level level = {(min(wanted, least) + (1 - LEVEL_OVERSAMPLING)) * bordered_texels(small) + doubling +
                           exponent * 24 + max(wanted - sizes.mirror_level, 0) * bordered_texels(large),
                       to_int(side)};
  return level;
}

// The one after the level `index`.
DEVICE Level next_level(LightSizes sizes, Level level, i32 index) {
  const i32 pitch = level.side + 2, wanted = index + LEVEL_OVERSAMPLING;
  const mask doubles = wanted >= smallest_exponent(sizes.mirror_level) && wanted < sizes.mirror_level;
  const Level next = {level.start + pitch * pitch * CUBE_FACES, where(doubles, level.side + level.side, level.side)};
  return next;
}

// Whatever the direction held, its spot is on a face.
DEVICE void level_taps(Level level, CubePoint point, Taps* taps) {
  const real side = to_real(level.side);
  const i32 pitch = level.side + 2;
  taps_in_plane(level.start + point.spot.face * pitch * pitch, pitch, mad(point.spot.u, side, 0.5f),
                mad(point.spot.v, side, 0.5f), taps);
  taps->slope_u = taps->slope_v = side;
}

DEVICE real4 sample_environment(const LightTables* tables, Level level, CubePoint point) {
  Taps taps;
  level_taps(level, point, &taps);
  return sample_quad(tables->environment, &taps);
}

// Gives the sample, and adds to the gradient of the direction. The w of `grad` is zero.
DEVICE real4 sample_environment_backward(const LightTables* tables, Level level, CubePoint point, real4 grad,
                                         real4* grad_direction, mask live, Sums* sums) {
  Taps taps;
  level_taps(level, point, &taps);
  real4 texel[4];
  read_quad(tables->environment, &taps, texel);
  const Projection slopes = projected_bilinear(&taps, texel, grad);
  const real4 turn = cube_point_backward(point.spot, point.half_inverse, slopes.per_u, slopes.per_v);
  *grad_direction = add4(*grad_direction, where4(point.is_valid, turn, zero4()));
  if (tables->grad_environment) {
    real weight[4];
    tap_weights(&taps, false, weight);
    UNROLL
    for (int index = 0; index < 4; ++index) taps.quad.live[index] = live && nonzero4(grad);
    scatter_add_texels(sums, whole_table(tables->grad_environment), 4, 4, &taps.quad, weight, grad);
  }
  return bilinear(&taps, texel);
}

KERNELS_END
