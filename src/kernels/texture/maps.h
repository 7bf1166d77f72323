// Looking up the maps of materials, for kernels that shade. A map's index is the same in every lane.
//
// The result is RGBA. 8-bit colours come in linear light; see also `map_needs_decoding`. Lanes that are switched off,
// or whose point is not finite, get black.
//
// `sample_map` and `sample_map_backward` are the whole lookup, and on a CPU a call, which adds little to a kernel's
// code. `find_map_lookup` with `read_map_lookup` or `map_lookup_backward` is the same in two halves, for different
// stages.
#pragma once

#ifdef ANYRAST_GPU
#include "kernels/texture/gpu_maps.h"
#else
#include <kernels/texture/cpu_maps.h>  // In brackets, so that a GPU's text does not take it in.
#endif

KERNELS_BEGIN

DEVICE real4 sample_map(const MapPools* pools, MapFilter filter, int map, MapPoint point, mask live) {
  const MapSpot at = map_spot(pools, filter, map, point, live);
  return sample_map_at(pools, filter, map, &at);
}

// Adds to the gradient of a map of floats, if the pools have one, and takes the first four slots of `sums`. Returns
// the point's gradient if `to_point`, and else zeros.
DEVICE MapPoint sample_map_backward(const MapPools* pools, MapFilter filter, int map, MapPoint point, real4 grad,
                                    bool to_point, mask live, Sums* sums) {
  const MapSpot at = map_spot(pools, filter, map, point, live);
  return transformed_point_backward(pools, filter, map,
                                    sample_map_backward_at(pools, filter, map, &at, grad, to_point, sums));
}

// `reads` is false for a backward pass that will not ask for the point's gradient.
DEVICE void find_map_lookup(const MapPools* pools, MapFilter filter, int map, MapPoint point, mask live, bool reads,
                            MapLookup* lookup) {
  const MapSpot at = map_spot(pools, filter, map, point, live);
  lookup->at = at;
  start_lookup(pools, filter, map, &at, reads, lookup);
}

DEVICE MapPoint map_lookup_backward(const MapPools* pools, MapFilter filter, int map, const MapLookup* lookup,
                                    real4 grad, bool to_point, Sums* sums) {
  return transformed_point_backward(pools, filter, map,
                                    finish_lookup_backward(pools, filter, map, lookup, grad, to_point, sums));
}

KERNELS_END
