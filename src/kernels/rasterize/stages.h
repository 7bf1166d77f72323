// The steps that the CPU's and the GPU's rasterizers share. Both sort triangles into bins, as entries: a row of
// `tri`, or the complement of a stored piece's number.
#pragma once

#include "kernels/mesh/barycentrics.h"
#include "kernels/rasterize/clipping.h"

KERNELS_BEGIN

// A triangle that may cover some pixels of `box`.
typedef struct {
  GridTriangle snapped;
  Box box;
  i32 area;
  mask live;
} Candidate;

DEVICE Candidate candidate_within(const RasterParams* p, ScreenTriangle screen, Box within, mask live) {
  Candidate candidate;
  candidate.snapped = snapped_triangle(p->grid, screen);
  candidate.box = bounds(candidate.snapped, within);
  candidate.area = winding(candidate.snapped);
  candidate.live = live && has_pixels(candidate.box) && is_drawn(p->rules, candidate.area);
  return candidate;
}

DEVICE Coverage coverage_from_corner(const RasterParams* p, Candidate candidate) {
  return coverage_at(p->rules, candidate.snapped, candidate.area, candidate.box.left, candidate.box.top);
}

// The high word of a pixel's key, whose low word is the rank. Taken as unsigned, it is higher for a nearer depth, and
// never zero. It is its own inverse.
DEVICE i32 nearness(i32 depth_bits) { return where(depth_bits < 0, depth_bits, depth_bits ^ 0x7fffffff); }

DEVICE void store_piece_corner(GLOBAL float* row, ScreenPoint point, i32 triangle) {
  row[0] = lane_of(point.x, 0);
  row[1] = lane_of(point.y, 0);
  row[2] = lane_of(point.z, 0);
  row[3] = lane_of(from_bits(triangle), 0);
}

DEVICE void store_piece(GLOBAL float* piece, ScreenTriangle screen, i32 triangle) {
  store_piece_corner(piece, screen.a, triangle);
  store_piece_corner(piece + 4, screen.b, triangle);
  store_piece_corner(piece + 8, screen.c, triangle);
}

DEVICE ScreenPoint point_of(real4 row) {
  const ScreenPoint point = {row.x, row.y, row.z};
  return point;
}

typedef struct {
  ScreenTriangle screen;
  i32 triangle;
} Piece;

DEVICE Piece load_piece(GLOBAL const float* pieces, i32 entry, mask live) {
  const i32 number = -1 - entry;
  const real4 a = gather4(pieces, PIECE_FLOATS, 4, number, live);
  const Piece piece = {{point_of(a), point_of(gather4(pieces + 4, PIECE_FLOATS, 4, number, live)),
                        point_of(gather4(pieces + 8, PIECE_FLOATS, 4, number, live))},
                       to_bits(a.w)};
  return piece;
}

// For triangles that have been checked on their way into a bin. Lanes that are switched off get vertex 0, which is
// cheaper to read than to mask.
DEVICE CornerValues binned_positions(const RasterParams* p, int image, i32 triangle, mask live) {
  const Face face = {gather_corners(p->tri, triangle, live), any_lane(live)};
  return fetch_positions(p->pos, p->mesh, image, face);
}

// Writes every output of these pixels, given the winning rank (negative if none) and its depth.
DEVICE void resolve(const RasterParams* p, Lanes lanes, i32 rank, real depth) {
  const mask covered = lanes.live && rank >= 0;
  const i32 triangle = where(covered, rank ^ p->rules.tie_flip, -1);
  real4 weights = zero4(), derivatives = zero4();
  if ((p->barycentrics || p->packed || p->derivatives) && any_lane(covered)) {
    const Areas areas = areas_at(pixel_centre(p->viewport, lanes), binned_positions(p, lanes.image, triangle, covered));
    const Barycentrics found = barycentrics_of(areas, p->viewport);
    weights = where4(covered, three_weights(found), weights);
    if (p->derivatives) derivatives = where4(covered, found.derivatives, derivatives);
  }
  if (p->triangle) store_int(p->triangle, lanes, triangle + p->mesh.first_id);
  if (p->barycentrics) store4(p->barycentrics, 3, 3, lanes, weights);
  if (p->depth) store_real(p->depth, lanes, where(covered, depth, p->rules.far_limit));
  if (p->packed) {
    store4(p->packed, 4, 4, lanes, make4(weights.x, weights.y, where(covered, depth, 0.0f), packed_id(triangle)));
  }
  if (p->derivatives) store4(p->derivatives, 4, 4, lanes, derivatives);
}

KERNELS_END
