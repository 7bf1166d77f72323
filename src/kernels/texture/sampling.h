// A texture lookup. `cube` is a constant in each entry point, so that 2D lookups pay nothing for it.
#pragma once

#include "kernels/texture/levels.h"
#include "kernels/texture/taps.h"

KERNELS_BEGIN

typedef struct {
  Spot spot;
  mask live;
  real4 derivatives;  // du/dX, du/dY, dv/dX, dv/dY
  i32 finer;          // The level, rounded down.
  real coarser_share;
  // For a cube: half the reciprocal of the major axis, and that axis's change per column and per row.
  real half_inverse, major_per_column, major_per_row;
} Lookup;

DEVICE void project_on_cube(const TextureParams* p, Lanes lanes, Lookup* at) {
  const real4 direction = load4(p->uv, 3, 3, lanes);
  at->spot.face = cube_face(direction);
  const real4 f = to_face(at->spot.face, direction);
  at->half_inverse = 0.5f / f.z;
  const real u = f.x * at->half_inverse, v = f.y * at->half_inverse;
  at->live = lanes.live && is_finite(u + v + f.z);
  at->spot.u = clamped(u + 0.5f, 0.0f, 1.0f);
  at->spot.v = clamped(v + 0.5f, 0.0f, 1.0f);
  if (!p->derivatives) return;
  const real4 xy = load4(p->derivatives, 6, 4, lanes), z = load4(p->derivatives + 4, 6, 2, lanes);
  const real4 dx = to_face(at->spot.face, make4(xy.x, xy.z, z.x, 0.0f));
  const real4 dy = to_face(at->spot.face, make4(xy.y, xy.w, z.y, 0.0f));
  at->major_per_column = dx.z;
  at->major_per_row = dy.z;
  at->derivatives =
      scale4(make4(dx.x - 2.0f * u * dx.z, dy.x - 2.0f * u * dy.z, dx.y - 2.0f * v * dx.z, dy.y - 2.0f * v * dy.z),
             at->half_inverse);
}

DEVICE Footprint lookup_footprint(const TextureParams* p, const Lookup* at) {
  return footprint_of(in_texels(at->derivatives, p->width, p->height));
}

DEVICE Lookup load_lookup(const TextureParams* p, Lanes lanes, bool cube) {
  Lookup at = {{0.0f, 0.0f, 0}, false, zero4(), 0, 0.0f, 0.0f, 0.0f, 0.0f};
  if (cube) {
    project_on_cube(p, lanes, &at);
  } else {
    const real4 uv = load4(p->uv, 2, 2, lanes);
    at.live = lanes.live && is_finite(uv.x) && is_finite(uv.y);
    at.spot.u = uv.x;
    at.spot.v = uv.y;
    if (p->derivatives) at.derivatives = load4(p->derivatives, 4, 4, lanes);
  }
  return at;
}

DEVICE void choose_level(const TextureParams* p, Lanes lanes, Lookup* at) {
  real level = 0.0f;
  if (p->derivatives) {
    const real4 axes = in_texels(at->derivatives, p->width, p->height);
    if (!any_lane(p->bias ? nonzero4(at->derivatives) : may_exceed_a_texel(axes))) return;
    level = footprint_level(footprint_of(axes));
  }
  if (p->bias) level = level + load_real(p->bias, lanes);
  level = clamped(level, 0.0f, (float)p->last_level);
  at->finer = to_int(level);
  if (p->filter == FILTER_MIPMAP_LINEAR) at->coarser_share = level - to_real(at->finer);
}

// What a lookup reads on one level.
typedef struct {
  mask is_finest;  // Level 0, which is an array of its own.
  Offsets start;
  Taps taps;
  BlockAddresses texels;
} Reading;

enum { FINER, COARSER, READINGS };

// What the stages of a lookup pass on.
typedef struct {
  Lookup at;
  Reading reading[READINGS];  // The coarser one is set only if a lane blends.
} Sampling;

DEVICE mask blends_levels(const Lookup* at) { return at->coarser_share > 0.0f; }

DEVICE int boundary_of(const TextureParams* p, bool cube) {
  return cube ? (int)BOUNDARY_CUBE : min(p->boundary, (int)BOUNDARY_ZERO);
}

