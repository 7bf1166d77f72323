// `scatter_add` on a CPU: terms are combined across lanes, then logged for device/cpu/ordered_sums to add.
#pragma once

KERNELS_BEGIN

// Terms that every lane, vector after vector, adds to one row.
struct RunningSum {
  real4 value;
  const float* row;  // Null while the slot is free.
  int count;
};

struct Sums {
  RunningSum running[SUM_SLOTS];
  cpu::SumLog* log;
};

template <int distance>
DEVICE real from_earlier_lane(real a) {
  return shuffled<[](int i) { return (i + LANES - distance) % LANES; }>(a, a);
}

DEVICE mask same_as_earlier_lane(i32 a) { return a == to_bits(from_earlier_lane<1>(from_bits(a))); }

// Stretches of live lanes that add to the same place.
struct Runs {
  unsigned joined;  // The lanes that continue a run.
  mask last;

  ALWAYS_INLINE Runs(mask same, mask live)
      : joined(lane_bits(same && live) & lane_bits(live) << 1),
        last(from_lane_bits(lane_bits(live) & ~(joined >> 1))) {}
};

#define UNROLL_TERMS _Pragma("GCC unroll 12")

// Leaves each run's totals in its last lane. A bit of `joined` says that the lane `distance` back is in the same run.
template <int distance = 1, int size>
DEVICE void sum_runs(real (&values)[size], unsigned joined) {
  if constexpr (distance < LANES) {
    if (distance > 2 && joined == 0) return;
    UNROLL_TERMS
    for (real& value : values) value = where(from_lane_bits(joined), value + from_earlier_lane<distance>(value), value);
    sum_runs<2 * distance>(values, joined & joined << distance);
  }
}

// What a `cpu::Term` holds of each lane's address.
struct Targets {
  i32 low, high;

  ALWAYS_INLINE Targets(Tables rows, int count)
      : low(low_words(rows)), high(high_words(rows) | i32(count) << (cpu::Term::count_shift - 32)) {}
  ALWAYS_INLINE mask repeats() const { return same_as_earlier_lane(low) && same_as_earlier_lane(high); }
};

// Logs a term of `size` values for each chosen lane.
template <int size>
DEVICE void log_terms(cpu::SumLog* log, Targets targets, const real* values, mask chosen) {
  const Packer packer{chosen};
  real words[8]{};
  UNROLL_TERMS
  for (int index = 0; index < size; ++index) words[index] = packer.pack(values[index]);
  words[6] = packer.pack(from_bits(targets.low));
  words[7] = packer.pack(from_bits(targets.high));
  if (log->capacity - log->size < LANES) cpu::grow(*log);
  const int terms = count_lanes(chosen);
  cpu::Term* next = log->terms + log->size;
  log->size += terms;
  const auto store_half = [&]<int half>() ALWAYS_INLINE {
    const auto both = [&](int index) ALWAYS_INLINE { return packer.merge<half>(words[index], words[index + 4]); };
    const real4 quads = transposed_4x4({both(0), both(1), both(2), both(3)});
    auto* to = reinterpret_cast<float*>(next + half * LANES / 2);
    store_vector(to, quads.x), store_vector(to + LANES, quads.y);
    store_vector(to + 2 * LANES, quads.z), store_vector(to + 3 * LANES, quads.w);
  };
  store_half.template operator()<0>();
  if (terms > LANES / 2) store_half.template operator()<1>();
}

DEVICE void log_rows(cpu::SumLog* log, Targets targets, Runs runs, real4 value) {
  real values[] = {value.x, value.y, value.z, value.w};
  sum_runs(values, runs.joined);
  log_terms<4>(log, targets, values, runs.last);
}

OUT_OF_LINE void log_running(cpu::SumLog* log, const RunningSum& running) {
  if (running.row != nullptr) log_rows(log, {one_table(running.row), running.count}, {true, true}, running.value);
}

DEVICE void add_to_running(Sums* sums, int slot, const float* row, int count, real4 value) {
  RunningSum& running = sums->running[slot];
  if (running.row == row && running.count == count) {
    running.value = add4(running.value, value);
  } else {
    log_running(sums->log, running);
    running = {value, row, count};
  }
}

// Adds `count` values to the row at sum + offset + row * stride. Calls may share a `slot`.
DEVICE void scatter_add(Sums* sums, int slot, float* sum, i64 offset, int stride, int count, i32 row, real4 value,
                        mask live) {
  if (all_lanes(live && same_as_first_lane(row))) {
    add_to_running(sums, slot, sum + offset + static_cast<i64>(lane_of(row, 0)) * stride, count, value);
  } else if (any_lane(live)) {
    log_rows(sums->log, {rows_in(one_table(sum + offset), stride, row), count}, {same_as_earlier_lane(row), live},
             value);
  }
}

// Each pair of rows makes one term.
template <int count>
DEVICE void log_pairs(cpu::SumLog* log, Tables tables, const TexelQuad* quad, const real* weight, real4 value,
                      mask live) {
  const real channels[] = {value.x, value.y, value.z};
  real values[4 * count];
  UNROLL_TERMS
  for (int index = 0; index < 4 * count; ++index) values[index] = channels[index % count] * weight[index / count];
  const Targets first(rows_in(tables, count, quad->row[0]), 2 * count);
  const Runs runs(first.repeats() && same_as_earlier_lane(quad->row[2] - quad->row[0]), live);
  sum_runs(values, runs.joined);
  log_terms<2 * count>(log, first, values, runs.last);
  log_terms<2 * count>(log, {rows_in(tables, count, quad->row[2]), 2 * count}, values + 2 * count, runs.last);
}

// `scatter_add` of `value` to each row of a quad, times that row's weight. It uses slots 0 to 3.
DEVICE void scatter_add_texels(Sums* sums, Tables tables, int stride, int count, const TexelQuad* quad,
                               const real* weight, real4 value) {
  const mask paired = is_two_pairs(quad) && (stride == count && count < 4 && !starts_at_one_row(quad));
  const mask rest = is_used(quad) && !paired;
  if (any_lane(paired)) {
    if (count == 1) log_pairs<1>(sums->log, tables, quad, weight, value, paired);
    if (count == 2) log_pairs<2>(sums->log, tables, quad, weight, value, paired);
    if (count == 3) log_pairs<3>(sums->log, tables, quad, weight, value, paired);
  }
  if (!any_lane(rest)) return;
  const float* shared[4];
  if (share_one_quad(tables, stride, quad, rest, shared)) {
    UNROLL
    for (int index = 0; index < 4; ++index) {
      add_to_running(sums, index, shared[index], count, zeroed_outside(rest, scale4(value, weight[index])));
    }
    return;
  }
  for (int index = 0; index < 4; ++index) {
    const Targets targets(rows_in(tables, stride, quad->row[index]), count);
    log_rows(sums->log, targets, {targets.repeats(), rest && quad->live[index]}, scale4(value, weight[index]));
  }
}

DEVICE void finish_sums(const Sums* sums) {
  for (const RunningSum& running : sums->running) {
    if (running.row != nullptr) log_running(sums->log, running);
  }
}

KERNELS_END
