// `scatter_add` on a CPU: terms are combined across lanes, then logged for device/cpu/ordered_sums to add.
#pragma once

KERNELS_BEGIN

// Terms that every lane, vector after vector, adds to one row.
struct RunningSum {
  real4 value;
  std::uintptr_t target;
};

struct Sums {
  RunningSum running[SUM_SLOTS];
  cpu::SumLog* log;
};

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

DEVICE cpu::SumTerm* room_for_a_vector(cpu::SumLog* log) {
  if (log->end - log->next <= LANES) cpu::grow(*log);
  return log->next;
}

DEVICE void write_term(cpu::SumTerm* term, std::uintptr_t target, Quad value) {
  term->target = target;
  __builtin_memcpy(term->values, &value, sizeof value);
}

OUT_OF_LINE void log_running(cpu::SumLog* log, const RunningSum& running) {
  if (running.target == 0) return;
  write_term(room_for_a_vector(log), running.target, Quads(summed_runs<1>(running.value, ALL_LANES - 1))[LANES - 1]);
  ++log->next;
}

// Adds `count` values to the row at sum + offset + row * stride. `slot` tells a kernel's calls apart.
DEVICE void scatter_add(Sums* sums, int slot, float* sum, i64 offset, int stride, int count, i32 row, real4 value,
                        mask live) {
  const unsigned bits = lane_bits(live);
  if (bits == 0) return;
  const std::uintptr_t base = reinterpret_cast<std::uintptr_t>(sum + offset) + (count - 1);
  if (is_one_row(row, live)) {
    RunningSum& running = sums->running[slot];
    const std::uintptr_t target = base + sizeof(float) * lane_of(row, 0) * stride;
    if (running.target == target) {
      running.value = add4(running.value, value);
    } else {
      log_running(sums->log, running);
      running = {value, target};
    }
    return;
  }
  const unsigned joined = lane_bits(row == to_bits(from_earlier_lane<1>(from_bits(row)))) & bits & bits << 1;
  const unsigned ends = bits & ~(joined >> 1);
  Quads totals(summed_runs<1>(value, joined));
  asm("" : "+m"(totals));
  const RowOffsets offsets(row, 4 * stride);
  // Four terms to a round, some of them spare, as a branch for each would often be mispredicted.
  cpu::SumTerm* term = room_for_a_vector(sums->log);
  sums->log->next = term + count_lanes(from_lane_bits(ends));
  for (unsigned rest = ends; rest != 0;) {
    UNROLL
    for (int step = 0; step < 4; ++step, rest &= rest - 1) {
      const int lane = __builtin_ctz(rest | 1U << (LANES - 1));
      write_term(term++, base + offsets[lane], totals[lane]);
    }
  }
}

KERNELS_END
