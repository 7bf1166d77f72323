#pragma once

#include "kernels/texture/gradients.h"

KERNELS_BEGIN

DEVICE void cube_stage(const TextureParams* p, Lanes lanes, int stage, Sampling* s, Sums* sums) {
  (void)sums;
  sample_stage(p, lanes, stage, s, true);
}

DEVICE void cube_backward_stage(const TextureParams* p, Lanes lanes, int stage, Sampling* s, Sums* sums) {
  sample_backward_stage(p, lanes, stage, s, true, sums);
}

LANE_KERNEL_IN_STAGES(sample_cube, TextureParams, Sampling, SAMPLING_STAGES, cube_stage)
LANE_KERNEL_IN_STAGES(sample_cube_backward, TextureParams, Sampling, SAMPLING_BACKWARD_STAGES, cube_backward_stage)

KERNELS_END
