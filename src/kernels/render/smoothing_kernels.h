// Preparing the samples on an outline for the kernel of `antialias`, so that no other sample is shaded or copied for
// it.
#pragma once

#include "kernels/outlines/marks.h"
#include "kernels/render/pixel_kinds.h"
#include "kernels/render/smoothing_params.h"

KERNELS_BEGIN

DEVICE void prefetch_nothing(const SmoothingParams* p, i64 sample) { (void)p, (void)sample; }

DEVICE void mix_marked_pixels(const SmoothingParams* p, Pixels samples, Sums* sums) {
  (void)sums;
  const int width = p->layout.width / p->side;
  GLOBAL int* kinds = p->pixel_kinds + (i64)samples.image * width * (p->layout.height / p->side);
  const i32 pixel = wrapping_dot(pixel_along(samples.row, p->side), width, 0, 0, pixel_along(samples.column, p->side));
  // Samples of one pixel may be in different threads. Each sets the same bits.
  FOR_EACH_LANE(lane, samples.live) atomic_set_bits(kinds + lane_of(pixel, lane), MIXED_PIXEL);
}

DEVICE void copy_marked_samples(const SmoothingParams* p, Pixels samples, Sums* sums) {
  (void)sums;
  const real4 color =
      gather_channels(p->samples, p->channels, p->layout, samples.image, 0, samples.element, samples.live);
  scatter4(p->copy + first_pixel_of(p->layout, samples.image) * p->channels, p->channels, p->channels, samples.element,
           color, samples.live);
}

LANE_KERNEL_ON_MARKS(mix_marked, SmoothingParams, mix_marked_pixels, prefetch_nothing)
LANE_KERNEL_ON_MARKS(copy_marked, SmoothingParams, copy_marked_samples, prefetch_nothing)

KERNELS_END
