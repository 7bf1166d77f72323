// Which pixels a triangle covers, and how deep. Every back end must get the same bits from this file, so it uses
// only +, -, * and an exactly rounded reciprocal, and flushes what could become denormal.
#pragma once

#include "kernels/mesh/fetch.h"
#include "kernels/rasterize/params.h"

KERNELS_BEGIN

DEVICE real flushed(real x, float smallest) { return where(fabs(x) < smallest, 0.0f, x); }

// && and || without the branches that a GPU's compiler makes of them.
#ifdef ANYRAST_GPU
DEVICE mask both(mask a, mask b) { return a & b; }
DEVICE mask either(mask a, mask b) { return a | b; }
#else
DEVICE mask both(mask a, mask b) { return a && b; }
DEVICE mask either(mask a, mask b) { return a || b; }
#endif

// A vertex in subpixels from the image's centre, with z/w.
typedef struct {
  real x, y, z;
} ScreenPoint;

typedef struct {
  ScreenPoint a, b, c;
} ScreenTriangle;

DEVICE ScreenPoint where_point(mask m, ScreenPoint a, ScreenPoint b) {
  const ScreenPoint point = {where(m, a.x, b.x), where(m, a.y, b.y), where(m, a.z, b.z)};
  return point;
}

DEVICE real to_subpixels(real coordinate, float pixels_per_unit) {
  return flushed(clamped(coordinate * (pixels_per_unit * (float)SUBPIXELS), -(float)GUARD_BAND, (float)GUARD_BAND),
                 0x1p-8f);
}

DEVICE ScreenPoint projected(const RasterParams* p, real4 v) {
  const real inverse = exact_reciprocal(v.w);
  const ScreenPoint point = {to_subpixels(v.x * inverse, p->viewport.columns_per_x),
                             to_subpixels(v.y * inverse, p->viewport.rows_per_y),
                             flushed(clamped(v.z * inverse, p->rules.near_limit, p->rules.far_limit), 0x1p-30f)};
  return point;
}

DEVICE ScreenTriangle projected_triangle(const RasterParams* p, CornerValues v) {
  const ScreenTriangle triangle = {projected(p, v.a), projected(p, v.b), projected(p, v.c)};
  return triangle;
}

// A point on the subpixel grid. Pixel centres are at multiples of SUBPIXELS.
typedef struct {
  i32 x, y;
} GridPoint;

typedef struct {
  GridPoint a, b, c;
} GridTriangle;

// How far the image's centre is from the first pixel's, in subpixels.
DEVICE int centre_offset(int side) { return (side - 1) * (SUBPIXELS / 2); }

// Adding 1.5 * 2^23 rounds to the nearest even whole number, and leaves that number in the low bits.
DEVICE i32 snapped(real subpixels, int side) {
  return to_bits(subpixels + 0x1.8p23f) + (centre_offset(side) - 0x4B400000);
}

DEVICE GridPoint snapped_point(Grid grid, ScreenPoint point) {
  const GridPoint result = {snapped(point.x, grid.width), snapped(point.y, grid.height)};
  return result;
}

DEVICE GridTriangle snapped_triangle(Grid grid, ScreenTriangle t) {
  const GridTriangle result = {snapped_point(grid, t.a), snapped_point(grid, t.b), snapped_point(grid, t.c)};
  return result;
}

// Pixels, both ends included.
typedef struct {
  i32 left, top, right, bottom;
} Box;

DEVICE Box make_box(i32 left, i32 top, i32 right, i32 bottom) {
  const Box box = {left, top, right, bottom};
  return box;
}

DEVICE Box overlap(Box a, Box b) {
  return make_box(max(a.left, b.left), max(a.top, b.top), min(a.right, b.right), min(a.bottom, b.bottom));
}

DEVICE Box joined(Box a, Box b) {
  return make_box(min(a.left, b.left), min(a.top, b.top), max(a.right, b.right), max(a.bottom, b.bottom));
}

DEVICE Box image_box(Grid grid) { return make_box(0, 0, grid.width - 1, grid.height - 1); }

DEVICE mask has_pixels(Box box) { return box.left <= box.right && box.top <= box.bottom; }

DEVICE i32 box_area(Box box) { return (box.right - box.left + 1) * (box.bottom - box.top + 1); }

