#pragma once

#include "kernels/texture/gradients.h"

KERNELS_BEGIN

DEVICE void flat_stage(const TextureParams* p, Lanes lanes, int stage, Sampling* s, Sums* sums) {
  (void)sums;
  sample_stage(p, lanes, stage, s, false);
}

DEVICE void flat_backward_stage(const TextureParams* p, Lanes lanes, int stage, Sampling* s, Sums* sums) {
  sample_backward_stage(p, lanes, stage, s, false, sums);
}

LANE_KERNEL_IN_STAGES(sample_flat, TextureParams, Sampling, SAMPLING_STAGES, flat_stage)
LANE_KERNEL_IN_STAGES(sample_flat_backward, TextureParams, Sampling, SAMPLING_BACKWARD_STAGES, flat_backward_stage)

KERNELS_END
