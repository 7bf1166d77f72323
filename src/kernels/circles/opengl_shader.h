// The fragment shader: each fragment draws all the circles of its pixel, as OpenGL's own blending rounds differently
// from one card to the next. Row 0 of the picture is row 0 of the textures and of the framebuffer.
#pragma once

#include "kernels/circles/layout.h"
#include "kernels/circles/paint.h"

uniform isampler2D drawing;
uniform isampler2D canvas;
uniform int count;
uniform bool smooth_edges;
uniform bool translucent;
out int painted;

int word(int at) {
  int pitch = textureSize(drawing, 0).x;
  // The pitch is a power of two.
  return texelFetch(drawing, ivec2(at & (pitch - 1), at >> findLSB(pitch)), 0).r;
}

Circle circle_at(int at) {
  return Circle(word(at), word(at + 1), word(at + 2), word(at + 3), word(at + 4), word(at + 5), word(at + 6),
                word(at + 7), word(at + 8), word(at + 9), intBitsToFloat(word(at + 10)), intBitsToFloat(word(at + 11)),
                intBitsToFloat(word(at + 12)));
}

void main() {
  ivec2 at = ivec2(gl_FragCoord.xy);
  Pixel pixel = unpack_pixel(texelFetch(canvas, at, 0).r);
  int in_column = COLUMN_LIST(count, at.x / CIRCLE_TILE);
  int in_row = ROW_LIST(count, textureSize(canvas, 0).x, at.y / CIRCLE_TILE);
  for (int index = 0; index < LIST_WORDS(count); ++index) {
    for (int bits = word(in_column + index) & word(in_row + index); bits != 0; bits &= bits - 1) {
      Circle circle = circle_at((index * 32 + findLSB(bits)) * CIRCLE_WORDS);
      pixel = paint_circle(pixel, circle, at.x, at.y, smooth_edges, translucent);
    }
  }
  painted = pack_pixel(pixel);
}
