#pragma once

#include "kernels/mesh/barycentrics.h"
#include "kernels/rasterize/params.h"

KERNELS_BEGIN

typedef struct {
  real4 weights, slopes;  // The gradients of the barycentrics and depth, and of their derivatives.
  Face face;
} PixelGradient;

DEVICE PixelGradient load_gradient(const RasterBackwardParams* p, Lanes lanes) {
  const i32 triangle = load_triangle(p->triangle, p->mesh, lanes);
  const Lanes covered = only(lanes, triangle >= 0);
  PixelGradient at;
  at.face.live = false;
  if (!any_lane(covered.live)) return at;
  at.weights = at.slopes = zero4();
  if (p->grad_packed) {
    const real4 packed = load4(p->grad_packed, 4, 4, covered);
    at.weights = make4(packed.x, packed.y, 0.0f, 0.0f);
  }
  if (p->grad_barycentrics) at.weights = load4(p->grad_barycentrics, 3, 3, covered);
  if (p->grad_derivatives) at.slopes = load4(p->grad_derivatives, 4, 4, covered);
  if (p->grad_depth) at.weights.w = load_real(p->grad_depth, covered);
  at.face = fetch_face(p->tri, p->mesh, triangle, nonzero4(at.weights) || nonzero4(at.slopes));
  return at;
}

DEVICE void pass_to_corners(const RasterBackwardParams* p, Lanes lanes, const PixelGradient* at, Sums* sums) {
  Face face = at->face;
  if (!any_lane(face.live)) return;
  const Viewport viewport = p->viewport;
  const real4 weights = at->weights, slopes = at->slopes;
  const Areas areas = areas_at(pixel_centre(viewport, lanes), fetch_positions(p->pos, p->mesh, lanes.image, face));
  const real inverse_total = 1.0f / (areas.total.value + p->damping * sign_of(areas.total.value));
  CornerValues grad = weights_backward(areas, inverse_total, viewport, weights, slopes);
  if (p->grad_depth) grad = plus_depth_gradient(grad, areas, weights.w);
  face.live = face.live && has_derivative(inverse_total);
  if (p->grad_depth) face.live = face.live && is_finite(depth_terms(areas).inverse_determinant);
  add_to_corners(sums, p->grad_pos, image_offset(p->mesh, lanes.image, 4), 4, 4, face, grad);
}

LANE_KERNEL_2(rasterize_backward, RasterBackwardParams, PixelGradient, load_gradient, pass_to_corners)

KERNELS_END
