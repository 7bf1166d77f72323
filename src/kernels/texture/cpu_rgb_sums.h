// The gradient of a bilinear sample of RGB floats. A CPU logs it as one term, and combines nothing across lanes.
#pragma once

#include "kernels/prelude/cpu_quad_log.h"
#include "kernels/texture/cpu_pairs.h"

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

DEVICE float* rgb_tap(const PairSample* sample, float* texels, float* mips, int lane, int tap) {
  float* level = (lane_bits(sample->is_finest) >> lane & 1) != 0 ? texels : mips;
  return level + lane_of(sample->first, lane) + (tap & 1) * RGB * lane_of(sample->across, lane) +
         (tap >> 1) * lane_of(sample->down, lane);
}

DEVICE void rgb_weights(const PairSample* sample, real* weight) {
  const Taps taps = {sample->fraction_u, sample->fraction_v};
  tap_weights(&taps, false, weight);
}

OUT_OF_LINE void add_to_rgb_apart(const PairSample* sample, float* texels, float* mips, const real4* grad,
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
OUT_OF_LINE bool added_to_shared_rgb(const PairSample* sample, float* texels, float* mips, const real4* grad,
                                     Sums* sums) {
  const mask same = same_as_first_lane(sample->across) && same_as_first_lane(sample->down);
  if (!all_lanes(same) || (any_lane(sample->is_finest) && !all_lanes(sample->is_finest))) return false;
  const float* corner = rgb_tap(sample, texels, mips, 0, 0);
  const cpu::SumLog& quads = *quad_log(sums);
  const bool goes_on = sums->running[0].row == corner || lane_of(sample->across, 0) != 1 ||
                       (quads.size >= 4 * LANES &&
                        quads.terms[quads.size - 4 * LANES].target == reinterpret_cast<std::uint64_t>(corner));
  if (!goes_on) return false;
  real weight[4];
  rgb_weights(sample, weight);
  UNROLL
  for (int tap = 0; tap < 4; ++tap) {
    add_to_running(sums, tap, rgb_tap(sample, texels, mips, 0, tap), RGB, scale4(*grad, weight[tap]));
  }
  return true;
}

DEVICE void add_to_rgb(MipChain chain, const PairSample* sample, real4 grad, mask live, Sums* sums) {
  if (all_lanes(live && same_as_first_lane(sample->first))) {
    const real4 copy = grad;
    if (added_to_shared_rgb(sample, chain.grad_texels, chain.grad_mips, &copy, sums)) return;
  }
  if (const mask apart = live && sample->across != 1; any_lane(apart)) {
    const real4 copy = grad;
    add_to_rgb_apart(sample, chain.grad_texels, chain.grad_mips, &copy, lane_bits(apart), sums->log);
    live = live && !apart;
  }
  const Tables levels = where(sample->is_finest, one_table(chain.grad_texels), one_table(chain.grad_mips));
  const real values[] = {grad.x, grad.y, grad.z, sample->fraction_u, sample->fraction_v, from_bits(sample->down)};
  log_quads(quad_log(sums), {rows_in(levels, 1, sample->first), 0}, values, live);
}

KERNELS_END
