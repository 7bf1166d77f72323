// Building mip levels, and passing their gradients back to the level that they came from.
#pragma once

#include "kernels/texture/params.h"

KERNELS_BEGIN

// A coarse texel starts at fine texel `coarse << halvings`. Halving an odd side makes it overlap three.
DEVICE int mip_taps(int fine_side, int coarse_side) { return (fine_side + coarse_side - 1) / coarse_side; }

// The share of the coarse texel's length that its tap covers.
DEVICE real mip_weight(i32 coarse, i32 tap, int fine_side, int coarse_side) {
  const i32 length = fine_side % coarse_side == 0
                         ? coarse_side
                         : where(tap == 0, coarse_side - coarse, where(tap == 1, coarse_side, coarse + 1));
  return to_real(length) / (float)fine_side;
}

DEVICE i64 plane_size(const MipParams* p, int halvings) {
  return mip_texels(p->width, p->height, halvings) * p->channels;
}

// The grid has the first coarse level's size, and an image for each plane of each level.
DEVICE void build_mips_lanes(const MipParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const int halvings = lanes.image / p->planes + 1, plane = lanes.image % p->planes;
  const int width = mip_side(p->width, halvings), height = mip_side(p->height, halvings);
  const Lanes target = relocated(lanes, p->grid, plane, width, height);
  if (!any_lane(target.live)) return;
  GLOBAL const float* fine = p->fine + p->fine_start + plane * plane_size(p, 0);
  GLOBAL float* coarse =
      p->coarse + p->coarse_start + mip_texels_before(p->width, p->height, halvings) * p->planes * p->channels;
  const int columns = mip_taps(p->width, width), rows = mip_taps(p->height, height);
  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    real4 mean = zero4();
    for (int down = 0; down < rows; ++down) {
      const i32 corner = ((lanes.row << halvings) + down) * p->width + (lanes.column << halvings);
      real4 line = zero4();
      for (int across = 0; across < columns; ++across) {
        line = add_scaled4(line, gather4(fine + first, p->channels, count, corner + across, target.live),
                           mip_weight(lanes.column, across, p->width, width));
      }
      mean = add_scaled4(mean, line, mip_weight(lanes.row, down, p->height, height));
    }
    store4(coarse + first, p->channels, count, target, mean);
  }
}

// One of the two coarse texels that can overlap a fine one: its own, or with `back` the one before.
typedef struct {
  i32 index;
  real weight;
  mask live;
} Parent;

DEVICE Parent mip_parent(i32 fine, int back, int halvings, int fine_side, int coarse_side) {
  const i32 index = min(fine >> halvings, coarse_side - 1) - back, tap = fine - index * (1 << halvings);
  const Parent parent = {index, mip_weight(index, tap, fine_side, coarse_side),
                         index >= 0 && tap < mip_taps(fine_side, coarse_side)};
  return parent;
}

// The grid is the fine level, whose gradient grows by its share of the coarse levels'.
DEVICE void fold_mips_lanes(const MipParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    GLOBAL float* fine = p->fine + p->fine_start + first;
    GLOBAL const float* coarse = p->coarse + p->coarse_start + first;
    real4 total = load4(fine, p->channels, count, lanes);
    for (int halvings = 1; halvings <= p->levels; ++halvings) {
      const int width = mip_side(p->width, halvings), height = mip_side(p->height, halvings);
      for (int up = 0; up <= (halvings == 1 ? p->height & 1 : 0); ++up) {
        const Parent row = mip_parent(lanes.row, up, halvings, p->height, height);
        for (int left = 0; left <= (halvings == 1 ? p->width & 1 : 0); ++left) {
          const Parent column = mip_parent(lanes.column, left, halvings, p->width, width);
          const real4 grad = gather4(coarse + lanes.image * plane_size(p, halvings), p->channels, count,
                                     row.index * width + column.index, lanes.live && row.live && column.live);
          total = add_scaled4(total, grad, row.weight * column.weight);
        }
      }
      coarse += p->planes * plane_size(p, halvings);
    }
    store4(fine, p->channels, count, lanes, total);
  }
}

LANE_KERNEL(build_mips, MipParams, build_mips_lanes)
LANE_KERNEL(fold_mips, MipParams, fold_mips_lanes)

KERNELS_END
