// The renderer's vector loops. A tile is drawn in strips one vector wide, down which a circle is a single run.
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

DEVICE Pixel load_pixels(const int* from) { return unpack_pixel(to_bits(load_vector(from))); }

DEVICE void store_pixels(int* to, int count, Pixel pixels) {
  const i32 words = pack_pixel(pixels);
  if (count >= LANES) {
    store_vector(to, from_bits(words));
  } else {
    __builtin_memcpy(to, &words.v, count * sizeof(int));
  }
}

constexpr int tile_strips = CIRCLE_TILE / LANES;

struct DrawnTile {
  int left, top, columns, rows;
  Pixel strips[tile_strips][CIRCLE_TILE];
};

struct Rows {
  int first, end;
};

/// Where a circle crosses a strip: the rows that it may reach, and those that it surely covers.
struct Crossing {
  const Circle* circle;
  int strip;
  Rows reached, covered;
};

/// The tile's rows within `radius` of the circle's pixel, `across` columns from it.
DEVICE Rows chord(const DrawnTile& tile, const Circle& circle, float radius, int across) {
  const auto gap = static_cast<float>(across);
  const int half = static_cast<int>(__builtin_sqrtf(__builtin_fabsf((radius - gap) * (radius + gap))));
  const int row = circle.row - tile.top;
  return {max(row - half, 0), min(row + half + 1, tile.rows) & -static_cast<int>(gap <= radius)};
}

/// Has no branches, so that the square roots of one circle overlap with those of the next.
DEVICE Crossing* list_crossings(const DrawnTile& tile, const Circle& circle, Crossing* next) {
  // Enough for the smooth edge, and for the centre's distance from its pixel.
  constexpr float margin = 1.25f;
  UNROLL
  for (int strip = 0; strip < tile_strips; ++strip) {
    const int to_left = circle.column - (tile.left + strip * LANES), to_right = LANES - 1 - to_left;
    const Rows reached = chord(tile, circle, circle.radius + margin, max(-min(to_left, to_right), 0));
    *next = {&circle, strip, reached, chord(tile, circle, circle.radius - margin, max(to_left, to_right))};
    next += reached.first < reached.end;
  }
  return next;
}

template <bool smooth_edges, bool translucent>
DEVICE void paint_crossing(DrawnTile& tile, const Crossing& crossing) {
  // Neither this nor `pixels` is const, or GCC would keep copies in memory.
  Circle circle = *crossing.circle;
  const i32 columns = lane_numbers() + (tile.left + crossing.strip * LANES);
  const int top = tile.top;
  Pixel* strip = tile.strips[crossing.strip];
  int y = crossing.reached.first;
  const auto paint_to = [&](int end, auto painted) ALWAYS_INLINE {
    for (; y < end; ++y) {
      Pixel pixels = painted();
      strip[y].red = pixels.red, strip[y].green = pixels.green, strip[y].blue = pixels.blue;
      if (translucent) strip[y].alpha = pixels.alpha;
    }
  };
  const auto at_edge = [&]() ALWAYS_INLINE {
    return paint_circle(strip[y], circle, columns, top + y, smooth_edges, translucent);
  };
  if (!smooth_edges && crossing.covered.first < crossing.covered.end) {
    paint_to(crossing.covered.first, at_edge);
    paint_to(crossing.covered.end, [&]() ALWAYS_INLINE { return over(strip[y], solid_ink(circle), translucent); });
  }
  paint_to(crossing.reached.end, at_edge);
}

template <bool smooth_edges, bool translucent>
OUT_OF_LINE void paint_drawing(DrawnTile& tile, const int* drawing, int count, int width) {
  const int* in_column = drawing + COLUMN_LIST(count, tile.left / CIRCLE_TILE);
  const int* in_row = drawing + ROW_LIST(count, width, tile.top / CIRCLE_TILE);
  constexpr int words_at_once = 4;
  Crossing crossings[words_at_once * 32 * tile_strips];
  for (int word = 0; word < LIST_WORDS(count);) {
    Crossing* end = crossings;
    for (const int last = min(word + words_at_once, LIST_WORDS(count)); word < last; ++word) {
      for (unsigned bits = in_column[word] & in_row[word]; bits != 0; bits &= bits - 1) {
        end = list_crossings(tile, reinterpret_cast<const Circle*>(drawing)[word * 32 + __builtin_ctz(bits)], end);
      }
    }
    for (const Crossing* crossing = crossings; crossing != end; ++crossing) {
      paint_crossing<smooth_edges, translucent>(tile, *crossing);
    }
  }
}

/// Stores the tile in `p.picture`, or without one returns its squared error.
/// `p.canvas` and `p.reference` hold whole tiles one after another, which the processor fetches ahead.
int draw_circle_tile(const CircleParams& p, int tile_column, int tile_row) {
  const int width = p.grid.width;
  const int first_word = (tile_row * TILES_ALONG(width) + tile_column) * CIRCLE_TILE * CIRCLE_TILE;
  DrawnTile tile;
  tile.left = tile_column * CIRCLE_TILE, tile.top = tile_row * CIRCLE_TILE;
  tile.columns = min(CIRCLE_TILE, width - tile.left), tile.rows = min(CIRCLE_TILE, p.grid.height - tile.top);
  const int columns = tile.columns, rows = tile.rows;
  const auto for_vectors = [&](auto visit) ALWAYS_INLINE {
    for (int y = 0; y < rows; ++y) {
      UNROLL
      for (int strip = 0; strip < tile_strips; ++strip) visit(tile.strips[strip][y], strip * LANES, y);
    }
  };

  const int* canvas = p.canvas + first_word;
  for_vectors([&](Pixel& pixels, int x, int y) ALWAYS_INLINE { pixels = load_pixels(&canvas[y * CIRCLE_TILE + x]); });
  const auto paint = p.smooth_edges ? (p.translucent ? paint_drawing<true, true> : paint_drawing<true, false>)
                                    : (p.translucent ? paint_drawing<false, true> : paint_drawing<false, false>);
  paint(tile, p.drawings, p.count, width);
  if (p.picture != nullptr) {
    int* corner = &p.picture[tile.top * width + tile.left];
    for_vectors([&](Pixel& pixels, int x, int y) ALWAYS_INLINE {
      if (x < columns) store_pixels(&corner[y * width + x], columns - x, pixels);
    });
    return 0;
  }
  const int* reference = p.reference + first_word;
  i32 errors = 0;
  for_vectors([&](Pixel& pixels, int x, int y) ALWAYS_INLINE {
    const i32 error = squared_difference(pixels, load_pixels(&reference[y * CIRCLE_TILE + x]));
    errors = errors + where(lane_numbers() < columns - x, error, 0);
  });
  int error = 0;
  for (int lane = 0; lane < LANES; ++lane) error += lane_of(errors, lane);
  return error;
}

KERNELS_END
