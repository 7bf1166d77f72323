// The GPU rasterizer: one thread sorts each triangle, then one group draws and resolves each tile.
//
// Where triangles are many, the small ones skip the bins: their thread draws them at once into a 64-bit key per
// pixel, under an atomic maximum. A device without such atomics sends everything through the bins.
#pragma once

#include "kernels/rasterize/gpu_bins.h"

// Higher for a nearer depth, and never zero. Its own inverse.
DEVICE int nearness(int depth_bits) { return depth_bits < 0 ? depth_bits : depth_bits ^ 0x7fffffff; }

#ifdef ANYRAST_WIDE_ATOMICS
DEVICE void draw_directly(const RasterParams* p, int image, int triangle, ScreenTriangle screen, Candidate candidate) {
  Walk walk = walk_over(candidate.box, coverage_from_corner(p, candidate));
  while (walk.row <= walk.box.bottom && !covers(walk.coverage)) walk = stepped(walk);
  if (walk.row > walk.box.bottom) return;
  const DepthPlane plane = depth_plane(screen);
  for (; walk.row <= walk.box.bottom; walk = stepped(walk)) {
    if (!covers(walk.coverage)) continue;
    const real depth =
        depth_at(plane, subpixel_centre(walk.column, p->grid.width), subpixel_centre(walk.row, p->grid.height));
    const i64 pixel = image * p->grid.elements + (walk.row * p->grid.width + walk.column);
    if (p->behind && !(depth > depth_floor(p->rules, p->behind[pixel]))) continue;
    const u64 key = (u64)(u32)nearness(to_bits(depth)) << 32 | (u32)(triangle ^ p->rules.tie_flip);
    atomic_max_u64((GLOBAL u64*)p->scratch + pixel, key);
  }
}
#endif

DEVICE void bin_clipped(const RasterParams* p, int image, int triangle, CornerValues v) {
  Polygon polygon;
  clip_triangle(p->rules, v, &polygon);
  bool stored = true;
  for (int piece = 0; piece < piece_count(&polygon) && stored; ++piece) {
    const ScreenTriangle screen = polygon_piece(p, &polygon, piece);
    const Candidate candidate = candidate_within(p, screen, image_box(p->grid), true);
    if (!candidate.live) continue;
    const u32 number = atomic_add_u32(piece_counter(p, image), 1);
    stored = number < (u32)p->bins.piece_capacity;
    if (stored) {
      store_piece(image_pieces(p, image) + (i64)number * PIECE_FLOATS, screen, triangle);
      add_to_bins(p, image, -1 - (int)number, candidate.box);
    }
  }
  if (stored) return;
  // With no room for its pieces, the triangle itself is binned, and each tile clips it again.
  Box all = make_box(p->grid.width, p->grid.height, -1, -1);
  for (int piece = 0; piece < piece_count(&polygon); ++piece) {
    const Box box = bounds(snapped_triangle(p->grid, polygon_piece(p, &polygon, piece)), image_box(p->grid));
    if (!has_pixels(box)) continue;
    all = make_box(min(all.left, box.left), min(all.top, box.top), max(all.right, box.right),
                   max(all.bottom, box.bottom));
  }
  add_to_bins(p, image, triangle, all);
}

ENTRY_POINT(sort_triangles, RasterParams) {
  TAKE_PARAMS(RasterParams, p);
  const u32 number = group_index() / (u32)p->groups_per_image;
  const int image = p->first_image + number;
  if (image >= p->grid.images || (p->has_ranges && number >= RANGES_PER_LAUNCH)) return;
  const Range range = p->ranges[p->has_ranges ? number : 0];
  const int index = (group_index() - number * p->groups_per_image) * GROUP_SIZE + thread_index();
  if (index >= range.count) return;
  const int triangle = range.first + index;
  const Face face = checked_face(gather_corners(p->tri, triangle, true), p->mesh, true);
  if (!face.live) return;
  const CornerValues v = fetch_positions(p->pos, p->mesh, image, face);
  if (!needs_no_clipping(p->rules, v)) {
    if (is_worth_clipping(p->rules, v)) bin_clipped(p, image, triangle, v);
    return;
  }
  const ScreenTriangle screen = projected_triangle(p, v);
  const Candidate candidate = candidate_within(p, screen, image_box(p->grid), true);
  if (!candidate.live) return;
#ifdef ANYRAST_WIDE_ATOMICS
  if (box_area(candidate.box) <= p->bins.direct_area) {
    draw_directly(p, image, triangle, screen, candidate);
    return;
  }
#endif
  add_to_bins(p, image, triangle, candidate.box);
}

