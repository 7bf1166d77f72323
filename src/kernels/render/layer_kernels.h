// Blending see-through layers, which are peeled from the front (Everitt, "Interactive Order-Independent Transparency",
// 2001). No layer is kept: the backward pass goes through them again, and knows what lies behind one from the total.
#pragma once

#include "kernels/geometry/vectors.h"
#include "kernels/render/image_params.h"
#include "kernels/texture/srgb.h"

KERNELS_BEGIN

// What lies behind a layer is found by dividing by what passes it, and its colour by dividing by its alpha. So for
// gradients neither is quite zero. This is about the root of a float's precision.
#define LEAST_SHARE 0x1p-13f

DEVICE real4 complement(real4 v) { return make4(1.0f - v.x, 1.0f - v.y, 1.0f - v.z, 0.0f); }

// Drops what the opaque faces or the nearer layers hide, and ends the peeling there.
DEVICE void peel_lanes(const LayerParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const i32 triangle = load_int(p->triangle, lanes);
  const Lanes drawn = only(lanes, triangle >= 0);
  const real4 absorbed = load4(p->absorbed, 4, 4, drawn);
  const real depth = load_real(p->depth, drawn);
  const mask shows =
      drawn.live && depth <= load_real(p->solid_depth, drawn) && fmin(fmin(absorbed.x, absorbed.y), absorbed.z) < 1.0f;
  if (any_lane(shows)) atomic_mark(p->found);
  if (any_lane(drawn.live && !shows)) {
    store_int(p->triangle, only(drawn, !shows), -1);
    store_real(p->depth, only(drawn, !shows), REAL_MAX);
  }
}

// After the first layer is peeled: each sample's nearest face, and the gradient where see-through faces cover the
// sample and its neighbours. There the borders of the opaque faces show, but not the layer's own.
DEVICE void split_borders_lanes(const LayerParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const i32 triangle = load_int(p->triangle, lanes);
  store_int(p->front_triangle, lanes, where(triangle >= 0, triangle, load_int(p->solid_triangle, lanes)));
  mask inside = triangle >= 0;
  for (int neighbour = 0; neighbour < NEIGHBOURS; ++neighbour) {
    inside = inside && load_int(p->triangle, neighbour_of(lanes, p->grid, neighbour)) >= 0;
  }
  store4(p->grad_behind_front, 4, 4, lanes, load4(p->grad_samples, 4, 4, only(lanes, inside)));
}

typedef struct {
  real4 color, tint;
  real alpha;
  real4 reaching;  // The share of its light that reaches the eye.
  real4 stopped;   // The share of the light behind it that it stops.
} Layer;

// It adds the layer to `absorbed`.
DEVICE Layer take_layer(const LayerParams* p, Lanes lanes, mask covered) {
  Layer l;
  const real4 absorbed = load4(p->absorbed, 4, 4, lanes);
  l.color = load4(p->layer, 4, 4, only(lanes, covered));
  l.tint = load4(p->passed, 4, 4, only(lanes, covered));
  l.alpha = p->for_gradients ? where(covered, clamped(l.color.w, LEAST_SHARE, 1.0f - LEAST_SHARE), 0.0f) : l.color.w;
  l.reaching = complement(absorbed);
  l.stopped = scale4(complement(l.tint), l.alpha);
  store4(p->absorbed, 4, 4, lanes, add4(absorbed, times3(l.reaching, l.stopped)));
  return l;
}

DEVICE void blend_layer_lanes(const LayerParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const mask covered = lanes.live && load_int(p->triangle, lanes) >= 0;
  if (!any_lane(covered)) return;
  const Layer l = take_layer(p, lanes, covered);
  store4(p->gathered, 4, 4, lanes, add_scaled4(load4(p->gathered, 4, 4, lanes), times3(l.reaching, l.color), l.alpha));
}

