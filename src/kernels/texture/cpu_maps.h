// maps.h on a CPU. The usual maps have a short way, and all others are one call.
//
// Vectors are passed only by their addresses, as MinGW would not align them otherwise. The pools are passed as a copy,
// so that the address of a kernel's parameters does not escape.
#pragma once

#include "kernels/texture/cpu_rgb_sums.h"
#include "kernels/texture/map_filter.h"

KERNELS_BEGIN

struct MapLookup {
  MapSpot at;
  LevelBlend blend;
  PairSamples found;  // Its count is zero unless they were found ahead.
};

DEVICE bool is_read_in_pairs(const MapPools* pools, MapFilter filter, int map) {
  return (map_is_bytes(pools, filter, map) || map_channels(pools, filter, map) == RGB) &&
         !map_is_pixelated(pools, filter, map);
}

DEVICE void find_ahead(const MapPools* pools, MapFilter filter, int map, const MapSpot* at, bool reads,
                       MapLookup* lookup) {
  const MipChain chain = map_chain(pools, filter, map);
  const LevelBlend blend =
      blend_at(map_level(chain, filter, at->derivatives), map_last_level(pools, filter, map), true);
  lookup->blend = blend;
  find_pair_samples(chain, at->spot, blend, at->live, reads, &lookup->found);
}

DEVICE real4 sample_rgb(MipChain chain, const PairSample* sample) {
  real4 texel[4];
  const Taps taps = read_pairs<RGB>(chain, sample, texel);
  return bilinear(&taps, texel);
}

template <bool is_color>
OUT_OF_LINE void sample_bytes(const int* bytes, const PairSample* sample, real4* value) {
  const auto* words = reinterpret_cast<const float*>(bytes);
  real4 texel[4];
  const Taps taps = read_pairs<1>({words, words}, sample, texel);
  UNROLL
  for (real4& each : texel) each = unpacked_texel(to_bits(each.x), is_color, FUSED);
  *value = bilinear(&taps, texel);
}

DEVICE real4 blend_pairs(const MapPools* pools, MapFilter filter, int map, LevelBlend blend, const PairSamples* found) {
  if (map_is_bytes(pools, filter, map)) {
    const auto sample = map_has(pools, map, MAP_IS_COLOR) ? sample_bytes<true> : sample_bytes<false>;
    real4 level[2];
    for (int index = 0; index < found->count; ++index) sample(pools->bytes, &found->sample[index], &level[index]);
    return found->count == 2 ? between_levels(blend, level[FINER], level[COARSER]) : level[FINER];
  }
  const MipChain chain = map_chain(pools, filter, map);
  real4 value = sample_rgb(chain, &found->sample[FINER]);
  if (found->count == 2) value = between_levels(blend, value, sample_rgb(chain, &found->sample[COARSER]));
  return as_rgba(RGB, value);
}

// Returns the gradient of the point on the picture.
DEVICE MapPoint rgb_backward(const MapPools* pools, MapFilter filter, int map, const MapSpot* at,
                             const MapLookup* lookup, real4 grad, bool to_point, Sums* sums) {
  const MipChain chain = map_chain(pools, filter, map);
  grad = as_rgba_backward(RGB, grad);
  LookupGradient total = no_lookup_gradient();
  for (int index = 0; index < lookup->found.count; ++index) {
    const PairSample* sample = &lookup->found.sample[index];
    const mask live = passes_through(lookup->blend, index, grad, at->live);
    if (to_point) {
      real4 texel[4];
      const Taps taps = read_pairs<RGB>(chain, sample, texel);
      add_projection(projected_bilinear(&taps, texel, grad), lookup->blend, index, live, &total);
    }
    if (pools->grad_texels) add_to_rgb(chain, sample, scale4(grad, share_of(lookup->blend, index)), live, sums);
  }
  total = unmirrored_gradient(total, at->spot, chain.boundary);
  return {total.u, total.v, map_level_backward(chain, at->derivatives, total.level)};
}

OUT_OF_LINE void filter_any_map(const MapPools* pools, MapFilter filter, int map, const MapSpot* at, real4* value) {
  if (!is_read_in_pairs(pools, filter, map)) {
    *value = filter_map(pools, filter, map, at);
    return;
  }
  const MipChain chain = map_chain(pools, filter, map);
  const Probes probes = map_probes(chain, filter, at->derivatives);
  const LevelBlend blend = blend_at(probes.level, map_last_level(pools, filter, map), true);
  ProbeMean mean = {zero4(), 0.0f};
  for (int number = 0; number == 0 || has_probe(probes, number, at->live); ++number) {
    const Probe probe = probe_at(probes, number, at->spot, at->live);
    PairSamples found;
    find_pair_samples(chain, probe.spot, blend, probe.live, true, &found);
    add_probe(&probe, number, blend_pairs(pools, filter, map, blend, &found), &mean);
  }
  *value = mean.value;
}

OUT_OF_LINE void filter_any_map_backward(const MapPools* pools, MapFilter filter, int map, const MapSpot* at,
                                         const real4* grad, bool to_point, Sums* sums, MapPoint* result) {
  if (!is_read_in_pairs(pools, filter, map) || map_is_bytes(pools, filter, map) || is_anisotropic(filter)) {
    *result = filter_map_backward(pools, filter, map, at, *grad, to_point, sums);
    return;
  }
  MapLookup lookup;
  find_ahead(pools, filter, map, at, to_point, &lookup);
  *result = rgb_backward(pools, filter, map, at, &lookup, *grad, to_point, sums);
}

DEVICE real4 sample_map_at(const MapPools* pools, MapFilter filter, int map, const MapSpot* at) {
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
  return result;
}

DEVICE void start_lookup(const MapPools* pools, MapFilter filter, int map, const MapSpot* at, bool reads,
                         MapLookup* lookup) {
  lookup->found.count = 0;
  if (!is_read_in_pairs(pools, filter, map) || is_anisotropic(filter)) return;
  find_ahead(pools, filter, map, at, reads, lookup);
  // With mips, neighbouring pixels read neighbouring texels, and prefetching costs more than it gains.
  if (reads && !filter.mipmaps) prefetch_pairs(lookup->found.sample, map_chain(pools, filter, map).channels);
}

DEVICE real4 read_map_lookup(const MapPools* pools, MapFilter filter, int map, const MapLookup* lookup) {
  if (lookup->found.count == 0) return sample_map_at(pools, filter, map, &lookup->at);
  return blend_pairs(pools, filter, map, lookup->blend, &lookup->found);
}

DEVICE MapPoint finish_lookup_backward(const MapPools* pools, MapFilter filter, int map, const MapLookup* lookup,
                                       real4 grad, bool to_point, Sums* sums) {
  if (lookup->found.count == 0 || map_is_bytes(pools, filter, map))
    return sample_map_backward_at(pools, filter, map, &lookup->at, grad, to_point, sums);
  return rgb_backward(pools, filter, map, &lookup->at, lookup, grad, to_point, sums);
}

KERNELS_END
