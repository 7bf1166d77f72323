// The gradients of a texture lookup.
#pragma once

#include "kernels/texture/sampling.h"

KERNELS_BEGIN

DEVICE real4 load_grad(const TextureParams* p, Lanes lanes, int first) {
  return load4(p->grad_value + first, p->channels, group_size(p->channels, first), lanes);
}

typedef struct {
  real4 first_grad;  // Of the first group of channels.
  bool idle;         // No lane has a gradient, and `at` is not set.
  Lookup at;
} BackwardLookup;

DEVICE mask has_gradient(const TextureParams* p, Lanes lanes, real4 first_grad) {
  mask has_grad = nonzero4(first_grad);
  for (int first = 4; first < p->channels && !all_lanes(has_grad); first += 4) {
    has_grad = has_grad || nonzero4(load_grad(p, lanes, first));
  }
  return has_grad;
}

// Losses are masked, so the gradient is read first: where it is zero, nothing else is.
DEVICE BackwardLookup load_backward_lookup(const TextureParams* p, Lanes lanes) {
  BackwardLookup lookup;
  lookup.first_grad = load_grad(p, lanes, 0);
  const mask has_grad = has_gradient(p, lanes, lookup.first_grad);
  lookup.idle = !any_lane(has_grad);
  if (!lookup.idle) lookup.at = load_lookup(p, only(lanes, has_grad));
  return lookup;
}

DEVICE MipSamples find_backward_samples(const TextureParams* p, Lanes lanes, const BackwardLookup* lookup) {
  return find_samples(p, lanes.image, &lookup->at, lookup->idle, p->grad_uv != 0);
}

DEVICE real4 grad_of_channels(const TextureParams* p, Lanes lanes, const BackwardLookup* lookup, int first) {
  if (first > 0) return load_grad(p, lanes, first);
  // Spelling the zeros out spares the work on channels that are not there.
  const real4 grad = lookup->first_grad;
  return make4(grad.x, p->channels > 1 ? grad.y : 0.0f, p->channels > 2 ? grad.z : 0.0f,
               p->channels > 3 ? grad.w : 0.0f);
}

DEVICE void add_to_nearest(const TextureParams* p, Lanes lanes, const BackwardLookup* lookup, Sums* sums) {
  for (int first = 0; first < p->channels; first += 4) {
    const real4 grad = grad_of_channels(p, lanes, lookup, first);
    const Tap tap =
        nearest_tap(lookup->at.spot, p->width, p->height, boundary_of(p), lookup->at.live && nonzero4(grad));
    scatter_add(sums, 0, p->grad_texels, texture_start(p, lanes.image) + first, p->channels,
                group_size(p->channels, first), tap.row, grad, tap.live);
  }
}

// `weight` is the lookup's share of the pixel's value.
DEVICE void add_to_texels(const TextureParams* p, Lanes lanes, const BackwardLookup* lookup, const MipSample* sample,
                          int index, real weight, Sums* sums) {
  const Lookup* at = &lookup->at;
  real tap_weight[4];
  tap_weights(&sample->taps, CUBE_MAP, tap_weight);
  for (int first = 0; first < p->channels; first += 4) {
    const real4 grad = grad_of_channels(p, lanes, lookup, first);
    add_to_level(chain_of(p), sample, tap_weight, first, scale4(grad, weight * share_of(at->levels, index)),
                 passes_through(at->levels, index, grad, at->live), sums);
  }
}

DEVICE void add_to_lookup(const TextureParams* p, Lanes lanes, const BackwardLookup* lookup, const MipSample* sample,
                          int index, LookupGradient* total) {
  const Lookup* at = &lookup->at;
  for (int first = 0; first < p->channels; first += 4) {
    const real4 grad = grad_of_channels(p, lanes, lookup, first);
    const mask live = passes_through(at->levels, index, grad, at->live);
    if (!any_lane(live)) continue;
    real4 texel[4];
    read_texels(chain_of(p), sample, first, texel);
    add_projection(projected_bilinear(&sample->taps, texel, grad), at->levels, index, live, total);
  }
}

