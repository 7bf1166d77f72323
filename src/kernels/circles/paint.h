// Coverage and blending of one circle at one pixel, for every back end. This file is also valid GLSL.
#pragma once

#include "kernels/circles/edge.h"

KERNELS_BEGIN

// Either straight bytes, or ink: premultiplied, with INK_BITS bits after the point.
struct Pixel {
  i32 red, green, blue, alpha;
};
#ifndef ANYRAST_GLSL
typedef struct Pixel Pixel;
#endif

DEVICE Pixel make_pixel(i32 red, i32 green, i32 blue, i32 alpha) {
  Pixel pixel;
  pixel.red = red, pixel.green = green, pixel.blue = blue, pixel.alpha = alpha;
  return pixel;
}
DEVICE Pixel where_pixel(mask m, Pixel a, Pixel b) {
  return make_pixel(where(m, a.red, b.red), where(m, a.green, b.green), where(m, a.blue, b.blue),
                    where(m, a.alpha, b.alpha));
}
DEVICE Pixel unpack_pixel(i32 word) {
  return make_pixel(word & 255, word >> 8 & 255, word >> 16 & 255, word >> 24 & 255);
}
DEVICE i32 pack_pixel(Pixel pixel) { return pixel.red | pixel.green << 8 | pixel.blue << 16 | pixel.alpha << 24; }

// Exactly (dx - fraction_x)^2 + (dy - fraction_y)^2 <= radius^2 in 16.16, multiplied out so that 32 bits suffice for
// offsets below 32768.
DEVICE mask covers(Circle circle, i32 dx, int dy) {
  return dx * dx - circle.limit + dy * dy <=
         (dx * circle.fraction_x + circle.limit_fraction + dy * circle.fraction_y) >> 15;
}

DEVICE Pixel solid_ink(Circle circle) { return make_pixel(circle.red, circle.green, circle.blue, circle.opacity); }

DEVICE Pixel smooth_ink(Circle circle, i32 dx, int dy) {
  real x = to_real(dx) - to_real(circle.fraction_x) * (1.0f / 65536.0f);
  real y = to_real(dy) - to_real(circle.fraction_y) * (1.0f / 65536.0f);
  real coverage = SMOOTH_COVERAGE(x, y, circle.slope, circle.peak);
  return make_pixel(to_int(coverage * to_real(circle.red)), to_int(coverage * to_real(circle.green)),
                    to_int(coverage * to_real(circle.blue)), to_int(coverage * to_real(circle.opacity)));
}

DEVICE i32 mix_opaque(i32 under, i32 ink, i32 kept) {
  return (under * kept + (ink + (1 << (INK_BITS - 1)))) >> INK_BITS;
}

DEVICE Pixel over_opaque(Pixel under, Pixel ink) {
  i32 kept = (1 << INK_BITS) - ink.alpha;
  return make_pixel(mix_opaque(under.red, ink.red, kept), mix_opaque(under.green, ink.green, kept),
                    mix_opaque(under.blue, ink.blue, kept), under.alpha);
}

DEVICE i32 mix_translucent(i32 under, i32 ink, i32 kept, i32 total) {
  return where(total == 0, under, min(quotient((ink >> 8) * 255 + under * kept + (total >> 1), max(total, 1)), 255));
}

// Porter and Duff's "over". The ink gives up eight bits to make room for the alpha underneath.
DEVICE Pixel over_translucent(Pixel under, Pixel ink) {
  i32 opacity = (ink.alpha + 128) >> 8;
  i32 kept = under.alpha * ((1 << (INK_BITS - 8)) - opacity);
  i32 total = opacity * 255 + kept;
  Pixel mixed =
      make_pixel(mix_translucent(under.red, ink.red, kept, total), mix_translucent(under.green, ink.green, kept, total),
                 mix_translucent(under.blue, ink.blue, kept, total), (total + (1 << (INK_BITS - 9))) >> (INK_BITS - 8));
  return where_pixel(under.alpha == 255, over_opaque(under, ink), mixed);
}

DEVICE Pixel over(Pixel under, Pixel ink, bool translucent) {
  return translucent ? over_translucent(under, ink) : over_opaque(under, ink);
}

DEVICE Pixel paint_circle(Pixel under, Circle circle, i32 column, int row, bool smooth_edges, bool translucent) {
  i32 dx = column - circle.column;
  int dy = row - circle.row;
  if (smooth_edges) return over(under, smooth_ink(circle, dx, dy), translucent);
  return where_pixel(covers(circle, dx, dy), over(under, solid_ink(circle), translucent), under);
}

DEVICE i32 squared_difference(Pixel first, Pixel second) {
  i32 red = first.red - second.red, green = first.green - second.green, blue = first.blue - second.blue;
  return red * red + green * green + blue * blue;
}

KERNELS_END
