// Normals and tangents: faces add to the totals of their vertices, which are then made unit vectors.
#pragma once

#include "kernels/geometry/faces.h"

KERNELS_BEGIN

// The rows of `totals` that a face adds to.
DEVICE Face welded_face(const GeometryParams* p, Face face) {
  if (!p->welded) return face;
  const Corners v = face.corners;
  const Corners rows = {gather_int(p->welded, v.a, face.live), gather_int(p->welded, v.b, face.live),
                        gather_int(p->welded, v.c, face.live)};
  return checked_face(rows, p->mesh, face.live);
}

DEVICE i32 welded_vertex(const GeometryParams* p, Lanes lanes) {
  return p->welded ? load_int(p->welded, in_first_image(lanes, p->grid)) : lanes.element;
}

DEVICE Direction normal_in_row(const GeometryParams* p, Lanes lanes, i32 row, mask live) {
  return direction_along(xyz_of(gather4(p->totals + image_offset(p->mesh, lanes.image, 4), 4, 4, row, live)));
}

DEVICE void sum_normals_lanes(const GeometryParams* p, Lanes lanes, Sums* sums) {
  Face face = load_face(p, lanes);
  const real4 area = area_vector(at_corners(p, lanes, p->vertices, 3, face));
  face.live = face.live && is_finite_vector(area);
  add_at_corners(p, lanes, sums, p->new_totals, 4, welded_face(p, face), at_every_corner(area));
}

DEVICE void finish_normals_lanes(const GeometryParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const i32 row = welded_vertex(p, lanes);
  store4(p->result, 3, 3, lanes, normal_in_row(p, lanes, row, lanes.live && is_index(row, p->mesh.vertices)).unit);
}

DEVICE void finish_normals_backward_lanes(const GeometryParams* p, Lanes lanes, Sums* sums) {
  const i32 row = welded_vertex(p, lanes);
  const mask live = lanes.live && is_index(row, p->mesh.vertices);
  const real4 grad = direction_backward(normal_in_row(p, lanes, row, live), load4(p->grad_result, 3, 3, lanes));
  if (p->welded) {
    scatter_add(sums, 0, p->grad_totals, image_offset(p->mesh, lanes.image, 4), 4, 4, row, grad, live);
  } else {
    store4(p->grad_totals, 4, 4, lanes, grad);
  }
}

DEVICE void sum_normals_backward_lanes(const GeometryParams* p, Lanes lanes, Sums* sums) {
  Face face = load_face(p, lanes);
  const CornerValues v = at_corners(p, lanes, p->vertices, 3, face);
  face.live = face.live && is_finite_vector(area_vector(v));
  const real4 grad = sum_of_corners(at_corners(p, lanes, p->grad_totals, 4, welded_face(p, face)));
  add_at_corners(p, lanes, sums, p->grad_vertices, 3, face, area_vector_backward(v, grad));
}

typedef struct {
  Face face;
  real4 first, second;        // The edges from the first corner.
  real4 uv_first, uv_second;  // The same in the texture.
  real uv_area;               // Doubled, and positive if the face is mirrored, as v runs down the picture.
  real4 tangent;              // The change of position with u, times the size of `uv_area`.
} MappedFace;

DEVICE MappedFace load_mapped_face(const GeometryParams* p, Lanes lanes) {
  MappedFace f;
  f.face = load_face(p, lanes);
  const CornerValues v = at_corners(p, lanes, p->vertices, 3, f.face), uv = fetch_values(p->uv, 2, 2, f.face);
  f.first = sub4(v.b, v.a), f.second = sub4(v.c, v.a);
  f.uv_first = sub4(uv.b, uv.a), f.uv_second = sub4(uv.c, uv.a);
  f.uv_area = cross_of(f.uv_first, f.uv_second).z;
  f.tangent = scale4(sub4(scale4(f.first, f.uv_second.y), scale4(f.second, f.uv_first.y)), sign_of(f.uv_area));
  f.face.live = f.face.live && f.uv_area != 0.0f && is_finite(f.uv_area) && is_finite_vector(f.tangent);
  return f;
}

