// Texels of four bytes, red in the lowest. Unless FUSED, these functions give the same bits on every back end.
#pragma once

#include "kernels/texture/srgb.h"

KERNELS_BEGIN

// From 0 to 255.
DEVICE real code_in(i32 texel, int channel) { return to_real(texel >> 8 * channel & 255); }

DEVICE real4 unpacked_texel(i32 texel, bool is_color, int rounding) {
  const real4 code = make4(code_in(texel, 0), code_in(texel, 1), code_in(texel, 2), code_in(texel, 3));
  if (!is_color) return scale4(code, 1.0f / 255);
  return make4(srgb_code_to_linear(code.x, rounding), srgb_code_to_linear(code.y, rounding),
               srgb_code_to_linear(code.z, rounding), code.w * (1.0f / 255));
}

DEVICE i32 texel_of_codes(i32 red, i32 green, i32 blue, i32 alpha) {
  return wrapping_dot(alpha, 1 << 24, blue, 1 << 16, green << 8 | red);
}

DEVICE i32 nearest_code(real value, bool is_color) {
  if (is_color) return linear_to_srgb_code(value);
  return to_int(255.0f * value + 0.5f);
}

DEVICE i32 packed_texel(real4 value, bool is_color) {
  return texel_of_codes(nearest_code(value.x, is_color), nearest_code(value.y, is_color),
                        nearest_code(value.z, is_color), nearest_code(value.w, false));
}

KERNELS_END
