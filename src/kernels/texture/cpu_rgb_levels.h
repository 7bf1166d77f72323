// The levels of a map of three floats a texel, which is what training steps look up. Knowing that all four taps exist,
// a CPU keeps one address for them and logs their gradient as one term.
#pragma once

#include "kernels/prelude/cpu_quad_log.h"
#include "kernels/texture/mip_chain.h"

KERNELS_BEGIN

DEVICE cpu::SumLog* quad_log(const Sums* sums) { return &static_cast<cpu::LogWithQuads*>(sums->log)->quads; }

// Where all lanes are chosen, none has to move.
DEVICE void log_quads(cpu::SumLog* log, Targets targets, const real* values, mask chosen) {
  if (!all_lanes(chosen)) return log_terms<6>(log, targets, values, chosen);
  if (log->capacity - log->size < LANES) cpu::grow(*log);
  auto* to = reinterpret_cast<float*>(log->terms + log->size);
  log->size += LANES;
  const Float4s front({values[0], values[1], values[2], values[3]});
  const Float4s back({values[4], values[5], from_bits(targets.low), from_bits(targets.high)});
  _Pragma("GCC unroll 16") for (int lane = 0; lane < LANES; ++lane) {
    const Float4 halves[] = {front[lane], back[lane]};
    __builtin_memcpy(to + 8 * lane, &halves[0], 16);
    __builtin_memcpy(to + 8 * lane + 4, &halves[1], 16);
  }
}

constexpr int RGB = 3;

// A bilinear sample of one level. Lanes that are switched off read zeros.
struct RgbSample {
  real fraction_u, fraction_v, slope_u, slope_v;
  mask is_finest, live;
  i32 first, down, across;    // In floats. Only at the picture's edge is `across` other than RGB.
  RowAddresses upper, lower;  // Of the left taps, if they will be read.
};

struct RgbSamples {
  int count;
  RgbSample sample[2];
};

// `finer_level`, in floats and without its loop where all sides so far halve exactly: a geometric series.
DEVICE i32 floats_before(MipChain chain, LevelBlend blend, i32 texels) {
  if (any_lane(blend.finer > __builtin_ctz(chain.width | chain.height)))
    return finer_level(chain, blend).texels_before * RGB;
  return chain.width * chain.height - (texels << 2);
}

// `spot` is already wrapped. Each lane's level starts `start` floats into the texels or the mips.
DEVICE void find_rgb_sample(MipChain chain, Spot spot, i32 width, i32 height, mask is_finest, i32 start, mask live,
                            bool reads, RgbSample* sample) {
  const real x = texel_position(spot.u, width, BOUNDARY_CLAMP), y = texel_position(spot.v, height, BOUNDARY_CLAMP);
  const i32 pitch = width + width + width;
  AxisTaps u = taps_around(x, width), v = taps_around(y, height);
  i32 across = RGB, down = pitch;
  if (any_lane(live && !(is_interior(x, width) && is_interior(y, height)))) {
    u = bounded_taps(x, width, boundary_along_u(chain.boundary));
    v = bounded_taps(y, height, boundary_along_v(chain.boundary));
    across = where(live, (u.high - u.low) * RGB, RGB), down = (v.high - v.low) * pitch;
  }
  sample->fraction_u = u.fraction, sample->slope_u = u.slope;
  sample->fraction_v = v.fraction, sample->slope_v = v.slope;
  sample->across = across, sample->down = down;
  const i32 first = start + v.low * pitch + (u.low + u.low + u.low);
  sample->first = first, sample->is_finest = is_finest, sample->live = live;
  if (!reads) return;
  static constexpr float zeros[2 * RGB]{};
  const Tables tables = where(live, where(is_finest, one_table(chain.texels), one_table(chain.mips)), one_table(zeros));
  sample->upper.set(rows_in(tables, 1, where(live, first, 0)));
  sample->lower.set(rows_in(tables, 1, where(live, first + down, 0)));
}

// A lookup that moves into a new cache line touches it first with one end of a row.
DEVICE void prefetch_rgb(const RgbSample* sample) {
  _Pragma("GCC unroll 16") for (int lane = 0; lane < LANES; ++lane) {
    prefetch_line(sample->upper[lane]), prefetch_line(sample->upper[lane] + 2 * RGB - 1);
    prefetch_line(sample->lower[lane]), prefetch_line(sample->lower[lane] + 2 * RGB - 1);
  }
}

DEVICE void find_rgb_samples(MipChain chain, Spot spot, LevelBlend blend, bool has_mips, mask live, bool reads,
                             RgbSamples* found) {
  spot.u = wrapped(spot.u, boundary_along_u(chain.boundary));
  spot.v = wrapped(spot.v, boundary_along_v(chain.boundary));
  found->count = count_samples(blend);
  if (found->count == 1 && all_lanes(blend.finer == 0)) {
    find_rgb_sample(chain, spot, chain.width, chain.height, true, chain.start, live, reads, found->sample);
    // With mips, neighbouring pixels read neighbouring texels, and prefetching costs more than it gains.
    if (reads && !has_mips) prefetch_rgb(found->sample);
    return;
  }
  const MipLevel finer = {blend.finer, 0};
  const mask is_finest = blend.finer == 0;
  const i32 width = side_at(chain.width, finer), height = side_at(chain.height, finer), texels = width * height;
  const i32 start = where(is_finest, chain.start, chain.mips_start + floats_before(chain, blend, texels));
  find_rgb_sample(chain, spot, width, height, is_finest, start, live, reads, &found->sample[FINER]);
  if (found->count == 1) return;
  find_rgb_sample(chain, spot, max(width >> 1, 1), max(height >> 1, 1), false,
                  where(is_finest, chain.mips_start, start + (texels + texels + texels)), live && blends_levels(blend),
                  reads, &found->sample[COARSER]);
}

