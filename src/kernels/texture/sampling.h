// A texture lookup and its gradients. `cube` is a constant in each entry point, so that 2D lookups pay nothing for it.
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
  if (p->derivatives && !any_lane(nonzero4(at.derivatives))) return at;
  real level = p->derivatives ? footprint_level(lookup_footprint(p, &at)) : 0.0f;
  if (p->bias) level = level + load_real(p->bias, lanes);
  level = clamped(level, 0.0f, (float)p->last_level);
  at.finer = to_int(level);
  if (p->filter == FILTER_MIPMAP_LINEAR) at.coarser_share = level - to_real(at.finer);
  return at;
}

// One level of one image's texture. Lanes take their levels together, so that these are plain numbers.
typedef struct {
  int width, height;
  i64 start;
  GLOBAL const float* texels;
} Level;

DEVICE Level level_of(const TextureParams* p, int image, int index) {
  Level level;
  level.width = mip_side(p->width, index);
  level.height = mip_side(p->height, index);
  level.start = (p->planes * mip_texels_before(p->width, p->height, index) +
                 mip_texels(p->width, p->height, index) * (image * p->planes_per_image)) *
                p->channels;
  level.texels = (index == 0 ? p->texels : p->mips) + level.start;
  return level;
}

DEVICE int first_level(const Lookup* at) { return least_of_lanes(where(at->live, at->finer, MOST_MIP_LEVELS + 1)); }

DEVICE i32 coarsest_level(const Lookup* at) { return at->finer + where(at->coarser_share > 0.0f, 1, 0); }

DEVICE mask reads_level(const Lookup* at, int index) {
  return at->live && at->finer <= index && coarsest_level(at) >= index;
}

DEVICE bool has_levels_from(const Lookup* at, int index) { return any_lane(at->live && coarsest_level(at) >= index); }

DEVICE int boundary_of(const TextureParams* p, bool cube) {
  return cube ? (int)BOUNDARY_CUBE : min(p->boundary, (int)BOUNDARY_ZERO);
}

DEVICE real4 sample_channels(const TextureParams* p, const Lookup* at, int image, int first, int count, bool cube) {
  if (p->filter == FILTER_NEAREST) {
    const Tap tap = nearest_tap(at->spot, p->width, p->height, boundary_of(p, cube), at->live);
    return gather4(level_of(p, image, 0).texels + first, p->channels, count, tap.row, tap.live);
  }
  real4 value = zero4();
  for (int index = first_level(at); has_levels_from(at, index); ++index) {
    const mask live = reads_level(at, index);
    if (!any_lane(live)) continue;
    const Level level = level_of(p, image, index);
    const Taps taps = bilinear_taps(at->spot, level.width, level.height, boundary_of(p, cube), live);
    real4 texel[4];
    read_taps(level.texels + first, p->channels, count, &taps, texel);
    const real4 sample = bilinear(&taps, texel);
    value = where4(live, where4(at->finer == index, sample, mixed(value, sample, at->coarser_share)), value);
  }
  return value;
}

DEVICE void sample_lanes(const TextureParams* p, Lanes lanes, bool cube) {
  const Lookup at = load_lookup(p, lanes, cube);
  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    store4(p->value + first, p->channels, count, lanes, sample_channels(p, &at, lanes.image, first, count, cube));
  }
}

typedef struct {
  real u, v, level;
} LookupGradient;

DEVICE void level_backward(const TextureParams* p, const Lookup* at, Lanes lanes, int index, int first, real4 grad,
                           bool cube, Sums* sums, LookupGradient* out) {
  const mask live = reads_level(at, index) && nonzero4(grad), is_finer = at->finer == index;
  if (!any_lane(live)) return;
  const int count = group_size(p->channels, first);
  const Level level = level_of(p, lanes.image, index);
  const Taps taps = bilinear_taps(at->spot, level.width, level.height, boundary_of(p, cube), live);
  const real4 shared = scale4(grad, where(is_finer, 1.0f - at->coarser_share, at->coarser_share));
  if (p->grad_texels) {
    real weight[4];
    tap_weights(&taps, weight);
    UNROLL
    for (int tap = 0; tap < 4; ++tap) {
      scatter_add(sums, tap, index == 0 ? p->grad_texels : p->grad_mips, level.start + first, p->channels, count,
                  taps.tap[tap].row, scale4(shared, weight[tap]), taps.tap[tap].live);
    }
  }
  if (!p->grad_uv) return;
  real4 texel[4];
  read_taps(level.texels + first, p->channels, count, &taps, texel);
  out->u = out->u + where(live, dot4(shared, bilinear_per_u(&taps, texel)), 0.0f);
  out->v = out->v + where(live, dot4(shared, bilinear_per_v(&taps, texel)), 0.0f);
  const real along = dot4(grad, bilinear(&taps, texel));
  out->level = out->level + where(live && at->coarser_share > 0.0f, where(is_finer, -along, along), 0.0f);
}

