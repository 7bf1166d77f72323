// Passing values between faces and their vertices, in the pose that the lanes are in.
#pragma once

#include "kernels/geometry/params.h"
#include "kernels/geometry/vectors.h"

KERNELS_BEGIN

DEVICE Face load_face(const GeometryParams* p, Lanes lanes) {
  return checked_face(load_corners(p->faces, in_first_image(lanes, p->grid)), p->mesh, lanes.live);
}

DEVICE CornerValues at_corners(const GeometryParams* p, Lanes lanes, GLOBAL const float* table, int count, Face face) {
  return fetch_values(table + image_offset(p->mesh, lanes.image, count), count, count, face);
}

DEVICE void add_at_corners(const GeometryParams* p, Lanes lanes, Sums* sums, GLOBAL float* sum, int count, Face face,
                           CornerValues terms) {
  add_to_corners(sums, sum, image_offset(p->mesh, lanes.image, count), count, count, face, terms);
}

DEVICE CornerValues at_every_corner(real4 value) {
  const CornerValues values = {value, value, value};
  return values;
}

DEVICE real4 sum_of_corners(CornerValues values) { return add4(add4(values.a, values.b), values.c); }

KERNELS_END
