// Choosing a mip level from a pixel's footprint on the texture.
#pragma once

#include "kernels/texture/powers.h"

KERNELS_BEGIN

// The ellipse that a pixel covers, in texels of level 0.
typedef struct {
  real4 axes;  // du/dX, du/dY, dv/dX, dv/dY
  real half_difference, product, radius;
  real major_squared;
} Footprint;

DEVICE real4 in_texels(real4 derivatives, int width, int height) {
  return make4(derivatives.x * (float)width, derivatives.y * (float)width, derivatives.z * (float)height,
               derivatives.w * (float)height);
}

DEVICE Footprint footprint_of(real4 axes) {
  const real along_x = axes.x * axes.x + axes.z * axes.z, along_y = axes.y * axes.y + axes.w * axes.w;
  Footprint footprint;
  footprint.axes = axes;
  footprint.half_difference = 0.5f * (along_x - along_y);
  footprint.product = axes.x * axes.y + axes.z * axes.w;
  footprint.radius =
      sqrt(footprint.half_difference * footprint.half_difference + footprint.product * footprint.product);
  footprint.major_squared = 0.5f * (along_x + along_y) + footprint.radius;
  return footprint;
}

// False only where the level is surely below zero. The axes' squares add up to no less than the major one's.
DEVICE mask may_exceed_a_texel(real4 axes) { return !(dot4(axes, axes) < 0.999f); }

// The level at which the footprint's major axis is one texel long.
DEVICE real footprint_level(Footprint footprint) { return 0.5f * log2_of(footprint.major_squared); }

// The gradient of the axes. It is zero where it has no finite value, as for a round footprint.
DEVICE real4 footprint_level_backward(Footprint f, real grad_level) {
  const real scale = 0.5f * LOG2_OF_E / f.major_squared;
  const real per_radius = 1.0f / f.radius, stretch = f.half_difference * per_radius, shear = f.product * per_radius;
  const real4 slope =
      scale4(make4(f.axes.x * (1.0f + stretch) + f.axes.y * shear, f.axes.y * (1.0f - stretch) + f.axes.x * shear,
                   f.axes.z * (1.0f + stretch) + f.axes.w * shear, f.axes.w * (1.0f - stretch) + f.axes.z * shear),
             scale);
  return where4(is_finite(slope.x + slope.y + slope.z + slope.w), scale4(slope, grad_level), zero4());
}

KERNELS_END
