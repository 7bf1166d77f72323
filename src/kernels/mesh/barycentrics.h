// Barycentrics and depth at a pixel, and their gradients. They come from the unclipped, unsnapped vertices in
// homogeneous form, so they hold for triangles that reach behind the camera.
#pragma once

#include "kernels/mesh/fetch.h"

KERNELS_BEGIN

typedef struct {
  real x, y;
} Point;

DEVICE Point pixel_centre(Viewport viewport, Lanes lanes) {
  const Point centre = {(to_real(lanes.column) - viewport.centre_column) * viewport.x_per_column,
                        ((float)lanes.row - viewport.centre_row) * viewport.y_per_row};
  return centre;
}

// The vertex with x and y measured from the ray through `centre`.
DEVICE real4 seen_from(Point centre, real4 v) {
  return make4(mad(-centre.x, v.w, v.x), mad(-centre.y, v.w, v.y), v.z, v.w);
}

// A quantity that is linear on the screen, with its slopes in clip-space x and y.
typedef struct {
  real value, per_x, per_y;
} Linear;

DEVICE Linear linear(real value, real per_x, real per_y) {
  const Linear result = {value, per_x, per_y};
  return result;
}

DEVICE Linear area_with_ray(real4 p, real4 q) {
  return linear(p.x * q.y - p.y * q.x, p.y * q.w - q.y * p.w, q.x * p.w - p.x * q.w);
}

// A triangle as one pixel sees it. Each corner's weight is the area opposite it over the total.
typedef struct {
  Point centre;
  CornerValues vertex;
  Linear a, b, c, total;
} Areas;

DEVICE Areas areas_at(Point centre, CornerValues pos) {
  Areas areas;
  areas.centre = centre;
  areas.vertex.a = seen_from(centre, pos.a);
  areas.vertex.b = seen_from(centre, pos.b);
  areas.vertex.c = seen_from(centre, pos.c);
  areas.a = area_with_ray(areas.vertex.b, areas.vertex.c);
  areas.b = area_with_ray(areas.vertex.c, areas.vertex.a);
  areas.c = area_with_ray(areas.vertex.a, areas.vertex.b);
  areas.total = linear(areas.a.value + areas.b.value + areas.c.value, areas.a.per_x + areas.b.per_x + areas.c.per_x,
                       areas.a.per_y + areas.b.per_y + areas.c.per_y);
  return areas;
}

// The weight, with the slopes of area / total at that weight.
DEVICE Linear weight_with_slopes(real weight, Linear area, Linear total, real inverse_total) {
  return linear(weight, mad(-weight, total.per_x, area.per_x) * inverse_total,
                mad(-weight, total.per_y, area.per_y) * inverse_total);
}

typedef struct {
  real u, v;
  real4 derivatives;
} Barycentrics;

// Snapping lets a triangle cover centres just outside it, so the weights are brought back inside.
DEVICE Barycentrics barycentrics_of(Areas areas, Viewport viewport) {
  const real inverse = 1.0f / areas.total.value;
  Barycentrics out;
  out.u = clamped(areas.a.value * inverse, 0.0f, 1.0f);
  out.v = clamped(areas.b.value * inverse, 0.0f, 1.0f);
  if (any_lane(out.u + out.v > 1.0f)) {
    out.u = out.u / fmax(out.u + out.v, 1.0f);
    out.v = fmin(out.v, 1.0f - out.u);
  }
  const Linear u = weight_with_slopes(out.u, areas.a, areas.total, inverse);
  const Linear v = weight_with_slopes(out.v, areas.b, areas.total, inverse);
  const real4 slopes = make4(u.per_x * viewport.x_per_column, u.per_y * viewport.y_per_row,
                             v.per_x * viewport.x_per_column, v.per_y * viewport.y_per_row);
  out.derivatives = where4(is_finite(slopes.x + slopes.y + slopes.z + slopes.w), slopes, zero4());
  return out;
}

DEVICE real4 three_weights(Barycentrics found) {
  return make4(found.u, found.v, fmax(1.0f - found.u - found.v, 0.0f), 0.0f);
}

// Depth is the sum of area * z over the sum of area * w.
typedef struct {
  real inverse_determinant;
  real depth;
  real a, b, c;  // The change of depth with each area.
} DepthTerms;

DEVICE DepthTerms depth_terms(Areas areas) {
  const CornerValues v = areas.vertex;
  DepthTerms terms;
  terms.inverse_determinant = 1.0f / (areas.a.value * v.a.w + areas.b.value * v.b.w + areas.c.value * v.c.w);
  terms.depth = (areas.a.value * v.a.z + areas.b.value * v.b.z + areas.c.value * v.c.z) * terms.inverse_determinant;
  terms.a = mad(-terms.depth, v.a.w, v.a.z) * terms.inverse_determinant;
  terms.b = mad(-terms.depth, v.b.w, v.b.z) * terms.inverse_determinant;
  terms.c = mad(-terms.depth, v.c.w, v.c.z) * terms.inverse_determinant;
  return terms;
}

// The gradients of the three areas and of their slopes.
typedef struct {
  Linear a, b, c;
} AreaGradients;

