// Looking up the maps of materials, for kernels that shade. A map's index is the same in every lane.
//
// The result is RGBA. 8-bit colours come in linear light; see also `map_needs_decoding`. Lanes that are switched off,
// or whose point is not finite, get black.
//
// `sample_map` and `sample_map_backward` are the whole lookup, and on a CPU a call, which adds little to a kernel's
// code. `find_map_lookup` with `read_map_lookup` or `map_lookup_backward` is the same in two halves, for different
// stages.
#pragma once

#include "kernels/texture/map_filter.h"
#ifndef ANYRAST_GPU
#include <kernels/texture/cpu_rgb_levels.h>
#endif

KERNELS_BEGIN

#ifdef ANYRAST_GPU
#define CALLED_ON_A_CPU DEVICE
#else
#define CALLED_ON_A_CPU OUT_OF_LINE
#endif

// A CPU passes vectors only by their addresses: MinGW would not align them otherwise.
CALLED_ON_A_CPU void filter_any_map(const MapPools* pools, MapFilter filter, int map, const MapSpot* at, real4* value) {
  *value = filter_map(pools, filter, map, at);
}

CALLED_ON_A_CPU void filter_any_map_backward(const MapPools* pools, MapFilter filter, int map, const MapSpot* at,
                                             const real4* grad, bool to_point, Sums* sums, MapPoint* result) {
  *result = filter_map_backward(pools, filter, map, at, *grad, to_point, sums);
}

DEVICE real4 sample_map_at(const MapPools* pools, MapFilter filter, int map, const MapSpot* at) {
  // A copy, so that the address of the kernel's parameters does not escape.
  const MapPools copy = *pools;
  real4 value;
  filter_any_map(&copy, filter, map, at, &value);
  return value;
}

DEVICE MapPoint sample_map_backward_at(const MapPools* pools, MapFilter filter, int map, const MapSpot* at, real4 grad,
                                       bool to_point, Sums* sums) {
  const MapPools copy = *pools;
  MapPoint result;
  filter_any_map_backward(&copy, filter, map, at, &grad, to_point, sums, &result);
  return transformed_point_backward(pools, map, result);
}

DEVICE real4 sample_map(const MapPools* pools, MapFilter filter, int map, MapPoint point, mask live) {
  const MapSpot at = map_spot(pools, map, point, live);
  return sample_map_at(pools, filter, map, &at);
}

// Adds to the gradient of a map of floats, if the pools have one, and takes all the slots of `sums`. Returns the
// point's gradient if `to_point`, and else zeros.
DEVICE MapPoint sample_map_backward(const MapPools* pools, MapFilter filter, int map, MapPoint point, real4 grad,
                                    bool to_point, mask live, Sums* sums) {
  const MapSpot at = map_spot(pools, map, point, live);
  return sample_map_backward_at(pools, filter, map, &at, grad, to_point, sums);
}

#ifdef ANYRAST_GPU

typedef struct {
  MapSpot at;
} MapLookup;

DEVICE void find_map_lookup(const MapPools* pools, MapFilter filter, int map, MapPoint point, mask live, bool reads,
                            MapLookup* lookup) {
  (void)filter, (void)reads;
  lookup->at = map_spot(pools, map, point, live);
}

DEVICE real4 read_map_lookup(const MapPools* pools, MapFilter filter, int map, const MapLookup* lookup) {
  return sample_map_at(pools, filter, map, &lookup->at);
}

DEVICE MapPoint map_lookup_backward(const MapPools* pools, MapFilter filter, int map, const MapLookup* lookup,
                                    real4 grad, bool to_point, Sums* sums) {
  return sample_map_backward_at(pools, filter, map, &lookup->at, grad, to_point, sums);
}

#else

// Only for the usual map of a training step are the texels found ahead.
DEVICE bool is_found_ahead(const MapPools* pools, MapFilter filter, int map) {
  return map_word(pools, map, MAP_CHANNELS) == RGB && !map_has(pools, map, MAP_PIXELATED) && !is_anisotropic(filter);
}

struct MapLookup {
  MapSpot at;
  LevelBlend blend;
  RgbSamples found;  // Its count is zero unless they were found ahead.
};

// `reads` is false for a backward pass that will not ask for the point's gradient.
DEVICE void find_map_lookup(const MapPools* pools, MapFilter filter, int map, MapPoint point, mask live, bool reads,
                            MapLookup* lookup) {
  const MapSpot at = map_spot(pools, map, point, live);
  lookup->at = at;
  lookup->found.count = 0;
  if (!is_found_ahead(pools, filter, map)) return;
  const MipChain chain = map_chain(pools, map);
  const LevelBlend blend = blend_at(map_level(chain, filter, at.derivatives), map_last_level(pools, filter, map), true);
  lookup->blend = blend;
  find_rgb_samples(chain, at.spot, blend, filter.mipmaps != 0, at.live, reads, &lookup->found);
}

DEVICE real4 read_map_lookup(const MapPools* pools, MapFilter filter, int map, const MapLookup* lookup) {
  if (lookup->found.count == 0) return sample_map_at(pools, filter, map, &lookup->at);
  const MipChain chain = map_chain(pools, map);
  real4 value = sample_rgb(chain, &lookup->found.sample[FINER]);
  if (lookup->found.count == 2)
    value = between_levels(lookup->blend, value, sample_rgb(chain, &lookup->found.sample[COARSER]));
  return as_rgba(RGB, value);
}

DEVICE MapPoint map_lookup_backward(const MapPools* pools, MapFilter filter, int map, const MapLookup* lookup,
                                    real4 grad, bool to_point, Sums* sums) {
  if (lookup->found.count == 0) return sample_map_backward_at(pools, filter, map, &lookup->at, grad, to_point, sums);
  const MipChain chain = map_chain(pools, map);
  grad = as_rgba_backward(RGB, grad);
  LookupGradient total = no_lookup_gradient();
  for (int index = 0; index < lookup->found.count; ++index) {
    const RgbSample* sample = &lookup->found.sample[index];
    const mask live = passes_through(lookup->blend, index, grad, lookup->at.live);
    if (to_point) {
      real4 texel[4];
      const Taps taps = read_rgb(chain, sample, texel);
      add_projection(projected_bilinear(&taps, texel, grad), lookup->blend, index, live, &total);
    }
    if (pools->grad_texels) add_to_rgb(chain, sample, scale4(grad, share_of(lookup->blend, index)), live, sums);
  }
  total = unmirrored_gradient(total, lookup->at.spot, chain.boundary);
  const MapPoint result = {total.u, total.v, map_level_backward(chain, lookup->at.derivatives, total.level)};
  return transformed_point_backward(pools, map, result);
}

#endif

KERNELS_END
