// One group draws one tile of one drawing, and either stores it or adds up its squared error.
#pragma once

#include "kernels/circles/params.h"

#define quotient(a, b) ((a) / (b))
#include "kernels/circles/paint.h"

// Each thread keeps this many pixels of one column, and so reads each circle once for all of them.
#define THREAD_ROWS (CIRCLE_TILE * CIRCLE_TILE / GROUP_SIZE)

DEVICE int lowest_bit(u32 bits) { return (to_bits((float)(bits & (0u - bits))) >> 23) - 127; }

ENTRY_POINT(draw_circles, CircleParams) {
  TAKE_PARAMS(CircleParams, p);
  LOCAL_VARIABLE u32 tile_error;
  const int width = p->grid.width, height = p->grid.height;
  const u32 across = TILES_ALONG(width), tiles = across * TILES_ALONG(height);
  // Excess groups go through the motions with no pixels: PoCL miscompiles a return ahead of a barrier.
  const bool wanted = group_index() / tiles < (u32)p->grid.images;
  const int member = wanted ? group_index() / tiles : 0;
  const int tile_column = group_index() % tiles % across, tile_row = group_index() % tiles / across;
  const int column = tile_column * CIRCLE_TILE + thread_index() % CIRCLE_TILE;
  const int top = tile_row * CIRCLE_TILE + thread_index() / CIRCLE_TILE * THREAD_ROWS;
  const int rows = wanted && column < width ? height - top : 0;
  if (thread_index() == 0) tile_error = 0;

  Pixel pixels[THREAD_ROWS];
  UNROLL
  for (int step = 0; step < THREAD_ROWS; ++step) {
    pixels[step] = unpack_pixel(step < rows ? p->canvas[(top + step) * width + column] : 0);
  }
  GLOBAL const int* drawing = p->drawings + (i64)member * p->drawing_words;
  GLOBAL const int* in_column = drawing + COLUMN_LIST(p->count, tile_column);
  GLOBAL const int* in_row = drawing + ROW_LIST(p->count, width, tile_row);
  for (int word = 0; word < LIST_WORDS(p->count); ++word) {
    for (u32 bits = in_column[word] & in_row[word]; bits != 0; bits &= bits - 1) {
      const Circle circle = ((GLOBAL const Circle*)drawing)[word * 32 + lowest_bit(bits)];
      UNROLL
      for (int step = 0; step < THREAD_ROWS; ++step) {
        pixels[step] = paint_circle(pixels[step], circle, column, top + step, p->smooth_edges, p->translucent);
      }
    }
  }

  u32 error = 0;
  UNROLL
  for (int step = 0; step < THREAD_ROWS; ++step) {
    if (step >= rows) continue;
    const int at = (top + step) * width + column;
    if (p->picture) {
      p->picture[at] = pack_pixel(pixels[step]);
    } else {
      error += squared_difference(pixels[step], unpack_pixel(p->reference[at]));
    }
  }
  group_barrier();
  if (error != 0) atomic_add_local(&tile_error, error);
  group_barrier();
  if (thread_index() == 0 && tile_error != 0) {
    // A 64-bit sum from 32-bit atomics, which every device has: whoever wraps the low word carries.
    const u32 before = atomic_add_u32(p->errors + 2 * member, tile_error);
    if (before + tile_error < before) atomic_add_u32(p->errors + 2 * member + 1, 1);
  }
}
