// `scatter_add` on a CPU: terms are combined across lanes, then logged for device/cpu/ordered_sums to add.
#pragma once

KERNELS_BEGIN

struct Sums {
  cpu::SumLog* log;
  cpu::SumTerm running[SUM_SLOTS];
};

DEVICE void log_term(cpu::SumLog* log, std::uintptr_t target, Quad value) {
  cpu::SumLog::Stripe& stripe = log->stripes[(target >> cpu::SumLog::stripe_shift) & log->stripe_mask];
  if (stripe.next == stripe.end) cpu::grow(stripe);
  cpu::SumTerm* term = stripe.next++;
  term->target = target;
  __builtin_memcpy(term->values, &value, sizeof value);
}

DEVICE void log_running(Sums* sums, int slot) {
  const cpu::SumTerm& running = sums->running[slot];
  if (running.target != 0) log_term(sums->log, running.target, load_quad(running.values, 4));
}

template <int distance>
DEVICE real from_earlier_lane(real a) {
  return shuffled<[](int i) { return (i + LANES - distance) % LANES; }>(a, a);
}

// Leaves each run's total in its last lane. A bit of `joined` says that the lane `distance` back is in the same run.
template <int distance>
DEVICE real4 summed_runs(real4 in, unsigned joined) {
  if constexpr (distance < LANES) {
    const mask m = from_lane_bits(joined);
    const auto step = [&](real a)
                          __attribute__((always_inline)) { return where(m, a + from_earlier_lane<distance>(a), a); };
    return summed_runs<2 * distance>({step(in.x), step(in.y), step(in.z), step(in.w)}, joined & joined << distance);
  }
  return in;
}

// Adds `count` values to the row at sum + offset + row * stride. `slot` tells a kernel's calls apart.
DEVICE void scatter_add(Sums* sums, int slot, float* sum, i64 offset, int stride, int count, i32 row, real4 value,
                        mask live) {
  const unsigned bits = lane_bits(live);
  if (bits == 0) return;
  const unsigned joined = lane_bits(row == to_bits(from_earlier_lane<1>(from_bits(row)))) & bits & bits << 1;
  const unsigned ends = bits & ~(joined >> 1);
  const Quads totals(summed_runs<1>(value, joined));
  const Spilled rows(row);
  const std::uintptr_t base = reinterpret_cast<std::uintptr_t>(sum + offset) + (count - 1);
  const auto target = [&](int lane) { return base + sizeof(float) * rows[lane] * stride; };
  if (ends != 1U << (LANES - 1)) {
    FOR_EACH_LANE(lane, from_lane_bits(ends)) log_term(sums->log, target(lane), totals[lane]);
    return;
  }
  // One long run, which the next vector will probably continue.
  cpu::SumTerm& running = sums->running[slot];
  Quad total = totals[LANES - 1];
  if (running.target == target(LANES - 1)) {
    total += load_quad(running.values, 4);
  } else {
    log_running(sums, slot);
    running.target = target(LANES - 1);
  }
  __builtin_memcpy(running.values, &total, sizeof total);
}

KERNELS_END
