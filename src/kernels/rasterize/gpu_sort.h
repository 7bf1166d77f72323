// The GPU rasterizer's first kernel: each thread culls one triangle, and puts it in a bin.
//
// Where triangles are many, the small ones skip the bins: their thread draws them at once into a 64-bit key per
// pixel, under an atomic maximum. A device without such atomics sends everything through the bins.
#pragma once

#include "kernels/rasterize/faces.h"
#include "kernels/rasterize/gpu_bins.h"

// A program that defines neither TESTS_FACES nor TESTS_ALPHA gets no code for them.
#ifdef TESTS_FACES
#define TESTED_FLAGS(p, triangle) face_flags(p, triangle, true)
#define IS_OF_PASS is_of_pass
#else
#define TESTED_FLAGS(p, triangle) 0
#define IS_OF_PASS(p, flags) true
#endif
#ifdef TESTS_ALPHA
#define IS_CUTOUT(p, triangle) is_cutout(p, face_flags(p, triangle, true))
#define IS_CUT_AWAY(p, image, triangle, column, row) (!passes_alpha_test(p, image, triangle, column, row, true))
#else
#define IS_CUTOUT(p, triangle) false
#define IS_CUT_AWAY(p, image, triangle, column, row) false
#endif

// Removes the lowest set bit, and returns its position, which is its exponent as a float.
DEVICE int take_lowest_bit(u32* bits) {
  const u32 lowest = *bits & (0 - *bits);
  *bits ^= lowest;
  return (to_bits((float)lowest) >> 23) - 127;
}

// One bit for each covered pixel of a box of at most SMALL_BOX_AREA, in reading order with the last one lowest.
DEVICE u32 covered_pixels(const RasterParams* p, Candidate candidate) {
  Walk walk = walk_over(candidate.box, coverage_from_corner(p, candidate));
  u32 missed = ~0u;
  NO_UNROLL
  for (int left = box_area(candidate.box); left > 0; --left, walk = stepped(walk)) {
    missed = missed << 1 | sign_bit(edge_signs(walk.coverage));
  }
  return ~missed;
}

#ifdef ANYRAST_WIDE_ATOMICS
DEVICE void draw_directly(const RasterParams* p, int image, int triangle, DepthPlane plane, Box box, u32 covered) {
  // Ten bits of a reciprocal are enough to divide numbers this small.
  const int width = box.right - box.left + 1, per_width = (int)(1024.0f / (float)width) + 1;
  const bool cutout = IS_CUTOUT(p, triangle);
  while (covered != 0) {
    // The masks change nothing but let a compiler use short multiplications.
    const int back = take_lowest_bit(&covered) & 31, up = back * (per_width & 2047) >> 10;
    const int column = box.right - back + up * (width & 63), row = box.bottom - up;
    const real depth = depth_at_pixel(plane, p->grid, column, row);
    const i64 pixel = image * p->grid.elements + (u32)(row * p->grid.width + column);
    if (p->behind && !(depth > depth_floor(p->rules, p->behind[pixel]))) continue;
    if (cutout && IS_CUT_AWAY(p, image, triangle, column, row)) continue;
    const u64 key = (u64)(u32)nearness(to_bits(depth)) << 32 | (u32)(triangle ^ p->rules.tie_flip);
    atomic_max_u64((GLOBAL u64*)p->scratch + pixel, key);
  }
}
#endif

// True if it needs no bin: it covers nothing, or is small and has been drawn here.
DEVICE bool cull_or_draw(const RasterParams* p, int image, int triangle, ScreenTriangle screen, Candidate candidate) {
  if (!candidate.live) return true;
  // Triangles smaller than pixels mostly cover no centre, and are kept from crowding a few tiles.
  const int tiny_area = 4;
  if (box_area(candidate.box) > (p->bins.has_keys ? SMALL_BOX_AREA : tiny_area)) return false;
  const u32 covered = covered_pixels(p, candidate);
  if (covered == 0) return true;
#ifdef ANYRAST_WIDE_ATOMICS
  if (p->bins.has_keys) draw_directly(p, image, triangle, depth_plane(screen), candidate.box, covered);
#else
  (void)image, (void)triangle, (void)screen;
#endif
  return p->bins.has_keys != 0;
}

DEVICE Box no_pixels(void) { return make_box(GUARD_BAND, GUARD_BAND, -1, -1); }

// Stores and bins each piece. If one finds no room, the triangle itself is binned, and its tiles clip it again.
DEVICE void bin_clipped(const RasterParams* p, int image, int triangle, CornerValues v) {
  Polygon polygon;
  clip_triangle(p->rules, v, &polygon);
  Box unstored = no_pixels();
  NO_UNROLL
  for (int piece = 0; piece < piece_count(&polygon); ++piece) {
    const ScreenTriangle screen = polygon_piece(p, &polygon, piece);
    const Candidate candidate = candidate_within(p, screen, image_box(p->grid), true);
    if (cull_or_draw(p, image, triangle, screen, candidate)) continue;
    const u32 number = has_pixels(unstored) ? p->bins.piece_capacity : atomic_add_u32(piece_counter(p, image), 1);
    if (number < (u32)p->bins.piece_capacity) {
      store_piece(image_pieces(p, image) + (i64)number * PIECE_FLOATS, screen, triangle);
      add_to_bins(p, image, -1 - (int)number, candidate.box);
    } else {
      unstored = joined(unstored, candidate.box);
    }
  }
  if (has_pixels(unstored)) add_to_bins(p, image, triangle, unstored);
}

// Indexing the parameters by a variable would make a compiler copy them to memory.
DEVICE Range range_at(const RasterParams* p, u32 number) {
  Range range = p->ranges[0];
  if (!p->has_ranges) return range;
  UNROLL
  for (u32 index = 1; index < RANGES_PER_LAUNCH; ++index) {
    const int chosen = index == number ? -1 : 0;
    range.first ^= (range.first ^ p->ranges[index].first) & chosen;
    range.count ^= (range.count ^ p->ranges[index].count) & chosen;
  }
  return range;
}

DEVICE void sort_triangle(const RasterParams* p, int image, int triangle) {
  const int flags = TESTED_FLAGS(p, triangle);
  if (!IS_OF_PASS(p, flags)) return;
  const Face face = checked_face(gather_corners(p->tri, triangle, true), p->mesh, true);
  if (!face.live) return;
  const CornerValues v = fetch_positions(p->pos, p->mesh, image, face);
  if (!needs_no_clipping(p->rules, v)) {
    if (is_turned_away(p, image, flags, turn_before_clipping(v))) return;
    if (is_worth_clipping(p->rules, v)) bin_clipped(p, image, triangle, v);
    return;
  }
  const ScreenTriangle screen = projected_triangle(p, v);
  const Candidate candidate = candidate_within(p, screen, image_box(p->grid), true);
  if (is_turned_away(p, image, flags, turn_on_screen(p, candidate.area))) return;
  if (!cull_or_draw(p, image, triangle, screen, candidate)) add_to_bins(p, image, triangle, candidate.box);
}

DEVICE void sort_own_triangle(const RasterParams* p) {
  const u32 number = group_index() / (u32)p->groups_per_image;
  const int image = p->first_image + number;
  if (image >= p->grid.images || (p->has_ranges && number >= RANGES_PER_LAUNCH)) return;
  const Range range = range_at(p, number);
  const int index = (group_index() - number * p->groups_per_image) * GROUP_SIZE + thread_index();
  if (index < range.count) sort_triangle(p, image, range.first + index);
}
