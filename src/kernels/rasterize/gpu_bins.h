// A GPU's bins: a loose grid with levels of cells, each twice as wide as the one before, from tiles upwards.
//
// A triangle makes one entry, in the cell of its top left corner, at the first level where it stays within that cell
// and the next each way. So a tile looks at four cells of each level, and the number of entries is known beforehand.
// Their places are not: each cell has one page of its own, and finds more in a hash table of spare pages, which has
// room for every entry even if all fall in one cell.
#pragma once

#include "kernels/rasterize/stages.h"

#define MOST_POINTERS 24

enum { TILE_SIDE = 1 << GPU_TILE_SHIFT, CELLS_PER_LEVEL = 4, PROBE_BITS = 11 };

typedef struct __attribute__((aligned(8))) {
  int entry;
  u32 box;  // Left, top, right and bottom, from the lowest byte.
} BinEntry;

DEVICE GLOBAL u32* image_counts(const RasterParams* p, int image) {
  return (GLOBAL u32*)p->scratch + p->bins.counts + (i64)image * p->bins.counts_per_image;
}

DEVICE GLOBAL u32* piece_counter(const RasterParams* p, int image) {
  return image_counts(p, image) + p->bins.counts_per_image - 1;
}

DEVICE GLOBAL float* image_pieces(const RasterParams* p, int image) {
  return (GLOBAL float*)p->scratch + p->bins.pieces + (i64)image * p->bins.piece_capacity * PIECE_FLOATS;
}

DEVICE int cells_at(int level, int tiles) { return ((tiles - 1) >> level) + 1; }

DEVICE int cell_number(const RasterParams* p, int level, int column, int row) {
  int first = 0;
  NO_UNROLL
  for (int below = 0; below < level; ++below) {
    first += cells_at(below, p->bins.tiles_across) * cells_at(below, p->bins.tiles_down);
  }
  return first + row * cells_at(level, p->bins.tiles_across) + column;
}

// A well-mixed number below `size`.
DEVICE u32 hashed(u32 key, u32 size) {
  key = (key ^ key >> 15) * 0x9E3779B1u;
  key = (key ^ key >> 15) * 0x85EBCA6Bu;
  return (u32)((u64)(key ^ key >> 13) * size >> 32);
}

// Which spare page is number `page` of the cell. All who ask try the same places in turn, and an owner never changes,
// so they agree without waiting for each other. An owner is a cell and a count of tries; the place implies the page.
// A third of the table stays free, so the count does not outgrow its bits.
DEVICE u32 spare_page(const RasterParams* p, int image, int cell, u32 page, bool claim) {
  GLOBAL int* owners = (GLOBAL int*)image_counts(p, image) + p->bins.cells;
  const u32 pages = p->bins.spare_pages;
  for (u32 owner = (u32)(cell + 1) << PROBE_BITS;; ++owner) {
    const u32 sum = hashed(owner, pages) + page, place = sum < pages ? sum : sum - pages;
    const u32 found = claim ? atomic_claim(owners + place, (int)owner) : read_only(owners + place);
    if (found == owner || found == 0) return place;
  }
}

// Where entry number `slot` of the cell is. With `claim`, a page is taken for it if need be.
DEVICE GLOBAL BinEntry* bin_slot(const RasterParams* p, int image, int cell, u32 slot, bool claim) {
  GLOBAL BinEntry* entries = (GLOBAL BinEntry*)(p->scratch + p->bins.entries) + image * p->bins.entries_per_image;
  if (slot < PAGE_ENTRIES) return entries + (cell * p->bins.first_page_entries + slot);
  const u32 page = p->bins.cells + spare_page(p, image, cell, slot / PAGE_ENTRIES - 1, claim);
  return entries + ((u64)page * PAGE_ENTRIES + slot % PAGE_ENTRIES);
}

DEVICE Box shifted_box(Box box, int shift) {
  return make_box(box.left >> shift, box.top >> shift, box.right >> shift, box.bottom >> shift);
}

DEVICE void add_to_bins(const RasterParams* p, int image, int entry, Box box) {
  int level = 0;
  Box cells = shifted_box(box, GPU_TILE_SHIFT);
  for (; max(cells.right - cells.left, cells.bottom - cells.top) > 1; ++level) cells = shifted_box(cells, 1);
  const int cell = cell_number(p, level, cells.left, cells.top);
  const Box coarse = shifted_box(box, p->bins.box_shift);
  const BinEntry added = {entry, (u32)(coarse.left | coarse.top << 8 | coarse.right << 16) | (u32)coarse.bottom << 24};
  *bin_slot(p, image, cell, atomic_add_u32(image_counts(p, image) + cell, 1), true) = added;
}

// Whether the entry's box reaches the tile whose corner is the pixel (left, top).
DEVICE bool reaches_tile(const RasterParams* p, BinEntry found, int left, int top) {
  const u32 column = left >> p->bins.box_shift, row = top >> p->bins.box_shift;
  return (found.box & 255) <= column && (found.box >> 8 & 255) <= row && (found.box >> 16 & 255) >= column &&
         found.box >> 24 >= row;
}

// Number `index` of the cells whose entries can reach that tile, or -1 if it lies outside the image.
DEVICE int cell_near_tile(const RasterParams* p, int index, int left, int top) {
  const int level = index / CELLS_PER_LEVEL;
  const int column = (left >> (GPU_TILE_SHIFT + level)) - (index & 1);
  const int row = (top >> (GPU_TILE_SHIFT + level)) - (index >> 1 & 1);
  return column < 0 || row < 0 ? -1 : cell_number(p, level, column, row);
}
