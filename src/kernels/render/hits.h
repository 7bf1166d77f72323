// Where a sample's ray meets its triangle, found again from the id alone, and what is blended there.
#pragma once

#include "kernels/mesh/barycentrics.h"
#include "kernels/mesh/blending.h"
#include "kernels/render/pixel_kinds.h"
#include "kernels/render/shading_params.h"

// Entry points whose stages a CPU runs only on vectors that may show something. Elsewhere they must do nothing, or, if
// `clears`, only what `cleared_if_empty` does.
#ifdef ANYRAST_GPU
#define SHADING_KERNEL_2(name, clears, A, first, last) LANE_KERNEL_2(name, ShadingParams, A, first, last)
#define SHADING_KERNEL_3(name, clears, A, first, B, second, last) \
  LANE_KERNEL_3(name, ShadingParams, A, first, B, second, last)
#else
#include <kernels/render/cpu_corners.h>
#include <kernels/render/cpu_covered.h>
#endif

#define MOST_POINTERS 40

KERNELS_BEGIN

typedef struct {
  i32 triangle;
  Face face;       // Lanes that are switched off have vertex 0 for corners.
  bool any;        // Unless some lane is live, nothing but `face.live` is set.
  bool is_wanted;  // Some lane's sample will be read. Only `load_covered` sets it.
  bool all_alike;  // All lanes show one triangle.
} Covered;

DEVICE Covered covered_by(const ShadingParams* p, i32 triangle, mask live) {
  Covered covered;
  covered.face.live = false;
  covered.any = any_lane(live && triangle >= 0);
  if (!covered.any) return covered;
  const Face face = fetch_face(p->tri, p->mesh, triangle, live);
  const Face valid = {
      {where(face.live, face.corners.a, 0), where(face.live, face.corners.b, 0), where(face.live, face.corners.c, 0)},
      face.live};
  covered.triangle = triangle;
  covered.face = valid;
  covered.any = any_lane(face.live);
  covered.all_alike = shortcut_for_all(face.live && triangle == lane_of(triangle, 0));
  return covered;
}

// The rows of a table of vertices at the corners. Lanes that are switched off get any.
DEVICE CornerValues at_corners(GLOBAL const float* table, int count, const Covered* covered) {
#if ON_A_GPU
  const Face face = {covered->face.corners, true};
  return fetch_values(table, count, count, face);
#else
  return gather_kept_corners(table, count, &covered->face.corners, covered->all_alike);
#endif
}

// Negative where there is nothing to shade.
DEVICE i32 load_shaded_triangle(const ShadingParams* p, Lanes lanes) {
  const Lanes shaded = in_mixed_pixels(p->pixel_kinds, p->grid, p->side, lanes);
  return where(shaded.live, load_int(p->triangle, shaded), -1);
}

DEVICE Covered load_covered(const ShadingParams* p, Lanes lanes) {
  const Lanes shaded = in_mixed_pixels(p->pixel_kinds, p->grid, p->side, lanes);
  Covered covered = covered_by(p, load_int(p->triangle, shaded), shaded.live);
  covered.is_wanted = any_lane(shaded.live);
  return covered;
}

// Writes zeros where no lane is covered, and says so.
DEVICE bool cleared_if_empty(const ShadingParams* p, Lanes lanes, int floats, const Covered* covered) {
  if (covered->any) return false;
  if (p->skips_empty || !covered->is_wanted) return true;
  for (int first = 0; first < floats; first += 4) {
    store4(p->image + first, floats, group_size(floats, first), lanes, zero4());
  }
  return true;
}

typedef struct {
  real4 weights;
  real4 derivatives;
  mask clockwise;
  real w;            // Of the point, in clip space.
  CornerValues pos;  // Only with mips.
} Hit;

// What only gradients need is left unset, unless `for_gradients`.
DEVICE void find_hit(const ShadingParams* p, Lanes lanes, const Covered* covered, bool for_gradients, Hit* hit) {
  const CornerValues pos = at_corners(p->pos + image_offset(p->mesh, lanes.image, 4), 4, covered);
  const Areas areas = areas_at(pixel_centre(p->viewport, lanes), pos);
  const Barycentrics found = barycentrics_of(areas, p->viewport);
  hit->weights = three_weights(found);
  hit->clockwise = areas.total.value < 0.0f;
  if (for_gradients || p->filter.mipmaps) hit->derivatives = found.derivatives;
  if (for_gradients) hit->w = blend_of(pos, hit->weights).w;
  if (for_gradients && p->filter.mipmaps) hit->pos = pos;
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

// Where only the weights have a gradient: a vertex drags the surface across the sample by its weight's share, so the
// sample gets the value from the other way.
DEVICE CornerValues sliding_gradient(const ShadingParams* p, Lanes lanes, const Hit* hit, real4 grad) {
  const Point centre = pixel_centre(p->viewport, lanes);
  const real4 d = hit->derivatives;
  const real inverse_w = -1.0f / hit->w;
  const real x = mad(grad.x, d.x, grad.y * d.z) * p->viewport.columns_per_x * inverse_w,
             y = mad(grad.x, d.y, grad.y * d.w) * p->viewport.rows_per_y * inverse_w;
  CornerValues terms = corners_gradient(hit->weights, make4(x, y, 0.0f, -mad(x, centre.x, y * centre.y)));
  terms.a.z = terms.b.z = terms.c.z = 0.0f;
  return terms;
}

// Its sums take three slots from `slot`.
DEVICE void hit_backward(const ShadingParams* p, Lanes lanes, Face face, const Hit* hit, HitGradient grad, int slot,
                         Sums* sums) {
  if (!p->grad_pos) return;
  const mask moves_level = p->filter.mipmaps ? face.live && nonzero4(grad.derivatives) : false;
  face.live = moves_level || (face.live && (grad.weights.x != 0.0f || grad.weights.y != 0.0f));
  if (!any_lane(face.live)) return;
  CornerValues terms;
  if (any_lane(moves_level)) {
    const Areas areas = areas_at(pixel_centre(p->viewport, lanes), hit->pos);
    const real inverse_total = 1.0f / areas.total.value;
    face.live = face.live && has_derivative(inverse_total);
    terms = weights_backward(areas, inverse_total, p->viewport, grad.weights, grad.derivatives);
  } else {
    face.live = face.live && hit->w != 0.0f;
    terms = sliding_gradient(p, lanes, hit, grad.weights);
  }
  add_to_corners_in(sums, slot, p->grad_pos, image_offset(p->mesh, lanes.image, 4), 4, 4, face, terms);
}

KERNELS_END
