#pragma once

#include "kernels/mesh/params.h"
#include "kernels/render/params.h"

PARAMS_BEGIN

enum {
  SUBPIXEL_BITS = 8,
  SUBPIXELS = 1 << SUBPIXEL_BITS,
  // Vertices are clipped to this many subpixels from the image's centre, which bounds every edge function.
  GUARD_BAND = (1 << 22) - 1,
  // The side of the largest block within which an edge function fits 32 bits.
  BLOCK_SIDE = 64,
  // Six planes add at most six corners. Rounding can add one more.
  MOST_CORNERS = 10,
  MOST_PIECES = MOST_CORNERS - 2,
  // A piece of a clipped triangle is stored as three rows of (x, y, depth, the triangle's row as bits).
  PIECE_FLOATS = 12,
  GPU_TILE_SHIFT = 5,
  // A GPU's bins grow by pages of this many entries.
  PAGE_ENTRIES = 128,
  // The pixels of a box of this area have one bit each in a word.
  SMALL_BOX_AREA = 32,
  RANGES_PER_LAUNCH = 24,
};

typedef struct {
  float near_limit, far_limit;
  float guard_x, guard_y;  // The guard band as limits of x/w and y/w.
  float inverse_guard_x, inverse_guard_y;
  float culled_sign;  // Of the area on the image. Zero draws both windings.
  float margin;
  int closed_edges;
  int behind_includes_equal;
  int tie_flip;  // A triangle's rank is its row ^ tie_flip. At equal depth the higher rank wins.
} Rules;

// Where a GPU keeps things in its scratch, in 32-bit words. The depth keys, if any, come first.
typedef struct {
  i64 counts, entries, pieces;
  i64 entries_per_image;
  int tiles_across, tiles_down;
  int levels, cells;
  int first_page_entries;  // Fewer than PAGE_ENTRIES if no cell can get that many.
  int spare_pages;
  int counts_per_image;  // Each cell's entries, then each spare page's owner, and last the number of pieces.
  int piece_capacity;
  int box_shift;  // An entry's box is in units of 2^box_shift pixels, so that each side fits a byte.
  int has_keys;
} GpuBins;

typedef struct {
  int first, count;
} Range;

typedef struct {
  GLOBAL const float* pos;
  GLOBAL const int* tri;
  GLOBAL const float* behind;
  GLOBAL int* triangle;
  GLOBAL float* barycentrics;
  GLOBAL float* depth;
  GLOBAL float* derivatives;
  GLOBAL float* packed;
  GLOBAL int* scratch;
  FaceTables faces;         // Without `materials`, no face is tested. Otherwise each image has a camera.
  GLOBAL const float* uv2;  // For the base colour maps that ask for it, if it is given.
  Grid grid;
  MeshSizes mesh;
  Viewport viewport;
  Rules rules;
  int material_count;
  int face_pass;
  int has_cutouts;  // Unless it is set, cut-out faces are drawn whole.
  // The rest is for GPUs.
  GpuBins bins;
  int first_image;
  int groups_per_image;
  int has_ranges;
  Range ranges[RANGES_PER_LAUNCH];
} RasterParams;

typedef struct {
  GLOBAL const float* pos;
  GLOBAL const int* tri;
  GLOBAL const int* triangle;
  GLOBAL const float* grad_barycentrics;
  GLOBAL const float* grad_packed;
  GLOBAL const float* grad_depth;
  GLOBAL const float* grad_derivatives;
  GLOBAL float* grad_pos;
  Grid grid;
  MeshSizes mesh;
  Viewport viewport;
  float damping;
} RasterBackwardParams;

PARAMS_END
