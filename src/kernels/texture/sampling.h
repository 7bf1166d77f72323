// The forward pass of `texture`.
#pragma once

#include "kernels/texture/lookup.h"

KERNELS_BEGIN

DEVICE MipSamples find_samples(const TextureParams* p, int image, const Lookup* at, bool idle, bool reads) {
  MipSamples found;
  found.count = 0;
  if (!idle && p->filter != FILTER_NEAREST)
    find_mip_samples(chain_of(p), image, at->spot, at->levels, at->live, reads, &found);
  return found;
}

// Where an image's texture starts on level 0.
DEVICE i64 texture_start(const TextureParams* p, int image) {
  return mip_texels(p->width, p->height, 0) * (image * p->planes_per_image) * p->channels;
}

// The filtered value of the group of channels that starts at `first`.
DEVICE real4 filter_channels(const TextureParams* p, int image, const Lookup* at, const MipSamples* found, int first) {
  if (p->filter == FILTER_NEAREST) {
    const Tap tap = nearest_tap(at->spot, p->width, p->height, boundary_of(p), at->live);
    return gather4(p->texels + texture_start(p, image) + first, p->channels, group_size(p->channels, first), tap.row,
                   tap.live);
  }
  if (found->count == 0) return zero4();
  return trilinear(chain_of(p), at->levels, found, first);
}

// The stages of the forward kernel.

typedef struct {
  Lookup at;
  mask at_origin;  // These lanes take `origin_value`, and are not live in `at`.
} ForwardLookup;

// Empty pixels have zeros for coordinates, so they all look up the same value.
DEVICE ForwardLookup load_forward_lookup(const TextureParams* p, Lanes lanes) {
  Lookup at = load_lookup(p, lanes);
  mask at_origin = false;
  if (p->origin_value) {
    at_origin = at.live && at.spot.u == 0.0f && at.spot.v == 0.0f && is_finest_alone(at.levels);
    at.live = at.live && !at_origin;
  }
  const ForwardLookup lookup = {at, at_origin};
  return lookup;
}

DEVICE MipSamples find_forward_samples(const TextureParams* p, Lanes lanes, const ForwardLookup* lookup) {
  return find_samples(p, lanes.image, &lookup->at, shortcut_for_all(!lookup->at.live), true);
}

DEVICE void store_filtered(const TextureParams* p, Lanes lanes, const ForwardLookup* lookup, const MipSamples* found,
                           Sums* sums) {
  (void)sums;
  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    real4 value = filter_channels(p, lanes.image, &lookup->at, found, first);
    if (any_lane(lookup->at_origin)) {
      const i32 texture = broadcast(p->planes_per_image != 0 ? lanes.image : 0);
      value = where4(lookup->at_origin, gather4(p->origin_value + first, p->channels, count, texture, true), value);
    }
    store4(p->value + first, p->channels, count, lanes, value);
  }
}

KERNELS_END
