// One map looked up at each pixel of an image of UVs.
#pragma once

#include "kernels/texture/map_alpha.h"
#include "kernels/texture/maps.h"

KERNELS_BEGIN

DEVICE MapLookup load_map_lookup(const MapParams* p, Lanes lanes) {
  const real4 uv = load4(p->uv, 2, 2, lanes);
  const MapPoint point = {uv.x, uv.y, p->derivatives ? load4(p->derivatives, 4, 4, lanes) : zero4()};
  MapLookup lookup;
  find_map_lookup(&p->maps, p->filter, p->map, point, lanes.live, p->value || p->grad_uv, &lookup);
  return lookup;
}

DEVICE void store_map_value(const MapParams* p, Lanes lanes, const MapLookup* lookup, Sums* sums) {
  (void)sums;
  store4(p->value, 4, 4, lanes, read_map_lookup(&p->maps, p->filter, p->map, lookup));
  if (!p->alpha) return;
  const real4 uv = load4(p->uv, 2, 2, lanes);
  store_real(p->alpha, lanes, map_alpha(&p->maps, p->map, uv.x, uv.y, lanes.live));
}

DEVICE void store_map_gradients(const MapParams* p, Lanes lanes, const MapLookup* lookup, Sums* sums) {
  const MapPoint grad = map_lookup_backward(&p->maps, p->filter, p->map, lookup, load4(p->grad_value, 4, 4, lanes),
                                            p->grad_uv != 0, sums);
  if (p->grad_uv) store4(p->grad_uv, 2, 2, lanes, make4(grad.u, grad.v, 0.0f, 0.0f));
  if (p->grad_derivatives) store4(p->grad_derivatives, 4, 4, lanes, grad.derivatives);
}

LANE_KERNEL_2(look_up_map, MapParams, MapLookup, load_map_lookup, store_map_value)
LANE_KERNEL_2(look_up_map_backward, MapParams, MapLookup, load_map_lookup, store_map_gradients)

KERNELS_END