// `slopes` is the gradient of the lookup's derivatives on the face.
DEVICE void store_cube_gradients(const TextureParams* p, const Lookup* at, Lanes lanes, LookupGradient grad,
                                 real4 slopes) {
  const real u = at->spot.u - 0.5f, v = at->spot.v - 0.5f, scale = at->half_inverse;
  // The derivatives on the face also depend on where the direction meets it, and on its length.
  const real dx_major = finite_or_zero(at->major_per_column), dy_major = finite_or_zero(at->major_per_row);
  const real to_u = grad.u - 2.0f * scale * (slopes.x * dx_major + slopes.y * dy_major);
  const real to_v = grad.v - 2.0f * scale * (slopes.z * dx_major + slopes.w * dy_major);
  const real to_major = -2.0f * (to_u * u + to_v * v + where(nonzero4(slopes), dot4(slopes, at->derivatives), 0.0f));
  const real4 direction = from_face(at->spot.face, scale4(make4(to_u, to_v, to_major, 0.0f), scale));
  store4(p->grad_uv, 3, 3, lanes, where4(at->live, direction, zero4()));
  if (!p->grad_derivatives) return;
  const real4 dx = from_face(at->spot.face, make4(slopes.x, slopes.z, -2.0f * (slopes.x * u + slopes.z * v), 0.0f));
  const real4 dy = from_face(at->spot.face, make4(slopes.y, slopes.w, -2.0f * (slopes.y * u + slopes.w * v), 0.0f));
  const real live_scale = where(at->live, scale, 0.0f);
  store4(p->grad_derivatives, 6, 4, lanes, scale4(make4(dx.x, dy.x, dx.y, dy.y), live_scale));
  store4(p->grad_derivatives + 4, 6, 2, lanes, scale4(make4(dx.z, dy.z, 0.0f, 0.0f), live_scale));
}

DEVICE void sample_backward_lanes(const TextureParams* p, Lanes lanes, bool cube, Sums* sums) {
  const Lookup at = load_lookup(p, lanes, cube);
  LookupGradient total = {0.0f, 0.0f, 0.0f};
  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    const real4 grad = load4(p->grad_value + first, p->channels, count, lanes);
    if (p->filter != FILTER_NEAREST) {
      for (int index = first_level(&at); has_levels_from(&at, index); ++index) {
        level_backward(p, &at, lanes, index, first, grad, cube, sums, &total);
      }
    } else if (p->grad_texels) {
      const Tap tap = nearest_tap(at.spot, p->width, p->height, boundary_of(p, cube), at.live && nonzero4(grad));
      scatter_add(sums, 0, p->grad_texels, level_of(p, lanes.image, 0).start + first, p->channels, count, tap.row, grad,
                  tap.live);
    }
  }
  if (!p->grad_uv) return;
  real4 slopes = zero4();
  if (p->derivatives && any_lane(total.level != 0.0f)) {
    slopes = in_texels(through_footprint(lookup_footprint(p, &at), total.level), p->width, p->height);
  }
  if (p->grad_bias) store_real(p->grad_bias, lanes, total.level);
  if (cube) {
    store_cube_gradients(p, &at, lanes, total, slopes);
  } else {
    store4(p->grad_uv, 2, 2, lanes, make4(total.u, total.v, 0.0f, 0.0f));
    if (p->grad_derivatives) store4(p->grad_derivatives, 4, 4, lanes, slopes);
  }
}

KERNELS_END