DEVICE void sum_tangents_lanes(const GeometryParams* p, Lanes lanes, Sums* sums) {
  const MappedFace f = load_mapped_face(p, lanes);
  const real4 term = make4(f.tangent.x, f.tangent.y, f.tangent.z, f.uv_area);
  add_at_corners(p, lanes, sums, p->new_totals, 4, f.face, at_every_corner(term));
}

typedef struct {
  Direction normal, total, tangent;
  real handedness;
  mask follows_uv;
} VertexFrame;

DEVICE VertexFrame load_vertex_frame(const GeometryParams* p, Lanes lanes) {
  VertexFrame frame;
  const real4 total = load4(p->totals, 4, 4, lanes);
  frame.normal = direction_along(load4(p->normals, 3, 3, lanes));
  frame.total = direction_along(xyz_of(total));
  frame.handedness = where(total.w > 0.0f, -1.0f, 1.0f);
  const real4 normal = frame.normal.unit, in_plane = rejection(frame.total.unit, normal);
  // Within a thousandth of a radian of the normal, rounding would tilt the tangent out of the plane by 1e-4.
  frame.follows_uv = dot4(in_plane, in_plane) > 1e-6f;
  const real along_x = where(fabs(normal.x) < 0.5f, 1.0f, 0.0f);
  const real4 any_way = rejection(make4(along_x, 1.0f - along_x, 0.0f, 0.0f), normal);
  frame.tangent = direction_along(where4(frame.follows_uv, in_plane, any_way));
  return frame;
}

DEVICE void finish_tangents_lanes(const GeometryParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const VertexFrame frame = load_vertex_frame(p, lanes);
  const real4 tangent = frame.tangent.unit;
  store4(p->result, 4, 4, lanes, make4(tangent.x, tangent.y, tangent.z, frame.handedness));
}

DEVICE void finish_tangents_backward_lanes(const GeometryParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const VertexFrame frame = load_vertex_frame(p, lanes);
  const real4 normal = frame.normal.unit, total = frame.total.unit;
  const real4 given = xyz_of(load4(p->grad_result, 4, 4, only(lanes, frame.follows_uv)));
  const real4 grad = direction_backward(frame.tangent, given);
  const real4 to_normal = add_scaled4(scale4(grad, -dot4(total, normal)), total, -dot4(grad, normal));
  store4(p->grad_totals, 4, 4, lanes, direction_backward(frame.total, rejection(grad, normal)));
  store4(p->grad_normals, 3, 3, lanes, direction_backward(frame.normal, to_normal));
}

DEVICE void sum_tangents_backward_lanes(const GeometryParams* p, Lanes lanes, Sums* sums) {
  const MappedFace f = load_mapped_face(p, lanes);
  const real4 grad = scale4(sum_of_corners(at_corners(p, lanes, p->grad_totals, 4, f.face)), sign_of(f.uv_area));
  const CornerValues to_vertices = {scale4(grad, f.uv_first.y - f.uv_second.y), scale4(grad, f.uv_second.y),
                                    scale4(grad, -f.uv_first.y)};
  add_at_corners(p, lanes, sums, p->grad_vertices, 3, f.face, to_vertices);
  if (!p->grad_uv) return;
  const real to_b = -dot4(grad, f.second), to_c = dot4(grad, f.first);
  const CornerValues to_uv = {make4(0.0f, -to_b - to_c, 0.0f, 0.0f), make4(0.0f, to_b, 0.0f, 0.0f),
                              make4(0.0f, to_c, 0.0f, 0.0f)};
  add_to_corners(sums, p->grad_uv, 0, 2, 2, f.face, to_uv);
}

LANE_KERNEL(sum_normals, GeometryParams, sum_normals_lanes)
LANE_KERNEL(finish_normals, GeometryParams, finish_normals_lanes)
LANE_KERNEL(finish_normals_backward, GeometryParams, finish_normals_backward_lanes)
LANE_KERNEL(sum_normals_backward, GeometryParams, sum_normals_backward_lanes)
LANE_KERNEL(sum_tangents, GeometryParams, sum_tangents_lanes)
LANE_KERNEL(finish_tangents, GeometryParams, finish_tangents_lanes)
LANE_KERNEL(finish_tangents_backward, GeometryParams, finish_tangents_backward_lanes)
LANE_KERNEL(sum_tangents_backward, GeometryParams, sum_tangents_backward_lanes)

KERNELS_END