// The pixels of `within` whose centres lie in the triangle's bounds.
DEVICE Box bounds(GridTriangle t, Box within) {
  return overlap(
      within, make_box((min(t.a.x, min(t.b.x, t.c.x)) + (SUBPIXELS - 1)) >> SUBPIXEL_BITS,
                       (min(t.a.y, min(t.b.y, t.c.y)) + (SUBPIXELS - 1)) >> SUBPIXEL_BITS,
                       max(t.a.x, max(t.b.x, t.c.x)) >> SUBPIXEL_BITS, max(t.a.y, max(t.b.y, t.c.y)) >> SUBPIXEL_BITS));
}

// a * b + c * d + plus, exact up to about 2^30 and held there beyond. The sum can need 47 bits, but where a float
// estimate shows that it is small, its low 32 bits are all of it.
DEVICE i32 saturating_dot(i32 a, i32 b, i32 c, i32 d, i32 plus) {
  const real estimate = to_real(a) * to_real(b) + to_real(c) * to_real(d) + to_real(plus);
  const i32 wrapped = wrapping_dot(a, b, c, d, plus), held = where(estimate < 0.0f, -(1 << 30), 1 << 30);
  return where(fabs(estimate) < 0x1p30f, wrapped, held);
}

// Twice the signed area, saturated.
DEVICE i32 winding(GridTriangle t) {
  return saturating_dot(t.b.x - t.a.x, t.c.y - t.a.y, t.a.y - t.b.y, t.c.x - t.a.x, 0);
}

DEVICE mask is_drawn(Rules rules, i32 area) { return area != 0 && to_real(area) * rules.culled_sign <= 0.0f; }

// Not negative at the covered pixels of one block.
typedef struct {
  i32 value, per_column, per_row;
} Edge;

typedef struct {
  Edge a, b, c;
} Coverage;

// The fill rule: a centre exactly on an edge is covered if the interior lies towards higher columns or, for a level
// edge, towards higher rows. Of the two triangles that share an edge, exactly one passes.
DEVICE mask owns_edge(i32 per_column, i32 per_row) { return per_column > 0 || (per_column == 0 && per_row > 0); }

// The edge function at a pixel, divided by SUBPIXELS and rounded down, which keeps its sign. The pixel must be so near
// to `from` that the undivided value fits 32 bits.
DEVICE Edge nearby_edge_at(Rules rules, GridPoint from, GridPoint to, mask reversed, i32 column, i32 row) {
  Edge edge;
  edge.per_column = where(reversed, to.y - from.y, from.y - to.y);
  edge.per_row = where(reversed, from.x - to.x, to.x - from.x);
  const i32 bias = where(owns_edge(edge.per_column, edge.per_row), 0, rules.closed_edges - 1);
  edge.value =
      wrapping_dot(edge.per_column, column * SUBPIXELS - from.x, edge.per_row, row * SUBPIXELS - from.y, bias) >>
      SUBPIXEL_BITS;
  return edge;
}

// The same at any pixel, saturated.
DEVICE Edge edge_at(Rules rules, GridPoint from, GridPoint to, mask reversed, i32 left, i32 top) {
  const i32 column = (from.x + SUBPIXELS / 2) >> SUBPIXEL_BITS, row = (from.y + SUBPIXELS / 2) >> SUBPIXEL_BITS;
  Edge edge = nearby_edge_at(rules, from, to, reversed, column, row);
  edge.value = saturating_dot(edge.per_column, left - column, edge.per_row, top - row, edge.value);
  return edge;
}

// Good for the BLOCK_SIDE columns and rows from (left, top).
DEVICE Coverage coverage_at(Rules rules, GridTriangle t, i32 area, i32 left, i32 top) {
  const Coverage coverage = {edge_at(rules, t.a, t.b, area < 0, left, top),
                             edge_at(rules, t.b, t.c, area < 0, left, top),
                             edge_at(rules, t.c, t.a, area < 0, left, top)};
  return coverage;
}

// `winding` and `coverage_at` for a triangle that lies within 32 pixels of (left, top).
DEVICE i32 small_winding(GridTriangle t) {
  return wrapping_dot(t.b.x - t.a.x, t.c.y - t.a.y, t.a.y - t.b.y, t.c.x - t.a.x, 0);
}

DEVICE Coverage small_coverage_at(Rules rules, GridTriangle t, i32 area, i32 left, i32 top) {
  const mask reversed = area < 0;
  const Coverage coverage = {nearby_edge_at(rules, t.a, t.b, reversed, left, top),
                             nearby_edge_at(rules, t.b, t.c, reversed, left, top),
                             nearby_edge_at(rules, t.c, t.a, reversed, left, top)};
  return coverage;
}

