// Multisampling. A pixel whose samples all lie on one smooth surface is shaded once, at its centre, and its kind is the
// triangle there. Only the samples of a mixed pixel are shaded each by itself.
#pragma once

KERNELS_BEGIN

enum { MIXED_PIXEL = -1, EMPTY_PIXEL = -2 };

// The column or the row of a sample's pixel.
DEVICE i32 pixel_along(i32 sample, int side) { return to_int((to_real(sample) + 0.5f) / (float)side); }

// For lanes on the grid of samples: where their row of pixels starts, and each one's column in it.
typedef struct {
  i64 row_start;
  int width;
  i32 column;
} OwnPixels;

DEVICE OwnPixels own_pixels(Grid samples, int side, Lanes lanes) {
  const int width = samples.width / side;
  const OwnPixels own = {((i64)lanes.image * (samples.height / side) + lanes.row / side) * width, width,
                         pixel_along(lanes.column, side)};
  return own;
}

// The samples that are shaded by themselves.
DEVICE Lanes in_mixed_pixels(GLOBAL const int* kinds, Grid samples, int side, Lanes lanes) {
  if (!kinds) return lanes;
  const OwnPixels own = own_pixels(samples, side, lanes);
  GLOBAL const float* row = (GLOBAL const float*)kinds + own.row_start;
  return only(lanes, to_bits(gather_evenly(row, own.width, 1, 1, own.column, lanes.live).x) == MIXED_PIXEL);
}

KERNELS_END
