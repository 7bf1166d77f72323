// From the view and projection matrices to what the other kernels read: cameras, and vertices in clip space.
#pragma once

#include "kernels/geometry/vectors.h"
#include "kernels/render/camera_params.h"

KERNELS_BEGIN

typedef struct {
  real4 x, y, z, w;
} Rows;

DEVICE Rows gather_rows(GLOBAL const float* table, int stride, i32 index, mask live) {
  const Rows rows = {gather4(table, stride, 4, index, live), gather4(table + 4, stride, 4, index, live),
                     gather4(table + 8, stride, 4, index, live), gather4(table + 12, stride, 4, index, live)};
  return rows;
}

DEVICE void add_to_rows(Sums* sums, GLOBAL float* matrices, i32 index, Rows rows, mask live) {
  scatter_add(sums, 0, matrices, 0, 16, 4, index, rows.x, live);
  scatter_add(sums, 1, matrices, 4, 16, 4, index, rows.y, live);
  scatter_add(sums, 2, matrices, 8, 16, 4, index, rows.z, live);
  scatter_add(sums, 3, matrices, 12, 16, 4, index, rows.w, live);
}

// Without `mad`, as clip positions decide visibility.
DEVICE real exact_dot(real4 a, real4 b) { return (a.x * b.x + a.y * b.y) + (a.z * b.z + a.w * b.w); }

DEVICE real4 times_column(Rows m, real4 v) {
  return make4(exact_dot(m.x, v), exact_dot(m.y, v), exact_dot(m.z, v), exact_dot(m.w, v));
}

DEVICE Rows transposed(Rows m) {
  const Rows columns = {make4(m.x.x, m.y.x, m.z.x, m.w.x), make4(m.x.y, m.y.y, m.z.y, m.w.y),
                        make4(m.x.z, m.y.z, m.z.z, m.w.z), make4(m.x.w, m.y.w, m.z.w, m.w.w)};
  return columns;
}

// a times the transpose of b.
DEVICE Rows times_transposed(Rows a, Rows b) {
  const Rows rows = {times_column(b, a.x), times_column(b, a.y), times_column(b, a.z), times_column(b, a.w)};
  return rows;
}

DEVICE real largest3(real4 v) { return fmax(fmax(fabs(v.x), fabs(v.y)), fabs(v.z)); }

// What brings three rows near 1, so that their products stay in range whatever the mesh's units.
DEVICE real unit_scale(real4 a, real4 b, real4 c) { return 1.0f / fmax(fmax(largest3(a), largest3(b)), largest3(c)); }

// Only its sign is right.
DEVICE real determinant(Rows m) {
  const real k = unit_scale(m.x, m.y, m.z);
  const real4 a = scale4(m.x, k), b = scale4(m.y, k), c = scale4(m.z, k), d = scale4(m.w, k);
  const real4 front = cross_of(a, b), back = cross_of(c, d);
  return (m.y.w * inner3(a, back) - m.x.w * inner3(b, back)) + (m.w.w * inner3(c, front) - m.z.w * inner3(d, front));
}

typedef struct {
  real4 a, b, c;
} Basis;

// The inverse transpose of a 3x3 matrix, up to a factor whose sign is `sign` times the determinant's.
DEVICE Basis cofactors(Basis m, real sign) {
  const real k = unit_scale(m.a, m.b, m.c);
  const real4 a = scale4(m.a, k), b = scale4(m.b, k), c = scale4(m.c, k);
  const Basis out = {scale4(cross_of(b, c), sign), scale4(cross_of(c, a), sign), scale4(cross_of(a, b), sign)};
  return out;
}

// The factor has no gradient, as all that comes of the cofactors is normalised.
DEVICE Basis cofactors_backward(Basis m, real sign, Basis grad) {
  const real k = unit_scale(m.a, m.b, m.c);
  const real4 a = scale4(m.a, k), b = scale4(m.b, k), c = scale4(m.c, k);
  const Basis out = {scale4(add4(cross_of(grad.b, c), cross_of(b, grad.c)), k * sign),
                     scale4(add4(cross_of(grad.c, a), cross_of(c, grad.a)), k * sign),
                     scale4(add4(cross_of(grad.a, b), cross_of(a, grad.b)), k * sign)};
  return out;
}