DEVICE real dot_slopes(Linear a, Linear b) { return mad(a.per_x, b.per_x, a.per_y * b.per_y); }

// `grad_u` and `grad_v` hold the gradients of two weights and of their slopes.
DEVICE AreaGradients barycentrics_backward(Areas areas, real inverse_total, Linear grad_u, Linear grad_v) {
  const Linear total = areas.total;
  const Linear u = weight_with_slopes(areas.a.value * inverse_total, areas.a, total, inverse_total);
  const Linear v = weight_with_slopes(areas.b.value * inverse_total, areas.b, total, inverse_total);
  const real to_u = mad(-dot_slopes(grad_u, total), inverse_total, grad_u.value);
  const real to_v = mad(-dot_slopes(grad_v, total), inverse_total, grad_v.value);
  const real to_total = mad(to_u, u.value, mad(to_v, v.value, dot_slopes(grad_u, u) + dot_slopes(grad_v, v)));
  AreaGradients out;
  out.c = linear(-inverse_total * to_total, -inverse_total * mad(grad_u.per_x, u.value, grad_v.per_x * v.value),
                 -inverse_total * mad(grad_u.per_y, u.value, grad_v.per_y * v.value));
  out.a = linear(mad(to_u, inverse_total, out.c.value), mad(grad_u.per_x, inverse_total, out.c.per_x),
                 mad(grad_u.per_y, inverse_total, out.c.per_y));
  out.b = linear(mad(to_v, inverse_total, out.c.value), mad(grad_v.per_x, inverse_total, out.c.per_x),
                 mad(grad_v.per_y, inverse_total, out.c.per_y));
  return out;
}

// a * b - c * d + e * f - g * h
DEVICE real alternating_dot(real a, real b, real c, real d, real e, real f, real g, real h) {
  return mad(-g, h, mad(e, f, mad(-c, d, a * b)));
}

// The gradient of one vertex, from the areas opposite the next one (`n`) and the previous one (`p`).
DEVICE real4 two_areas_backward(Point centre, real4 next, real4 previous, Linear n, Linear p) {
  const real x = alternating_dot(p.value, next.y, n.value, previous.y, n.per_y, previous.w, p.per_y, next.w);
  const real y = alternating_dot(n.value, previous.x, p.value, next.x, p.per_x, next.w, n.per_x, previous.w);
  const real w = alternating_dot(n.per_x, previous.y, p.per_x, next.y, p.per_y, next.x, n.per_y, previous.x);
  return make4(x, y, 0.0f, mad(-centre.y, y, mad(-centre.x, x, w)));
}

DEVICE CornerValues areas_backward(Areas areas, AreaGradients grad) {
  const CornerValues v = areas.vertex;
  const CornerValues out = {two_areas_backward(areas.centre, v.b, v.c, grad.b, grad.c),
                            two_areas_backward(areas.centre, v.c, v.a, grad.c, grad.a),
                            two_areas_backward(areas.centre, v.a, v.b, grad.a, grad.b)};
  return out;
}

// The vertices' gradients, from those of the three weights and of the first two's derivatives.
DEVICE CornerValues weights_backward(Areas areas, real inverse_total, Viewport viewport, real4 weights, real4 slopes) {
  const Linear grad_u = linear(weights.x - weights.z, slopes.x * viewport.x_per_column, slopes.y * viewport.y_per_row);
  const Linear grad_v = linear(weights.y - weights.z, slopes.z * viewport.x_per_column, slopes.w * viewport.y_per_row);
  return areas_backward(areas, barycentrics_backward(areas, inverse_total, grad_u, grad_v));
}

// Snapping can give pixels to a triangle with no area, whose weights have no derivative.
DEVICE mask has_derivative(real inverse_total) { return is_finite(inverse_total) && inverse_total != 0.0f; }

// Adds the gradient of the surface point's own x/w, y/w and z/w, as that point moves with the vertices.
DEVICE CornerValues plus_surface_motion(CornerValues sum, Areas areas, real x, real y, real z) {
  const DepthTerms terms = depth_terms(areas);
  const real w = -(x * areas.centre.x + y * areas.centre.y + z * terms.depth);
  const real4 grad = scale4(make4(x, y, z, w), terms.inverse_determinant);
  const CornerValues out = {add_scaled4(sum.a, grad, areas.a.value), add_scaled4(sum.b, grad, areas.b.value),
                            add_scaled4(sum.c, grad, areas.c.value)};
  return out;
}

DEVICE Linear depth_with_slopes(Areas areas) {
  const DepthTerms terms = depth_terms(areas);
  return linear(terms.depth, terms.a * areas.a.per_x + terms.b * areas.b.per_x + terms.c * areas.c.per_x,
                terms.a * areas.a.per_y + terms.b * areas.b.per_y + terms.c * areas.c.per_y);
}

// Adds the gradient of the depth at a fixed pixel: the surface rises, less what slides past the pixel.
DEVICE CornerValues plus_depth_gradient(CornerValues sum, Areas areas, real grad) {
  const Linear depth = depth_with_slopes(areas);
  return plus_surface_motion(sum, areas, -grad * depth.per_x, -grad * depth.per_y, grad);
}

KERNELS_END
