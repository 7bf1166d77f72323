// Moving rows of up to four floats between memory and lanes.
#pragma once

KERNELS_BEGIN

// Consecutive elements of one row of a grid.
struct Lanes {
  int image;
  int row;
  i32 column;
  i32 element;  // Within the image.
  i64 start;    // The first lane's element, counted over all images.
  mask live;
  i64 end;         // The number of elements in all images: a whole vector may be read below it.
  bool streaming;  // The outputs are too large to stay in the cache.
};

// The same elements of an array that has only one image.
DEVICE Lanes in_first_image(Lanes lanes, const Grid& grid) {
  lanes.start -= lanes.image * grid.elements;
  lanes.end = grid.elements;
  return lanes;
}

using Quad = float __attribute__((vector_size(16)));

DEVICE real load_vector(const void* from) {
  real value;
  __builtin_memcpy(&value.v, from, sizeof value.v);
  return value;
}

DEVICE void store_vector(void* to, real value) { __builtin_memcpy(to, &value.v, sizeof value.v); }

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

DEVICE void store_quad(float* to, int count, Quad quad) {
#ifdef __AVX512F__
  _mm_mask_storeu_ps(to, (1 << count) - 1, quad);
#else
  for (int index = 0; index < 4; ++index) {
    const float value = quad[index];
    if (index < count) __builtin_memcpy(to + index, &value, sizeof value);
  }
#endif
}

// Transposes each 4x4 block: the cheapest shuffles there are, as none leaves its 128 bits.
DEVICE real4 transposed_quads(real4 in) {
  constexpr auto low = [](int i) { return (i & ~3) + (i & 1) * LANES + (i >> 1 & 1); };
  constexpr auto high = [](int i) { return (i & ~3) + (i & 1) * LANES + (i >> 1 & 1) + 2; };
  constexpr auto fronts = [](int i) { return (i & ~3) + (i >> 1 & 1) * LANES + (i & 1); };
  constexpr auto backs = [](int i) { return (i & ~3) + (i >> 1 & 1) * LANES + (i & 1) + 2; };
  const real a = shuffled<low>(in.x, in.y), b = shuffled<low>(in.z, in.w);
  const real c = shuffled<high>(in.x, in.y), d = shuffled<high>(in.z, in.w);
  return {shuffled<fronts>(a, b), shuffled<backs>(a, b), shuffled<fronts>(c, d), shuffled<backs>(c, d)};
}

DEVICE real evens(real a, real b) {
  return shuffled<[](int i) { return 2 * i; }>(a, b);
}
DEVICE real odds(real a, real b) {
  return shuffled<[](int i) { return 2 * i + 1; }>(a, b);
}
template <int half>
DEVICE real zipped(real a, real b) {
  return shuffled<[](int i) { return (i & 1) * LANES + (half * LANES + i) / 2; }>(a, b);
}

// Lane i of the result is lane source(i) of a, b and c laid end to end.
template <auto source>
DEVICE real shuffled(real a, real b, real c) {
  constexpr auto first = [](int i) { return source(i) % (2 * LANES); };
  constexpr auto second = [](int i) { return source(i) < 2 * LANES ? i : source(i) - LANES; };
  return shuffled<second>(shuffled<first>(a, b), c);
}
template <int channel>
DEVICE real channel_of_triples(real a, real b, real c) {
  return shuffled<[](int i) { return 3 * i + channel; }>(a, b, c);
}
template <int third>
DEVICE real triples(real4 in) {
  return shuffled<[](int i) { return (third * LANES + i) % 3 * LANES + (third * LANES + i) / 3; }>(in.x, in.y, in.z);
}

// LANES consecutive rows of `count` floats.
DEVICE real4 load_dense(const float* from, int count) {
  // The processor's own prefetching stops at each page, and cannot run ahead through a long kernel.
  constexpr int vectors_ahead = 96 / LANES;
  for (int line = 0; line < count * LANES; line += 16) __builtin_prefetch(from + vectors_ahead * count * LANES + line);
  const real a = load_vector(from);
  if (count == 1) return {a, 0.0f, 0.0f, 0.0f};
  const real b = load_vector(from + LANES);
  if (count == 2) return {evens(a, b), odds(a, b), 0.0f, 0.0f};
  const real c = load_vector(from + 2 * LANES);
  if (count == 3) {
    return {channel_of_triples<0>(a, b, c), channel_of_triples<1>(a, b, c), channel_of_triples<2>(a, b, c), 0.0f};
  }
  const real d = load_vector(from + 3 * LANES);
  const real xz0 = evens(a, b), xz1 = evens(c, d), yw0 = odds(a, b), yw1 = odds(c, d);
  return {evens(xz0, xz1), evens(yw0, yw1), odds(xz0, xz1), odds(yw0, yw1)};
}