DEVICE Rows scaled_rows(Rows m, real k) {
  const Rows rows = {scale4(m.x, k), scale4(m.y, k), scale4(m.z, k), scale4(m.w, k)};
  return rows;
}

// Scaling clip space moves nothing. This power of two brings w near 1, so that products of clip coordinates stay in
// range whatever the mesh's units. The origin's w tells the size, or its z if the camera stands there.
DEVICE real clip_scale(Rows m) {
  const real size = from_bits(to_bits(fmax(fabs(m.z.w), fabs(m.w.w))) & 0x7f800000);
  return where(size > 0x1p-100f && size < 0x1p100f, exact_reciprocal(size), 1.0f);
}

typedef struct {
  Rows view, projection, matrix;
  real view_sign, handedness;
  // A pixel's ray lies in the planes x = X w and y = Y w, so it runs along the cross product of their normals.
  Basis planes;
  real ray_sign;
  Basis rotation;
} Camera;

DEVICE Camera load_camera(const CameraParams* p, Lanes lanes) {
  Camera c;
  c.view = gather_rows(p->view, 16, lanes.element * p->view_step, lanes.live);
  c.projection = gather_rows(p->projection, 16, lanes.element * p->projection_step, lanes.live);
  c.matrix = times_transposed(c.projection, transposed(c.view));
  // A projection turns depth around, so the usual ones have a negative determinant.
  const real projection_sign = sign_of(-determinant(c.projection));
  c.view_sign = sign_of(determinant(c.view));
  c.handedness = projection_sign * c.view_sign;
  const Rows rays = p->rays_in_camera_space ? c.projection : c.matrix;
  c.planes.a = rays.x, c.planes.b = rays.y, c.planes.c = rays.w;
  c.ray_sign = p->rays_in_camera_space ? projection_sign : c.handedness;
  c.rotation.a = c.view.x, c.rotation.b = c.view.y, c.rotation.c = c.view.z;
  return c;
}

DEVICE void store_basis(GLOBAL float* cameras, Lanes lanes, Basis basis) {
  store4(cameras, CAMERA_FLOATS, 4, lanes, basis.a);
  store4(cameras + 4, CAMERA_FLOATS, 4, lanes, basis.b);
  store4(cameras + 8, CAMERA_FLOATS, 4, lanes, basis.c);
}

DEVICE Basis load_basis(GLOBAL const float* cameras, Lanes lanes) {
  const Basis basis = {load4(cameras, CAMERA_FLOATS, 4, lanes), load4(cameras + 4, CAMERA_FLOATS, 4, lanes),
                       load4(cameras + 8, CAMERA_FLOATS, 4, lanes)};
  return basis;
}

// The grid is the cameras.
DEVICE void make_cameras_lanes(const CameraParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const Camera c = load_camera(p, lanes);
  const Rows matrix = scaled_rows(c.matrix, clip_scale(c.matrix));
  const Basis first_rows = {matrix.x, matrix.y, matrix.z};
  store_basis(p->cameras + CAMERA_MATRIX, lanes, first_rows);
  store4(p->cameras + CAMERA_MATRIX + 12, CAMERA_FLOATS, 4, lanes, matrix.w);
  store_basis(p->cameras + CAMERA_RAYS, lanes, cofactors(c.planes, c.ray_sign));
  store_basis(p->cameras + CAMERA_NORMALS, lanes, cofactors(c.rotation, c.view_sign));
  store4(p->cameras + CAMERA_HANDEDNESS, CAMERA_FLOATS, 4, lanes, make4(c.handedness, 0.0f, 0.0f, 0.0f));
}

