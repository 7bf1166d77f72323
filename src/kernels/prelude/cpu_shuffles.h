// Moving values between lanes.
#pragma once

KERNELS_BEGIN

using Quad = float __attribute__((vector_size(16)));

DEVICE real load_vector(const void* from) {
  real value;
  __builtin_memcpy(&value.v, from, sizeof value.v);
  return value;
}

DEVICE void store_vector(void* to, real value) { __builtin_memcpy(to, &value.v, sizeof value.v); }

// For a vector that is read back at once, a lane at a time. Intel's processors cannot pass the upper half of a 64-byte
// store straight on to a short load.
DEVICE void store_for_scalars(void* to, real value) {
#ifdef __AVX512F__
  _mm256_storeu_ps(static_cast<float*>(to), _mm512_castps512_ps256(value.v));
  _mm256_storeu_ps(static_cast<float*>(to) + 8, _mm512_extractf32x8_ps(value.v, 1));
#else
  store_vector(to, value);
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

// Each lane's four values side by side.
struct Quads {
  Quad quads[LANES];
  ALWAYS_INLINE explicit Quads(real4 in) {
    const real4 out = transposed_quads(in);
    __builtin_memcpy(quads, &out, sizeof out);
  }
  ALWAYS_INLINE Quad operator[](int lane) const { return quads[(lane & 3) * (LANES / 4) + (lane >> 2)]; }
};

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

// `packed` puts the chosen lanes side by side. `store_packed` stores them so, and needs room for a whole vector.
#ifdef __AVX2__

DEVICE real packed(real value, mask chosen) {
#ifdef __AVX512F__
  return real(_mm512_mask_compress_ps(value.v, chosen.v, value.v));
#else
  const Unsigneds order = packing_orders.of[lane_bits(chosen)] >> (Unsigneds)(lane_numbers().v * 4);
  return real(_mm256_permutevar8x32_ps(value.v, (__m256i)order));
#endif
}

DEVICE void store_packed(void* to, i32 value, mask chosen) { store_vector(to, packed(from_bits(value), chosen)); }

#else

DEVICE void store_packed(void* to, i32 value, mask chosen) {
  auto* next = static_cast<char*>(to);
  UNROLL
  for (int lane = 0; lane < LANES; ++lane) {
    const int one = value.v[lane];
    __builtin_memcpy(next, &one, sizeof one);
    next += chosen.v[lane] & sizeof one;
  }
}

DEVICE real packed(real value, mask chosen) {
  int lanes[2 * LANES]{};
  store_packed(lanes, to_bits(value), chosen);
  return load_vector(lanes);
}

#endif

// `zipped` of two `packed` vectors is `zip(pack(a), pack(b))`. Where one shuffle can do both, packing is left to it.
struct Packer {
  mask chosen;

#ifdef __AVX512F__
  static DEVICE real pack(real value) { return value; }
  template <int half>
  [[nodiscard]] DEVICE real zip(real a, real b) const {
    const real order = packed(from_bits(lane_numbers()), chosen);
    return real(_mm512_permutex2var_ps(a.v, (__m512i)zipped<half>(order, from_bits(to_bits(order) + LANES)).v, b.v));
  }
#else
  [[nodiscard]] DEVICE real pack(real value) const { return packed(value, chosen); }
  template <int half>
  static DEVICE real zip(real a, real b) {
    return zipped<half>(a, b);
  }
#endif
};

DEVICE int count_lanes(mask m) {
  if constexpr (LANES == 4) return static_cast<int>(0x4332322132212110 >> 4 * lane_bits(m) & 7);
  return __builtin_popcount(lane_bits(m));
}

KERNELS_END