// One alpha cannot say that glass is coloured. It is the most that any channel absorbs, and the colour gets what the
// others let through beyond that, which is exact before a white background.
DEVICE real4 premultiplied(real4 gathered, real4 absorbed) {
  const real alpha = fmax(fmax(absorbed.x, absorbed.y), absorbed.z);
  return make4(gathered.x + (alpha - absorbed.x), gathered.y + (alpha - absorbed.y), gathered.z + (alpha - absorbed.z),
               alpha);
}

DEVICE real4 straight(real4 color) { return scale4(color, where(color.w > 0.0f, 1.0f / color.w, 1.0f)); }

DEVICE void finish_layers_lanes(const LayerParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  real4 color = premultiplied(load4(p->gathered, 4, 4, lanes), load4(p->absorbed, 4, 4, lanes));
  if (!p->linear && any_lane(nonzero4(color))) {
    const real alpha = color.w;
    color = scale4(encoded_color(straight(color)), alpha);
    color.w = alpha;
  }
  store4(p->samples, 4, 4, lanes, color);
}

// For the backward pass through the layers, this leaves in `samples` the gradient of what is gathered, in `gathered`
// how much the loss owes to all layers and to the background, and `absorbed` cleared.
DEVICE void finish_layers_backward_lanes(const LayerParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const real4 gathered = load4(p->gathered, 4, 4, lanes), absorbed = load4(p->absorbed, 4, 4, lanes);
  const real4 color = premultiplied(gathered, absorbed);
  real4 grad = load4(p->grad_samples, 4, 4, lanes);
  if (!p->linear) {
    const real4 plain = straight(color);
    const real alpha = grad.w + inner3(grad, encoded_color(plain));
    grad = make4(grad.x * linear_to_srgb_slope(plain.x), grad.y * linear_to_srgb_slope(plain.y),
                 grad.z * linear_to_srgb_slope(plain.z), 0.0f);
    grad.w = alpha - inner3(grad, plain);
  }
  const real most = grad.x + grad.y + grad.z + grad.w;
  const mask red = absorbed.x == color.w, green = !red && absorbed.y == color.w;
  const real4 grad_through =
      sub4(grad, make4(where(red, most, 0.0f), where(green, most, 0.0f), where(red || green, 0.0f, most), 0.0f));
  store4(p->samples, 4, 4, lanes, grad);
  store4(p->gathered, 4, 4, lanes, add4(times3(grad, gathered), times3(grad_through, complement(absorbed))));
  store4(p->absorbed, 4, 4, lanes, zero4());
}

DEVICE void blend_layer_backward_lanes(const LayerParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const mask covered = lanes.live && load_int(p->triangle, lanes) >= 0;
  if (!any_lane(covered)) return;
  const Layer l = take_layer(p, lanes, covered);
  const real4 seen = times3(load4(p->samples, 4, 4, lanes), l.reaching);
  const real4 behind = add_scaled4(load4(p->gathered, 4, 4, lanes), times3(seen, l.color), -l.alpha);
  store4(p->gathered, 4, 4, lanes, behind);
  const real4 passing = complement(l.stopped);
  const real4 grad_passing = make4(behind.x / passing.x, behind.y / passing.y, behind.z / passing.z, 0.0f);
  real4 grad = scale4(seen, l.alpha);
  grad.w = inner3(seen, l.color) - inner3(grad_passing, complement(l.tint));
  store4(p->grad_layer, 4, 4, lanes, grad);
  store4(p->grad_passed, 4, 4, lanes, scale4(grad_passing, l.alpha));
}

LANE_KERNEL(peel_layer, LayerParams, peel_lanes)
LANE_KERNEL(split_borders, LayerParams, split_borders_lanes)
LANE_KERNEL(blend_layer, LayerParams, blend_layer_lanes)
LANE_KERNEL(blend_layer_backward, LayerParams, blend_layer_backward_lanes)
LANE_KERNEL(finish_layers, LayerParams, finish_layers_lanes)
LANE_KERNEL(finish_layers_backward, LayerParams, finish_layers_backward_lanes)

KERNELS_END
