// Reading a row of a table for each lane.
#pragma once

KERNELS_BEGIN

// Starts to fetch what a later stage will use.
DEVICE void expect(const void* address) { __builtin_prefetch(address); }

// Reads `count` floats and no more, as a row may end its allocation.
DEVICE Quad load_quad(const float* from, int count) {
  Quad quad{};
  if (__builtin_constant_p(count) && count == 4) {
    __builtin_memcpy(&quad, from, sizeof quad);
    return quad;
  }
#if defined(__AVX512F__)
  return _mm_maskz_loadu_ps((1 << count) - 1, from);
#elif defined(__AVX2__)
  return _mm_maskload_ps(from, _mm_cmpgt_epi32(_mm_set1_epi32(count), _mm_setr_epi32(0, 1, 2, 3)));
#else
  const auto at = [&](int index) {
    float value = 0;
    if (index < count) __builtin_memcpy(&value, from + index, sizeof value);
    return value;
  };
  return Quad{at(0), at(1), at(2), at(3)};
#endif
}

// For channels that are zero already: where their number is a constant, this spares the work on them.
DEVICE real4 first_channels(real4 in, int count) {
  if (!__builtin_constant_p(count)) return in;
  return {in.x, count > 1 ? in.y : 0.0f, count > 2 ? in.z : 0.0f, count > 3 ? in.w : 0.0f};
}

DEVICE real4 zeroed_outside(mask live, real4 in) {
  return {where(live, in.x, 0.0f), where(live, in.y, 0.0f), where(live, in.z, 0.0f), where(live, in.w, 0.0f)};
}

using Longs = std::uint64_t __attribute__((vector_size(sizeof(i32))));

// A 64-bit count in each lane.
struct Offsets {
  Longs front, back;
};

DEVICE Offsets operator+(Offsets a, Offsets b) { return {a.front + b.front, a.back + b.back}; }

DEVICE Offsets joined_words(i32 low, i32 high) {
  return {(Longs)zipped<0>(from_bits(low), from_bits(high)).v, (Longs)zipped<1>(from_bits(low), from_bits(high)).v};
}

DEVICE Offsets where(mask m, Offsets a, Offsets b) {
#ifdef __AVX512F__
  return {(Longs)_mm512_mask_blend_epi64(static_cast<__mmask8>(m.v), (__m512i)b.front, (__m512i)a.front),
          (Longs)_mm512_mask_blend_epi64(static_cast<__mmask8>(_kshiftri_mask16(m.v, 8)), (__m512i)b.back,
                                         (__m512i)a.back)};
#else
  const Offsets ones = joined_words(i32(m.v), i32(m.v));
  return {(ones.front & a.front) | (~ones.front & b.front), (ones.back & a.back) | (~ones.back & b.back)};
#endif
}

// `count` is taken as unsigned.
DEVICE Offsets wide_product(i32 count, i64 size) {
  const Offsets wide = joined_words(count, 0);
  return {wide.front * static_cast<std::uint64_t>(size), wide.back * static_cast<std::uint64_t>(size)};
}

// A table of floats for each lane, as its address.
using Tables = Offsets;

DEVICE Tables one_table(const float* table) {
  const Longs address = Longs{} + reinterpret_cast<std::uint64_t>(table);
  return {address, address};
}

// Each lane's table starts `floats + first` into `chosen` where the mask is set, and into `other` elsewhere.
DEVICE Tables tables_in(mask m, const float* chosen, const float* other, Offsets floats, int first) {
  const Offsets bytes{(floats.front + first) << 2, (floats.back + first) << 2};
  return where(m, one_table(chosen), one_table(other)) + bytes;
}

DEVICE i32 low_words(Offsets a) { return to_bits(evens(real((Floats)a.front), real((Floats)a.back))); }
DEVICE i32 high_words(Offsets a) { return to_bits(odds(real((Floats)a.front), real((Floats)a.back))); }

// The address of a row in each lane's table.
DEVICE Tables rows_in(Tables tables, int stride, i32 row) {
#ifdef X86
  using Native = long long __attribute__((vector_size(sizeof(i32))));
  const Offsets rows = joined_words(row, row);
  const auto bytes = (Native)i32(4 * stride).v;
  return tables +
         Offsets{(Longs)X86(mul_epu32)((Native)rows.front, bytes), (Longs)X86(mul_epu32)((Native)rows.back, bytes)};
#else
  return tables + wide_product(row, 4 * stride);
#endif
}

