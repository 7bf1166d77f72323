// What the fitter hands to its vector loops. Colours are premultiplied and run from 0 to 1.
#pragma once

namespace anyrast::circles {

constexpr int cell_side = 4;
constexpr int cell_pixels = cell_side * cell_side;
/// 8 x 8 cells, so that the cells which a disc touches fit in one 64-bit word.
constexpr int tile_side_cells = 8;
constexpr int tile_cells = tile_side_cells * tile_side_cells;
constexpr int tile_side = tile_side_cells * cell_side;

/// A square of pixels, one plane for each of R, G, B and A. Squares waste fewer lanes on a small disc than rows do.
struct alignas(64) Cell {
  float plane[4][cell_pixels];
};

struct Tile {
  Cell cells[tile_cells];
};

/// A circle in the pixels of the level being fitted, or the gradient with respect to one.
struct Disc {
  float x, y, radius;
  float color[3];
  float opacity;
};

struct DiscSlope {
  /// Half the gradient of the squared error, negated.
  Disc downhill;
  /// How much the squared error would rise without the disc.
  float worth;
};

struct TileSlope {
  float error;
  float background_downhill[3];
};

/// Discs `discs[order[0]]` (lowest) to `discs[order[count - 1]]`, seen from the tile whose first pixel is (left, top).
struct TileStack {
  const Disc* discs;
  const int* order;
  int count;
  int left, top;
};

struct PaintTile {
  TileStack stack;
  Tile* canvas;
};

struct DifferentiateTile {
  TileStack stack;
  const Tile* target;
  /// What lies under the discs: `base`, or where that is null the opaque colour `background`.
  const Tile* base;
  const float* background;
  /// The picture's size. Pixels count in proportion to their area inside it.
  float width, height;
  bool has_alpha;
  bool measure_worth;
  /// Scratch for `stack.count` tiles and as many words.
  Cell* tape;
  unsigned long long* touched;
  DiscSlope* slopes;
  TileSlope* total;
};

}  // namespace anyrast::circles