DEVICE Edge moved_edge(Edge edge, i32 columns, i32 rows) {
  edge.value = wrapping_dot(edge.per_column, columns, edge.per_row, rows, edge.value);
  return edge;
}

DEVICE Coverage moved_coverage(Coverage coverage, i32 columns, i32 rows) {
  const Coverage result = {moved_edge(coverage.a, columns, rows), moved_edge(coverage.b, columns, rows),
                           moved_edge(coverage.c, columns, rows)};
  return result;
}

DEVICE i32 edge_signs(Coverage coverage) { return coverage.a.value | coverage.b.value | coverage.c.value; }

DEVICE mask covers(Coverage coverage) { return edge_signs(coverage) >= 0; }

DEVICE Edge highest_within(Edge edge, i32 columns, i32 rows) {
  edge.value = wrapping_dot(max(edge.per_column, 0), columns, max(edge.per_row, 0), rows, edge.value);
  return edge;
}

// Each edge function at its highest over the pixels up to `columns` and `rows` from the origin.
DEVICE Coverage highest_coverage(Coverage coverage, i32 columns, i32 rows) {
  const Coverage best = {highest_within(coverage.a, columns, rows), highest_within(coverage.b, columns, rows),
                         highest_within(coverage.c, columns, rows)};
  return best;
}

// False if one edge alone rules those pixels out.
DEVICE mask may_cover(Coverage coverage, i32 columns, i32 rows) {
  return covers(highest_coverage(coverage, columns, rows));
}

DEVICE Edge lowest_within(Edge edge, i32 columns, i32 rows) {
  edge.value = wrapping_dot(min(edge.per_column, 0), columns, min(edge.per_row, 0), rows, edge.value);
  return edge;
}

DEVICE mask covers_all(Coverage coverage, i32 columns, i32 rows) {
  const Coverage worst = {lowest_within(coverage.a, columns, rows), lowest_within(coverage.b, columns, rows),
                          lowest_within(coverage.c, columns, rows)};
  return covers(worst);
}

typedef struct {
  ScreenPoint origin;
  real per_x, per_y;
  real nearest, farthest;
} DepthPlane;

// How far from the image's centre.
DEVICE real reach_of(ScreenPoint point) { return fabs(point.x) + fabs(point.y); }

DEVICE mask precedes(ScreenPoint a, ScreenPoint b) {
  const mask tied = reach_of(a) == reach_of(b);
  return either(reach_of(a) < reach_of(b), both(tied, either(a.y < b.y, both(a.y == b.y, a.x < b.x))));
}

typedef struct {
  real x, y;
} Slopes;

// The slopes that rise by p.z along (p.x, p.y) and by q.z along (q.x, q.y), by Cramer's rule.
DEVICE Slopes slopes_along(ScreenPoint p, ScreenPoint q, real inverse_area) {
  const Slopes slopes = {flushed((p.z * q.y - q.z * p.y) * inverse_area, 0x1p-70f),
                         flushed((q.z * p.x - p.z * q.x) * inverse_area, 0x1p-70f)};
  return slopes;
}

// The side, with what is left of its rise after `slopes`.
DEVICE ScreenPoint residual(ScreenPoint side, Slopes slopes) {
  side.z = flushed(side.z - (slopes.x * side.x + slopes.y * side.y), 0x1p-60f);
  return side;
}

DEVICE ScreenPoint side_between(ScreenPoint from, ScreenPoint to) {
  const ScreenPoint side = {to.x - from.x, to.y - from.y, to.z - from.z};
  return side;
}

