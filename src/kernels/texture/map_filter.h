// Any lookup of any map, forward and backward. maps.h has what kernels call.
#pragma once

#include "kernels/texture/byte_texels.h"
#include "kernels/texture/map_records.h"
#include "kernels/texture/probes.h"

KERNELS_BEGIN

DEVICE int map_last_level(const MapPools* pools, MapFilter filter, int map) {
  return filter.mipmaps ? map_word(pools, map, MAP_LAST_LEVEL) : 0;
}

DEVICE bool is_anisotropic(MapFilter filter) { return filter.mipmaps && filter.anisotropy > 1; }
DEVICE int most_probes(MapFilter filter) { return is_anisotropic(filter) ? filter.anisotropy : 1; }

// Of a single probe.
DEVICE real map_level(MipChain chain, MapFilter filter, real4 derivatives) {
  const real4 axes = in_texels(derivatives, chain.width, chain.height);
  if (!filter.mipmaps || !any_lane(may_exceed_a_texel(axes))) return 0.0f;
  return footprint_level(footprint_of(axes));
}

DEVICE real4 map_level_backward(MipChain chain, real4 derivatives, real grad_level) {
  if (!any_lane(grad_level != 0.0f)) return zero4();
  const Footprint footprint = footprint_of(in_texels(derivatives, chain.width, chain.height));
  return in_texels(footprint_level_backward(footprint, grad_level), chain.width, chain.height);
}

DEVICE Probes map_probes(MipChain chain, MapFilter filter, real4 derivatives) {
  if (is_anisotropic(filter)) return probes_of(derivatives, chain.width, chain.height, filter.anisotropy);
  return one_probe(map_level(chain, filter, derivatives));
}

DEVICE void find_map_sample(const MapPools* pools, MapFilter filter, int map, const Probe* probe, LevelBlend blend,
                            MipLevel finer, int index, MipSample* sample) {
  const MipChain chain = map_chain(pools, filter, map);
  find_mip_sample(chain, 0, probe->spot, index == FINER ? finer : coarser_level(chain, blend, finer), probe->live, true,
                  sample);
  if (map_is_pixelated(pools, filter, map)) pixelate(is_finest_alone(blend), &sample->taps);
}

// In the picture's own channels, of which an 8-bit one has four.
DEVICE void read_map_texels(const MapPools* pools, MapFilter filter, int map, const MipSample* sample, real4* texel) {
  MipChain chain = map_chain(pools, filter, map);
  if (!map_is_bytes(pools, filter, map)) {
    read_texels(chain, sample, 0, texel);
    return;
  }
  chain.channels = 1;
  read_texels(chain, sample, 0, texel);
  UNROLL
  for (int index = 0; index < 4; ++index) {
    texel[index] = unpacked_texel(to_bits(texel[index].x), map_has(pools, map, MAP_IS_COLOR), FUSED);
  }
}

// From a picture's own channels.
DEVICE real4 as_rgba(int channels, real4 value) {
  if (channels == 1) return make4(value.x, value.x, value.x, 1.0f);
  return channels == 3 ? make4(value.x, value.y, value.z, 1.0f) : value;
}

DEVICE real4 as_rgba_backward(int channels, real4 grad) {
  if (channels == 1) return make4(grad.x + grad.y + grad.z, 0.0f, 0.0f, 0.0f);
  return channels == 3 ? make4(grad.x, grad.y, grad.z, 0.0f) : grad;
}

DEVICE real4 filter_map(const MapPools* pools, MapFilter filter, int map, const MapSpot* at) {
  const MipChain chain = map_chain(pools, filter, map);
  const Probes probes = map_probes(chain, filter, at->derivatives);
  const LevelBlend blend = blend_at(probes.level, map_last_level(pools, filter, map), true);
  const MipLevel finer = finer_level(chain, blend);
  ProbeMean mean = {zero4(), 0.0f};
  NO_UNROLL
  for (int number = 0; number < most_probes(filter) && has_probe(probes, number, at->live); ++number) {
    const Probe probe = probe_at(probes, number, at->spot, at->live);
    real4 value = zero4();
    NO_UNROLL
    for (int index = 0; index < count_samples(blend); ++index) {
      MipSample sample;
      real4 texel[4];
      find_map_sample(pools, filter, map, &probe, blend, finer, index, &sample);
      read_map_texels(pools, filter, map, &sample, texel);
      const real4 level = bilinear(&sample.taps, texel);
      value = index == FINER ? level : between_levels(blend, value, level);
    }
    add_probe(&probe, number, value, &mean);
  }
  return as_rgba(map_channels(pools, filter, map), mean.value);
}

// Returns the gradient of the point on the picture, if `to_point`.
DEVICE MapPoint filter_map_backward(const MapPools* pools, MapFilter filter, int map, const MapSpot* at, real4 grad,
                                    bool to_point, Sums* sums) {
  const MipChain chain = map_chain(pools, filter, map);
  const Probes probes = map_probes(chain, filter, at->derivatives);
  const LevelBlend blend = blend_at(probes.level, map_last_level(pools, filter, map), true);
  const MipLevel finer = finer_level(chain, blend);
  grad = as_rgba_backward(map_channels(pools, filter, map), grad);
  const bool to_texels = pools->grad_texels && !map_is_bytes(pools, filter, map);
  const mask has_grad = at->live && nonzero4(grad) && (to_texels || to_point);
  ProbesGradient total = no_probes_gradient();
  NO_UNROLL
  for (int number = 0; number < most_probes(filter) && has_probe(probes, number, has_grad); ++number) {
    const Probe probe = probe_at(probes, number, at->spot, has_grad);
    LookupGradient lookup = no_lookup_gradient();
    NO_UNROLL
    for (int index = 0; index < count_samples(blend); ++index) {
      const mask live = passes_through(blend, index, grad, probe.live);
      MipSample sample;
      find_map_sample(pools, filter, map, &probe, blend, finer, index, &sample);
      if (to_point) {
        real4 texel[4];
        read_map_texels(pools, filter, map, &sample, texel);
        add_projection(projected_bilinear(&sample.taps, texel, grad), blend, index, live, &lookup);
      }
      if (!to_texels) continue;
      real weight[4];
      tap_weights(&sample.taps, false, weight);
      add_to_level(chain, &sample, weight, 0, scale4(grad, probe_share(probes, &probe) * share_of(blend, index)), live,
                   sums);
    }
    if (to_point) add_probe_gradient(probes, &probe, unmirrored_gradient(lookup, probe.spot, chain.boundary), &total);
  }
  MapPoint result = {total.u, total.v, zero4()};
  if (!to_point || !filter.mipmaps) return result;
  result.derivatives = is_anisotropic(filter) ? probes_backward(at->derivatives, chain.width, chain.height,
                                                                filter.anisotropy, total.probes)
                                              : map_level_backward(chain, at->derivatives, total.probes.level);
  return result;
}

KERNELS_END