// Some lane's right taps do not follow its left ones.
OUT_OF_LINE void read_rgb_apart(const RgbSample* sample, const float* texels, const float* mips, real4* texel) {
  const Tables levels = where(sample->is_finest, one_table(texels), one_table(mips));
  for (int tap = 0; tap < 4; ++tap) {
    const i32 first = sample->first + ((tap & 1) != 0 ? sample->across : 0) + ((tap & 2) != 0 ? sample->down : 0);
    texel[tap] =
        zeroed_outside(sample->live, load_rows(RowAddresses(live_rows_in(levels, 1, first, sample->live)), 0, RGB));
  }
}

// Of the result, only the fractions and their slopes are set.
DEVICE Taps read_rgb(MipChain chain, const RgbSample* sample, real4* texel) {
  if (all_lanes(sample->across == RGB)) {
    load_pairs(sample->upper, RGB, texel);
    load_pairs(sample->lower, RGB, texel + 2);
  } else {
    real4 apart[4];
    read_rgb_apart(sample, chain.texels, chain.mips, apart);
    UNROLL
    for (int index = 0; index < 4; ++index) texel[index] = first_channels(apart[index], RGB);
  }
  return {sample->fraction_u, sample->fraction_v, sample->slope_u, sample->slope_v};
}

DEVICE real4 sample_rgb(MipChain chain, const RgbSample* sample) {
  real4 texel[4];
  const Taps taps = read_rgb(chain, sample, texel);
  return bilinear(&taps, texel);
}

DEVICE float* rgb_tap(const RgbSample* sample, float* texels, float* mips, int lane, int tap) {
  float* level = (lane_bits(sample->is_finest) >> lane & 1) != 0 ? texels : mips;
  return level + lane_of(sample->first, lane) + (tap & 1) * lane_of(sample->across, lane) +
         (tap >> 1) * lane_of(sample->down, lane);
}

DEVICE void rgb_weights(const RgbSample* sample, real* weight) {
  const Taps taps = {sample->fraction_u, sample->fraction_v};
  tap_weights(&taps, false, weight);
}

OUT_OF_LINE void add_to_rgb_apart(const RgbSample* sample, float* texels, float* mips, const real4* grad,
                                  unsigned lanes, cpu::SumLog* log) {
  real weight[4];
  rgb_weights(sample, weight);
  FOR_EACH_LANE(lane, from_lane_bits(lanes)) {
    if (log->capacity - log->size < 4) cpu::grow(*log);
    const Float4 color{lane_of(grad->x, lane), lane_of(grad->y, lane), lane_of(grad->z, lane)};
    UNROLL
    for (int tap = 0; tap < 4; ++tap) {
      cpu::Term& term = log->terms[log->size++];
      const Float4 values = color * lane_of(weight[tap], lane);
      __builtin_memcpy(term.values, &values, sizeof values);
      term.target = reinterpret_cast<std::uint64_t>(rgb_tap(sample, texels, mips, lane, tap)) |
                    std::uint64_t{RGB} << cpu::Term::count_shift;
    }
  }
}

// A flat colour sends millions of terms to the same texels, which would round badly if each were added by itself.
// So where all lanes have the same taps as those some vectors ago, their terms go to running sums. Returns whether so.
OUT_OF_LINE bool added_to_shared_rgb(const RgbSample* sample, float* texels, float* mips, const real4* grad,
                                     Sums* sums) {
  const mask same = same_as_first_lane(sample->across) && same_as_first_lane(sample->down);
  if (!all_lanes(same) || (any_lane(sample->is_finest) && !all_lanes(sample->is_finest))) return false;
  const float* corner = rgb_tap(sample, texels, mips, 0, 0);
  const cpu::SumLog& quads = *quad_log(sums);
  const bool goes_on = sums->running[0].row == corner || lane_of(sample->across, 0) != RGB ||
                       (quads.size >= 4 * LANES &&
                        quads.terms[quads.size - 4 * LANES].target == reinterpret_cast<std::uint64_t>(corner));
  if (!goes_on) return false;
  real weight[4];
  rgb_weights(sample, weight);
  UNROLL
  for (int tap = 0; tap < 4; ++tap)
    add_to_running(sums, tap, rgb_tap(sample, texels, mips, 0, tap), RGB, scale4(*grad, weight[tap]));
  return true;
}

DEVICE void add_to_rgb(MipChain chain, const RgbSample* sample, real4 grad, mask live, Sums* sums) {
  if (all_lanes(live && same_as_first_lane(sample->first))) {
    const real4 copy = grad;
    if (added_to_shared_rgb(sample, chain.grad_texels, chain.grad_mips, &copy, sums)) return;
  }
  if (const mask apart = live && sample->across != RGB; any_lane(apart)) {
    const real4 copy = grad;
    add_to_rgb_apart(sample, chain.grad_texels, chain.grad_mips, &copy, lane_bits(apart), sums->log);
    live = live && !apart;
  }
  const Tables levels = where(sample->is_finest, one_table(chain.grad_texels), one_table(chain.grad_mips));
  const real values[] = {grad.x, grad.y, grad.z, sample->fraction_u, sample->fraction_v, from_bits(sample->down)};
  log_quads(quad_log(sums), {rows_in(levels, 1, sample->first), 0}, values, live);
}

KERNELS_END