DEVICE void store_dense(float* to, int count, real4 in, [[maybe_unused]] bool streaming) {
  const auto put = [&](int index, real value) __attribute__((always_inline)) {
#ifdef X86
    // Bypassing the cache saves reading each line before it is overwritten.
    if (streaming && reinterpret_cast<std::uintptr_t>(to) % sizeof(real) == 0) {
      X86(stream_ps)(to + index * LANES, value.v);
      return;
    }
#endif
    store_vector(to + index * LANES, value);
  };
  if (count == 1) {
    put(0, in.x);
  } else if (count == 2) {
    put(0, zipped<0>(in.x, in.y));
    put(1, zipped<1>(in.x, in.y));
  } else if (count == 3) {
    put(0, triples<0>(in));
    put(1, triples<1>(in));
    put(2, triples<2>(in));
  } else {
    const real xz0 = zipped<0>(in.x, in.z), xz1 = zipped<1>(in.x, in.z);
    const real yw0 = zipped<0>(in.y, in.w), yw1 = zipped<1>(in.y, in.w);
    put(0, zipped<0>(xz0, yw0));
    put(1, zipped<1>(xz0, yw0));
    put(2, zipped<0>(xz1, yw1));
    put(3, zipped<1>(xz1, yw1));
  }
}

// Orders streamed stores before whatever tells another thread that they are done.
DEVICE void finish_streaming() {
#ifdef X86
  _mm_sfence();
#endif
}

DEVICE real4 zeroed_outside(mask live, real4 in) {
  return {where(live, in.x, 0.0f), where(live, in.y, 0.0f), where(live, in.z, 0.0f), where(live, in.w, 0.0f)};
}

// Each lane's row * bytes, as scalars in memory. The compiler would rather extract each from its register and
// multiply it there, which is slower.
struct RowOffsets {
  i64 offsets[LANES];
  ALWAYS_INLINE RowOffsets(i32 row, int bytes) {
#ifdef X86
    using Longs = long long __attribute__((vector_size(sizeof(i32))));
    const auto factor = (Longs)i32(bytes).v;
    const Longs even = X86(mul_epu32)((Longs)row.v, factor);
    const Longs odd = X86(mul_epu32)(X86(srli_epi64)((Longs)row.v, 32), factor);
    __builtin_memcpy(offsets, &even, sizeof even);
    __builtin_memcpy(offsets + LANES / 2, &odd, sizeof odd);
    asm("" : "+m"(offsets));
#else
    for (int lane = 0; lane < LANES; ++lane) offsets[position(lane)] = static_cast<i64>(row.v[lane]) * bytes;
#endif
  }
  ALWAYS_INLINE static int position(int lane) { return (lane & 1) * (LANES / 2) + lane / 2; }
  ALWAYS_INLINE i64 operator[](int lane) const { return offsets[position(lane)]; }
};

// True inside a large triangle, and wherever a background looks up one texel.
DEVICE bool is_one_row(i32 row, mask live) { return all_lanes(live && row == lane_of(row, 0)); }

// Each live lane's row of a table, its first `count` floats; the rest are zero.
// One short load per lane and a transposition beat the processor's own gathers.
DEVICE real4 gather4(const float* table, int stride, int count, i32 row, mask live) {
  if (!any_lane(live)) return {0.0f, 0.0f, 0.0f, 0.0f};
  if (is_one_row(row, live)) {
    const Quad one = load_quad(table + static_cast<i64>(lane_of(row, 0)) * stride, count);
    return {one[0], one[1], one[2], one[3]};
  }
  const RowOffsets offsets(where(live, row, 0), 4 * stride);
  const auto quad = [&](int lane) __attribute__((always_inline)) {
    return load_quad(reinterpret_cast<const float*>(reinterpret_cast<const char*>(table) + offsets[lane]), count);
  };
  const auto every_fourth = [&](int lane) __attribute__((always_inline)) {
#if defined(__AVX512F__)
    const __m256 low = _mm256_set_m128(quad(lane + 4), quad(lane));
    const __m256 high = _mm256_set_m128(quad(lane + 12), quad(lane + 8));
    return real(_mm512_insertf32x8(_mm512_castps256_ps512(low), high, 1));
#elif defined(__AVX2__)
    return real(_mm256_set_m128(quad(lane + 4), quad(lane)));
#else
    return real(quad(lane));
#endif
  };
  return zeroed_outside(live, transposed_quads({every_fourth(0), every_fourth(1), every_fourth(2), every_fourth(3)}));
}

// Each lane's four values side by side.
struct Quads {
  Quad quads[LANES];
  ALWAYS_INLINE explicit Quads(real4 in) {
    const real4 out = transposed_quads(in);
    __builtin_memcpy(quads, &out, sizeof out);
  }
  ALWAYS_INLINE Quad operator[](int lane) const { return quads[(lane & 3) * (LANES / 4) + (lane >> 2)]; }
};

