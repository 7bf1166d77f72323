// Reading triangles and their ids without ever leaving an array.
#pragma once

#include "kernels/mesh/params.h"

KERNELS_BEGIN

// A float holds whole numbers only up to 2^24. Larger ids take the floats after it, one each.
enum { LAST_WHOLE_ID = 1 << 24, LARGE_ID_BITS = 0x4A800000 };

DEVICE real packed_id(i32 triangle) {
  const i32 id = triangle + 1;
  return where(id <= LAST_WHOLE_ID, to_real(id), from_bits(id + LARGE_ID_BITS));
}

DEVICE i32 unpacked_triangle(real id) {
  return where(id > (float)LAST_WHOLE_ID, to_bits(id) - LARGE_ID_BITS, to_int(fmax(id, 0.0f))) - 1;
}

// Each pixel's row of `tri`, or -1.
DEVICE i32 load_triangle(GLOBAL const int* ids, MeshSizes mesh, Lanes lanes) {
  const i32 id = load_int(ids, lanes);
  return where(lanes.live && id >= mesh.first_id, id - mesh.first_id, -1);
}

typedef struct {
  Corners corners;
  mask live;  // The triangle and its three vertices exist.
} Face;

DEVICE Face checked_face(Corners corners, MeshSizes mesh, mask live) {
  const Face face = {corners, live && is_index(corners.a, mesh.vertices) && is_index(corners.b, mesh.vertices) &&
                                  is_index(corners.c, mesh.vertices)};
  return face;
}

DEVICE Face fetch_face(GLOBAL const int* tri, MeshSizes mesh, i32 triangle, mask live) {
  const mask exists = live && is_index(triangle, mesh.triangles);
  return checked_face(gather_corners(tri, triangle, exists), mesh, exists);
}

DEVICE mask is_corner_of(i32 vertex, Corners v) { return vertex == v.a || vertex == v.b || vertex == v.c; }

DEVICE mask share_a_vertex(Face a, Face b) {
  return a.live && b.live &&
         (is_corner_of(a.corners.a, b.corners) || is_corner_of(a.corners.b, b.corners) ||
          is_corner_of(a.corners.c, b.corners));
}

// One row of values for each corner.
typedef struct {
  real4 a, b, c;
} CornerValues;

DEVICE CornerValues fetch_values(GLOBAL const float* table, int stride, int count, Face face) {
  const CornerValues values = {gather4(table, stride, count, face.corners.a, face.live),
                               gather4(table, stride, count, face.corners.b, face.live),
                               gather4(table, stride, count, face.corners.c, face.live)};
  return values;
}

DEVICE i64 image_offset(MeshSizes mesh, int image, int channels) { return image * mesh.vertices_per_image * channels; }

DEVICE CornerValues fetch_positions(GLOBAL const float* pos, MeshSizes mesh, int image, Face face) {
  return fetch_values(pos + image_offset(mesh, image, 4), 4, 4, face);
}

// It takes three slots, from `slot`.
DEVICE void add_to_corners_in(Sums* sums, int slot, GLOBAL float* sum, i64 offset, int stride, int count, Face face,
                              CornerValues terms) {
  scatter_add(sums, slot, sum, offset, stride, count, face.corners.a, terms.a, face.live);
  scatter_add(sums, slot + 1, sum, offset, stride, count, face.corners.b, terms.b, face.live);
  scatter_add(sums, slot + 2, sum, offset, stride, count, face.corners.c, terms.c, face.live);
}

DEVICE void add_to_corners(Sums* sums, GLOBAL float* sum, i64 offset, int stride, int count, Face face,
                           CornerValues terms) {
  add_to_corners_in(sums, 0, sum, offset, stride, count, face, terms);
}

KERNELS_END
