// Vectors in space, as `real4`s whose w is zero, and their gradients.
#pragma once

#include "kernels/mesh/fetch.h"

KERNELS_BEGIN

DEVICE real4 xyz_of(real4 a) { return make4(a.x, a.y, a.z, 0.0f); }

// These two ignore w.
DEVICE real4 times3(real4 a, real4 b) { return make4(a.x * b.x, a.y * b.y, a.z * b.z, 0.0f); }
DEVICE real inner3(real4 a, real4 b) { return mad(a.x, b.x, mad(a.y, b.y, a.z * b.z)); }

// Without `mad`, so that parallel vectors give zero.
DEVICE real4 cross_of(real4 a, real4 b) {
  return make4(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x, 0.0f);
}

DEVICE mask is_finite_vector(real4 a) { return is_finite(fabs(a.x) + fabs(a.y) + fabs(a.z)); }

// The part of `a` at right angles to the unit vector `axis`.
DEVICE real4 rejection(real4 a, real4 axis) { return add_scaled4(a, axis, -dot4(a, axis)); }

// Both are zero for a vector that has no direction.
typedef struct {
  real4 unit;
  real inverse_length;
} Direction;

DEVICE Direction direction_along(real4 a) {
  // Scaled first, as the square of a small face's area underflows. The bounds keep `scale` a normal float.
  const real size = fabs(a.x) + fabs(a.y) + fabs(a.z);
  const mask exists = size > 0x1p-120f && size < 0x1p120f;
  const real scale = 1.0f / size;
  const real4 scaled = scale4(a, scale);
  const real rest = 1.0f / sqrt(dot4(scaled, scaled));
  const Direction direction = {where4(exists, scale4(scaled, rest), zero4()), where(exists, scale * rest, 0.0f)};
  return direction;
}

DEVICE real4 direction_backward(Direction direction, real4 grad) {
  return scale4(rejection(grad, direction.unit), direction.inverse_length);
}

// A face's normal, as long as twice its area.
DEVICE real4 area_vector(CornerValues v) { return cross_of(sub4(v.b, v.a), sub4(v.c, v.a)); }

DEVICE CornerValues area_vector_backward(CornerValues v, real4 grad) {
  const CornerValues grads = {cross_of(sub4(v.b, v.c), grad), cross_of(sub4(v.c, v.a), grad),
                              cross_of(sub4(v.a, v.b), grad)};
  return grads;
}

KERNELS_END
