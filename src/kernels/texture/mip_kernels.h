// Building mip levels, and passing their gradients back to the level that they came from.
#pragma once

#include "kernels/texture/params.h"

KERNELS_BEGIN

// How one axis of a coarse level lies on the fine one. A coarse texel starts at fine texel `coarse << halvings`.
typedef struct {
  int side;
  int taps;
  bool uneven;  // An odd side was halved, so each texel overlaps three by different amounts.
  float inverse_fine_side;
} MipAxis;

DEVICE MipAxis mip_axis(int fine_side, int halvings) {
  const int side = mip_side(fine_side, halvings);
  const bool uneven = side > 1 && fine_side % 2 != 0;
  const MipAxis axis = {side, side == 1 ? fine_side : uneven ? 3 : 1 << halvings, uneven, 1.0f / (float)fine_side};
  return axis;
}

// The share of the coarse texel's length that its tap covers.
DEVICE real mip_weight(MipAxis axis, i32 coarse, i32 tap) {
  if (!axis.uneven) return 1.0f / (float)axis.taps;
  return to_real(where(tap == 0, axis.side - coarse, where(tap == 1, axis.side, coarse + 1))) * axis.inverse_fine_side;
}

DEVICE i64 plane_size(const MipParams* p, int halvings) {
  return mip_texels(p->width, p->height, halvings) * p->channels;
}

// The grid has the first coarse level's size, and an image for each plane of each level.
DEVICE void build_mips_lanes(const MipParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const int halvings = lanes.image / p->planes + 1, plane = lanes.image % p->planes;
  const MipAxis columns = mip_axis(p->width, halvings), rows = mip_axis(p->height, halvings);
  const Lanes target = relocated(lanes, p->grid, plane, columns.side, rows.side);
  if (!any_lane(target.live)) return;
  GLOBAL const float* fine = p->fine + p->fine_start + plane * plane_size(p, 0);
  GLOBAL float* coarse =
      p->coarse + p->coarse_start + mip_texels_before(p->width, p->height, halvings) * p->planes * p->channels;

  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    real4 mean = zero4();
    for (int down = 0; down < rows.taps; ++down) {
      const i32 corner = ((lanes.row << halvings) + down) * p->width + (lanes.column << halvings);
      real4 line = zero4();
      for (int across = 0; across < columns.taps; ++across) {
        line = add_scaled4(line,
                           gather_evenly(fine + first, mip_texels(p->width, p->height, 0), p->channels, count,
                                         corner + across, target.live),
                           mip_weight(columns, lanes.column, across));
      }
      mean = add_scaled4(mean, line, mip_weight(rows, lanes.row, down));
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

DEVICE Parent mip_parent(MipAxis axis, i32 fine, int back, int halvings) {
  const i32 index = min(fine >> halvings, axis.side - 1) - back, tap = fine - index * (1 << halvings);
  const Parent parent = {index, mip_weight(axis, index, tap), index >= 0 && tap < axis.taps};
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
      const MipAxis columns = mip_axis(p->width, halvings), rows = mip_axis(p->height, halvings);
      for (int up = 0; up <= (int)rows.uneven; ++up) {
        const Parent row = mip_parent(rows, lanes.row, up, halvings);
        for (int left = 0; left <= (int)columns.uneven; ++left) {
          const Parent column = mip_parent(columns, lanes.column, left, halvings);
          const real4 grad = gather_evenly(
              coarse + lanes.image * plane_size(p, halvings), mip_texels(p->width, p->height, halvings), p->channels,
              count, row.index * columns.side + column.index, lanes.live && row.live && column.live);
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
