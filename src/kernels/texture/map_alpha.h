// A map's alpha on level 0, for cut-outs. It decides visibility, so it has the same bits on every back end.
#pragma once

#include "kernels/texture/byte_texels.h"
#include "kernels/texture/map_records.h"

KERNELS_BEGIN

// `mixed`, never fused.
DEVICE real mixed_exactly(real a, real b, real share) { return a + (b - a) * share; }

// Zero where the point is not finite, unless the picture has no alpha.
DEVICE real map_alpha(const MapPools* pools, int map, real u, real v, mask live) {
  const MapFilter filter = {0, 1, ANY_MAPS, 0};
  const bool bytes = map_is_bytes(pools, filter, map);
  const MipChain chain = map_chain(pools, filter, map);
  if (!bytes && chain.channels < 4) return 1.0f;
  const MapPoint point = {u, v, zero4()};
  const MapSpot at = map_spot(pools, filter, map, point, live);
  Taps taps;
  find_taps(at.spot, chain.width, chain.height, chain.boundary, at.live, &taps);
  if (map_is_pixelated(pools, filter, map)) pixelate(true, &taps);
  real alpha[4];
  UNROLL
  for (int index = 0; index < 4; ++index) {
    const real word = gather4(chain.texels + chain.start + chain.channels - 1, chain.channels, 1, taps.quad.row[index],
                              taps.quad.live[index])
                          .x;
    alpha[index] = bytes ? code_in(to_bits(word), 3) * (1.0f / 255) : word;
  }
  return mixed_exactly(mixed_exactly(alpha[0], alpha[1], taps.fraction_u),
                       mixed_exactly(alpha[2], alpha[3], taps.fraction_u), taps.fraction_v);
}

KERNELS_END
