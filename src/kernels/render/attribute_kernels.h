// Images of vertex attributes, and masks.
#pragma once

#include "kernels/render/hits.h"

KERNELS_BEGIN

DEVICE i64 attributes_start(const ShadingParams* p, Lanes lanes) {
  return lanes.image * p->attributes_per_image * p->floats;
}

DEVICE CornerValues fetch_attributes(const ShadingParams* p, Lanes lanes, int first, Face face) {
  return fetch_values(p->attributes + attributes_start(p, lanes) + first, p->floats, group_size(p->floats, first),
                      face);
}

DEVICE void store_attributes(const ShadingParams* p, Lanes lanes, const Covered* covered, Sums* sums) {
  (void)sums;
  if (cleared_if_empty(p, lanes, p->floats, covered)) return;
  const Face face = covered->face;
  if (!p->attributes) {
    store_real(p->image, lanes, where(face.live, 1.0f, 0.0f));
    return;
  }
  Hit hit;
  find_hit(p, lanes, covered, false, &hit);
  for (int first = 0; first < p->floats; first += 4) {
    store4(p->image + first, p->floats, group_size(p->floats, first), lanes,
           blend_of(fetch_attributes(p, lanes, first, face), hit.weights));
  }
}

DEVICE void attributes_backward(const ShadingParams* p, Lanes lanes, const Covered* covered, Sums* sums) {
  if (!covered->any) return;
  Hit hit;
  find_hit(p, lanes, covered, true, &hit);
  HitGradient total = {zero4(), zero4()};
  for (int first = 0; first < p->floats; first += 4) {
    const int count = group_size(p->floats, first);
    Face face = covered->face;
    const real4 grad = load4(p->grad_image + first, p->floats, count, only(lanes, face.live));
    face.live = nonzero4(grad);
    total.weights = add4(total.weights, weights_gradient(fetch_attributes(p, lanes, first, face), grad));
    if (!p->grad_attributes) continue;
    add_to_corners(sums, p->grad_attributes, attributes_start(p, lanes) + first, p->floats, count, face,
                   corners_gradient(hit.weights, grad));
  }
  hit_backward(p, lanes, covered->face, &hit, total, 3, sums);
}

SHADING_KERNEL_2(draw_attributes, true, Covered, load_covered, store_attributes)
SHADING_KERNEL_2(draw_attributes_backward, false, Covered, load_covered, attributes_backward)

KERNELS_END
