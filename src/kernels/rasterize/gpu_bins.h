// A GPU's bins. Their size is fixed before anything runs: a cell that is full passes the entry up a level, and the
// top level has room for everything. An entry found at two levels is merely drawn twice.
#pragma once

#include "kernels/rasterize/stages.h"

DEVICE GLOBAL u32* image_counts(const RasterParams* p, int image) {
  return (GLOBAL u32*)p->scratch + p->bins.counts + (i64)image * p->bins.counts_per_image;
}

DEVICE GLOBAL u32* piece_counter(const RasterParams* p, int image) {
  return image_counts(p, image) + p->bins.counts_per_image - 1;
}

DEVICE GLOBAL float* image_pieces(const RasterParams* p, int image) {
  return (GLOBAL float*)p->scratch + p->bins.pieces + (i64)image * p->bins.piece_capacity * PIECE_FLOATS;
}

DEVICE GLOBAL int* cell_entries(const RasterParams* p, int image, BinLevel level, int cell) {
  return p->scratch + p->bins.entries + image * p->bins.entries_per_image + level.first_entry +
         (i64)cell * level.capacity;
}

DEVICE int cell_shift(int level) { return GPU_TILE_SHIFT + LEVEL_SHIFT * level; }

DEVICE void add_to_bins(const RasterParams* p, int image, int entry, Box box) {
  for (int index = 0; index < p->bins.levels; ++index) {
    const int shift = cell_shift(index);
    const Box cells = make_box(box.left >> shift, box.top >> shift, box.right >> shift, box.bottom >> shift);
    if (max(cells.right - cells.left, cells.bottom - cells.top) >= WIDEST_SPAN) continue;
    const BinLevel level = p->bins.level[index];
    bool fits = true;
    for (int row = cells.top; row <= cells.bottom && fits; ++row) {
      // A row's counters are asked for together, so that their latencies overlap.
      const int first = row * level.across + cells.left;
      u32 slot[WIDEST_SPAN];
      UNROLL
      for (int step = 0; step < WIDEST_SPAN; ++step) {
        if (step > cells.right - cells.left) break;
        slot[step] = atomic_add_u32(image_counts(p, image) + level.first_count + first + step, 1);
      }
      UNROLL
      for (int step = 0; step < WIDEST_SPAN; ++step) {
        if (step > cells.right - cells.left) break;
        if (slot[step] < (u32)level.capacity) {
          cell_entries(p, image, level, first + step)[slot[step]] = entry;
        } else {
          fits = false;
        }
      }
    }
    if (fits) return;
  }
}

DEVICE int cell_at(BinLevel level, int index, int column, int row) {
  return (row >> cell_shift(index)) * level.across + (column >> cell_shift(index));
}

DEVICE int cell_size(const RasterParams* p, int image, BinLevel level, int cell) {
  return (int)min(read_only(image_counts(p, image) + level.first_count + cell), (u32)level.capacity);
}

// A tile's entries are those of its cell at every level, one level after another.
DEVICE int tile_entry_count(const RasterParams* p, int image, int column, int row) {
  int total = 0;
  for (int index = 0; index < p->bins.levels; ++index) {
    total += cell_size(p, image, p->bins.level[index], cell_at(p->bins.level[index], index, column, row));
  }
  return total;
}

DEVICE int tile_entry(const RasterParams* p, int image, int column, int row, int number) {
  for (int index = 0;; ++index) {
    const BinLevel level = p->bins.level[index];
    const int cell = cell_at(level, index, column, row), size = cell_size(p, image, level, cell);
    if (number < size) return cell_entries(p, image, level, cell)[number];
    number -= size;
  }
}
