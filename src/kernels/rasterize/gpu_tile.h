// The GPU rasterizer's second kernel: each group draws and resolves one tile.
//
// The group queues the entries of nearby cells that reach its tile. Each thread then sets one of them up, and lists it
// in the regions that it may touch. The 32 threads of a region each own a run of pixels in one column, and keep their
// nearest surfaces in registers.
#pragma once

#include "kernels/rasterize/gpu_sort.h"

enum {
  REGION_WIDTH = 16,
  REGION_HEIGHT = 8,
  REGIONS_ACROSS = TILE_SIDE / REGION_WIDTH,
  REGIONS = REGIONS_ACROSS * (TILE_SIDE / REGION_HEIGHT),
  REGION_THREADS = GROUP_SIZE / REGIONS,
  RUN_LENGTH = REGION_WIDTH * REGION_HEIGHT / REGION_THREADS,
  // The largest image needs ten levels.
  MOST_CELLS = 10 * CELLS_PER_LEVEL,
  QUEUE_SIZE = 2 * GROUP_SIZE,
  TESTS_AT_ONCE = 4,
};

// A triangle ready to draw. Edge functions start at the tile's corner.
typedef struct __attribute__((aligned(16))) {
  Coverage best_in_run;  // Each at its highest over the run that starts there.
  DepthPlane plane;
  int rank;     // Complemented, and so negative, for a cut-out face.
  int a, b, c;  // Their true values.
} Staged;

// OCCLUDER is the nearness behind which one triangle hides the whole tile. Only LISTED is ever cleared again.
enum { FILLED_CELLS, CELL_ENTRIES, QUEUED, CLIPPED_AGAIN, OCCLUDER, LISTED, COUNTERS = LISTED + REGIONS };

typedef struct {
  Staged triangle[GROUP_SIZE];
  unsigned char in_region[REGIONS][GROUP_SIZE];
  int queue[QUEUE_SIZE];
  int cell[MOST_CELLS];
  u32 cell_size[MOST_CELLS];
  u32 counter[COUNTERS];
} Stage;

typedef struct {
  int image, left, top;
} Tile;

// Lists the cells near the tile that have entries. Returns the number of those entries.
DEVICE u32 find_cells(const RasterParams* p, LOCAL Stage* stage, Tile tile) {
  const int index = thread_index();
  int cell = -1;
  u32 size = 0;
  if (index < MOST_CELLS) {
    if (index < COUNTERS) stage->counter[index] = 0;
    if (index < p->bins.levels * CELLS_PER_LEVEL) cell = cell_near_tile(p, index, tile.left, tile.top);
    if (cell >= 0 && tile.image < p->grid.images) size = read_only(image_counts(p, tile.image) + cell);
  }
  group_barrier();
  if (size > 0) {
    const u32 filled = atomic_add_local(&stage->counter[FILLED_CELLS], 1);
    stage->cell[filled] = cell;
    stage->cell_size[filled] = size;
    atomic_add_local(&stage->counter[CELL_ENTRIES], size);
  }
  group_barrier();
  return stage->counter[CELL_ENTRIES];
}

// How far a thread has come through the listed cells: the one that it is in, and the entries before that.
typedef struct {
  u32 cell, passed;
} Cursor;

DEVICE void queue_entry(const RasterParams* p, LOCAL Stage* stage, Tile tile, u32 number, Cursor* at) {
  while (number - at->passed >= stage->cell_size[at->cell]) at->passed += stage->cell_size[at->cell++];
  const BinEntry found = *bin_slot(p, tile.image, stage->cell[at->cell], number - at->passed, false);
  if (!reaches_tile(p, found, tile.left, tile.top)) return;
  stage->queue[atomic_add_local(&stage->counter[QUEUED], 1) % QUEUE_SIZE] = found.entry;
}

// Fetches piece number `index` of an entry, and returns how many it has: one, unless it must be clipped here.
DEVICE int fetch_piece(const RasterParams* p, int image, int entry, int index, Piece* piece) {
  if (entry < 0) {
    *piece = load_piece(image_pieces(p, image), entry, true);
    return 1;
  }
  CornerValues v = binned_positions(p, image, entry, true);
  int pieces = 1;
  if (!needs_no_clipping(p->rules, v)) {
    Polygon polygon;
    clip_triangle(p->rules, v, &polygon);
    pieces = piece_count(&polygon);
    v = polygon_corners(&polygon, index);
  }
  piece->screen = projected_triangle(p, v);
  piece->triangle = entry;
  return pieces;
}

