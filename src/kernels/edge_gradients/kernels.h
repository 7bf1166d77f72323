// Rasterized edge gradients (Pidhorskyi et al., 2024). A border is taken to be the staircase between its pixels. Each
// step asks how the loss would change if it moved, and passes that to whatever makes the border there.
#pragma once

#include "kernels/edge_gradients/borders.h"
#include "kernels/edge_gradients/marking.h"
#include "kernels/outlines/marks.h"
#ifndef ANYRAST_GPU
#include <kernels/edge_gradients/cpu_marking.h>
#endif

KERNELS_BEGIN

// The change of the loss as a pixel's colour advances one pixel into the other.
DEVICE real gain_from_advancing(const EdgeGradientParams* p, Pixels own, i32 other, mask live) {
  real gain = 0.0f;
  for (int first = 0; first < p->channels; first += 4) {
    const real4 both = add4(gather_channels(p->grad_color, p->channels, p->layout, own.image, first, own.element, live),
                            gather_channels(p->grad_color, p->channels, p->layout, own.image, first, other, live));
    const mask pulls = nonzero4(both);
    const real4 step = sub4(gather_channels(p->color, p->channels, p->layout, own.image, first, own.element, pulls),
                            gather_channels(p->color, p->channels, p->layout, own.image, first, other, pulls));
    gain = gain + dot4(both, step);
  }
  return 0.5f * gain;
}

// A step moves as the edge's point on it does, along the pair's axis. The other axis has steps of its own.
DEVICE void move_outline(const EdgeGradientParams* p, Scene scene, const PixelPair* pair, i32 first, real gain,
                         mask live, Sums* sums) {
  const i32 number = edge_of_pair(p->crossings, p->layout, scene.image, first, pair->vertical, live);
  const PairFrame frame = {pair->vertical, 1.0f, pair->column, pair->row};
  const Crossing crossing = fetch_crossing(scene, frame, number, live);
  const real scale = gain / at_crossing(crossing.from, crossing.to, crossing.from.w, crossing.to.w);
  const real4 point = out_of_frame(p->viewport, frame, scale, 0.0f, -scale * crossing.distance);
  add_to_ends(sums, p->grad_pos, scene, crossing, scale4(point, crossing.to.t), scale4(point, -crossing.from.t));
}

// Passes the gain to the surface's point at one of the two pixels. Depth at a fixed pixel is what the point gains, less
// what slides past.
DEVICE void move_surface(const EdgeGradientParams* p, int image, const PixelPair* pair, float steps, Face face,
                         const Plane* plane, Motion motion, real gain, Sums* sums) {
  face.live = plane->live && (motion.per_slide != 0.0f || motion.per_depth != 0.0f);
  if (!any_lane(face.live)) return;
  const real slide = gain * motion.per_slide, z = gain * motion.per_depth;
  const real x = slide * pair->columns - z * plane->per_column, y = slide * pair->rows - z * plane->per_row;
  const real w =
      -(x * (pair->column + steps * pair->columns) + y * (pair->row + steps * pair->rows) + z * plane->depth);
  const real4 point = make4(x * p->viewport.columns_per_x, y * p->viewport.rows_per_y, z, w);
  const CornerValues terms = {scale4(point, plane->weight_a), scale4(point, plane->weight_b),
                              scale4(point, plane->weight_c)};
  add_to_corners(sums, p->grad_pos, image_offset(p->mesh, image, 4), 4, 4, face, terms);
}

DEVICE void move_other_border(const EdgeGradientParams* p, Scene scene, PixelPair* pair, real gain, mask apart,
                              mask jumps, Sums* sums) {
  const mask live = apart || jumps;
  pair->first_triangle = triangle_along(p, scene.image, pair, 0, live);
  pair->second_triangle = triangle_along(p, scene.image, pair, 1, live);
  const Face first_face = fetch_face(p->tri, p->mesh, pair->first_triangle, live),
             second_face = fetch_face(p->tri, p->mesh, pair->second_triangle, live);
  const Plane first = plane_at(scene, first_face, pair->column, pair->row),
              second = plane_at(scene, second_face, pair->column + pair->columns, pair->row + pair->rows);
  const Border border = border_between(p, scene, pair, first_face, second_face, &first, &second, apart, jumps);
  move_surface(p, scene.image, pair, 0.0f, first_face, &first, border.first, gain, sums);
  move_surface(p, scene.image, pair, 1.0f, second_face, &second, border.second, gain, sums);
}

DEVICE void prefetch_pixel(const EdgeGradientParams* p, i64 pixel) {
  prefetch_line(p->crossings + first_key_of(p->layout, pixel));
  for (int row = 0; row < 2; ++row, pixel += p->layout.width) {
    prefetch_line(p->color + pixel * p->channels);
    prefetch_line(p->grad_color + pixel * p->channels);
  }
}

DEVICE void edge_gradients_pixels(const EdgeGradientParams* p, Pixels pixels, Sums* sums) {
  const Scene scene = SCENE_OF(p, pixels);
  const i32 marks = pixels.marks, jumping = (marks & ~NEIGHBOUR_BITS) >> JUMP_SHIFT, parted = marks >> APART_SHIFT;
  for (i32 waiting = (marks | jumping | parted) & NEXT_NEIGHBOURS; any_lane(waiting != 0);) {
    const i32 marked = take_neighbour(&waiting);
    const real gain = gain_from_advancing(p, pixels, element_beside(p->layout, pixels, marked), marked != 0);
    const i32 neighbour = where(gain != 0.0f, marked, 0);
    PixelPair pair;
    pair.first_column = pixels.column, pair.first_row = pixels.row;
    pair.vertical = (marked & VERTICAL_NEIGHBOURS) != 0;
    pair.column = to_real(pixels.column) - p->viewport.centre_column;
    pair.row = to_real(pixels.row) - p->viewport.centre_row;
    pair.rows = where(pair.vertical, 1.0f, 0.0f), pair.columns = 1.0f - pair.rows;
    const mask outlined = (marks & neighbour) != 0, apart = !outlined && (parted & neighbour) != 0,
               jumps = !outlined && (jumping & neighbour) != 0;
    if (any_lane(outlined)) move_outline(p, scene, &pair, pixels.element, gain, outlined, sums);
    if (any_lane(apart || jumps)) move_other_border(p, scene, &pair, gain, apart, jumps, sums);
  }
}

LANE_KERNEL_ON_MARKS(edge_gradients, EdgeGradientParams, edge_gradients_pixels, prefetch_pixel)

KERNELS_END
