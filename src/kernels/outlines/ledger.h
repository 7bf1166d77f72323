// Adding integers to a table that all threads share.
#pragma once

#include "kernels/outlines/lanes.h"

KERNELS_BEGIN

#ifdef ANYRAST_GPU

typedef Sums Ledger;

DEVICE void post(Ledger* ledger, GLOBAL int* table, i32 row, i32 value, mask live) {
  (void)ledger;
  if (live) atomic_add_word(table + row, value);
}

#define LANE_KERNEL_WITH_LEDGER(name, Params, body) LANE_KERNEL(name, Params, body)

#else

// A CPU's atomics are slow, and nearby triangles share their vertices, so a chunk first sums on its own: in a
// window around the first row that it meets, and beyond that in a small cache. It serves one table.
struct Ledger {
  static constexpr int size = 2048, window_size = 16384;
  int* table = nullptr;
  int first_row = 0;
  unsigned window[window_size]{};
  struct Entry {
    int* target;
    unsigned sum;
  } entries[size]{};
};

DEVICE void settle(const Ledger::Entry& entry) {
  if (entry.sum != 0) atomic_add_word(entry.target, static_cast<int>(entry.sum));
}

DEVICE void post_to_cache(Ledger* ledger, int* table, int row, int value) {
  Ledger::Entry& entry = ledger->entries[row & (Ledger::size - 1)];
  if (entry.target != table + row) {
    settle(entry);
    entry = {table + row, 0};
  }
  entry.sum += value;
}

DEVICE void post(Ledger* ledger, int* table, i32 row, i32 value, mask live) {
  if (ledger->table == nullptr && any_lane(live)) {
    ledger->table = table;
    ledger->first_row = max(lane_of(row, __builtin_ctz(lane_bits(live))) - Ledger::window_size / 4, 0);
  }
  const i32 place = row - ledger->first_row;
  const mask inside = live && is_index(place, Ledger::window_size);
  unsigned places[LANES], values[LANES];
  store_for_scalars(places, from_bits(where(inside, place, lane_numbers())));
  store_for_scalars(values, from_bits(where(inside, value, 0)));
  asm("" : "+m"(places), "+m"(values));
  _Pragma("GCC unroll 16") for (int lane = 0; lane < LANES; ++lane) ledger->window[places[lane]] += values[lane];
  FOR_EACH_LANE(lane, live && !inside) post_to_cache(ledger, table, lane_of(row, lane), lane_of(value, lane));
}

template <class Params, auto body>
DEVICE void visit_with_ledger(const void* shared, const cpu::Chunk& chunk) {
  const Params params = *static_cast<const Params*>(shared);
  Ledger ledger;
  run_as_pipeline<int, 0>(params.grid, chunk, [&](int /*stage*/, Place at, int* /*state*/) ALWAYS_INLINE {
    body(&params, lanes_at(params.grid, at.image, at.row, at.column, false), &ledger);
  });
  for (const Ledger::Entry& entry : ledger.entries) settle(entry);
  for (int place = 0; place < Ledger::window_size; place += LANES) {
    const i32 sums = to_bits(load_vector(reinterpret_cast<const float*>(ledger.window + place)));
    FOR_EACH_LANE(lane, sums != 0) atomic_add_word(ledger.table + ledger.first_row + place + lane, lane_of(sums, lane));
  }
}

#define LANE_KERNEL_WITH_LEDGER(name, Params, body) \
  void name(const void* params, const cpu::Chunk& chunk) { visit_with_ledger<Params, body>(params, chunk); }

#endif

KERNELS_END
