// Logarithms and powers from plain arithmetic, which every back end has. They are good to a few units in the last
// place.
#pragma once

KERNELS_BEGIN

#define LOG2_OF_E 1.4426950408889634f

// For a positive, normal, finite number. Exact at powers of two.
DEVICE real log2_of_normal(real x) {
  const i32 exponent = (to_bits(x) - to_bits(0.70710678f)) >> 23;
  const real t = from_bits(to_bits(x) - exponent * (1 << 23)) - 1.0f, t2 = t * t;
  // A minimax polynomial, by Estrin's scheme: a lookup waits for its level.
  const real low = mad(mad(-0.36023957f, t, 0.48092324f), t2, mad(-0.7213528f, t, 1.4426949f));
  const real high = mad(mad(-0.14581324f, t, 0.23404542f), t2, mad(-0.24887758f, t, 0.28709838f));
  return mad(mad(high, t2 * t2, low), t, to_real(exponent));
}

// Zero gives minus infinity.
DEVICE real log2_of(real x) { return where(x < 0x1p-126f, -REAL_INFINITY, where(is_finite(x), log2_of_normal(x), x)); }

// For exponents from -126 to 127. Exact at whole ones.
DEVICE real exp2_of(real x) {
  const real whole = floor(x + 0.5f), t = (x - whole) * (1.0f / LOG2_OF_E);
  const real tail = mad(mad(mad(1.0f / 720, t, 1.0f / 120), t, 1.0f / 24), t, 1.0f / 6);
  return mad(mad(mad(tail, t, 0.5f), t, 1.0f), t, 1.0f) * from_bits((to_int(whole) + 127) << 23);
}

// For a positive, normal, finite base and an exponent between -0.98 and 0.98.
DEVICE real fractional_power(real base, float exponent) { return exp2_of(log2_of_normal(base) * exponent); }

KERNELS_END
