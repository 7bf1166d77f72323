// The sRGB transfer function (IEC 61966-2-1), continued by its straight part below 0 and by its curve above 1. Both
// ways keep 0 and 1 exactly, and pass infinities and NaN on.
#pragma once

#include "kernels/texture/powers.h"

KERNELS_BEGIN

#define SRGB_KNEE 0.04045f
#define SRGB_TOE_SLOPE 12.92f
#define SRGB_LINEAR_KNEE (SRGB_KNEE / SRGB_TOE_SLOPE)
#define SRGB_SCALE 1.055f
#define SRGB_GAMMA 2.4f

// What the curve raises to the power of SRGB_GAMMA.
DEVICE real srgb_base(real encoded) { return mad(encoded - 1.0f, 1.0f / SRGB_SCALE, 1.0f); }

// Up to 1, the two powers are minimax polynomials in a root, which are good to 2 parts in a million.

// The base to the power of SRGB_GAMMA - 1.
DEVICE real srgb_curve_over_base(real base) {
  const real t = sqrt(fmax(base, 0.0f)) - 1.0f;
  const real high = mad(mad(mad(0.15121774f, t, 0.26246735f), t, 0.22186874f), t, 0.06591494f);
  real power = mad(mad(mad(mad(high, t, 0.049135968f), t, -0.07835296f), t, 0.80005366f), t, 1.0f);
  if (any_lane(base > 1.0f))
    power = where(base > 1.0f, fractional_power(clamped(base, 1.0f, REAL_MAX), SRGB_GAMMA - 2.0f), power);
  return base * power;
}

DEVICE real srgb_to_linear(real encoded) {
  const real base = srgb_base(encoded);
  return where(encoded > SRGB_KNEE, base * srgb_curve_over_base(base), encoded * (1.0f / SRGB_TOE_SLOPE));
}

DEVICE real srgb_to_linear_slope(real encoded) {
  return where(encoded > SRGB_KNEE, SRGB_GAMMA / SRGB_SCALE * srgb_curve_over_base(srgb_base(encoded)),
               1.0f / SRGB_TOE_SLOPE);
}

// The inverse of the curve's power.
DEVICE real srgb_root(real light) {
  const real t = sqrt(sqrt(fmax(light, 0.0f))) - 1.0f;
  const real high = mad(mad(mad(-0.092248455f, t, -0.18654801f), t, -0.1832309f), t, -0.059864335f);
  const real root = mad(mad(mad(mad(high, t, -0.08118578f), t, 0.5533223f), t, 1.6665782f), t, 1.0f);
  if (!any_lane(light > 1.0f)) return root;
  return where(light > 1.0f, fractional_power(clamped(light, 1.0f, REAL_MAX), 1.0f / SRGB_GAMMA), root);
}

DEVICE real linear_to_srgb(real light) {
  return where(light > SRGB_LINEAR_KNEE && light <= REAL_MAX, mad(srgb_root(light) - 1.0f, SRGB_SCALE, 1.0f),
               light * SRGB_TOE_SLOPE);
}

DEVICE real linear_to_srgb_slope(real light) {
  return where(light > SRGB_LINEAR_KNEE, SRGB_SCALE / SRGB_GAMMA * srgb_root(light) / light, SRGB_TOE_SLOPE);
}

// How `a * b + c` is rounded: in the quickest way, or alike on every back end.
enum { FUSED, UNFUSED };
DEVICE real mad_as(int rounding, real a, real b, real c) { return rounding == FUSED ? mad(a, b, c) : a * b + c; }

// `srgb_to_linear` of an 8-bit code over 255, and quicker. The curve is a minimax polynomial, which is within 0.004 of
// a code and exact at 255.
DEVICE real srgb_code_to_linear(real code, int rounding) {
  const real x = code * (1.0f / 255);
  const real high =
      mad_as(rounding, mad_as(rounding, mad_as(rounding, -0.082951725f, x, 0.311467f), x, -0.52999514f), x, 0.7671081f);
  const real curve =
      mad_as(rounding, mad_as(rounding, mad_as(rounding, high, x, 0.49907768f), x, 0.034420244f), x, 0.0008738852f);
  return where(code > 255 * SRGB_KNEE, curve, x * (1.0f / SRGB_TOE_SLOPE));
}

// The nearest code, for light from 0 to 1. The last step has the same bits on every back end, and so has the result.
DEVICE i32 linear_to_srgb_code(real light) {
  const real below = floor(255.0f * linear_to_srgb(light));
  return to_int(below) + where(light >= srgb_code_to_linear(below + 0.5f, UNFUSED), 1, 0);
}

// The same for a colour, whose alpha is linear either way.
DEVICE real4 decoded_color(real4 c) {
  return make4(srgb_to_linear(c.x), srgb_to_linear(c.y), srgb_to_linear(c.z), c.w);
}
DEVICE real4 encoded_color(real4 c) {
  return make4(linear_to_srgb(c.x), linear_to_srgb(c.y), linear_to_srgb(c.z), c.w);
}

KERNELS_END
