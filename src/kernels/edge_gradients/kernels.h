// Rasterized edge gradients (Pidhorskyi et al., 2024). The border between two surfaces is taken to be the staircase
// between their pixels. Each pixel asks, of its four sides, how the loss would change if that side moved, and
// whether its own triangle is what moves it.
#pragma once

#include "kernels/edge_gradients/params.h"
#include "kernels/mesh/barycentrics.h"

KERNELS_BEGIN

DEVICE mask contains_centre(Areas areas) {
  const real sign = sign_of(areas.total.value);
  return areas.a.value * sign >= 0.0f && areas.b.value * sign >= 0.0f && areas.c.value * sign >= 0.0f &&
         depth_terms(areas).inverse_determinant * sign > 0.0f;
}

// The change of the loss as this pixel's colour advances one pixel into the other.
DEVICE real gain_from_advancing(const EdgeGradientParams* p, Lanes own, Lanes other) {
  real gain = 0.0f;
  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    GLOBAL const float *color = p->color + first, *grad = p->grad_color + first;
    gain = gain + dot4(add4(load4(grad, p->channels, count, own), load4(grad, p->channels, count, other)),
                       sub4(load4(color, p->channels, count, own), load4(color, p->channels, count, other)));
  }
  return 0.5f * gain;
}

// How the depths of two surfaces compare around one pixel.
typedef struct {
  mask meet;     // They cross within about a pixel.
  mask hidden;   // They do not, and the first is behind.
  real advance;  // How far the line where they cross moves along the axis, in pixels, as the first gets deeper.
} Meeting;

DEVICE Meeting meeting_of(Viewport viewport, Areas first, Areas second, bool vertical) {
  const Linear a = depth_with_slopes(first), b = depth_with_slopes(second);
  const real gap = a.value - b.value;
  const real per_column = (a.per_x - b.per_x) * viewport.x_per_column,
             per_row = (a.per_y - b.per_y) * viewport.y_per_row;
  const real parting = per_column * per_column + per_row * per_row;
  const mask meet = gap * gap <= 4.0f * parting + 0x1p-42f;
  // Between surfaces that are parallel but for rounding, the border is noise and so would its motion be.
  const real4 slopes = make4(a.per_x * viewport.x_per_column, a.per_y * viewport.y_per_row, 0x1p-20f, 0.0f);
  const Meeting meeting = {
      meet, !meet && gap > 0.0f,
      where(parting > 0x1p-14f * dot4(slopes, slopes), -(vertical ? per_row : per_column) / parting, 0.0f)};
  return meeting;
}

DEVICE void edge_gradients_lanes(const EdgeGradientParams* p, Lanes lanes, Sums* sums) {
  const i32 triangle = load_triangle(p->triangle, p->mesh, lanes);
  Face face = fetch_face(p->tri, p->mesh, triangle, lanes.live);
  if (!any_lane(face.live)) return;
  const Viewport viewport = p->viewport;
  const CornerValues pos = fetch_positions(p->pos, p->mesh, lanes.image, face);
  const Areas here = areas_at(pixel_centre(viewport, lanes), pos);

  real per_column = 0.0f, per_row = 0.0f, per_depth = 0.0f;
  for (int neighbour = 0; neighbour < NEIGHBOURS; ++neighbour) {
    const Lanes other = neighbour_of(only(lanes, face.live), p->grid, neighbour);
    const i32 other_triangle = load_triangle(p->triangle, p->mesh, other);
    const mask border = other.live && other_triangle != triangle;
    if (!any_lane(border)) continue;
    const Face other_face = fetch_face(p->tri, p->mesh, other_triangle, border);
    const Areas other_here = areas_at(here.centre, fetch_positions(p->pos, p->mesh, lanes.image, other_face));
    // If the other surface goes on behind this pixel, the border is this triangle's edge, or else where they meet.
    mask hides_other = border && (!other_face.live || contains_centre(other_here));
    if (!any_lane(hides_other)) continue;
    // Snapping can leave a centre inside a nearer triangle that does not cover it, so the depths have the last word.
    const Meeting meeting = meeting_of(viewport, here, other_here, is_vertical(neighbour));
    hides_other = hides_other && !(other_face.live && meeting.hidden);
    const mask intersects =
        hides_other && other_face.live && meeting.meet && contains_centre(areas_at(pixel_centre(viewport, other), pos));
    const real gain =
        (float)direction_of(neighbour) * gain_from_advancing(p, only(lanes, hides_other), only(other, hides_other));
    const real from_edge = where(hides_other && !intersects, gain, 0.0f);
    if (is_vertical(neighbour)) {
      per_row = per_row + from_edge;
    } else {
      per_column = per_column + from_edge;
    }
    per_depth = per_depth + where(intersects, gain * meeting.advance, 0.0f);
  }

  face.live = face.live && nonzero4(make4(per_column, per_row, per_depth, 0.0f)) &&
              is_finite(depth_terms(here).inverse_determinant);
  if (!any_lane(face.live)) return;
  const CornerValues none = {zero4(), zero4(), zero4()};
  const CornerValues sliding =
      plus_surface_motion(none, here, per_column * viewport.columns_per_x, per_row * viewport.rows_per_y, 0.0f);
  add_to_corners(sums, p->grad_pos, image_offset(p->mesh, lanes.image, 4), 4, 4, face,
                 plus_depth_gradient(sliding, here, per_depth));
}

LANE_KERNEL(edge_gradients, EdgeGradientParams, edge_gradients_lanes)

KERNELS_END
