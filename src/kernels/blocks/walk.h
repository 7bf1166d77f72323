// A ray's walk from cell to cell. Each crossing's distance comes from the cell's own coordinates, never from adding
// steps, so a walk can be retraced exactly.
#pragma once

#include "kernels/blocks/params.h"

KERNELS_BEGIN

typedef struct {
  real origin[3];
  real direction[3];  // Of unit length.
  real inverse[3];
  i32 rising[3];  // 1 where the direction is positive, else 0.
  real length;
  mask live;
} Ray;

typedef struct {
  i32 cell[3];
  i32 axis;       // The one along which the cell was entered...
  real distance;  // ...and how far along the ray.
  mask live;
  mask began_inside;
} Walk;

DEVICE Ray pixel_ray(GLOBAL const float* rays, Lanes lanes) {
  GLOBAL const float* own = rays + (i64)lanes.image * 16;
  const real4 shift = add_scaled4(scale4(make4(own[8], own[9], own[10], own[11]), to_real(lanes.column)),
                                  make4(own[12], own[13], own[14], own[15]), (float)lanes.row);
  const real4 from = add4(make4(own[0], own[1], own[2], own[3]), shift);
  const real4 to = add4(make4(own[4], own[5], own[6], own[7]), shift);
  // In this form the end may lie at infinity.
  const real4 origin = scale4(from, 1.0f / from.w), span = sub4(to, scale4(origin, to.w));
  const real norm = sqrt(span.x * span.x + span.y * span.y + span.z * span.z);
  const real origins[3] = {origin.x, origin.y, origin.z}, spans[3] = {span.x, span.y, span.z};
  Ray ray;
  UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const real direction = spans[axis] / norm;
    ray.origin[axis] = origins[axis];
    ray.direction[axis] = where(fabs(direction) < 0x1p-60f, 0x1p-60f, direction);
    ray.inverse[axis] = 1.0f / ray.direction[axis];
    ray.rising[axis] = to_int(where(ray.direction[axis] > 0.0f, 1.0f, 0.0f));
  }
  ray.length = where(to.w > 0.0f, norm / to.w, REAL_MAX);
  ray.live = lanes.live && is_finite(norm) && norm > 0.0f;
  return ray;
}

DEVICE real distance_to_plane(const Ray* ray, int axis, i32 plane) {
  return (to_real(plane) - ray->origin[axis]) * ray->inverse[axis];
}

DEVICE i32 cell_index(const Walk* walk, CellCounts size) {
  return (walk->cell[0] * size.along[1] + walk->cell[1]) * size.along[2] + walk->cell[2];
}

// A ray that rises along an axis enters by the side that faces down it.
DEVICE i32 side_met(const Ray* ray, int axis) { return ray->rising[axis] + 2 * axis; }

DEVICE i32 entered_side(const Walk* walk, const Ray* ray) {
  return where(walk->axis == 0, side_met(ray, 0), where(walk->axis == 1, side_met(ray, 1), side_met(ray, 2)));
}

DEVICE void move_along_axis(Walk* walk, const Ray* ray, int cells, mask moving) {
  UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const i32 next = walk->cell[axis] + (ray->rising[axis] + ray->rising[axis] - 1) * cells;
    walk->cell[axis] = where(moving && walk->axis == axis, next, walk->cell[axis]);
  }
}

// Of equally near crossings, the lowest axis goes first.
DEVICE void advance(Walk* walk, const Ray* ray, CellCounts size, mask moving) {
  walk->distance = where(moving, REAL_INFINITY, walk->distance);
  UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const real distance = distance_to_plane(ray, axis, walk->cell[axis] + ray->rising[axis]);
    const mask nearer = moving && distance < walk->distance;
    const i32 this_axis = axis;
    walk->axis = where(nearer, this_axis, walk->axis);
    walk->distance = where(nearer, distance, walk->distance);
  }
  move_along_axis(walk, ray, 1, moving);
  walk->live = walk->live && walk->distance <= ray->length && is_index(walk->cell[0], size.along[0]) &&
               is_index(walk->cell[1], size.along[1]) && is_index(walk->cell[2], size.along[2]);
}

// Undoes one `advance` of a walk that was once `first`, and sets the axis by which the cell before was entered.
DEVICE void retreat(Walk* walk, const Ray* ray, const Walk* first) {
  move_along_axis(walk, ray, -1, walk->live);
  mask found = false;
  real latest = 0.0f;
  walk->axis = first->axis;
  UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const real distance = distance_to_plane(ray, axis, walk->cell[axis] + 1 - ray->rising[axis]);
    const mask later = walk->cell[axis] != first->cell[axis] && (!found || distance >= latest);
    const i32 this_axis = axis;
    walk->axis = where(later, this_axis, walk->axis);
    latest = where(later, distance, latest);
    found = found || later;
  }
}

// The cell at distance `start`, or else the first of the grid. Where the walk `began_inside`, no side was entered.
DEVICE Walk begin_walk(const Ray* ray, CellCounts size, real start) {
  Walk walk;
  walk.axis = 0;
  walk.distance = start;
  real end = ray->length;
  UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const real entry = distance_to_plane(ray, axis, (1 - ray->rising[axis]) * size.along[axis]);
    const i32 this_axis = axis;
    walk.axis = where(entry > walk.distance, this_axis, walk.axis);
    walk.distance = fmax(entry, walk.distance);
    end = fmin(distance_to_plane(ray, axis, ray->rising[axis] * size.along[axis]), end);
  }
  UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const real at = ray->origin[axis] + ray->direction[axis] * walk.distance;
    walk.cell[axis] = to_int(clamped(at, 0.0f, (float)(size.along[axis] - 1)));
  }
  walk.live = ray->live && walk.distance < end;
  walk.began_inside = walk.live && walk.distance <= start;
  return walk;
}

KERNELS_END