DEVICE Rows plus_planes(Rows rows, Basis planes) {
  const Rows sum = {add4(rows.x, planes.a), add4(rows.y, planes.b), rows.z, add4(rows.w, planes.c)};
  return sum;
}

DEVICE void make_cameras_backward_lanes(const CameraParams* p, Lanes lanes, Sums* sums) {
  const Camera c = load_camera(p, lanes);
  Rows matrix = scaled_rows(gather_rows(p->grad_matrices, 16, lanes.element, lanes.live), clip_scale(c.matrix));
  Basis planes = {zero4(), zero4(), zero4()}, rotation = planes;
  if (p->grad_cameras) {
    planes = cofactors_backward(c.planes, c.ray_sign, load_basis(p->grad_cameras + CAMERA_RAYS, lanes));
    rotation = cofactors_backward(c.rotation, c.view_sign, load_basis(p->grad_cameras + CAMERA_NORMALS, lanes));
  }
  if (!p->rays_in_camera_space) matrix = plus_planes(matrix, planes);
  Rows view = times_transposed(transposed(c.projection), transposed(matrix));
  view.x = add4(view.x, rotation.a), view.y = add4(view.y, rotation.b), view.z = add4(view.z, rotation.c);
  add_to_rows(sums, p->grad_view, lanes.element * p->view_step, view, lanes.live);
  Rows projection = times_transposed(matrix, c.view);
  if (p->rays_in_camera_space) projection = plus_planes(projection, planes);
  add_to_rows(sums, p->grad_projection, lanes.element * p->projection_step, projection, lanes.live);
}

DEVICE Rows matrix_of(const ProjectionParams* p, int image) {
  return gather_rows(p->cameras + (i64)image * CAMERA_FLOATS + CAMERA_MATRIX, 0, 0, true);
}

DEVICE real4 load_vertex(const ProjectionParams* p, Lanes lanes) {
  const real4 v = load4(p->vertices, 3, 3, in_first_image(lanes, p->grid));
  return make4(v.x, v.y, v.z, 1.0f);
}

// The grid is the vertices of each image.
DEVICE void project_vertices_lanes(const ProjectionParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  store4(p->pos, 4, 4, lanes, times_column(matrix_of(p, lanes.image), load_vertex(p, lanes)));
}

// The same grid.
DEVICE void project_to_matrices_lanes(const ProjectionParams* p, Lanes lanes, Sums* sums) {
  const real4 grad = load4(p->grad_pos, 4, 4, lanes);
  if (!any_lane(nonzero4(grad))) return;
  // A vertex without a gradient may be infinite.
  const real4 v = where4(nonzero4(grad), load_vertex(p, lanes), zero4());
  const Rows terms = {scale4(v, grad.x), scale4(v, grad.y), scale4(v, grad.z), scale4(v, grad.w)};
  add_to_rows(sums, p->grad_matrices, lanes.image, terms, true);
}

// The grid is the vertices.
DEVICE void project_to_vertices_lanes(const ProjectionParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  real4 total = zero4();
  for (int image = 0; image < p->images; ++image) {
    const real4 grad = load4(p->grad_pos + 4 * p->grid.elements * image, 4, 4, lanes);
    const Rows m = matrix_of(p, image);
    total = add_scaled4(add_scaled4(total, m.x, grad.x), m.y, grad.y);
    total = add_scaled4(add_scaled4(total, m.z, grad.z), m.w, grad.w);
  }
  store4(p->grad_vertices, 3, 3, lanes, total);
}

LANE_KERNEL(make_cameras, CameraParams, make_cameras_lanes)
LANE_KERNEL(make_cameras_backward, CameraParams, make_cameras_backward_lanes)
LANE_KERNEL(project_vertices, ProjectionParams, project_vertices_lanes)
LANE_KERNEL(project_to_matrices, ProjectionParams, project_to_matrices_lanes)
LANE_KERNEL(project_to_vertices, ProjectionParams, project_to_vertices_lanes)

KERNELS_END
