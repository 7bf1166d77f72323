// The gradients of a texture lookup.
#pragma once

#include "kernels/texture/sampling.h"

KERNELS_BEGIN

DEVICE real share_of(const Lookup* at, int reading) {
  return reading == FINER ? 1.0f - at->coarser_share : at->coarser_share;
}

// The lanes that pass `grad` on through a reading.
DEVICE mask passes_through(const Lookup* at, int reading, real4 grad) {
  const mask live = at->live && nonzero4(grad);
  return reading == FINER ? live : live && blends_levels(at);
}

DEVICE void add_to_texels(const TextureParams* p, const Sampling* s, int index, int first, real4 grad, bool cube,
                          Sums* sums) {
  const mask live = passes_through(&s->at, index, grad);
  if (!any_lane(live)) return;
  const Reading* reading = &s->reading[index];
  Block block = reading->taps.block;
  UNROLL
  for (int tap = 0; tap < 4; ++tap) block.live[tap] = block.live[tap] && live;
  real weight[4];
  tap_weights(&reading->taps, cube, weight);
  scatter_add_block(sums, tables_in(reading->is_finest, p->grad_texels, p->grad_mips, reading->start, first),
                    p->channels, group_size(p->channels, first), &block, weight, scale4(grad, share_of(&s->at, index)));
}

DEVICE void add_texture_gradient(const TextureParams* p, Lanes lanes, const Sampling* s, bool cube, Sums* sums) {
  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    const real4 grad = load4(p->grad_value + first, p->channels, count, lanes);
    if (p->filter == FILTER_NEAREST) {
      const Tap tap =
          nearest_tap(s->at.spot, p->width, p->height, boundary_of(p, cube), passes_through(&s->at, FINER, grad));
      scatter_add(sums, 0, p->grad_texels, texture_start(p, lanes.image) + first, p->channels, count, tap.row, grad,
                  tap.live);
    } else {
      add_to_texels(p, s, FINER, first, grad, cube, sums);
      add_to_texels(p, s, COARSER, first, grad, cube, sums);
    }
  }
}

typedef struct {
  real u, v, level;
} LookupGradient;

DEVICE void add_to_lookup(const TextureParams* p, const Sampling* s, int index, int first, real4 grad, bool cube,
                          LookupGradient* total) {
  const mask live = passes_through(&s->at, index, grad);
  if (!any_lane(live)) return;
  real4 texel[4];
  read_texels(p, &s->reading[index], first, cube, texel);
  const Projection along = projected_bilinear(&s->reading[index].taps, texel, grad);
  total->u = where(live, mad(along.per_u, share_of(&s->at, index), total->u), total->u);
  total->v = where(live, mad(along.per_v, share_of(&s->at, index), total->v), total->v);
  total->level = total->level + where(live && blends_levels(&s->at), index == FINER ? -along.value : along.value, 0.0f);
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

DEVICE void store_lookup_gradients(const TextureParams* p, Lanes lanes, const Sampling* s, bool cube) {
  const Lookup* at = &s->at;
  LookupGradient total = {0.0f, 0.0f, 0.0f};
  for (int first = 0; p->filter != FILTER_NEAREST && first < p->channels; first += 4) {
    const real4 grad = load4(p->grad_value + first, p->channels, group_size(p->channels, first), lanes);
    add_to_lookup(p, s, FINER, first, grad, cube, &total);
    add_to_lookup(p, s, COARSER, first, grad, cube, &total);
  }
  real4 slopes = zero4();
  if (p->derivatives && any_lane(total.level != 0.0f)) {
    slopes = in_texels(through_footprint(lookup_footprint(p, at), total.level), p->width, p->height);
  }
  if (p->grad_bias) store_real(p->grad_bias, lanes, total.level);
  if (cube) {
    store_cube_gradients(p, at, lanes, total, slopes);
  } else {
    store4(p->grad_uv, 2, 2, lanes, make4(total.u, total.v, 0.0f, 0.0f));
    if (p->grad_derivatives) store4(p->grad_derivatives, 4, 4, lanes, slopes);
  }
}

enum { TO_TEXTURE = LOCATE_TEXELS, TO_LOOKUP, SAMPLING_BACKWARD_STAGES };

DEVICE void sample_backward_stage(const TextureParams* p, Lanes lanes, int stage, Sampling* s, bool cube, Sums* sums) {
  if (stage < LOCATE_TEXELS || (stage == LOCATE_TEXELS && p->grad_uv)) sample_stage(p, lanes, stage, s, cube);
  if (stage == TO_TEXTURE && p->grad_texels) add_texture_gradient(p, lanes, s, cube, sums);
  if (stage == TO_LOOKUP && p->grad_uv) store_lookup_gradients(p, lanes, s, cube);
}

KERNELS_END
