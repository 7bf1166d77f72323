// The renderer's vector loops. A tile is drawn in strips one vector wide, so that no row starts or ends a loop.
#pragma once

#include "kernels/circles/params.h"

KERNELS_BEGIN

// Doubles divide 32-bit integers exactly, and unlike integers they do so in vectors.
DEVICE i32 quotient(i32 a, i32 b) {
  using Doubles = double __attribute__((vector_size(8 * LANES)));
  return i32(
      __builtin_convertvector(__builtin_convertvector(a.v, Doubles) / __builtin_convertvector(b.v, Doubles), Ints));
}

KERNELS_END

#include "kernels/circles/paint.h"

KERNELS_BEGIN

DEVICE Pixel load_pixels(const int* from, int count) {
  if (count >= LANES) return unpack_pixel(to_bits(load_vector(from)));
  i32 words = 0;
  __builtin_memcpy(&words.v, from, count * sizeof(int));
  return unpack_pixel(words);
}

DEVICE void store_pixels(int* to, int count, Pixel pixels) {
  const i32 words = pack_pixel(pixels);
  if (count >= LANES) {
    store_vector(to, from_bits(words));
  } else {
    __builtin_memcpy(to, &words.v, count * sizeof(int));
  }
}

struct DrawnTile {
  int left, top, columns, rows;
  Pixel strips[CIRCLE_TILE / LANES][CIRCLE_TILE];
};

template <bool smooth_edges, bool translucent>
DEVICE void paint_strips(DrawnTile& tile, const Circle circle) {
  // Enough for the smooth edge, and for the centre's distance from its pixel.
  const float reach = circle.radius + 1.25f;
  for (int x = 0; x < tile.columns; x += LANES) {
    const int left = tile.left + x;
    const auto gap = static_cast<float>(max(max(left - circle.column, circle.column - (left + LANES - 1)), 0));
    if (gap > reach) continue;
    const int half_chord = static_cast<int>(__builtin_sqrtf((reach - gap) * (reach + gap)));
    const int end = min(circle.row + half_chord + 1 - tile.top, tile.rows);
    Pixel* strip = tile.strips[x / LANES];
    for (int y = max(circle.row - half_chord - tile.top, 0); y < end; ++y) {
      // Not const, or GCC would keep a copy in memory.
      Pixel painted = paint_circle(strip[y], circle, lane_numbers() + left, tile.top + y, smooth_edges, translucent);
      strip[y].red = painted.red, strip[y].green = painted.green, strip[y].blue = painted.blue;
      if (translucent) strip[y].alpha = painted.alpha;
    }
  }
}

template <bool smooth_edges, bool translucent>
OUT_OF_LINE void paint_drawing(DrawnTile& tile, const int* drawing, int count, int width) {
  const int* in_column = drawing + COLUMN_LIST(count, tile.left / CIRCLE_TILE);
  const int* in_row = drawing + ROW_LIST(count, width, tile.top / CIRCLE_TILE);
  for (int word = 0; word < LIST_WORDS(count); ++word) {
    for (unsigned bits = in_column[word] & in_row[word]; bits != 0; bits &= bits - 1) {
      Circle circle;
      __builtin_memcpy(&circle, drawing + (word * 32 + __builtin_ctz(bits)) * CIRCLE_WORDS, sizeof circle);
      paint_strips<smooth_edges, translucent>(tile, circle);
    }
  }
}

// Stores the tile in `p.picture`, or without one returns its squared error.
int draw_circle_tile(const CircleParams& p, int tile_column, int tile_row) {
  const int width = p.grid.width;
  DrawnTile tile;
  tile.left = tile_column * CIRCLE_TILE, tile.top = tile_row * CIRCLE_TILE;
  tile.columns = min(CIRCLE_TILE, width - tile.left), tile.rows = min(CIRCLE_TILE, p.grid.height - tile.top);
  const auto for_vectors = [&](auto visit) ALWAYS_INLINE {
    const int corner = tile.top * width + tile.left, rows = tile.rows, columns = tile.columns;
    for (int x = 0; x < columns; x += LANES) {
      for (int y = 0; y < rows; ++y) visit(tile.strips[x / LANES][y], corner + y * width + x, columns - x);
    }
  };

  for_vectors([&](Pixel& pixels, int at, int count) ALWAYS_INLINE { pixels = load_pixels(p.canvas + at, count); });
  const auto paint = p.smooth_edges ? (p.translucent ? paint_drawing<true, true> : paint_drawing<true, false>)
                                    : (p.translucent ? paint_drawing<false, true> : paint_drawing<false, false>);
  paint(tile, p.drawings, p.count, width);
  if (p.picture != nullptr) {
    for_vectors([&](Pixel& pixels, int at, int count) ALWAYS_INLINE { store_pixels(p.picture + at, count, pixels); });
    return 0;
  }
  i32 errors = 0;
  for_vectors([&](Pixel& pixels, int at, int count) ALWAYS_INLINE {
    errors =
        errors + where(lane_numbers() < count, squared_difference(pixels, load_pixels(p.reference + at, count)), 0);
  });
  int error = 0;
  for (int lane = 0; lane < LANES; ++lane) error += lane_of(errors, lane);
  return error;
}

KERNELS_END