// Sets the piece up in this thread's slot. Returns its box, counted from the tile's corner.
DEVICE Box stage_piece(const RasterParams* p, LOCAL Stage* stage, Tile tile, Piece piece) {
  const Box pixels =
      overlap(image_box(p->grid), make_box(tile.left, tile.top, tile.left + TILE_SIDE - 1, tile.top + TILE_SIDE - 1));
  const Candidate candidate = candidate_within(p, piece.screen, pixels, true);
  const Box box = candidate.box;
  const Coverage coverage = coverage_at(p->rules, candidate.snapped, candidate.area, tile.left, tile.top);
  if (!candidate.live || !may_cover(coverage, TILE_SIDE - 1, TILE_SIDE - 1)) return no_pixels();
  const bool cutout = IS_CUTOUT(p, piece.triangle);
  const Staged staged = {highest_coverage(coverage, 0, RUN_LENGTH - 1),
                         narrowed(depth_plane(piece.screen), p->grid, box),
                         piece.triangle ^ p->rules.tie_flip ^ (cutout ? -1 : 0),
                         coverage.a.value,
                         coverage.b.value,
                         coverage.c.value};
  stage->triangle[thread_index()] = staged;
  if (box_area(box) == box_area(pixels) && !p->behind && !cutout &&
      covers_all(coverage, box.right - box.left, box.bottom - box.top)) {
    atomic_raise_local(&stage->counter[OCCLUDER], nearness(to_bits(staged.plane.farthest)));
  }
  return make_box(box.left - tile.left, box.top - tile.top, box.right - tile.left, box.bottom - tile.top);
}

// AMD multiplies 24 bits four times as fast as 32, and its compiler drops these shifts once they have told it so.
DEVICE Edge with_short_slopes(Edge edge) {
#ifdef ANYRAST_HIP
  edge.per_column = (int)((u32)edge.per_column << 8) >> 8;
  edge.per_row = (int)((u32)edge.per_row << 8) >> 8;
#endif
  return edge;
}

// The coverage at a column and row of the tile.
DEVICE Coverage coverage_in_tile(Coverage at_corner, int column, int row) {
  const Coverage coverage = {with_short_slopes(at_corner.a), with_short_slopes(at_corner.b),
                             with_short_slopes(at_corner.c)};
  return moved_coverage(coverage, column & (TILE_SIDE - 1), row & (TILE_SIDE - 1));
}

DEVICE void list_in_regions(LOCAL Stage* stage, Box box) {
  LOCAL const Staged* staged = &stage->triangle[thread_index()];
  if ((u32)nearness(to_bits(staged->plane.nearest)) < stage->counter[OCCLUDER]) return;
  const Coverage best = highest_coverage(staged->best_in_run, REGION_WIDTH - 1, REGION_HEIGHT - RUN_LENGTH);
  UNROLL
  for (int region = 0; region < REGIONS; ++region) {
    const int left = region % REGIONS_ACROSS * REGION_WIDTH, top = region / REGIONS_ACROSS * REGION_HEIGHT;
    const bool overlaps =
        (box.left < left + REGION_WIDTH) & (box.right >= left) & (box.top < top + REGION_HEIGHT) & (box.bottom >= top);
    if (overlaps & covers(moved_coverage(best, left, top))) {
      stage->in_region[region][atomic_add_local(&stage->counter[LISTED + region], 1)] = (unsigned char)thread_index();
    }
  }
}

// One thread's pixels, from the top, and the nearest surface so far at each.
typedef struct {
  int image, column, row;
  real floor[RUN_LENGTH], depth[RUN_LENGTH];
  int rank[RUN_LENGTH];
} Run;

DEVICE Lanes lanes_below(Lanes first, Grid grid, int rows) {
  first.row += rows;
  first.element += rows * grid.width;
  first.start += rows * grid.width;
  return only(first, first.row < grid.height);
}

// Starts from what was drawn directly.
DEVICE Run start_run(const RasterParams* p, Lanes first) {
  Run run = {first.image, first.column, first.row};
  UNROLL
  for (int pixel = 0; pixel < RUN_LENGTH; ++pixel) {
    run.floor[pixel] = -REAL_INFINITY;
    run.depth[pixel] = REAL_INFINITY;
    run.rank[pixel] = -1;
  }
  if (p->bins.has_keys) {
    u64 key[RUN_LENGTH];
    UNROLL
    for (int pixel = 0; pixel < RUN_LENGTH; ++pixel) {
      const Lanes lanes = lanes_below(first, p->grid, pixel);
      key[pixel] = lanes.live ? read_only((GLOBAL const u64*)p->scratch + lanes.start) : 0;
    }
    UNROLL
    for (int pixel = 0; pixel < RUN_LENGTH; ++pixel) {
      run.depth[pixel] = key[pixel] != 0 ? from_bits(nearness((int)(key[pixel] >> 32))) : REAL_INFINITY;
      run.rank[pixel] = key[pixel] != 0 ? (int)key[pixel] : -1;
    }
  }
  if (p->behind) {
    UNROLL
    for (int pixel = 0; pixel < RUN_LENGTH; ++pixel) {
      run.floor[pixel] = depth_floor(p->rules, load_real(p->behind, lanes_below(first, p->grid, pixel)));
    }
  }
  return run;
}