// Each 32 threads own a region of the tile, and keep its nearest surfaces in registers.
enum {
  TILE_SIDE = 1 << GPU_TILE_SHIFT,
  REGION_WIDTH = 16,
  REGION_HEIGHT = 8,
  REGIONS_ACROSS = TILE_SIDE / REGION_WIDTH,
  REGIONS = REGIONS_ACROSS * (TILE_SIDE / REGION_HEIGHT),
  REGION_THREADS = GROUP_SIZE / REGIONS,
  ROW_STEP = REGION_THREADS / REGION_WIDTH,
  PIXELS_PER_THREAD = REGION_HEIGHT / ROW_STEP,
};

// A triangle ready to draw. `coverage` starts at the tile's corner.
typedef struct __attribute__((aligned(16))) {
  Coverage coverage;
  DepthPlane plane;
  int rank;
} Staged;

typedef struct {
  Staged triangle[GROUP_SIZE];
  unsigned char in_region[REGIONS][GROUP_SIZE];
  u32 count[REGIONS];
} Stage;

// Lists the entry, or piece number `round` of it if it must be clipped, in each region that it may touch.
DEVICE void stage_entry(const RasterParams* p, LOCAL Stage* stage, int image, int left, int top, int entry, int round) {
  Piece piece;
  if (entry < 0) {
    if (round > 0) return;
    piece = load_piece(image_pieces(p, image), entry, true);
  } else {
    const CornerValues v = binned_positions(p, image, entry, true);
    piece.triangle = entry;
    if (needs_no_clipping(p->rules, v)) {
      if (round > 0) return;
      piece.screen = projected_triangle(p, v);
    } else {
      Polygon polygon;
      clip_triangle(p->rules, v, &polygon);
      if (round >= piece_count(&polygon)) return;
      piece.screen = polygon_piece(p, &polygon, round);
    }
  }
  const Box tile = make_box(left, top, left + TILE_SIDE - 1, top + TILE_SIDE - 1);
  const Candidate candidate = candidate_within(p, piece.screen, tile, true);
  if (!candidate.live) return;
  const Staged staged = {coverage_at(p->rules, candidate.snapped, candidate.area, left, top), depth_plane(piece.screen),
                         piece.triangle ^ p->rules.tie_flip};
  stage->triangle[thread_index()] = staged;
  const Box box = make_box(candidate.box.left - left, candidate.box.top - top, candidate.box.right - left,
                           candidate.box.bottom - top);
  for (int down = (u32)box.top / REGION_HEIGHT; down * REGION_HEIGHT <= box.bottom; ++down) {
    for (int across = (u32)box.left / REGION_WIDTH; across * REGION_WIDTH <= box.right; ++across) {
      const Coverage in_region = moved_coverage(staged.coverage, across * REGION_WIDTH, down * REGION_HEIGHT);
      if (!may_cover(in_region, REGION_WIDTH - 1, REGION_HEIGHT - 1)) continue;
      const int region = down * REGIONS_ACROSS + across;
      stage->in_region[region][atomic_add_local(&stage->count[region], 1)] = (unsigned char)thread_index();
    }
  }
}

// One thread's pixels, ROW_STEP rows apart, and the nearest surface so far at each.
typedef struct {
  int column, row;
  real floor[PIXELS_PER_THREAD], depth[PIXELS_PER_THREAD];
  int rank[PIXELS_PER_THREAD];
} Pixels;

DEVICE Lanes pixel_lanes(const RasterParams* p, int image, const Pixels* pixels, int pixel) {
  return lanes_at(p->grid, image, pixels->row + pixel * ROW_STEP, pixels->column);
}

