// Where a sample's ray meets its triangle, found again from the id alone, and what is blended there.
#pragma once

#include "kernels/mesh/barycentrics.h"
#include "kernels/mesh/blending.h"
#include "kernels/render/shading_params.h"

#define MOST_POINTERS 40

KERNELS_BEGIN

typedef struct {
  i32 triangle;
  Face face;
} Covered;

DEVICE Covered covered_by(const ShadingParams* p, i32 triangle, mask live) {
  const Covered covered = {triangle, fetch_face(p->tri, p->mesh, triangle, live)};
  return covered;
}

DEVICE Covered load_covered(const ShadingParams* p, Lanes lanes) {
  return covered_by(p, load_int(p->triangle, lanes), lanes.live);
}

// Writes zeros where no lane is covered, and says so.
DEVICE bool cleared_if_empty(const ShadingParams* p, Lanes lanes, int floats, mask covered) {
  if (any_lane(covered)) return false;
  for (int first = 0; first < floats && !p->skips_empty; first += 4) {
    store4(p->image + first, floats, group_size(floats, first), lanes, zero4());
  }
  return true;
}

typedef struct {
  CornerValues pos;
  real4 weights;
  real4 derivatives;
  mask clockwise;
} Hit;

DEVICE Hit hit_of(const ShadingParams* p, Lanes lanes, Face face) {
  Hit hit;
  hit.pos = fetch_positions(p->pos, p->mesh, lanes.image, face);
  const Areas areas = areas_at(pixel_centre(p->viewport, lanes), hit.pos);
  const Barycentrics found = barycentrics_of(areas, p->viewport);
  hit.weights = three_weights(found);
  hit.derivatives = zero4();
  if (p->filter.mipmaps) hit.derivatives = found.derivatives;
  hit.clockwise = areas.total.value < 0.0f;
  return hit;
}

typedef struct {
  real4 weights, derivatives;
} HitGradient;

// Passes the gradient of a blend of `count` floats on to the weights, and to `sum` if there is one.
DEVICE void blend_to_corners(const Hit* hit, Face face, CornerValues at, real4 grad, GLOBAL float* sum, int count,
                             HitGradient* total, Sums* sums) {
  total->weights = add4(total->weights, weights_gradient(at, grad));
  if (sum) add_to_corners(sums, sum, 0, count, count, face, corners_gradient(hit->weights, grad));
}

// Its sums take three slots from `slot`.
DEVICE void hit_backward(const ShadingParams* p, Lanes lanes, Face face, const Hit* hit, HitGradient grad, int slot,
                         Sums* sums) {
  face.live = face.live && (nonzero4(grad.weights) || nonzero4(grad.derivatives));
  if (!p->grad_pos || !any_lane(face.live)) return;
  const Areas areas = areas_at(pixel_centre(p->viewport, lanes), hit->pos);
  const real inverse_total = 1.0f / areas.total.value;
  face.live = face.live && has_derivative(inverse_total);
  add_to_corners_in(sums, slot, p->grad_pos, image_offset(p->mesh, lanes.image, 4), 4, 4, face,
                    weights_backward(areas, inverse_total, p->viewport, grad.weights, grad.derivatives));
}

KERNELS_END
