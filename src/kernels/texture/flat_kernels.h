#pragma once

#include "kernels/texture/sampling.h"

KERNELS_BEGIN

DEVICE void flat_lanes(const TextureParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  sample_lanes(p, lanes, false);
}

DEVICE void flat_backward_lanes(const TextureParams* p, Lanes lanes, Sums* sums) {
  sample_backward_lanes(p, lanes, false, sums);
}

LANE_KERNEL(sample_flat, TextureParams, flat_lanes)
LANE_KERNEL(sample_flat_backward, TextureParams, flat_backward_lanes)

KERNELS_END
