#pragma once

#include "kernels/blocks/planes.h"
#include "kernels/blocks/walk.h"

KERNELS_BEGIN

// Less light than this changes no float32 colour.
#define LEAST_LIGHT 0x1p-24f
// The backward pass lets LEAST_LIGHT through an opaque cell and goes on to here, to learn what removing it would show.
#define LEAST_TRACED_LIGHT 0x1p-44f

DEVICE i32 side_row(const MarchParams* p, const Walk* walk, const Ray* ray) {
  return cell_index(walk, p->size) * CELL_SIDES + entered_side(walk, ray);
}

DEVICE real4 fetch_side(const MarchParams* p, const Walk* walk, const Ray* ray) {
  return gather4(p->cells, 4, 4, side_row(p, walk, ray), walk->live);
}

// A mesh has no faces between solid cells and shows none from behind, so a camera in the ground sees out of it.
DEVICE Walk first_visible_cell(const MarchParams* p, const Ray* ray) {
  Walk walk = begin_walk(ray, p->size, 0.0f);
  if (!any_lane(walk.began_inside)) return walk;
  mask buried = walk.began_inside && fetch_side(p, &walk, ray).w > 0.5f;
  advance(&walk, ray, p->size, walk.began_inside);
  while (any_lane(buried)) {
    buried = buried && fetch_side(p, &walk, ray).w > 0.5f;
    advance(&walk, ray, p->size, buried);
  }
  return walk;
}

DEVICE void march_cells_lanes(const MarchParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const Ray ray = pixel_ray(p->rays, lanes);
  Walk walk = first_visible_cell(p, &ray);
  real4 color = zero4();
  real light = 1.0f;
  while (any_lane(walk.live)) {
    const real4 side = fetch_side(p, &walk, &ray);
    color = add_scaled4(color, make4(side.x, side.y, side.z, 1.0f), light * side.w);
    light = light * (1.0f - side.w);
    walk.live = walk.live && light > LEAST_LIGHT;
    advance(&walk, &ray, p->size, walk.live);
  }
  store_planes(p->image, p->grid, 4, 0, lanes, color);
}

DEVICE real traced_clearness(real opacity) { return fmax(1.0f - opacity, LEAST_LIGHT); }

// Going back to front, what lies behind a cell is a plain blend and the light before it a quotient. Going front to
// back, the former would be a difference, which loses every digit behind a nearly opaque cell.
DEVICE void march_cells_backward_lanes(const MarchParams* p, Lanes lanes, Sums* sums) {
  const real4 grad = load_planes(p->grad_image, p->grid, 4, 0, lanes);
  Ray ray = pixel_ray(p->rays, lanes);
  ray.live = ray.live && nonzero4(grad);
  const Walk first = first_visible_cell(p, &ray);

  Walk walk = first;
  real light = 1.0f;
  i32 steps = 0;
  while (any_lane(walk.live)) {
    const mask stepping = walk.live;
    light = light * traced_clearness(fetch_side(p, &walk, &ray).w);
    steps = where(stepping, steps + 1, steps);
    advance(&walk, &ray, p->size, stepping);
    walk.live = walk.live && light > LEAST_TRACED_LIGHT;
  }

  real behind = 0.0f;
  for (walk.live = steps > 0; any_lane(walk.live); steps = steps - 1, walk.live = steps > 0) {
    retreat(&walk, &ray, &first);
    const real4 side = fetch_side(p, &walk, &ray);
    const real own = dot4(grad, make4(side.x, side.y, side.z, 1.0f));
    light = light / traced_clearness(side.w);
    real4 term = scale4(grad, light * side.w);
    term.w = light * (own - behind);
    scatter_add(sums, 0, p->grad_cells, 0, 4, 4, side_row(p, &walk, &ray), term, walk.live && light > 2 * LEAST_LIGHT);
    behind = mad(side.w, own - behind, behind);
  }
}

LANE_KERNEL(march_cells, MarchParams, march_cells_lanes)
LANE_KERNEL(march_cells_backward, MarchParams, march_cells_backward_lanes)

KERNELS_END
