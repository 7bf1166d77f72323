// Reading a map's record. The map's index is the same in every lane.
#pragma once

#include "kernels/texture/mip_chain.h"

KERNELS_BEGIN

// A mesh's UVs and their derivatives, before the map's own transform.
typedef struct {
  real u, v;
  real4 derivatives;  // du/dX, du/dY, dv/dX, dv/dY
} MapPoint;

DEVICE int map_word(const MapPools* pools, int map, int word) { return pools->records[map * MAP_WORDS + word]; }
DEVICE bool map_has(const MapPools* pools, int map, int flag) { return (map_word(pools, map, MAP_FLAGS) & flag) != 0; }

DEVICE int map_channels(const MapPools* pools, MapFilter filter, int map) {
  if (ON_A_GPU && filter.kind != ANY_MAPS) return filter.kind == RGB_MAPS ? 3 : 0;
  return map_word(pools, map, MAP_CHANNELS);
}

DEVICE bool are_all_plain(MapFilter filter) { return ON_A_GPU && filter.plain; }
DEVICE bool map_is_pixelated(const MapPools* pools, MapFilter filter, int map) {
  return !are_all_plain(filter) && map_has(pools, map, MAP_PIXELATED);
}
DEVICE bool map_is_transformed(const MapPools* pools, MapFilter filter, int map) {
  return !are_all_plain(filter) && map_has(pools, map, MAP_TRANSFORMED);
}
DEVICE bool map_is_bytes(const MapPools* pools, MapFilter filter, int map) {
  return map_channels(pools, filter, map) == 0;
}

DEVICE int map_uv_set(const MapPools* pools, int map) { return map_has(pools, map, MAP_SECOND_UV) ? 1 : 0; }

// Colours of floats are filtered as they are stored, and the caller decodes the result.
DEVICE bool map_needs_decoding(const MapPools* pools, int map) {
  return map_has(pools, map, MAP_IS_COLOR) && map_word(pools, map, MAP_CHANNELS) != 0;
}

// An 8-bit picture is read as one channel of floats, whose bits are its texels.
DEVICE MipChain map_chain(const MapPools* pools, MapFilter filter, int map) {
  const bool bytes = map_is_bytes(pools, filter, map);
  const MipChain chain = {
      bytes ? (GLOBAL const float*)pools->bytes : pools->texels,
      bytes ? (GLOBAL const float*)pools->bytes : pools->mips,
      pools->grad_texels,
      pools->grad_mips,
      map_word(pools, map, MAP_START),
      map_word(pools, map, MAP_MIPS_START),
      map_word(pools, map, MAP_WIDTH),
      map_word(pools, map, MAP_HEIGHT),
      max(map_channels(pools, filter, map), 1),
      1,
      0,
      are_all_plain(filter) ? (int)BOUNDARY_WRAP : map_word(pools, map, MAP_BOUNDARY) & (BOUNDARY_CUBE - 1)};
  return chain;
}

DEVICE real map_entry(const MapPools* pools, int map, int row, int column) {
  return from_bits(broadcast(map_word(pools, map, MAP_TRANSFORM + 3 * row + column)));
}

// The point times the matrix [[a, b], [c, d]].
DEVICE MapPoint linear_map(real a, real b, real c, real d, MapPoint point) {
  const real4 s = point.derivatives;
  const MapPoint result = {a * point.u + b * point.v, c * point.u + d * point.v,
                           make4(a * s.x + b * s.z, a * s.y + b * s.w, c * s.x + d * s.z, c * s.y + d * s.w)};
  return result;
}

DEVICE MapPoint transformed_point(const MapPools* pools, MapFilter filter, int map, MapPoint point) {
  if (!map_is_transformed(pools, filter, map)) return point;
  point = linear_map(map_entry(pools, map, 0, 0), map_entry(pools, map, 0, 1), map_entry(pools, map, 1, 0),
                     map_entry(pools, map, 1, 1), point);
  point.u = point.u + map_entry(pools, map, 0, 2);
  point.v = point.v + map_entry(pools, map, 1, 2);
  return point;
}

DEVICE MapPoint transformed_point_backward(const MapPools* pools, MapFilter filter, int map, MapPoint grad) {
  if (!map_is_transformed(pools, filter, map)) return grad;
  return linear_map(map_entry(pools, map, 0, 0), map_entry(pools, map, 1, 0), map_entry(pools, map, 0, 1),
                    map_entry(pools, map, 1, 1), grad);
}

// Where a lookup falls on the picture. One that is not finite is switched off.
typedef struct {
  Spot spot;
  real4 derivatives;
  mask live;
} MapSpot;

DEVICE MapSpot map_spot(const MapPools* pools, MapFilter filter, int map, MapPoint point, mask live) {
  point = transformed_point(pools, filter, map, point);
  live = live && is_finite(point.u) && is_finite(point.v);
  const MapSpot at = {
      {where(live, point.u, 0.0f), where(live, point.v, 0.0f), 0}, where4(live, point.derivatives, zero4()), live};
  return at;
}

// These lanes take their nearest texel.
DEVICE void pixelate(mask enlarged, Taps* taps) {
  taps->fraction_u = where(enlarged, where(taps->fraction_u < 0.5f, 0.0f, 1.0f), taps->fraction_u);
  taps->fraction_v = where(enlarged, where(taps->fraction_v < 0.5f, 0.0f, 1.0f), taps->fraction_v);
  taps->slope_u = where(enlarged, 0.0f, taps->slope_u);
  taps->slope_v = where(enlarged, 0.0f, taps->slope_v);
}

KERNELS_END