// Rows at the end of an image, and wide rows, go one lane at a time and out of line.
OUT_OF_LINE void load_ragged(const float* image, int stride, int count, i64 start, unsigned live, real4* out) {
  const int first = __builtin_ctz(live);
  *out = gather4(image + (start + first) * stride, stride, count, lane_numbers() - first, from_lane_bits(live));
}

OUT_OF_LINE void store_ragged(float* to, int stride, int count, unsigned live, const real4* in) {
  const Quads quads(*in);
  FOR_EACH_LANE(lane, from_lane_bits(live)) store_quad(to + static_cast<i64>(lane) * stride, count, quads[lane]);
}

// The first `count` floats of each lane's own element, in an image with `stride` floats per element.
DEVICE real4 load4(const float* image, int stride, int count, Lanes lanes) {
  const unsigned live = lane_bits(lanes.live);
  if (live == 0) return {0.0f, 0.0f, 0.0f, 0.0f};
  if (stride == count && lanes.start >= 0 && lanes.start + LANES <= lanes.end) {
    return zeroed_outside(lanes.live, load_dense(image + lanes.start * stride, count));
  }
  real4 out;
  load_ragged(image, stride, count, lanes.start, live, &out);
  return out;
}

DEVICE void store4(float* image, int stride, int count, Lanes lanes, real4 value) {
  float* to = image + lanes.start * stride;
  if (stride == count && all_lanes(lanes.live)) {
    store_dense(to, count, value, lanes.streaming);
  } else {
    const real4 copy = value;
    store_ragged(to, stride, count, lane_bits(lanes.live), &copy);
  }
}

#if defined(__AVX2__) && !defined(__AVX512F__)
// For each set of lanes, their numbers in order, four bits each.
constexpr struct PackingOrders {
  unsigned of[256]{};
  constexpr PackingOrders() {
    for (int bits = 0; bits < 256; ++bits) {
      for (int lane = 7; lane >= 0; --lane) of[bits] = bits >> lane & 1 ? of[bits] << 4 | lane : of[bits];
    }
  }
} packing_orders;
#endif

// Stores the chosen lanes side by side. There must be room for a whole vector.
DEVICE void store_packed(void* to, i32 value, mask chosen) {
#if defined(__AVX512F__)
  store_vector(to, real(_mm512_mask_compress_ps((Floats)value.v, chosen.v, (Floats)value.v)));
#elif defined(__AVX2__)
  const Unsigneds order = packing_orders.of[lane_bits(chosen)] >> (Unsigneds)(lane_numbers().v * 4);
  store_vector(to, real(_mm256_permutevar8x32_ps((Floats)value.v, (__m256i)order)));
#else
  auto* next = static_cast<char*>(to);
  UNROLL
  for (int lane = 0; lane < LANES; ++lane) {
    const int one = value.v[lane];
    __builtin_memcpy(next, &one, sizeof one);
    next += chosen.v[lane] & sizeof one;
  }
#endif
}

DEVICE int count_lanes(mask m) {
  if constexpr (LANES == 4) return static_cast<int>(0x4332322132212110 >> 4 * lane_bits(m) & 7);
  return __builtin_popcount(lane_bits(m));
}

using Bytes = unsigned char __attribute__((vector_size(LANES)));

DEVICE i32 load_byte(const unsigned char* image, Lanes lanes) {
  Bytes bytes{};
  if (all_lanes(lanes.live)) {
    __builtin_memcpy(&bytes, image + lanes.start, sizeof bytes);
  } else {
    FOR_EACH_LANE(lane, lanes.live) bytes[lane] = image[lanes.start + lane];
  }
#ifdef __AVX512F__
  return i32((Ints)_mm512_cvtepu8_epi32((__m128i)bytes));
#else
  return i32(__builtin_convertvector(bytes, Ints));
#endif
}

DEVICE void store_byte(unsigned char* image, Lanes lanes, i32 value) {
  const Bytes bytes = __builtin_convertvector(value.v, Bytes);
  if (all_lanes(lanes.live)) {
    __builtin_memcpy(image + lanes.start, &bytes, sizeof bytes);
  } else {
    FOR_EACH_LANE(lane, lanes.live) image[lanes.start + lane] = bytes[lane];
  }
}

// Like a GPU's atomics, these order nothing else.
// Stores `value` if the word is zero. Returns what was there.
DEVICE int atomic_claim(int* at, int value) {
  int old = __atomic_load_n(at, __ATOMIC_RELAXED);
  if (old == 0) __atomic_compare_exchange_n(at, &old, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return old;
}
DEVICE void atomic_mark(int* at) { __atomic_store_n(at, 1, __ATOMIC_RELAXED); }
DEVICE void atomic_raise(int* at, int value) {
  int old = __atomic_load_n(at, __ATOMIC_RELAXED);
  while (old < value && !__atomic_compare_exchange_n(at, &old, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

KERNELS_END
