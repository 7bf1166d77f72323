// From samples to pixels, and from sRGB vertex colours to linear ones.
#pragma once

#include "kernels/render/image_params.h"
#include "kernels/texture/srgb.h"

KERNELS_BEGIN

DEVICE real4 with_rgb_scaled(real4 color, real k) { return make4(color.x * k, color.y * k, color.z * k, color.w); }

// The grid is the pixels.
DEVICE void resolve_lanes(const ResolveParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const int side = p->side, width = p->grid.width * side;
  const i64 first_sample = ((i64)lanes.image * p->grid.height + lanes.row) * side * width;
  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    real4 total = zero4();
    for (int row = 0; row < side; ++row) {
      const i64 start = first_sample + (i64)row * width;
      for (int step = 0; step < side; ++step) {
        const i32 column = lanes.column * side + step;
        mask covered = lanes.live;
        if (p->triangle) {
          GLOBAL const float* ids = (GLOBAL const float*)p->triangle + start;
          covered = covered && to_bits(gather_evenly(ids, width, 1, 1, column, lanes.live).x) >= 0;
        }
        if (!any_lane(covered)) continue;
        const real4 sample =
            gather_evenly(p->samples + start * p->channels + first, width, p->channels, count, column, lanes.live);
        total = add4(total, where4(covered, sample, zero4()));
      }
    }
    // A division, so that the mean of ones is one.
    const real samples = (float)(side * side);
    total = make4(total.x / samples, total.y / samples, total.z / samples, total.w / samples);
    if (p->straight_alpha) total = with_rgb_scaled(total, where(total.w > 0.0f, 1.0f / total.w, 1.0f));
    store4(p->image + first, p->channels, count, lanes, total);
  }
}

// The grid is the samples.
DEVICE void resolve_backward_lanes(const ResolveParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const int side = p->side, width = p->grid.width / side;
  const i64 start = ((i64)lanes.image * (p->grid.height / side) + lanes.row / side) * width * p->channels;
  const i32 column = to_int((to_real(lanes.column) + 0.5f) / (float)side);
  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    real4 grad = gather_evenly(p->grad_image + start + first, width, p->channels, count, column, lanes.live);
    if (p->straight_alpha) {
      const real4 pixel = gather_evenly(p->image + start, width, 4, 4, column, lanes.live);
      grad = with_rgb_scaled(grad, where(pixel.w > 0.0f, 1.0f / pixel.w, 1.0f));
      grad.w = grad.w - mad(grad.x, pixel.x, mad(grad.y, pixel.y, grad.z * pixel.z));
    }
    store4(p->grad_samples + first, p->channels, count, lanes, scale4(grad, 1.0f / (float)(side * side)));
  }
}

DEVICE real4 load_colors(const DecodeParams* p, Lanes lanes) {
  if (p->floats == 4) return load4(p->colors, 4, 4, lanes);
  const real4 rgb = load4(p->colors, 3, 3, lanes);
  return make4(rgb.x, rgb.y, rgb.z, 1.0f);
}

DEVICE void decode_colors_lanes(const DecodeParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  store4(p->linear, 4, 4, lanes, decoded_color(load_colors(p, lanes)));
}

DEVICE void decode_colors_backward_lanes(const DecodeParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const real4 color = load_colors(p, lanes), grad = load4(p->grad_linear, 4, 4, lanes);
  store4(p->grad_colors, p->floats, p->floats, lanes,
         make4(grad.x * srgb_to_linear_slope(color.x), grad.y * srgb_to_linear_slope(color.y),
               grad.z * srgb_to_linear_slope(color.z), grad.w));
}

LANE_KERNEL(resolve_samples, ResolveParams, resolve_lanes)
LANE_KERNEL(resolve_samples_backward, ResolveParams, resolve_backward_lanes)
LANE_KERNEL(decode_colors, DecodeParams, decode_colors_lanes)
LANE_KERNEL(decode_colors_backward, DecodeParams, decode_colors_backward_lanes)

KERNELS_END
