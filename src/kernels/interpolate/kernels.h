#pragma once

#include "kernels/interpolate/params.h"
#include "kernels/mesh/blending.h"

KERNELS_BEGIN

// What a pixel blends. Everything is zero where it is empty.
typedef struct {
  Face face;
  real4 weights;
  real4 slopes;
} Blend;

DEVICE Face fetch_drawn_face(const InterpolateParams* p, Lanes lanes, i32 triangle) {
  if (p->found_bad_id && any_lane(triangle >= p->mesh.triangles)) atomic_mark(p->found_bad_id);
  return fetch_face(p->tri, p->mesh, triangle, lanes.live);
}

DEVICE Blend load_blend(const InterpolateParams* p, Lanes lanes) {
  Blend blend;
  if (p->packed) {
    const real4 packed = load4(p->packed, 4, 4, lanes);
    blend.face = fetch_drawn_face(p, lanes, unpacked_triangle(packed.w));
    blend.weights = where4(blend.face.live, make4(packed.x, packed.y, 1.0f - packed.x - packed.y, 0.0f), zero4());
  } else {
    blend.face = fetch_drawn_face(p, lanes, load_triangle(p->triangle, p->mesh, lanes));
    blend.weights = load4(p->barycentrics, 3, 3, only(lanes, blend.face.live));
  }
  blend.slopes = p->derivatives ? load4(p->derivatives, 4, 4, only(lanes, blend.face.live)) : zero4();
  return blend;
}

DEVICE CornerValues fetch_attributes(const InterpolateParams* p, int image, int first, Face face) {
  return fetch_values(p->attr + image_offset(p->mesh, image, p->channels) + first, p->channels,
                      group_size(p->channels, first), face);
}

// Each channel's two derivatives lie side by side.
DEVICE void store_derivatives(const InterpolateParams* p, Lanes lanes, int first, Slopes slopes) {
  const real4 dx = slopes.per_column, dy = slopes.per_row;
  const int count = group_size(p->channels, first);
  GLOBAL float* pairs = p->value_derivatives + 2 * (i64)first;
  store4(pairs, 2 * p->channels, min(2 * count, 4), lanes, make4(dx.x, dy.x, dx.y, dy.y));
  if (count > 2) store4(pairs + 4, 2 * p->channels, 2 * count - 4, lanes, make4(dx.z, dy.z, dx.w, dy.w));
}

DEVICE void blend_attributes(const InterpolateParams* p, Lanes lanes, const Blend* blend, Sums* sums) {
  (void)sums;
  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    if (!any_lane(blend->face.live)) {
      store4(p->value + first, p->channels, count, lanes, zero4());
      if (p->derivatives) store_derivatives(p, lanes, first, no_slopes());
      continue;
    }
    const CornerValues at = fetch_attributes(p, lanes.image, first, blend->face);
    store4(p->value + first, p->channels, count, lanes, blend_of(at, blend->weights));
    if (p->derivatives) store_derivatives(p, lanes, first, slopes_of_blend(at, blend->slopes));
  }
}

DEVICE void blend_backward(const InterpolateParams* p, Lanes lanes, const Blend* blend, Sums* sums) {
  const Lanes covered = only(lanes, blend->face.live);
  real4 grad_weights = zero4(), grad_slopes = zero4();
  for (int first = 0; first < p->channels && any_lane(covered.live); first += 4) {
    const int count = group_size(p->channels, first);
    const real4 grad = p->grad_value ? load4(p->grad_value + first, p->channels, count, covered) : zero4();
    real4 dx = zero4(), dy = zero4();
    if (p->grad_value_derivatives) {
      GLOBAL const float* pairs = p->grad_value_derivatives + 2 * (i64)first;
      const real4 low = load4(pairs, 2 * p->channels, min(2 * count, 4), covered);
      const real4 high = count > 2 ? load4(pairs + 4, 2 * p->channels, 2 * count - 4, covered) : zero4();
      dx = make4(low.x, low.z, high.x, high.z);
      dy = make4(low.y, low.w, high.y, high.w);
    }
    Face face = blend->face;
    face.live = nonzero4(grad) || nonzero4(dx) || nonzero4(dy);
    if (!any_lane(face.live)) continue;
    const Slopes slopes = {dx, dy};
    if (p->grad_attr) {
      add_to_corners(sums, p->grad_attr, image_offset(p->mesh, lanes.image, p->channels) + first, p->channels, count,
                     face, corners_gradient_with_slopes(blend->weights, blend->slopes, grad, slopes));
    }
    if (p->grad_weights) {
      const CornerValues at = fetch_attributes(p, lanes.image, first, face);
      const real4 to_weights =
          p->packed ? weights_gradient(at, grad) : make4(dot4(grad, at.a), dot4(grad, at.b), dot4(grad, at.c), 0.0f);
      grad_weights = add4(grad_weights, to_weights);
      grad_slopes = add4(grad_slopes, derivatives_gradient(at, slopes));
    }
  }
  if (p->grad_weights && p->packed) store4(p->grad_weights, 4, 4, lanes, grad_weights);
  if (p->grad_weights && !p->packed) store4(p->grad_weights, 3, 3, lanes, grad_weights);
  if (p->grad_derivatives) store4(p->grad_derivatives, 4, 4, lanes, grad_slopes);
}

LANE_KERNEL_2(interpolate, InterpolateParams, Blend, load_blend, blend_attributes)
LANE_KERNEL_2(interpolate_backward, InterpolateParams, Blend, load_blend, blend_backward)

KERNELS_END