// `slopes` is the gradient of the lookup's derivatives on the face.
DEVICE void store_cube_gradients(const TextureParams* p, const Lookup* at, Lanes lanes, LookupGradient grad,
                                 real4 slopes) {
  const real u = at->spot.u - 0.5f, v = at->spot.v - 0.5f, scale = at->half_inverse;
  // The derivatives on the face also depend on where the direction meets it, and on its length.
  const real dx_major = finite_or_zero(at->major_per_column), dy_major = finite_or_zero(at->major_per_row);
  const real to_u = grad.u - 2.0f * scale * (slopes.x * dx_major + slopes.y * dy_major);
  const real to_v = grad.v - 2.0f * scale * (slopes.z * dx_major + slopes.w * dy_major);
  const real to_major = -2.0f * scale * where(nonzero4(slopes), dot4(slopes, at->derivatives), 0.0f);
  const real4 direction = add4(cube_point_backward(at->spot, scale, to_u, to_v),
                               from_face(at->spot.face, make4(0.0f, 0.0f, to_major, 0.0f)));
  store4(p->grad_uv, 3, 3, lanes, where4(at->live, direction, zero4()));
  if (!p->grad_derivatives) return;
  const real4 dx = from_face(at->spot.face, make4(slopes.x, slopes.z, -2.0f * (slopes.x * u + slopes.z * v), 0.0f));
  const real4 dy = from_face(at->spot.face, make4(slopes.y, slopes.w, -2.0f * (slopes.y * u + slopes.w * v), 0.0f));
  const real live_scale = where(at->live, scale, 0.0f);
  store4(p->grad_derivatives, 6, 4, lanes, scale4(make4(dx.x, dy.x, dx.y, dy.y), live_scale));
  store4(p->grad_derivatives + 4, 6, 2, lanes, scale4(make4(dx.z, dy.z, 0.0f, 0.0f), live_scale));
}

DEVICE void store_lookup_gradients(const TextureParams* p, Lanes lanes, const Lookup* at, LookupGradient total) {
  real4 slopes = zero4();
  if (p->derivatives && any_lane(total.level != 0.0f)) {
    slopes = in_texels(footprint_level_backward(lookup_footprint(p, at), total.level), p->width, p->height);
  }
  if (p->grad_bias) store_real(p->grad_bias, lanes, total.level);
  if (CUBE_MAP) {
    store_cube_gradients(p, at, lanes, total, slopes);
  } else {
    store4(p->grad_uv, 2, 2, lanes, make4(total.u, total.v, 0.0f, 0.0f));
    if (p->grad_derivatives) store4(p->grad_derivatives, 4, 4, lanes, slopes);
  }
}

DEVICE void clear_lookup_gradients(const TextureParams* p, Lanes lanes) {
  const int coordinates = CUBE_MAP ? 3 : 2;
  store4(p->grad_uv, coordinates, coordinates, lanes, zero4());
  if (p->grad_derivatives) store4(p->grad_derivatives, 2 * coordinates, 4, lanes, zero4());
  if (p->grad_derivatives && CUBE_MAP) store4(p->grad_derivatives + 4, 6, 2, lanes, zero4());
  if (p->grad_bias) store_real(p->grad_bias, lanes, 0.0f);
}

// A CPU has the samples from the stage before. A GPU finds each one again, into `spare`, where it is needed: holding
// both would take so many registers that too few warps could run to hide the loads' latency.
DEVICE const MipSample* mip_sample(const TextureParams* p, int image, const Lookup* at, const MipSamples* found,
                                   int index, MipSample* spare) {
  if (!ON_A_GPU) return &found->sample[index];
  const MipChain chain = chain_of(p);
  find_mip_sample(chain, image, at->spot,
                  index == FINER ? found->finer : coarser_level(chain, at->levels, found->finer), at->live, true,
                  spare);
  return spare;
}

DEVICE LookupGradient gradient_of_lookup(const TextureParams* p, Lanes lanes, const BackwardLookup* lookup,
                                         const MipSamples* found) {
  MipSample spare;
  LookupGradient total = no_lookup_gradient();
  NO_UNROLL
  for (int index = 0; index < found->count; ++index) {
    add_to_lookup(p, lanes, lookup, mip_sample(p, lanes.image, &lookup->at, found, index, &spare), index, &total);
  }
  return unmirrored_gradient(total, lookup->at.spot, boundary_of(p));
}

DEVICE void add_to_levels(const TextureParams* p, Lanes lanes, const BackwardLookup* lookup, const MipSamples* found,
                          real weight, Sums* sums) {
  MipSample spare;
  NO_UNROLL
  for (int index = 0; index < found->count; ++index) {
    add_to_texels(p, lanes, lookup, mip_sample(p, lanes.image, &lookup->at, found, index, &spare), index, weight, sums);
  }
}

DEVICE void filter_backward(const TextureParams* p, Lanes lanes, const BackwardLookup* lookup, const MipSamples* found,
                            Sums* sums) {
  if (lookup->idle) {
    if (p->grad_uv) clear_lookup_gradients(p, lanes);
    return;
  }
  if (p->grad_uv) store_lookup_gradients(p, lanes, &lookup->at, gradient_of_lookup(p, lanes, lookup, found));
  if (!p->grad_texels) return;
  if (p->filter == FILTER_NEAREST) add_to_nearest(p, lanes, lookup, sums);
  add_to_levels(p, lanes, lookup, found, 1.0f, sums);
}

KERNELS_END