// The plane passes through the unsnapped vertices, so that coplanar triangles agree. Its origin does not depend on
// the order of the corners, so that a face and its reverse tie exactly. It is the corner nearest to the image, since
// rounding grows with the distance from it, and clipping leaves corners thousands of pixels away.
DEVICE DepthPlane depth_plane(ScreenTriangle t) {
  const mask a_first = both(precedes(t.a, t.b), precedes(t.a, t.c)), b_first = precedes(t.b, t.c);
  const ScreenPoint origin = where_point(a_first, t.a, where_point(b_first, t.b, t.c));
  const ScreenPoint p = side_between(origin, where_point(a_first, t.b, t.a));
  const ScreenPoint q = side_between(origin, where_point(a_first || b_first, t.c, t.b));
  const real area = p.x * q.y - q.x * p.y;
  const real inverse = where(fabs(area) < 0x1p-20f, 0.0f, exact_reciprocal(area));
  Slopes slopes = slopes_along(p, q, inverse);
  // A thin triangle's area loses digits by cancellation, and the plane misses its far corners. One step of iterative
  // refinement wins them back.
  const mask thin = fabs(p.x * q.y) > 16.0f * fabs(area);
  if (any_lane(thin)) {
    const Slopes step = slopes_along(residual(p, slopes), residual(q, slopes), inverse);
    slopes.x = where(thin, flushed(slopes.x + step.x, 0x1p-70f), slopes.x);
    slopes.y = where(thin, flushed(slopes.y + step.y, 0x1p-70f), slopes.y);
  }
  const DepthPlane plane = {origin, slopes.x, slopes.y, fmin(t.a.z, fmin(t.b.z, t.c.z)),
                            fmax(t.a.z, fmax(t.b.z, t.c.z))};
  return plane;
}

// A pixel's centre in the units of ScreenPoint.
DEVICE real subpixel_centre(i32 pixel, int side) { return to_real(pixel * SUBPIXELS - centre_offset(side)); }

// Clamped, as the plane of a sliver can be very steep.
DEVICE real depth_at(DepthPlane plane, real x, real y) {
  const real in_column = plane.origin.z + plane.per_x * (x - plane.origin.x);
  return clamped(in_column + plane.per_y * (y - plane.origin.y), plane.nearest, plane.farthest);
}

DEVICE real depth_at_pixel(DepthPlane plane, Grid grid, i32 column, i32 row) {
  return depth_at(plane, subpixel_centre(column, grid.width), subpixel_centre(row, grid.height));
}

// The plane with `nearest` and `farthest` as they are within `box`. Rounding is monotonic, so they lie at its corners,
// and no depth in the box changes. That does not hold for slopes that can overflow.
DEVICE DepthPlane narrowed(DepthPlane plane, Grid grid, Box box) {
  const mask rises_right = plane.per_x > 0.0f, rises_down = plane.per_y > 0.0f;
  const real nearest =
      depth_at_pixel(plane, grid, where(rises_right, box.left, box.right), where(rises_down, box.top, box.bottom));
  const real farthest =
      depth_at_pixel(plane, grid, where(rises_right, box.right, box.left), where(rises_down, box.bottom, box.top));
  const mask tame = fabs(plane.per_x) + fabs(plane.per_y) < 0x1p100f;
  plane.nearest = where(tame, nearest, plane.nearest);
  plane.farthest = where(tame, farthest, plane.farthest);
  return plane;
}

// Fragments must lie deeper than this. `behind` is the pixel's value in the image of that name.
DEVICE real depth_floor(Rules rules, real behind) {
  const real floor = flushed(behind + rules.margin, 0x1p-125f);
  if (!rules.behind_includes_equal) return floor;
  const real just_before = from_bits(to_bits(floor) + where(floor > 0.0f, -1, 1));
  return where(floor == 0.0f, -0x1p-126f, where(is_finite(floor), just_before, floor));
}

DEVICE mask wins(real depth, i32 rank, real best_depth, i32 best_rank) {
  return either(depth < best_depth, both(depth == best_depth, rank > best_rank));
}

// Visits the pixels of a small box in reading order.
typedef struct {
  Coverage coverage;
  Box box;
  i32 column, row;
} Walk;

DEVICE Walk walk_over(Box box, Coverage at_corner) {
  const Walk walk = {at_corner, box, box.left, box.top};
  return walk;
}

DEVICE Edge stepped_edge(Edge edge, Box box, mask wraps) {
  edge.value = edge.value + where(wraps, edge.per_row - edge.per_column * (box.right - box.left), edge.per_column);
  return edge;
}

DEVICE Walk stepped(Walk walk) {
  const mask wraps = walk.column == walk.box.right;
  walk.coverage.a = stepped_edge(walk.coverage.a, walk.box, wraps);
  walk.coverage.b = stepped_edge(walk.coverage.b, walk.box, wraps);
  walk.coverage.c = stepped_edge(walk.coverage.c, walk.box, wraps);
  walk.column = where(wraps, walk.box.left, walk.column + 1);
  walk.row = where(wraps, walk.row + 1, walk.row);
  return walk;
}

KERNELS_END
