// maps.h on a GPU. Stages gain it nothing, so the second half of a lookup does all the work.
#pragma once

#include "kernels/texture/map_filter.h"

typedef struct {
  MapSpot at;
} MapLookup;

DEVICE real4 sample_map_at(const MapPools* pools, MapFilter filter, int map, const MapSpot* at) {
  return filter_map(pools, filter, map, at);
}

DEVICE MapPoint sample_map_backward_at(const MapPools* pools, MapFilter filter, int map, const MapSpot* at, real4 grad,
                                       bool to_point, Sums* sums) {
  return filter_map_backward(pools, filter, map, at, grad, to_point, sums);
}

DEVICE void start_lookup(const MapPools* pools, MapFilter filter, int map, const MapSpot* at, bool reads,
                         MapLookup* lookup) {
  (void)pools, (void)filter, (void)map, (void)at, (void)reads, (void)lookup;
}

DEVICE real4 read_map_lookup(const MapPools* pools, MapFilter filter, int map, const MapLookup* lookup) {
  return filter_map(pools, filter, map, &lookup->at);
}

DEVICE MapPoint finish_lookup_backward(const MapPools* pools, MapFilter filter, int map, const MapLookup* lookup,
                                       real4 grad, bool to_point, Sums* sums) {
  return filter_map_backward(pools, filter, map, &lookup->at, grad, to_point, sums);
}
