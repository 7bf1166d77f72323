// How rough a surface is: by the uniform Laplacian, and by the angles between its faces.
#pragma once

#include "kernels/geometry/faces.h"

KERNELS_BEGIN

DEVICE Face load_proper_face(const GeometryParams* p, Lanes lanes) {
  Face face = load_face(p, lanes);
  const Corners v = face.corners;
  face.live = face.live && v.a != v.b && v.b != v.c && v.c != v.a;
  return face;
}

// From each corner to the other two. This map is its own transpose.
DEVICE CornerValues umbrella_terms(CornerValues v) {
  const real4 ab = sub4(v.b, v.a), bc = sub4(v.c, v.b), ca = sub4(v.a, v.c);
  const CornerValues terms = {sub4(ab, ca), sub4(bc, ab), sub4(ca, bc)};
  return terms;
}

// A total is the sum of the edges that leave a vertex, once for each of their faces, and their number.
DEVICE void sum_umbrellas_lanes(const GeometryParams* p, Lanes lanes, Sums* sums) {
  const Face face = load_proper_face(p, lanes);
  CornerValues terms = umbrella_terms(at_corners(p, lanes, p->vertices, 3, face));
  terms.a.w = terms.b.w = terms.c.w = 2.0f;
  add_at_corners(p, lanes, sums, p->new_totals, 4, face, terms);
}

DEVICE real4 over_edges(real4 value, real4 total) { return scale4(xyz_of(value), 1.0f / fmax(total.w, 1.0f)); }

DEVICE void square_umbrellas_lanes(const GeometryParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const real4 total = load4(p->totals, 4, 4, lanes), mean = over_edges(total, total);
  store_real(p->result, lanes, dot4(mean, mean));
}

DEVICE void square_umbrellas_backward_lanes(const GeometryParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const real4 total = load4(p->totals, 4, 4, lanes);
  const real4 grad_mean = scale4(over_edges(total, total), 2.0f * load_real(p->grad_result, lanes));
  store4(p->grad_totals, 4, 4, lanes, over_edges(grad_mean, total));
}

DEVICE void sum_umbrellas_backward_lanes(const GeometryParams* p, Lanes lanes, Sums* sums) {
  const Face face = load_proper_face(p, lanes);
  const CornerValues grads = umbrella_terms(at_corners(p, lanes, p->grad_totals, 4, face));
  add_at_corners(p, lanes, sums, p->grad_vertices, 3, face, grads);
}

// None for a face under a ten-thousandth as high as it is long: there rounding turns the normal, and its gradient,
// which grows as one over the height, would swamp all others.
DEVICE Direction firm_normal(CornerValues v) {
  const real4 first = sub4(v.b, v.a), second = sub4(v.c, v.a), third = sub4(v.c, v.b);
  const real longest_squared = fmax(fmax(dot4(first, first), dot4(second, second)), dot4(third, third));
  Direction normal = direction_along(area_vector(v));
  normal.inverse_length = where(normal.inverse_length * longest_squared < 1e4f, normal.inverse_length, 0.0f);
  return normal;
}

// The face beyond the edge from `from` to `to`, wound as this side is.
typedef struct {
  CornerValues v;
  Direction normal;
  mask live;
} Wing;

DEVICE Wing wing_of(const GeometryParams* p, Lanes lanes, i32 tip, real4 from, real4 to, mask live) {
  Wing wing;
  live = live && is_index(tip, p->mesh.vertices);
  wing.v.a = gather4(p->vertices + image_offset(p->mesh, lanes.image, 3), 3, 3, tip, live);
  wing.v.b = to, wing.v.c = from;
  wing.normal = firm_normal(wing.v);
  wing.live = live && wing.normal.inverse_length > 0.0f;
  return wing;
}

typedef struct {
  Face face;
  Corners tips;
  CornerValues v;
  Direction normal;
} Hinges;

