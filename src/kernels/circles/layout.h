// A drawing as every back end reads it, in 32-bit words. This file is also valid GLSL.
//
// First come the circles. Then each column of tiles, and after those each row of tiles, has a list with one bit for
// each circle that may reach it. A tile thus finds its circles, in drawing order, by and-ing two lists.
#pragma once

#define CIRCLE_WORDS 13
#define CIRCLE_TILE 32
#define TILES_ALONG(pixels) (((pixels) + CIRCLE_TILE - 1) / CIRCLE_TILE)
#define LIST_WORDS(count) (((count) + 31) / 32)
#define COLUMN_LIST(count, tile_column) (CIRCLE_WORDS * (count) + LIST_WORDS(count) * (tile_column))
#define ROW_LIST(count, width, tile_row) COLUMN_LIST(count, TILES_ALONG(width) + (tile_row))

// The most that leaves room for a byte in a signed word.
#define INK_BITS 23

struct Circle {
  // The pixel nearest the centre, and the rest of the way in 1/65536 of a pixel.
  int column, row;
  int fraction_x, fraction_y;
  // radius^2 - fraction_x^2 - fraction_y^2 in square pixels: its floor, and the next 15 bits.
  int limit, limit_fraction;
  // Premultiplied bytes, and the opacity, with INK_BITS bits after the point.
  int red, green, blue, opacity;
  // For smooth edges.
  float radius, slope, peak;
};
#ifndef ANYRAST_GLSL
typedef struct Circle Circle;
#endif
