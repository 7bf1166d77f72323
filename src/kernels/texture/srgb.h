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

// The same for a colour, whose alpha is linear either way.
DEVICE real4 decoded_color(real4 c) {
  return make4(srgb_to_linear(c.x), srgb_to_linear(c.y), srgb_to_linear(c.z), c.w);
}
DEVICE real4 encoded_color(real4 c) {
  return make4(linear_to_srgb(c.x), linear_to_srgb(c.y), linear_to_srgb(c.z), c.w);
}

KERNELS_END