DEVICE Hinges load_hinges(const GeometryParams* p, Lanes lanes) {
  Hinges h;
  h.face = load_face(p, lanes);
  h.tips = load_corners(p->topology, in_first_image(lanes, p->grid));
  h.v = at_corners(p, lanes, p->vertices, 3, h.face);
  h.normal = firm_normal(h.v);
  h.face.live = h.face.live && h.normal.inverse_length > 0.0f;
  return h;
}

// One less the cosine, in a form that keeps its digits on a fine mesh; and 1 if there is a neighbour.
DEVICE real4 bend_at(const GeometryParams* p, Lanes lanes, const Hinges* h, i32 tip, real4 from, real4 to) {
  const Wing wing = wing_of(p, lanes, tip, from, to, h->face.live);
  const real4 turn = sub4(h->normal.unit, wing.normal.unit);
  return make4(where(wing.live, 0.5f * dot4(turn, turn), 0.0f), where(tip >= 0, 1.0f, 0.0f), 0.0f, 0.0f);
}

DEVICE void sum_bends_lanes(const GeometryParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const Hinges h = load_hinges(p, lanes);
  const real4 total =
      add4(add4(bend_at(p, lanes, &h, h.tips.a, h.v.b, h.v.c), bend_at(p, lanes, &h, h.tips.b, h.v.c, h.v.a)),
           bend_at(p, lanes, &h, h.tips.c, h.v.a, h.v.b));
  store_real(p->result, lanes, total.x);
  store_real(p->hinges, lanes, total.y);
}

// Sends the tip its gradient, adds to those of the edge's ends, and returns that of the face's own normal.
DEVICE real4 bend_backward(const GeometryParams* p, Lanes lanes, Sums* sums, const Hinges* h, real grad, i32 tip,
                           real4 from, real4 to, real4* grad_from, real4* grad_to) {
  const Wing wing = wing_of(p, lanes, tip, from, to, h->face.live);
  const real4 turn = scale4(sub4(wing.normal.unit, h->normal.unit), where(wing.live, grad, 0.0f));
  const CornerValues grads = area_vector_backward(wing.v, direction_backward(wing.normal, turn));
  scatter_add(sums, 3, p->grad_vertices, image_offset(p->mesh, lanes.image, 3), 3, 3, tip, grads.a, wing.live);
  *grad_to = where4(wing.live, add4(*grad_to, grads.b), *grad_to);
  *grad_from = where4(wing.live, add4(*grad_from, grads.c), *grad_from);
  return scale4(turn, -1.0f);
}

DEVICE void sum_bends_backward_lanes(const GeometryParams* p, Lanes lanes, Sums* sums) {
  const Hinges h = load_hinges(p, lanes);
  const real grad = load_real(p->grad_result, lanes);
  CornerValues ends = at_every_corner(zero4());
  real4 to_normal = bend_backward(p, lanes, sums, &h, grad, h.tips.a, h.v.b, h.v.c, &ends.b, &ends.c);
  to_normal = add4(to_normal, bend_backward(p, lanes, sums, &h, grad, h.tips.b, h.v.c, h.v.a, &ends.c, &ends.a));
  to_normal = add4(to_normal, bend_backward(p, lanes, sums, &h, grad, h.tips.c, h.v.a, h.v.b, &ends.a, &ends.b));
  const CornerValues own = area_vector_backward(h.v, direction_backward(h.normal, to_normal));
  const CornerValues grads = {add4(own.a, ends.a), add4(own.b, ends.b), add4(own.c, ends.c)};
  add_at_corners(p, lanes, sums, p->grad_vertices, 3, h.face, grads);
}

LANE_KERNEL(sum_umbrellas, GeometryParams, sum_umbrellas_lanes)
LANE_KERNEL(square_umbrellas, GeometryParams, square_umbrellas_lanes)
LANE_KERNEL(square_umbrellas_backward, GeometryParams, square_umbrellas_backward_lanes)
LANE_KERNEL(sum_umbrellas_backward, GeometryParams, sum_umbrellas_backward_lanes)
LANE_KERNEL(sum_bends, GeometryParams, sum_bends_lanes)
LANE_KERNEL(sum_bends_backward, GeometryParams, sum_bends_backward_lanes)

KERNELS_END