// Addresses as scalars in memory. The compiler would rather extract each from its register, which is slower.
class RowAddresses {
 public:
  ALWAYS_INLINE explicit RowAddresses(Tables rows) {
    store_for_scalars(static_cast<void*>(rows_), real((Floats)rows.front));
    store_for_scalars(static_cast<void*>(rows_ + LANES / 2), real((Floats)rows.back));
    asm("" : "+m"(rows_));
  }
  ALWAYS_INLINE const float* operator[](int lane) const { return rows_[lane]; }

 private:
  const float* rows_[LANES];
};

#ifdef __AVX512F__
// A vector of the words at consecutive lanes' addresses. Each takes one instruction, and none needs transposing.
template <class Word>
DEVICE real load_words(const RowAddresses& rows, int first_lane) {
  __m512i words{};
  _Pragma("GCC unroll 16") for (int index = 0; index < static_cast<int>(sizeof words / sizeof(Word)); ++index) {
    Word word;
    __builtin_memcpy(&word, rows[first_lane + index], sizeof word);
    if constexpr (sizeof word == 4) words = _mm512_mask_set1_epi32(words, 1 << index, word);
    if constexpr (sizeof word == 8) words = _mm512_mask_set1_epi64(words, 1 << index, word);
  }
  return real((Floats)words);
}
#endif

// One short load per lane and a transposition beat the processor's own gathers.
DEVICE real4 load_rows(const RowAddresses& rows, int count) {
#ifdef __AVX512F__
  if (__builtin_constant_p(count) && count == 1) return {load_words<int>(rows, 0), 0.0f, 0.0f, 0.0f};
  if (__builtin_constant_p(count) && count == 2) {
    const real front = load_words<i64>(rows, 0), back = load_words<i64>(rows, LANES / 2);
    return {evens(front, back), odds(front, back), 0.0f, 0.0f};
  }
#endif
  const auto every_fourth = [&](int lane) ALWAYS_INLINE {
#if defined(__AVX512F__)
    __m512 quads = _mm512_castps128_ps512(load_quad(rows[lane], count));
    quads = _mm512_insertf32x4(quads, load_quad(rows[lane + 4], count), 1);
    quads = _mm512_insertf32x4(quads, load_quad(rows[lane + 8], count), 2);
    return real(_mm512_insertf32x4(quads, load_quad(rows[lane + 12], count), 3));
#elif defined(__AVX2__)
    return real(_mm256_set_m128(load_quad(rows[lane + 4], count), load_quad(rows[lane], count)));
#else
    return real(load_quad(rows[lane], count));
#endif
  };
  return first_channels(transposed_quads({every_fourth(0), every_fourth(1), every_fourth(2), every_fourth(3)}), count);
}

// Lanes that are switched off read their table's first row.
DEVICE real4 gather_from(Tables tables, int stride, int count, i32 row, mask live) {
  return zeroed_outside(live, load_rows(RowAddresses(rows_in(tables, stride, where(live, row, 0))), count));
}

DEVICE real4 in_every_lane(const float* row, int count) {
  const Quad one = load_quad(row, count);
  return first_channels({one[0], one[1], one[2], one[3]}, count);
}

DEVICE mask same_as_first_lane(i32 a) { return a == lane_of(a, 0); }

// Each live lane's row of a table, its first `count` floats; the rest are zero.
DEVICE real4 gather4(const float* table, int stride, int count, i32 row, mask live) {
  if (!any_lane(live)) return {0.0f, 0.0f, 0.0f, 0.0f};
  // Inside a large triangle.
  if (all_lanes(live && same_as_first_lane(row))) {
    return in_every_lane(table + static_cast<i64>(lane_of(row, 0)) * stride, count);
  }
  return gather_from(one_table(table), stride, count, row, live);
}

