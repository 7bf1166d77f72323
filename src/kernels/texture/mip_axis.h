// Each texel of a mip level is the mean over its area in the level before, whose sides may be odd.
#pragma once

#include "kernels/texture/params.h"

KERNELS_BEGIN

// How one axis of the coarse level lies on the fine one. A coarse texel starts at fine texel `2 * coarse`.
typedef struct {
  int side;
  int taps;
  bool uneven;  // An odd side was halved, so each texel overlaps three by different amounts.
  real inverse_fine_side;
} MipAxis;

DEVICE MipAxis mip_axis(int fine_side) {
  const int side = mip_side(fine_side, 1);
  const bool uneven = side > 1 && fine_side % 2 != 0;
  const MipAxis axis = {side, side == 1 ? fine_side : uneven ? 3 : 2, uneven, exact_reciprocal((float)fine_side)};
  return axis;
}

// The share of the coarse texel's length that its tap covers.
DEVICE real mip_weight(MipAxis axis, i32 coarse, i32 tap) {
  if (axis.taps == 2) return 0.5f;
  if (!axis.uneven) return axis.inverse_fine_side;
  return to_real(where(tap == 0, axis.side - coarse, where(tap == 1, axis.side, coarse + 1))) * axis.inverse_fine_side;
}

KERNELS_END
