// Blending the values at a triangle's corners, and the gradients of that.
#pragma once

#include "kernels/mesh/fetch.h"

KERNELS_BEGIN

// A value's change from one pixel to the next.
typedef struct {
  real4 per_column, per_row;
} Slopes;

DEVICE Slopes no_slopes(void) {
  const Slopes slopes = {zero4(), zero4()};
  return slopes;
}

DEVICE real4 blend_of(CornerValues at, real4 weights) {
  return add_scaled4(add_scaled4(scale4(at.c, weights.z), at.b, weights.y), at.a, weights.x);
}

// `derivatives` are those of the first two weights: du/dX, du/dY, dv/dX, dv/dY.
DEVICE Slopes slopes_of_blend(CornerValues at, real4 derivatives) {
  const real4 along_u = sub4(at.a, at.c), along_v = sub4(at.b, at.c);
  const Slopes slopes = {add_scaled4(scale4(along_u, derivatives.x), along_v, derivatives.z),
                         add_scaled4(scale4(along_u, derivatives.y), along_v, derivatives.w)};
  return slopes;
}

DEVICE CornerValues corners_gradient(real4 weights, real4 grad) {
  const CornerValues terms = {scale4(grad, weights.x), scale4(grad, weights.y), scale4(grad, weights.z)};
  return terms;
}

DEVICE CornerValues corners_gradient_with_slopes(real4 weights, real4 derivatives, real4 grad, Slopes slopes) {
  const real4 along_u = add_scaled4(scale4(slopes.per_column, derivatives.x), slopes.per_row, derivatives.y);
  const real4 along_v = add_scaled4(scale4(slopes.per_column, derivatives.z), slopes.per_row, derivatives.w);
  const CornerValues terms = {add_scaled4(along_u, grad, weights.x), add_scaled4(along_v, grad, weights.y),
                              sub4(scale4(grad, weights.z), add4(along_u, along_v))};
  return terms;
}

// Of the first two weights, where the third is what they leave.
DEVICE real4 weights_gradient(CornerValues at, real4 grad) {
  return make4(dot4(grad, sub4(at.a, at.c)), dot4(grad, sub4(at.b, at.c)), 0.0f, 0.0f);
}

DEVICE real4 derivatives_gradient(CornerValues at, Slopes grad) {
  const real4 columns = weights_gradient(at, grad.per_column), rows = weights_gradient(at, grad.per_row);
  return make4(columns.x, rows.x, columns.y, rows.y);
}

KERNELS_END