// Two consecutive rows of three or four floats from each lane's address.
DEVICE void load_long_pairs(const RowAddresses& rows, int count, real4* pair) {
  // Either half of the lanes that `transposed_quads` wants in one vector.
  const auto half = [&](int lane, int which) ALWAYS_INLINE {
#if defined(__AVX512F__)
    const auto load = [&](int from) ALWAYS_INLINE { return _mm256_maskz_loadu_ps((1 << 2 * count) - 1, rows[from]); };
    return real(_mm512_insertf32x8(_mm512_castps256_ps512(load(lane + 8 * which)), load(lane + 8 * which + 4), 1));
#elif defined(__AVX2__)
    return real(_mm256_maskload_ps(rows[lane + 4 * which], (__m256i)(lane_numbers() < 2 * count).v));
#else
    return real(load_quad(rows[lane] + 4 * which, min(2 * count - 4 * which, 4)));
#endif
  };
  real fronts[4], backs[4];
  UNROLL
  for (int lane = 0; lane < 4; ++lane) {
    const real a = half(lane, 0), b = half(lane, 1);
    fronts[lane] = shuffled<[](int i) { return i / 4 * 8 + i % 4; }>(a, b);
    backs[lane] = shuffled<[](int i) { return i / 4 * 8 + i % 4 + 4; }>(a, b);
  }
  const real4 a = transposed_quads({fronts[0], fronts[1], fronts[2], fronts[3]});
  const real4 b = transposed_quads({backs[0], backs[1], backs[2], backs[3]});
  pair[0] = count == 3 ? real4{a.x, a.y, a.z, 0.0f} : a;
  pair[1] = count == 3 ? real4{a.w, b.x, b.y, 0.0f} : b;
}

// Two consecutive rows from each lane's address, with one load for both.
DEVICE void load_pairs(const RowAddresses& rows, int count, real4* pair) {
  if (count > 2) return load_long_pairs(rows, count, pair);
  const real4 both = load_rows(rows, 2 * count);
  pair[0] = {both.x, count == 2 ? both.y : 0.0f, 0.0f, 0.0f};
  pair[1] = {count == 2 ? both.z : both.y, both.w, 0.0f, 0.0f};
}

DEVICE mask is_whole(const Block* block) {
  return block->live[0] && block->live[1] && block->live[2] && block->live[3];
}

DEVICE mask is_used(const Block* block) { return block->live[0] || block->live[1] || block->live[2] || block->live[3]; }

DEVICE mask is_two_pairs(const Block* block) {
  return is_whole(block) && block->row[1] == block->row[0] + 1 && block->row[3] == block->row[2] + 1;
}

DEVICE bool starts_at_one_row(const Block* block) { return all_lanes(same_as_first_lane(block->row[0])); }

// Whether the `chosen` lanes, of which there are some, all have one whole block, and if so the addresses of its rows.
// A background does: it looks up one spot, usually a corner of the texture.
DEVICE bool share_a_block(Tables tables, int stride, const Block* block, mask chosen, const float** rows) {
  const auto first_of = [&](i32 a) ALWAYS_INLINE {
    return all_lanes(chosen) ? lane_of(a, 0) : lane_of(to_bits(packed(from_bits(a), chosen)), 0);
  };
  const i32 low = low_words(tables), high = high_words(tables);
  mask same = is_whole(block) && low == first_of(low) && high == first_of(high);
  UNROLL
  for (int index = 0; index < 4; ++index) same = same && block->row[index] == first_of(block->row[index]);
  if (any_lane(chosen && !same)) return false;
  const std::uint64_t address = joined_words(first_of(low), first_of(high)).front[0];
  const auto* table = reinterpret_cast<const float*>(address);  // NOLINT(performance-no-int-to-ptr)
  UNROLL
  for (int index = 0; index < 4; ++index) rows[index] = table + static_cast<i64>(first_of(block->row[index])) * stride;
  return true;
}

// `gather4` of each row of a block. Lanes that are switched off must have a table too.
DEVICE void gather_block(Tables tables, int stride, int count, const Block* block, real4* value) {
  const float* shared[4];
  if (starts_at_one_row(block) && share_a_block(tables, stride, block, true, shared)) {
    UNROLL
    for (int index = 0; index < 4; ++index) value[index] = in_every_lane(shared[index], count);
  } else if (stride == count && all_lanes(is_two_pairs(block))) {
    load_pairs(RowAddresses(rows_in(tables, stride, block->row[0])), count, value);
    load_pairs(RowAddresses(rows_in(tables, stride, block->row[2])), count, value + 2);
  } else {
    UNROLL
    for (int index = 0; index < 4; ++index) {
      value[index] = gather_from(tables, stride, count, block->row[index], block->live[index]);
    }
  }
}

KERNELS_END