DEVICE Coverage coverage_of_run(Staged triangle, const Run* run) {
  Coverage coverage = triangle.best_in_run;
  coverage.a.value = triangle.a, coverage.b.value = triangle.b, coverage.c.value = triangle.c;
  return coverage_in_tile(coverage, run->column, run->row);
}

DEVICE bool wins_in_run(const Run* run, int pixel, bool peeling, real depth, int rank) {
  return (!peeling | (depth > run->floor[pixel])) & wins(depth, rank, run->depth[pixel], run->rank[pixel]);
}

// Draws the pixels whose bits are set in `allowed`.
DEVICE void draw_on_run(const RasterParams* p, Staged triangle, bool peeling, u32 allowed, Run* run) {
  Coverage coverage = coverage_of_run(triangle, run);
  UNROLL
  for (int pixel = 0; pixel < RUN_LENGTH; ++pixel) {
    const real depth = depth_at_pixel(triangle.plane, p->grid, run->column, run->row + pixel);
    const bool better =
        covers(coverage) & wins_in_run(run, pixel, peeling, depth, triangle.rank) & ((allowed >> pixel & 1) != 0);
    run->depth[pixel] = better ? depth : run->depth[pixel];
    run->rank[pixel] = better ? triangle.rank : run->rank[pixel];
    coverage = moved_coverage(coverage, 0, 1);
  }
}

#ifdef TESTS_ALPHA
// One bit for each pixel at which a cut-out face shows. Only where it would win is its alpha looked up.
DEVICE u32 shown_in_run(const RasterParams* p, Staged triangle, const Run* run) {
  const Coverage coverage = coverage_of_run(triangle, run);
  u32 winning = 0, shown = 0;
  UNROLL
  for (int pixel = 0; pixel < RUN_LENGTH; ++pixel) {
    const real depth = depth_at_pixel(triangle.plane, p->grid, run->column, run->row + pixel);
    if (covers(moved_coverage(coverage, 0, pixel)) & wins_in_run(run, pixel, true, depth, triangle.rank)) {
      winning |= 1u << pixel;
    }
  }
  NO_UNROLL
  while (winning != 0) {
    const int pixel = take_lowest_bit(&winning);
    if (!IS_CUT_AWAY(p, run->image, triangle.rank ^ p->rules.tie_flip, run->column, run->row + pixel)) {
      shown |= 1u << pixel;
    }
  }
  return shown;
}
#endif

// Draws the listed triangles whose bits are set in `touching`. Bit 0 stands for the one at `last`.
DEVICE void draw_touching(const RasterParams* p, LOCAL const Stage* stage, LOCAL const unsigned char* last,
                          u32 touching, Run* run) {
#ifdef TESTS_ALPHA
  while (touching != 0) {
    Staged triangle = stage->triangle[last[-take_lowest_bit(&touching)]];
    const bool cutout = triangle.rank < 0;
    triangle.rank = cutout ? ~triangle.rank : triangle.rank;
    draw_on_run(p, triangle, true, cutout ? shown_in_run(p, triangle, run) : ~0u, run);
  }
#else
  if (p->behind) {
    while (touching != 0) draw_on_run(p, stage->triangle[last[-take_lowest_bit(&touching)]], true, ~0u, run);
  } else {
    while (touching != 0) draw_on_run(p, stage->triangle[last[-take_lowest_bit(&touching)]], false, ~0u, run);
  }
#endif
}