// Starts from what was drawn directly.
DEVICE void load_pixels(const RasterParams* p, int image, Pixels* pixels) {
  UNROLL
  for (int pixel = 0; pixel < PIXELS_PER_THREAD; ++pixel) {
    const Lanes lanes = pixel_lanes(p, image, pixels, pixel);
    const u64 key = p->bins.direct_area > 0 && lanes.live ? read_only((GLOBAL const u64*)p->scratch + lanes.start) : 0;
    pixels->depth[pixel] = key != 0 ? from_bits(nearness((int)(key >> 32))) : REAL_INFINITY;
    pixels->rank[pixel] = key != 0 ? (int)key : -1;
    pixels->floor[pixel] = p->behind ? depth_floor(p->rules, load_real(p->behind, lanes)) : -REAL_INFINITY;
  }
}

// A triangle that is deeper everywhere can win none of them.
DEVICE real farthest_of(const Pixels* pixels) {
  real farthest = pixels->depth[0];
  UNROLL
  for (int pixel = 1; pixel < PIXELS_PER_THREAD; ++pixel) farthest = fmax(farthest, pixels->depth[pixel]);
  return farthest;
}

// `at_first` is the triangle's coverage at the first of the pixels.
DEVICE void draw_on_pixels(const RasterParams* p, Staged triangle, Coverage at_first, Pixels* pixels) {
  const real x = subpixel_centre(pixels->column, p->grid.width);
  UNROLL
  for (int pixel = 0; pixel < PIXELS_PER_THREAD; ++pixel) {
    const real depth = depth_at(triangle.plane, x, subpixel_centre(pixels->row + pixel * ROW_STEP, p->grid.height));
    const bool better = covers(moved_coverage(at_first, 0, pixel * ROW_STEP)) & (depth > pixels->floor[pixel]) &
                        wins(depth, triangle.rank, pixels->depth[pixel], pixels->rank[pixel]);
    pixels->depth[pixel] = better ? depth : pixels->depth[pixel];
    pixels->rank[pixel] = better ? triangle.rank : pixels->rank[pixel];
  }
}

ENTRY_POINT_WITH_GROUPS(draw_tiles, RasterParams, 4) {
  TAKE_PARAMS(RasterParams, p);
  LOCAL_VARIABLE Stage stage;
  const u32 across = p->bins.level[0].across, down = ((u32)p->grid.height + TILE_SIDE - 1) / TILE_SIDE;
  const u32 band = group_index() / across;
  const bool in_batch = band / down < (u32)p->grid.images;
  const int image = band / down;
  const int left = (group_index() - band * across) * TILE_SIDE, top = (band - image * down) * TILE_SIDE;
  const u32 region = thread_index() / REGION_THREADS, member = thread_index() % REGION_THREADS;
  const int tile_column = region % REGIONS_ACROSS * REGION_WIDTH + member % REGION_WIDTH;
  const int tile_row = region / REGIONS_ACROSS * REGION_HEIGHT + member / REGION_WIDTH;
  Pixels pixels = {left + tile_column, top + tile_row};
  load_pixels(p, image, &pixels);

  const int entries = in_batch ? tile_entry_count(p, image, left, top) : 0;
  // If some pieces found no room, each entry is staged once for every piece that it could have.
  const bool by_piece = in_batch && read_only(piece_counter(p, image)) > (u32)p->bins.piece_capacity;
  const int steps = (entries + GROUP_SIZE - 1) / GROUP_SIZE * (by_piece ? MOST_PIECES : 1);
  for (int step = 0; step < steps; ++step) {
    group_barrier();
    if (thread_index() < REGIONS) stage.count[thread_index()] = 0;
    group_barrier();
    const int number = (by_piece ? step / MOST_PIECES : step) * GROUP_SIZE + thread_index();
    if (number < entries) {
      const int entry = tile_entry(p, image, left, top, number);
      stage_entry(p, &stage, image, left, top, entry, by_piece ? step % MOST_PIECES : 0);
    }
    group_barrier();
    for (u32 index = 0, count = stage.count[region]; index < count; ++index) {
      const int slot = stage.in_region[region][index];
      if (stage.triangle[slot].plane.nearest > farthest_of(&pixels)) continue;
      const Staged triangle = stage.triangle[slot];
      draw_on_pixels(p, triangle, moved_coverage(triangle.coverage, tile_column, tile_row), &pixels);
    }
  }

  UNROLL
  for (int pixel = 0; pixel < PIXELS_PER_THREAD; ++pixel) {
    resolve(p, pixel_lanes(p, image, &pixels, pixel), pixels.rank[pixel], pixels.depth[pixel]);
  }
}
