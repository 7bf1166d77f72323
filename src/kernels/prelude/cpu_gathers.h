// Reading a row of a table for each lane.
#pragma once

KERNELS_BEGIN

// Starts to fetch what a later stage will use.
DEVICE void prefetch_line(const void* address) { __builtin_prefetch(address); }

// Reads `count` floats and no more, as a row may end its allocation.
DEVICE Float4 load_float4(const float* from, int count) {
  Float4 row{};
  if (__builtin_constant_p(count) && count == 4) {
    __builtin_memcpy(&row, from, sizeof row);
    return row;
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
  return Float4{at(0), at(1), at(2), at(3)};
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

// A 64-bit count in each lane. `front` has the first half of each span.
struct Offsets {
  Longs front, back;
};

DEVICE Offsets operator+(Offsets a, Offsets b) { return {a.front + b.front, a.back + b.back}; }

DEVICE Offsets joined_words(i32 low, i32 high) {
  return {(Longs)zipped<0, SPAN>(from_bits(low), from_bits(high)).v,
          (Longs)zipped<1, SPAN>(from_bits(low), from_bits(high)).v};
}

DEVICE Offsets where(mask m, Offsets a, Offsets b) {
#ifdef __AVX512F__
  return {(Longs)_mm512_mask_blend_epi64(static_cast<__mmask8>(m.v), (__m512i)b.front, (__m512i)a.front),
          (Longs)_mm512_mask_blend_epi64(static_cast<__mmask8>(_kshiftri_mask16(m.v, 8)), (__m512i)b.back,
                                         (__m512i)a.back)};
#else
  const Offsets ones = joined_words(i32(m.v), i32(m.v));
  const auto blend = [](Longs chosen, Longs x, Longs y)
                         ALWAYS_INLINE { return (Longs)where(mask((Ints)chosen), i32((Ints)x), i32((Ints)y)).v; };
  return {blend(ones.front, a.front, b.front), blend(ones.back, a.back, b.back)};
#endif
}

// `count` is taken as unsigned.
DEVICE Offsets wide_product(i32 count, i64 size) {
  const Offsets wide = joined_words(count, 0);
#ifdef X86
  if (size >> 32 == 0) {
    using Native = long long __attribute__((vector_size(sizeof(i32))));
    const auto factor = (Native)i32(static_cast<int>(size)).v;
    return {(Longs)X86(mul_epu32)((Native)wide.front, factor), (Longs)X86(mul_epu32)((Native)wide.back, factor)};
  }
#endif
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

DEVICE i32 low_words(Offsets a) { return to_bits(evens<SPAN>(real((Floats)a.front), real((Floats)a.back))); }
DEVICE i32 high_words(Offsets a) { return to_bits(odds<SPAN>(real((Floats)a.front), real((Floats)a.back))); }

// The address of a row in each lane's table.
DEVICE Tables rows_in(Tables tables, int stride, i32 row) {
  return tables + wide_product(row, static_cast<unsigned>(4 * stride));
}

// Addresses as scalars in memory. The compiler would rather extract each from its register, which is slower.
class RowAddresses {
 public:
  RowAddresses() = default;
  ALWAYS_INLINE explicit RowAddresses(Tables rows) { set(rows); }
  ALWAYS_INLINE void set(Tables rows) {
    store_for_scalars(static_cast<void*>(rows_), real((Floats)rows.front));
    store_for_scalars(static_cast<void*>(rows_ + LANES / 2), real((Floats)rows.back));
    asm("" : "+m"(rows_));
  }
  ALWAYS_INLINE const float* operator[](int lane) const {
    constexpr int half = SPAN / 2;
    return rows_[lane % SPAN / half * (LANES / 2) + lane / SPAN * half + lane % half];
  }

 private:
  const float* rows_[LANES];
};

#ifdef __AVX512F__
// A vector of the words at consecutive lanes' addresses. Each takes one instruction, and none needs transposing.
template <class Word>
DEVICE real load_words(const auto& rows, int first, int first_lane) {
  __m512i words{};
  _Pragma("GCC unroll 16") for (int index = 0; index < static_cast<int>(sizeof words / sizeof(Word)); ++index) {
    Word word;
    __builtin_memcpy(&word, rows[first_lane + index] + first, sizeof word);
    if constexpr (sizeof word == 4) words = _mm512_mask_set1_epi32(words, 1 << index, word);
    if constexpr (sizeof word == 8) words = _mm512_mask_set1_epi64(words, 1 << index, word);
  }
  return real((Floats)words);
}
#endif

// One short load per lane and a transposition beat the processor's own gathers. `rows[lane]` is an address.
DEVICE real4 load_rows(const auto& rows, int first, int count) {
#ifdef __AVX512F__
  if (__builtin_constant_p(count) && count == 1) return {load_words<int>(rows, first, 0), 0.0f, 0.0f, 0.0f};
  if (__builtin_constant_p(count) && count == 2) {
    const real front = load_words<i64>(rows, first, 0), back = load_words<i64>(rows, first, LANES / 2);
    return {evens(front, back), odds(front, back), 0.0f, 0.0f};
  }
#endif
  const auto row_of = [&](int lane) ALWAYS_INLINE { return load_float4(rows[lane] + first, count); };
  const auto every_fourth = [&](int lane) ALWAYS_INLINE {
#if defined(__AVX512F__)
    __m512 four_rows = _mm512_castps128_ps512(row_of(lane));
    four_rows = _mm512_insertf32x4(four_rows, row_of(lane + 4), 1);
    four_rows = _mm512_insertf32x4(four_rows, row_of(lane + 8), 2);
    return real(_mm512_insertf32x4(four_rows, row_of(lane + 12), 3));
#elif defined(__AVX2__)
    return real(_mm256_set_m128(row_of(lane + 4), row_of(lane)));
#else
    return real(row_of(lane));
#endif
  };
  return first_channels(transposed_4x4({every_fourth(0), every_fourth(1), every_fourth(2), every_fourth(3)}), count);
}

// Lanes that are switched off read their table's first row.
DEVICE Tables live_rows_in(Tables tables, int stride, i32 row, mask live) {
  return rows_in(tables, stride, where(live, row, 0));
}

DEVICE real4 in_every_lane(const float* row, int count) {
  const Float4 one = load_float4(row, count);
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
  return zeroed_outside(live, load_rows(RowAddresses(live_rows_in(one_table(table), stride, row, live)), 0, count));
}

// Two consecutive rows from each lane's address, in loads of four floats that stay within them.
DEVICE void load_pairs(const RowAddresses& rows, int count, real4* pair) {
  const real4 front = load_rows(rows, 0, min(2 * count, 4));
  if (count <= 2) {
    pair[0] = {front.x, count == 2 ? front.y : 0.0f, 0.0f, 0.0f};
    pair[1] = {count == 2 ? front.z : front.y, front.w, 0.0f, 0.0f};
    return;
  }
  const real4 back = load_rows(rows, 2 * count - 4, 4);
  pair[0] = count == 3 ? real4{front.x, front.y, front.z, 0.0f} : front;
  pair[1] = count == 3 ? real4{front.w, back.z, back.w, 0.0f} : back;
}

DEVICE mask is_whole(const TexelQuad* quad) { return quad->live[0] && quad->live[1] && quad->live[2] && quad->live[3]; }

DEVICE mask is_used(const TexelQuad* quad) { return quad->live[0] || quad->live[1] || quad->live[2] || quad->live[3]; }

DEVICE mask is_two_pairs(const TexelQuad* quad) {
  return is_whole(quad) && quad->row[1] == quad->row[0] + 1 && quad->row[3] == quad->row[2] + 1;
}

DEVICE bool starts_at_one_row(const TexelQuad* quad) { return all_lanes(same_as_first_lane(quad->row[0])); }

// Whether the `chosen` lanes, of which there are some, all have one whole quad, and if so the addresses of its rows.
// A background does: it looks up one spot, usually a corner of the texture.
DEVICE bool share_one_quad(Tables tables, int stride, const TexelQuad* quad, mask chosen, const float** rows) {
  const auto first_of = [&](i32 a) ALWAYS_INLINE {
    return all_lanes(chosen) ? lane_of(a, 0) : lane_of(to_bits(packed(from_bits(a), chosen)), 0);
  };
  const i32 low = low_words(tables), high = high_words(tables);
  mask same = is_whole(quad) && low == first_of(low) && high == first_of(high);
  UNROLL
  for (int index = 0; index < 4; ++index) same = same && quad->row[index] == first_of(quad->row[index]);
  if (any_lane(chosen && !same)) return false;
  const std::uint64_t address = joined_words(first_of(low), first_of(high)).front[0];
  const auto* table = reinterpret_cast<const float*>(address);  // NOLINT(performance-no-int-to-ptr)
  UNROLL
  for (int index = 0; index < 4; ++index) rows[index] = table + static_cast<i64>(first_of(quad->row[index])) * stride;
  return true;
}

// Where a texel quad's rows are in memory.
struct TexelAddresses {
  enum { SHARED, PAIRS, APART } kind;
  const float* shared[4];
  RowAddresses rows[4];  // Of pairs, only the first and the third.
};

// Lanes that are switched off must have a table too.
DEVICE void locate_texels(Tables tables, int stride, const TexelQuad* quad, TexelAddresses* at) {
  if (starts_at_one_row(quad) && share_one_quad(tables, stride, quad, true, at->shared)) {
    at->kind = TexelAddresses::SHARED;
  } else if (stride <= 4 && all_lanes(is_two_pairs(quad) || !is_used(quad))) {
    static constexpr float zeros[8]{};
    at->kind = TexelAddresses::PAIRS;
    at->rows[0].set(where(quad->live[0], rows_in(tables, stride, quad->row[0]), one_table(zeros)));
    at->rows[2].set(where(quad->live[0], rows_in(tables, stride, quad->row[2]), one_table(zeros)));
  } else {
    at->kind = TexelAddresses::APART;
    UNROLL
    for (int index = 0; index < 4; ++index) {
      at->rows[index].set(live_rows_in(tables, stride, quad->row[index], quad->live[index]));
    }
  }
}

// `count` floats of each row of a quad, from float `first`.
DEVICE void gather_texels(const TexelAddresses* at, int /*stride*/, int first, int count, const TexelQuad* quad,
                          real4* value) {
  if (at->kind == TexelAddresses::SHARED) {
    UNROLL
    for (int index = 0; index < 4; ++index) value[index] = in_every_lane(at->shared[index] + first, count);
  } else if (at->kind == TexelAddresses::PAIRS) {
    load_pairs(at->rows[0], count, value);
    load_pairs(at->rows[2], count, value + 2);
  } else {
    UNROLL
    for (int index = 0; index < 4; ++index) {
      value[index] = zeroed_outside(quad->live[index], load_rows(at->rows[index], first, count));
    }
  }
}

KERNELS_END
