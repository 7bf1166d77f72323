// An 8-bit picture as words of RGBA, and its mips. Colours are averaged in linear light.
#pragma once

#include "kernels/texture/byte_texels.h"
#include "kernels/texture/mip_axis.h"

KERNELS_BEGIN

// One or two channels are grey, and two or four end in alpha.
DEVICE void widen_lanes(const ByteMipParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const int count = p->picture_channels;
  if (count == 4) {
    store_int(p->levels, lanes, load_int((GLOBAL const int*)p->picture, lanes));
    return;
  }
  GLOBAL const unsigned char* row = p->picture + (i64)lanes.row * p->grid.width * count;
  const i32 first = lanes.column * count, red = gather_byte(row, first, lanes.live);
  const i32 second = count > 1 ? gather_byte(row, first + 1, lanes.live) : broadcast(255);
  store_int(p->levels, lanes,
            count == 3 ? texel_of_codes(red, second, gather_byte(row, first + 2, lanes.live), 255)
                       : texel_of_codes(red, red, red, second));
}

// The grid is the coarse level. Nothing here is fused, so that all back ends round alike.
DEVICE void downsample_byte_lanes(const ByteMipParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const MipAxis columns = mip_axis(p->width), rows = mip_axis(p->height);
  GLOBAL const float* fine = (GLOBAL const float*)p->levels + p->fine_start;
  real4 mean = zero4();
  for (int down = 0; down < rows.taps; ++down) {
    const i32 corner = (2 * lanes.row + down) * p->width + (lanes.column << 1);
    for (int across = 0; across < columns.taps; ++across) {
      const i32 texel =
          to_bits(gather_evenly(fine, mip_texels(p->width, p->height, 0), 1, 1, corner + across, lanes.live).x);
      const real weight = mip_weight(columns, lanes.column, across) * mip_weight(rows, lanes.row, down);
      mean = add4(mean, scale4(unpacked_texel(texel, p->is_color != 0, UNFUSED), weight));
    }
  }
  store_int(p->levels + p->coarse_start, lanes, packed_texel(mean, p->is_color != 0));
}

LANE_KERNEL(widen_bytes, ByteMipParams, widen_lanes)
LANE_KERNEL(downsample_bytes, ByteMipParams, downsample_byte_lanes)

KERNELS_END
