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

// The base to the power of SRGB_GAMMA - 1.
DEVICE real srgb_curve_over_base(real base) {
  return base * fractional_power(clamped(base, SRGB_KNEE, REAL_MAX), SRGB_GAMMA - 2.0f);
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
  return fractional_power(clamped(light, SRGB_LINEAR_KNEE, REAL_MAX), 1.0f / SRGB_GAMMA);
}

DEVICE real linear_to_srgb(real light) {
  return where(light > SRGB_LINEAR_KNEE && light <= REAL_MAX, mad(srgb_root(light) - 1.0f, SRGB_SCALE, 1.0f),
               light * SRGB_TOE_SLOPE);
}

DEVICE real linear_to_srgb_slope(real light) {
  return where(light > SRGB_LINEAR_KNEE, SRGB_SCALE / SRGB_GAMMA * srgb_root(light) / light, SRGB_TOE_SLOPE);
}

// `srgb_to_linear` of an 8-bit code over 255: several times quicker, and with the same bits on every back end. The
// curve is a minimax polynomial, which is within 0.004 of a code and exact at 255.
DEVICE real srgb_code_to_linear(real code) {
  const real x = code * (1.0f / 255);
  const real high = ((-0.082951725f * x + 0.311467f) * x - 0.52999514f) * x + 0.7671081f;
  return where(x > SRGB_KNEE, ((high * x + 0.49907768f) * x + 0.034420244f) * x + 0.0008738852f,
               x * (1.0f / SRGB_TOE_SLOPE));
}

// The nearest code, for light from 0 to 1. The last step has the same bits on every back end, and so has the result.
DEVICE i32 linear_to_srgb_code(real light) {
  const real below = floor(255.0f * linear_to_srgb(light));
  return to_int(below) + where(light >= srgb_code_to_linear(below + 0.5f), 1, 0);
}

// The same for a colour, whose alpha is linear either way.
DEVICE real4 decoded_color(real4 c) {
  return make4(srgb_to_linear(c.x), srgb_to_linear(c.y), srgb_to_linear(c.z), c.w);
}
DEVICE real4 encoded_color(real4 c) {
  return make4(linear_to_srgb(c.x), linear_to_srgb(c.y), linear_to_srgb(c.z), c.w);
}

KERNELS_END
