// `texture` with several probes for each pixel.
#pragma once

#define CUBE_MAP false
#include "kernels/texture/gradients.h"
#include "kernels/texture/probes.h"

KERNELS_BEGIN

DEVICE Probes load_probes(const TextureParams* p, Lanes lanes, Lookup* at) {
  *at = load_spot(p, lanes);
  const Probes probes = probes_of(at->derivatives, p->width, p->height, p->anisotropy);
  set_level(p, lanes, probes.level, at);
  return probes;
}

DEVICE void filter_probes(const TextureParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  Lookup centre;
  const Probes probes = load_probes(p, lanes, &centre);
  for (int first = 0; first < p->channels; first += 4) {
    ProbeMean mean = {zero4(), 0.0f};
    NO_UNROLL
    for (int index = 0; has_probe(probes, index, centre.live); ++index) {
      const Probe probe = probe_at(probes, index, centre.spot, centre.live);
      MipSamples found;
      find_mip_samples(chain_of(p), lanes.image, probe.spot, centre.levels, probe.live, true, &found);
      add_probe(&probe, index, trilinear(chain_of(p), centre.levels, &found, first), &mean);
    }
    store4(p->value + first, p->channels, group_size(p->channels, first), lanes, mean.value);
  }
}

DEVICE void filter_probes_backward(const TextureParams* p, Lanes lanes, Sums* sums) {
  BackwardLookup lookup;
  lookup.first_grad = load_grad(p, lanes, 0);
  const mask has_grad = has_gradient(p, lanes, lookup.first_grad);
  if (!any_lane(has_grad)) {
    if (p->grad_uv) clear_lookup_gradients(p, lanes);
    return;
  }
  const Probes probes = load_probes(p, only(lanes, has_grad), &lookup.at);
  const Spot centre = lookup.at.spot;
  const mask live = lookup.at.live;
  ProbesGradient total = no_probes_gradient();
  NO_UNROLL
  for (int index = 0; has_probe(probes, index, live); ++index) {
    const Probe probe = probe_at(probes, index, centre, live);
    lookup.at.spot = probe.spot, lookup.at.live = probe.live;
    MipSamples found;
    find_mip_samples(chain_of(p), lanes.image, probe.spot, lookup.at.levels, probe.live, p->grad_uv != 0, &found);
    if (p->grad_uv) add_probe_gradient(probes, &probe, gradient_of_lookup(p, lanes, &lookup, &found), &total);
    if (p->grad_texels) add_to_levels(p, lanes, &lookup, &found, probe_share(probes, &probe), sums);
  }
  if (!p->grad_uv) return;
  store4(p->grad_uv, 2, 2, lanes, make4(total.u, total.v, 0.0f, 0.0f));
  store4(p->grad_derivatives, 4, 4, lanes,
         probes_backward(lookup.at.derivatives, p->width, p->height, p->anisotropy, total.probes));
  if (p->grad_bias) store_real(p->grad_bias, lanes, total.probes.level);
}

LANE_KERNEL(sample_probes, TextureParams, filter_probes)
LANE_KERNEL(sample_probes_backward, TextureParams, filter_probes_backward)

KERNELS_END
