// Where a triangle's outline passes between two neighbouring pixels. The formulas are homogeneous, so that they
// hold for an edge with one end behind the camera.
#pragma once

#include "kernels/antialias/params.h"
#include "kernels/mesh/fetch.h"

KERNELS_BEGIN

// Axes in pixels, from the centre of the nearer pixel of a pair: s points to the other pixel, and t runs across.
typedef struct {
  mask vertical;
  real direction;
  real column, row;  // From the image's centre.
} PairFrame;

// A vertex in a pair's frame, not yet divided by w.
typedef struct {
  real s, t, w;
  i32 vertex;
} PairPoint;

DEVICE PairPoint in_frame(Viewport viewport, PairFrame frame, real4 v, i32 vertex) {
  const real x = v.x * viewport.columns_per_x - frame.column * v.w, y = v.y * viewport.rows_per_y - frame.row * v.w;
  const PairPoint point = {frame.direction * where(frame.vertical, y, x), where(frame.vertical, x, y), v.w, vertex};
  return point;
}

// The gradient of a vertex in clip space, from that of its PairPoint.
DEVICE real4 out_of_frame(Viewport viewport, PairFrame frame, real s, real t, real w) {
  const real x = where(frame.vertical, t, frame.direction * s), y = where(frame.vertical, frame.direction * s, t);
  return make4(x * viewport.columns_per_x, y * viewport.rows_per_y, 0.0f, w - x * frame.column - y * frame.row);
}

DEVICE PairPoint where_pair_point(mask m, PairPoint a, PairPoint b) {
  const PairPoint point = {where(m, a.s, b.s), where(m, a.t, b.t), where(m, a.w, b.w), where(m, a.vertex, b.vertex)};
  return point;
}

typedef struct {
  PairPoint from, to;
  real distance;  // The s at which the edge meets t = 0.
  i32 edge_bit;   // Zero if no edge does.
} Crossing;

DEVICE real crossing_numerator(PairPoint from, PairPoint to) { return from.s * to.t - to.s * from.t; }
DEVICE real crossing_denominator(PairPoint from, PairPoint to) { return from.w * to.t - to.w * from.t; }

DEVICE Crossing farther_crossing(Crossing best, PairPoint from, PairPoint to, int edge_bit) {
  const real denominator = crossing_denominator(from, to), distance = crossing_numerator(from, to) / denominator;
  const mask in_front = denominator * sign_of(to.t) > 0.0f;
  const mask better = (from.t < 0.0f) != (to.t < 0.0f) && in_front && distance >= best.distance;
  const Crossing result = {where_pair_point(better, from, best.from), where_pair_point(better, to, best.to),
                           where(better, distance, best.distance), where(better, edge_bit, best.edge_bit)};
  return result;
}

// The edge by which the line from the nearer pixel to the other leaves the triangle.
DEVICE Crossing find_crossing(const AntialiasParams* p, int image, PairFrame frame, Face face) {
  const CornerValues v = fetch_positions(p->pos, p->mesh, image, face);
  const PairPoint a = in_frame(p->viewport, frame, v.a, face.corners.a),
                  b = in_frame(p->viewport, frame, v.b, face.corners.b),
                  c = in_frame(p->viewport, frame, v.c, face.corners.c);
  const Crossing none = {a, a, -REAL_MAX, 0};
  return farther_crossing(farther_crossing(farther_crossing(none, b, c, 1), c, a, 2), a, b, 4);
}

// An edge that runs more along the pair than across it is left to the pairs of the other axis. The slack is for
// snapping, which can put a covered centre just outside its triangle.
DEVICE mask lies_between_pixels(Crossing crossing) {
  const real along = crossing.from.w * crossing.to.s - crossing.to.w * crossing.from.s;
  return fabs(crossing_denominator(crossing.from, crossing.to)) >= fabs(along) && crossing.distance > -0.0625f &&
         crossing.distance < 1.0625f;
}

// The gradients of the edge's two ends, from that of its distance.
DEVICE CornerValues through_crossing(const AntialiasParams* p, PairFrame frame, Crossing crossing, real grad) {
  const PairPoint a = crossing.from, b = crossing.to;
  const real plain = crossing_denominator(a, b), damping = p->damping * sign_of(plain * a.w * b.w);
  const real inverse = 1.0f / (plain + damping * a.w * b.w);
  const real top = grad * inverse, bottom = -top * crossing_numerator(a, b) * inverse;
  const CornerValues out = {
      out_of_frame(p->viewport, frame, top * b.t, -top * b.s - bottom * b.w, bottom * (b.t + damping * b.w)),
      out_of_frame(p->viewport, frame, -top * a.t, top * a.s + bottom * a.w, bottom * (damping * a.w - a.t)), zero4()};
  return out;
}

KERNELS_END