// One bit for each of the first `count` listed triangles, up to 32 and the last one lowest, that may cover some of the
// run and is not behind all of it. A few slots past the end are tested too, whatever they hold, so that latencies
// overlap. Their bits are shifted out: hipRTC 6.3 turns a mask of `count` bits into one that is empty at 32.
DEVICE u32 touching_run(LOCAL const Stage* stage, LOCAL const unsigned char* list, int count, const Run* run) {
  real farthest = run->depth[0];
  UNROLL
  for (int pixel = 1; pixel < RUN_LENGTH; ++pixel) farthest = fmax(farthest, run->depth[pixel]);
  u32 missing = ~0u;
  int tested = 0;
  NO_UNROLL
  for (; tested < count; tested += TESTS_AT_ONCE) {
    UNROLL
    for (int step = 0; step < TESTS_AT_ONCE; ++step) {
      LOCAL const Staged* triangle = &stage->triangle[list[tested + step]];
      const int signs = edge_signs(coverage_in_tile(triangle->best_in_run, run->column, run->row)) |
                        to_bits(farthest - triangle->plane.nearest);
      missing = missing << 1 | sign_bit(signs);
    }
  }
  return ~missing >> (tested - count);
}

// All threads test every triangle cheaply, and then each draws just those that touch its own run.
DEVICE void draw_region(const RasterParams* p, LOCAL const Stage* stage, int region, Run* run) {
  for (int first = 0, listed = stage->counter[LISTED + region]; first < listed; first += 32) {
    LOCAL const unsigned char* list = stage->in_region[region] + first;
    const int count = min(listed - first, 32);
    draw_touching(p, stage, list + count - 1, touching_run(stage, list, count, run), run);
  }
}

// Every condition around a barrier is the same in all threads.
DEVICE void draw_entries(const RasterParams* p, LOCAL Stage* stage, Tile tile, u32 entries, int region, Run* run) {
  const u32 me = thread_index();
  Cursor cursor = {0, 0};
  u32 read = 0, queued = 0, taken = 0, clipped_again = 0;
  bool some_unfinished = false;
  int entry = 0, piece = -1;  // This thread's next piece, if any.
  while (read < entries || taken < queued || some_unfinished) {
    if (read < entries && queued - taken < GROUP_SIZE) {
      if (read + me < entries) queue_entry(p, stage, tile, read + me, &cursor);
      read += GROUP_SIZE;
    }
    group_barrier();
    queued = stage->counter[QUEUED];
    if (me < REGIONS) stage->counter[LISTED + me] = 0;
    // Setting up costs the same for a full group as for a few threads, so it waits for the queue to fill.
    if (!some_unfinished && (queued - taken >= GROUP_SIZE || read >= entries)) {
      if (taken + me < queued) entry = stage->queue[(taken + me) % QUEUE_SIZE], piece = 0;
      taken = min(taken + GROUP_SIZE, queued);
    }
    Box box = no_pixels();
    if (piece >= 0) {
      Piece fetched;
      const int pieces = fetch_piece(p, tile.image, entry, piece, &fetched);
      box = stage_piece(p, stage, tile, fetched);
      piece = piece + 1 < pieces ? piece + 1 : -1;
      if (piece >= 0) atomic_add_local(&stage->counter[CLIPPED_AGAIN], 1);
    }
    group_barrier();
    some_unfinished = stage->counter[CLIPPED_AGAIN] != clipped_again;
    clipped_again = stage->counter[CLIPPED_AGAIN];
    if (box.left <= box.right) list_in_regions(stage, box);
    group_barrier();
    draw_region(p, stage, region, run);
  }
}

DEVICE void draw_tile(const RasterParams* p, LOCAL Stage* stage, Tile tile) {
  const u32 region = thread_index() / REGION_THREADS, member = thread_index() % REGION_THREADS;
  const int column = region % REGIONS_ACROSS * REGION_WIDTH + member % REGION_WIDTH;
  const int row = region / REGIONS_ACROSS * REGION_HEIGHT + member / REGION_WIDTH * RUN_LENGTH;
  const Lanes first = lanes_at(p->grid, tile.image, tile.top + row, tile.left + column);
  Run run = start_run(p, first);
  draw_entries(p, stage, tile, find_cells(p, stage, tile), region, &run);
  UNROLL
  for (int pixel = 0; pixel < RUN_LENGTH; ++pixel) {
    const Lanes lanes = lanes_below(first, p->grid, pixel);
    if (lanes.live) resolve(p, lanes, run.rank[pixel], run.depth[pixel]);
  }
}

DEVICE void draw_own_tile(const RasterParams* p, LOCAL Stage* stage) {
  const u32 band = group_index() / (u32)p->bins.tiles_across, image = band / (u32)p->bins.tiles_down;
  const Tile tile = {(int)image, (int)(group_index() - band * p->bins.tiles_across) * TILE_SIDE,
                     (int)(band - image * p->bins.tiles_down) * TILE_SIDE};
  draw_tile(p, stage, tile);
}
