// Loading and storing each lane's own element of an image.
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
  int ahead;       // How many elements on the kernel will be in a while.
};

// One lane's element, in a grid of one image.
DEVICE int element_of(Lanes lanes, int lane) { return static_cast<int>(lanes.start) + lane; }

// The same elements of an array that has only one image.
DEVICE Lanes in_first_image(Lanes lanes, const Grid& grid) {
  lanes.start -= lanes.image * grid.elements;
  lanes.end = grid.elements;
  return lanes;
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

constexpr int AHEAD_IN_A_ROW = 128;

// LANES consecutive rows of `count` floats.
DEVICE real4 load_dense(const float* from, int count, i64 elements_ahead = AHEAD_IN_A_ROW) {
  // The processor's own prefetching stops at each page, and cannot run ahead through a long kernel.
  UNROLL
  for (int line = 0; line < count * LANES; line += 16) __builtin_prefetch(from + elements_ahead * count + line);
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
  const auto put = [&](int index, real value) ALWAYS_INLINE {
#ifdef X86
    // Bypassing the cache saves reading each line before it is overwritten, but part of a line at a time is slower.
    if (streaming && (reinterpret_cast<std::uintptr_t>(to) | count * sizeof(real)) % 64 == 0) {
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
    return zeroed_outside(lanes.live, load_dense(image + lanes.start * stride, count, lanes.ahead));
  }
  real4 out;
  load_ragged(image, stride, count, lanes.start, live, &out);
  return first_channels(out, count);
}

// `gather4` from a table of `rows` rows, for lanes that mostly step through it by two rows or by half a row.
DEVICE real4 gather_evenly(const float* table, i64 rows, int stride, int count, i32 row, mask live) {
  const int first = lane_of(row, 0);
  if (stride != count || !all_lanes(live) || first >= rows - 2 * LANES) return gather4(table, stride, count, row, live);
  const float* from = table + static_cast<i64>(first) * stride;
  if (all_lanes(row == first + (lane_numbers() << 1))) {
    const real4 a = load_dense(from, count), b = load_dense(from + LANES * count, count);
    return {evens(a.x, b.x), evens(a.y, b.y), evens(a.z, b.z), evens(a.w, b.w)};
  }
  if (all_lanes(row == first + (lane_numbers() >> 1))) {
    const real4 a = load_dense(from, count);
    return {zipped<0>(a.x, a.x), zipped<0>(a.y, a.y), zipped<0>(a.z, a.z), zipped<0>(a.w, a.w)};
  }
  return gather4(table, stride, count, row, live);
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

using Bytes = unsigned char __attribute__((vector_size(LANES)));

DEVICE i32 widened(Bytes bytes) {
#if defined(__AVX512F__)
  return i32((Ints)_mm512_cvtepu8_epi32((__m128i)bytes));
#elif defined(__AVX2__)
  return i32((Ints)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)bytes)));
#elif defined(X86)
  const __m128i words = _mm_unpacklo_epi8(_mm_cvtsi32_si128((int)bytes), __m128i{});
  return i32((Ints)_mm_unpacklo_epi16(words, __m128i{}));
#else
  return i32(__builtin_convertvector(bytes, Ints));
#endif
}

DEVICE i32 load_byte(const unsigned char* image, Lanes lanes) {
  Bytes bytes{};
  if (lanes.start >= 0 && lanes.start + LANES <= lanes.end) {
    expect(image + lanes.start + lanes.ahead);
    __builtin_memcpy(&bytes, image + lanes.start, sizeof bytes);
  } else {
    FOR_EACH_LANE(lane, lanes.live) bytes[lane] = image[lanes.start + lane];
  }
  return where(lanes.live, widened(bytes), 0);
}

DEVICE i32 gather_byte(const unsigned char* table, i32 row, mask live) {
  if (!any_lane(live)) return 0;
  if (all_lanes(live && same_as_first_lane(row))) return static_cast<int>(table[lane_of(row, 0)]);
  int rows[LANES];
  store_for_scalars(rows, from_bits(where(live, row, 0)));
  asm("" : "+m"(rows));
  Bytes bytes{};
  _Pragma("GCC unroll 16") for (int lane = 0; lane < LANES; ++lane) bytes[lane] = table[rows[lane]];
  return where(live, widened(bytes), 0);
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
DEVICE void atomic_mark(unsigned char* at) { __atomic_store_n(at, 1, __ATOMIC_RELAXED); }
DEVICE void atomic_set_bits(int* at, int bits) { __atomic_fetch_or(at, bits, __ATOMIC_RELAXED); }
DEVICE void atomic_raise(int* at, int value) {
  int old = __atomic_load_n(at, __ATOMIC_RELAXED);
  while (old < value && !__atomic_compare_exchange_n(at, &old, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

KERNELS_END
