// Building mip levels, and passing their gradients back to the level that they came from.
#pragma once

#include "kernels/texture/halving.h"
#include "kernels/texture/mip_axis.h"

KERNELS_BEGIN

DEVICE void halve_lanes(const MipParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  for (int first = 0; first < p->channels; first += 4) halve_channels(p, p->channels, first, lanes);
}

// The grid is the first coarse level. Each of its texels collects from the levels below, and adds to its four above.
DEVICE void halve_backward_lanes(const MipParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    GLOBAL const float* coarse = p->coarse + p->coarse_start + first;
    float share = QUAD_SHARE;
    real4 total = scale4(load4(coarse, p->channels, count, lanes), share);
    i64 plane_size = p->grid.elements * p->channels;
    for (int below = 1; below < p->levels; ++below) {
      coarse += p->planes * plane_size;
      plane_size >>= 2;
      share *= QUAD_SHARE;
      const i32 texel = (lanes.row >> below) * (p->grid.width >> below) + (lanes.column >> below);
      total =
          add_scaled4(total, gather4(coarse + lanes.image * plane_size, p->channels, count, texel, lanes.live), share);
    }
    if (!any_lane(nonzero4(total))) continue;
    GLOBAL float* upper = fine_row(p, p->channels, lanes) + first;
    add_to_pair(upper, p->channels, count, lanes, total);
    add_to_pair(upper + (i64)p->width * p->channels, p->channels, count, lanes, total);
  }
}

// The rest is for one level with an odd side.

// The grid is the coarse level.
DEVICE void downsample_lanes(const MipParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const MipAxis columns = mip_axis(p->width), rows = mip_axis(p->height);
  const i64 texels = mip_texels(p->width, p->height, 0);
  GLOBAL const float* fine = p->fine + p->fine_start + lanes.image * texels * p->channels;
  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    real4 mean = zero4();
    for (int down = 0; down < rows.taps; ++down) {
      const i32 corner = (2 * lanes.row + down) * p->width + (lanes.column << 1);
      real4 line = zero4();
      for (int across = 0; across < columns.taps; ++across) {
        line = add_scaled4(line, gather_evenly(fine + first, texels, p->channels, count, corner + across, lanes.live),
                           mip_weight(columns, lanes.column, across));
      }
      mean = add_scaled4(mean, line, mip_weight(rows, lanes.row, down));
    }
    store4(p->coarse + p->coarse_start + first, p->channels, count, lanes, mean);
  }
}

// One of the two coarse texels that can overlap a fine one: its own, or with `back` the one before.
typedef struct {
  i32 index;
  real weight;
  mask live;
} Parent;

DEVICE Parent mip_parent(MipAxis axis, i32 fine, int back) {
  const i32 index = min(fine >> 1, axis.side - 1) - back, tap = fine - (index + index);
  const Parent parent = {index, mip_weight(axis, index, tap), index >= 0 && tap < axis.taps};
  return parent;
}

// The grid is the fine level, whose gradient grows by its share of the coarse level's.
DEVICE void downsample_backward_lanes(const MipParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const MipAxis columns = mip_axis(p->width), rows = mip_axis(p->height);
  const i64 texels = mip_texels(p->width, p->height, 1);
  GLOBAL const float* coarse = p->coarse + p->coarse_start + lanes.image * texels * p->channels;
  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    GLOBAL float* fine = p->fine + p->fine_start + first;
    real4 total = load4(fine, p->channels, count, lanes);
    for (int up = 0; up <= (int)rows.uneven; ++up) {
      const Parent row = mip_parent(rows, lanes.row, up);
      for (int left = 0; left <= (int)columns.uneven; ++left) {
        const Parent column = mip_parent(columns, lanes.column, left);
        const real4 grad =
            gather_evenly(coarse + first, texels, p->channels, count, row.index * columns.side + column.index,
                          lanes.live && row.live && column.live);
        total = add_scaled4(total, grad, row.weight * column.weight);
      }
    }
    store4(fine, p->channels, count, lanes, total);
  }
}

LANE_KERNEL(halve, MipParams, halve_lanes)
LANE_KERNEL(halve_backward, MipParams, halve_backward_lanes)
LANE_KERNEL(downsample, MipParams, downsample_lanes)
LANE_KERNEL(downsample_backward, MipParams, downsample_backward_lanes)

KERNELS_END
