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

DEVICE i32 packed(i32 value, mask chosen) {
  int lanes[2 * LANES]{};
  store_packed(lanes, value, chosen);
  return to_bits(load_vector(lanes));
}

DEVICE real packed(real value, mask chosen) { return from_bits(packed(to_bits(value), chosen)); }

// Logs the chosen lanes' values for the addresses base + row * bytes.
DEVICE void log_terms(cpu::SumLog* log, std::uint64_t base, int bytes, i32 row, real4 value, mask chosen) {
  using Addresses = std::uint64_t __attribute__((vector_size(sizeof(i32))));
  if (log->capacity - log->size < LANES) cpu::grow(*log);
  const i64 size = log->size;
  log->size = size + count_lanes(chosen);
  log->counts |= 1U << (base & 3);
  const real rows = from_bits(packed(row, chosen));
  const auto addresses = [&](real widened) __attribute__((always_inline)) {
    return real((Floats)((Addresses)widened.v * static_cast<unsigned>(bytes) + base));
  };
  std::uint64_t* targets = log->targets + size;
  float* values = log->values[size].values;
  store_vector(targets, addresses(zipped<0>(rows, 0.0f)));
  store_vector(targets + LANES / 2, addresses(zipped<1>(rows, 0.0f)));
  store_dense(values, 4,
              {packed(value.x, chosen), packed(value.y, chosen), packed(value.z, chosen), packed(value.w, chosen)},
              false);
}

OUT_OF_LINE void log_running(cpu::SumLog* log, const RunningSum& running) {
  if (running.target == 0) return;
  log_terms(log, running.target, 0, 0, summed_runs<1>(running.value, ALL_LANES - 1), lane_numbers() == LANES - 1);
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
  log_terms(sums->log, base, 4 * stride, row, summed_runs<1>(value, joined), from_lane_bits(bits & ~(joined >> 1)));
}

KERNELS_END