DEVICE void find_readings(const TextureParams* p, int image, bool cube, Sampling* s) {
  if (p->filter == FILTER_NEAREST) return;
  i32 level = s->at.finer, texels_before = 0;
  NO_UNROLL
  for (int finer = 1; any_lane(level > finer); ++finer) {
    texels_before = texels_before + where(level > finer, (int)mip_texels(p->width, p->height, finer), 0);
  }
  UNROLL
  for (int index = 0; index < READINGS; ++index) {
    const i32 width = max(broadcast(p->width) >> level, 1), height = max(broadcast(p->height) >> level, 1);
    const i32 texels = wrapping_dot(width, height, 0, 0, 0);
    Reading* reading = &s->reading[index];
    reading->is_finest = level == 0;
    reading->start = wide_product(texels_before, (i64)p->planes * p->channels);
    if (p->planes_per_image != 0) {
      reading->start = reading->start + wide_product(texels, (i64)image * p->planes_per_image * p->channels);
    }
    find_taps(s->at.spot, width, height, boundary_of(p, cube), s->at.live, &reading->taps);
    const mask blends = blends_levels(&s->at);
    if (!any_lane(blends)) break;
    texels_before = texels_before + where(blends && level > 0, texels, 0);
    level = level + where(blends, 1, 0);
  }
}

DEVICE void locate_texels(const TextureParams* p, Sampling* s) {
  if (p->filter == FILTER_NEAREST) return;
  UNROLL
  for (int index = 0; index < READINGS; ++index) {
    Reading* reading = &s->reading[index];
    locate_block(tables_in(reading->is_finest, p->texels, p->mips, reading->start, 0), p->channels,
                 &reading->taps.block, &reading->texels);
    if (!any_lane(blends_levels(&s->at))) break;
  }
}

DEVICE void read_texels(const TextureParams* p, const Reading* reading, int first, bool cube, real4* texel) {
  read_taps(&reading->texels, p->channels, first, group_size(p->channels, first), &reading->taps, cube, texel);
}

DEVICE real4 sample_level(const TextureParams* p, const Reading* reading, int first, bool cube) {
  real4 texel[4];
  read_texels(p, reading, first, cube, texel);
  return bilinear(&reading->taps, texel);
}

// Where an image's texture starts on level 0.
DEVICE i64 texture_start(const TextureParams* p, int image) {
  return mip_texels(p->width, p->height, 0) * (image * p->planes_per_image) * p->channels;
}

DEVICE real4 sample_channels(const TextureParams* p, const Sampling* s, int image, int first, bool cube) {
  const Lookup* at = &s->at;
  if (p->filter == FILTER_NEAREST) {
    const Tap tap = nearest_tap(at->spot, p->width, p->height, boundary_of(p, cube), at->live);
    return gather4(p->texels + texture_start(p, image) + first, p->channels, group_size(p->channels, first), tap.row,
                   tap.live);
  }
  const real4 finer = sample_level(p, &s->reading[FINER], first, cube);
  if (!any_lane(blends_levels(at))) return finer;
  const real4 coarser = sample_level(p, &s->reading[COARSER], first, cube);
  return where4(blends_levels(at), mixed(finer, coarser, at->coarser_share), finer);
}

enum { LOAD_LOOKUP, FIND_READINGS, LOCATE_TEXELS, USE_READINGS, SAMPLING_STAGES };

DEVICE void sample_stage(const TextureParams* p, Lanes lanes, int stage, Sampling* s, bool cube) {
  if (stage == LOAD_LOOKUP) {
    s->at = load_lookup(p, lanes, cube);
    choose_level(p, lanes, &s->at);
  }
  if (stage == FIND_READINGS) find_readings(p, lanes.image, cube, s);
  if (stage == LOCATE_TEXELS) locate_texels(p, s);
  for (int first = 0; stage == USE_READINGS && first < p->channels; first += 4) {
    store4(p->value + first, p->channels, group_size(p->channels, first), lanes,
           sample_channels(p, s, lanes.image, first, cube));
  }
}

KERNELS_END
