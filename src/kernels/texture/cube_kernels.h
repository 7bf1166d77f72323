#pragma once

#include "kernels/texture/sampling.h"

KERNELS_BEGIN

DEVICE void cube_lanes(const TextureParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  sample_lanes(p, lanes, true);
}

DEVICE void cube_backward_lanes(const TextureParams* p, Lanes lanes, Sums* sums) {
  sample_backward_lanes(p, lanes, true, sums);
}

LANE_KERNEL(sample_cube, TextureParams, cube_lanes)
LANE_KERNEL(sample_cube_backward, TextureParams, cube_backward_lanes)

KERNELS_END
