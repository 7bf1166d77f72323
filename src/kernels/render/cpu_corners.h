// Gathers for rows that an earlier stage has left in memory, and that are valid in every lane. They need no mask and no
// vector of addresses, which halves their cost.
#pragma once

KERNELS_BEGIN

struct KeptRows {
  const float* table;
  int count;
  const i32* rows;

  ALWAYS_INLINE const float* operator[](int lane) const {
    unsigned row;
    __builtin_memcpy(&row, reinterpret_cast<const char*>(rows) + lane * sizeof row, sizeof row);
    return table + static_cast<i64>(row) * count;
  }
};

// The pairs of floats of half of the lanes: the first or the second half of each span.
template <int... slot>
DEVICE real pairs_of_half(KeptRows rows, int half, std::integer_sequence<int, slot...> /*slots*/) {
  const auto pair = [&](int at) ALWAYS_INLINE {
    constexpr int each = SPAN / 2;
    double both;
    __builtin_memcpy(&both, rows[at / each * SPAN + half * each + at % each], sizeof both);
    return both;
  };
  using Pairs = double __attribute__((vector_size(sizeof(real))));
  return real((Floats)Pairs{pair(slot)...});
}

DEVICE real4 gather_kept_rows(KeptRows rows) {
  if (rows.count != 2) return load_rows(rows, 0, rows.count);
  constexpr std::make_integer_sequence<int, LANES / 2> slots;
  const real front = pairs_of_half(rows, 0, slots), back = pairs_of_half(rows, 1, slots);
  return {evens<SPAN>(front, back), odds<SPAN>(front, back), 0.0f, 0.0f};
}

DEVICE CornerValues gather_kept_corners(const float* table, int count, const Corners* rows, bool all_alike) {
  const KeptRows a{table, count, &rows->a}, b{table, count, &rows->b}, c{table, count, &rows->c};
  if (all_alike) return {in_every_lane(a[0], count), in_every_lane(b[0], count), in_every_lane(c[0], count)};
  return {gather_kept_rows(a), gather_kept_rows(b), gather_kept_rows(c)};
}

KERNELS_END
