// Logarithms and powers from plain arithmetic, which every back end has. They are good to a few units in the last
// place.
#pragma once

KERNELS_BEGIN

#define LOG2_OF_E 1.4426950408889634f

// For a positive, normal, finite number. Exact at powers of two.
DEVICE real log2_of_normal(real x) {
  const i32 exponent = (to_bits(x) - to_bits(0.70710678f)) >> 23;
  const real near_one = from_bits(to_bits(x) - exponent * (1 << 23));
  const real t = (near_one - 1.0f) / (near_one + 1.0f), t2 = t * t;
  const real series = mad(mad(mad(mad(1.0f / 9, t2, 1.0f / 7), t2, 1.0f / 5), t2, 1.0f / 3), t2, 1.0f);
  return mad(2 * LOG2_OF_E * t, series, to_real(exponent));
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
