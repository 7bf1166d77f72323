// A CPU's short way to the texels of the usual maps: 8-bit ones, and RGB floats. All four taps exist, and mostly lie
// in two pairs, so two addresses serve.
#pragma once

#include "kernels/texture/mip_chain.h"

KERNELS_BEGIN

constexpr int RGB = 3;

// A bilinear sample of one level. Lanes that are switched off read zeros.
struct PairSample {
  real fraction_u, fraction_v, slope_u, slope_v;
  mask is_finest, live;
  i32 first, down;            // In floats.
  i32 across;                 // In texels. Only at the picture's edge is it other than 1.
  RowAddresses upper, lower;  // Of the left taps, if they will be read.
};

struct PairSamples {
  int count;
  PairSample sample[2];
};

// As in `finer_level`, given the level's own texels. While sides halve exactly, they make a geometric series.
DEVICE i32 texels_before_finer(MipChain chain, LevelBlend blend, i32 texels) {
  if (any_lane(blend.finer > __builtin_ctz(chain.width | chain.height))) return finer_level(chain, blend).texels_before;
  constexpr int inverse_of_3 = -1431655765;  // Modulo 2^32.
  return (chain.width * chain.height - (texels << 2)) * inverse_of_3;
}

// `spot` is already wrapped. Each lane's level starts `start` floats into the texels or the mips.
DEVICE void find_pair_sample(MipChain chain, Spot spot, i32 width, i32 height, mask is_finest, i32 start, mask live,
                             bool reads, PairSample* sample) {
  const real x = texel_position(spot.u, width, BOUNDARY_CLAMP), y = texel_position(spot.v, height, BOUNDARY_CLAMP);
  const i32 pitch = width * chain.channels;
  AxisTaps u = taps_around(x, width), v = taps_around(y, height);
  i32 across = 1, down = pitch;
  if (any_lane(live && !(is_interior(x, width) && is_interior(y, height)))) {
    u = bounded_taps(x, width, boundary_along_u(chain.boundary));
    v = bounded_taps(y, height, boundary_along_v(chain.boundary));
    across = where(live, u.high - u.low, 1), down = (v.high - v.low) * pitch;
  }
  sample->fraction_u = u.fraction, sample->slope_u = u.slope;
  sample->fraction_v = v.fraction, sample->slope_v = v.slope;
  sample->across = across, sample->down = down;
  const i32 first = start + v.low * pitch + u.low * chain.channels;
  sample->first = first, sample->is_finest = is_finest, sample->live = live;
  if (!reads) return;
  static constexpr float zeros[2 * RGB]{};
  const Tables tables = where(live, where(is_finest, one_table(chain.texels), one_table(chain.mips)), one_table(zeros));
  sample->upper.set(rows_in(tables, 1, where(live, first, 0)));
  sample->lower.set(rows_in(tables, 1, where(live, first + down, 0)));
}

DEVICE void find_pair_samples(MipChain chain, Spot spot, LevelBlend blend, mask live, bool reads, PairSamples* found) {
  spot.u = wrapped(spot.u, boundary_along_u(chain.boundary));
  spot.v = wrapped(spot.v, boundary_along_v(chain.boundary));
  found->count = count_samples(blend);
  if (found->count == 1 && all_lanes(blend.finer == 0)) {
    return find_pair_sample(chain, spot, chain.width, chain.height, true, chain.start, live, reads, found->sample);
  }
  const MipLevel finer = {blend.finer, 0};
  const mask is_finest = blend.finer == 0;
  const i32 width = side_at(chain.width, finer), height = side_at(chain.height, finer), texels = width * height;
  const i32 start =
      where(is_finest, chain.start, chain.mips_start + texels_before_finer(chain, blend, texels) * chain.channels);
  find_pair_sample(chain, spot, width, height, is_finest, start, live, reads, &found->sample[FINER]);
  if (found->count == 1) return;
  find_pair_sample(chain, spot, max(width >> 1, 1), max(height >> 1, 1), false,
                   where(is_finest, chain.mips_start, start + texels * chain.channels), live && blends_levels(blend),
                   reads, &found->sample[COARSER]);
}

// A lookup that moves into a new cache line touches it first with one end of a pair.
DEVICE void prefetch_pairs(const PairSample* sample, int channels) {
  _Pragma("GCC unroll 16") for (int lane = 0; lane < LANES; ++lane) {
    prefetch_line(sample->upper[lane]), prefetch_line(sample->upper[lane] + 2 * channels - 1);
    prefetch_line(sample->lower[lane]), prefetch_line(sample->lower[lane] + 2 * channels - 1);
  }
}

// Some lane's right taps do not follow its left ones.
template <int channels>
OUT_OF_LINE void read_taps_apart(const PairSample* sample, const float* texels, const float* mips, real4* texel) {
  const Tables levels = where(sample->is_finest, one_table(texels), one_table(mips));
  for (int tap = 0; tap < 4; ++tap) {
    const i32 first = sample->first + sample->across * (channels * (tap & 1)) + sample->down * (tap >> 1);
    texel[tap] = zeroed_outside(sample->live,
                                load_rows(RowAddresses(live_rows_in(levels, 1, first, sample->live)), 0, channels));
  }
}

// Of the result, only the fractions and their slopes are set.
template <int channels>
DEVICE Taps read_pairs(MipChain chain, const PairSample* sample, real4* texel) {
  if (all_lanes(sample->across == 1)) {
    load_pairs(sample->upper, channels, texel);
    load_pairs(sample->lower, channels, texel + 2);
  } else {
    real4 apart[4];
    read_taps_apart<channels>(sample, chain.texels, chain.mips, apart);
    UNROLL
    for (int index = 0; index < 4; ++index) texel[index] = first_channels(apart[index], channels);
  }
  return {sample->fraction_u, sample->fraction_v, sample->slope_u, sample->slope_v};
}

KERNELS_END
