// The borders that no silhouette edge makes: where surfaces cut through each other or through the near or far plane,
// and creases. They are told apart by the two pixels' planes, so the size of the triangles makes no difference.
#pragma once

#include "kernels/edge_gradients/params.h"
#include "kernels/outlines/planes.h"

KERNELS_BEGIN

// A pixel and the next one along an axis.
typedef struct {
  i32 first_column, first_row;
  i32 first_triangle, second_triangle;
  mask vertical;
  real column, row;    // Of the first, from the image's centre.
  real columns, rows;  // The step to the second.
} PixelPair;

// The row of `tri` at `steps` pixels from the first, or -1.
DEVICE i32 triangle_along(const EdgeGradientParams* p, int image, const PixelPair* pair, int steps, mask live) {
  const i32 column = pair->first_column + where(pair->vertical, 0, steps),
            row = pair->first_row + where(pair->vertical, steps, 0);
  live = live && is_index(column, p->layout.width) && is_index(row, p->layout.height);
  return gather_triangle(p->triangle + first_pixel_of(p->layout, image), p->mesh,
                         wrapping_dot(row, p->layout.width, 0, 0, column), live);
}

// How far a border moves along the pair's axis, for each pixel that a surface slides that way and for each unit of
// depth that it gains.
typedef struct {
  real per_slide, per_depth;
} Motion;

typedef struct {
  Motion first, second;
} Border;

DEVICE mask coincide(real4 a, real4 b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

DEVICE mask is_among(real4 point, const CornerValues* v) {
  return coincide(point, v->a) || coincide(point, v->b) || coincide(point, v->c);
}

DEVICE mask share_a_point(Scene scene, Face first, Face second) {
  const CornerValues a = fetch_positions(scene.pos, scene.mesh, scene.image, first),
                     b = fetch_positions(scene.pos, scene.mesh, scene.image, second);
  return is_among(a.a, &b) || is_among(a.b, &b) || is_among(a.c, &b);
}

// The square of the difference between two planes' slopes.
DEVICE real bend_between(const Plane* a, const Plane* b) {
  const real per_column = a->per_column - b->per_column, per_row = a->per_row - b->per_row;
  return per_column * per_column + per_row * per_row;
}

// The larger of the bends at the pairs before and after this one. Depth has no unit, so that is what a bend is held to.
DEVICE real bend_around(const EdgeGradientParams* p, Scene scene, const PixelPair* pair, const Plane* first,
                        const Plane* second, mask live) {
  real bend = 0.0f;
  NO_UNROLL
  for (int after = 0; after < 2; ++after) {
    const i32 triangle = triangle_along(p, scene.image, pair, after ? 2 : -1, live);
    const mask differs = live && triangle != (after ? pair->second_triangle : pair->first_triangle);
    if (!any_lane(differs)) continue;
    const float steps = after ? 2.0f : -1.0f;
    const Plane plane = plane_at(scene, fetch_face(p->tri, p->mesh, triangle, differs),
                                 pair->column + steps * pair->columns, pair->row + steps * pair->rows);
    bend = fmax(where(plane.live, after ? bend_between(&plane, second) : bend_between(&plane, first), 0.0f), bend);
  }
  return bend;
}

// Where a plane meets another, which it outslopes by these amounts, the line moves by this as the first gets deeper.
DEVICE real advance_of_cut(const PixelPair* pair, real per_column, real per_row) {
  return -(per_column * pair->columns + per_row * pair->rows) *
         reciprocal_or_zero(per_column * per_column + per_row * per_row);
}

// A surface ends before the other pixel, `steps` pairs away: at the near or far plane, or at an edge that was not
// listed.
DEVICE Motion motion_of_end(const EdgeGradientParams* p, const PixelPair* pair, const Plane* plane, float steps,
                            mask ends) {
  // Somewhat further, as the surface may curve.
  const real depth = depth_beside(plane, 1.5f * steps * pair->columns, 1.5f * steps * pair->rows);
  const mask clipped = (depth < p->near_limit || depth > p->far_limit) && steepness(plane) > DEPTH_NOISE;
  const Motion motion = {where(ends && !clipped, 1.0f, 0.0f),
                         where(ends && clipped, advance_of_cut(pair, plane->per_column, plane->per_row), 0.0f)};
  return motion;
}

// What two planes tell of triangles that share no vertex.
typedef struct {
  mask first_ends, second_ends, may_cut;
} Meeting;

// `overlap` holds where either triangle also covers the other's pixel.
DEVICE Meeting meeting_of(const Plane* first, const Plane* second, real columns, real rows, mask overlap) {
  // How far the first plane lies before the second, at each pixel.
  const real lead_here = depth_beside(second, -columns, -rows) - first->depth,
             lead_there = second->depth - depth_beside(first, columns, rows);
  const real slopes = steepness(first) + steepness(second), bend = bend_between(first, second);
  const real gap = DEPTH_NOISE + 2.0f * slopes;
  Meeting meeting;
  meeting.first_ends = first->live && (!second->live || fmin(lead_here, lead_there) > gap);
  meeting.second_ends = second->live && (!first->live || fmax(lead_here, lead_there) < -gap);

  // Each plane is the nearer at its own pixel. Between surfaces that are parallel but for rounding, the border is noise
  // and so would its motion be.
  const real slack =
      DEPTH_NOISE + 0.125f * (fabs(first->per_column - second->per_column) + fabs(first->per_row - second->per_row));
  const mask crosses = first->live && second->live && lead_here > -slack && lead_there < slack &&
                       bend > 0x1p-16f * slopes * slopes + 0x1p-54f;
  // A hollow in one surface does that too. But its triangles do not overlap or, if they are too small to tell, it bends
  // little, and no more than it does nearby.
  meeting.may_cut = crosses && (overlap || bend > 0x1p-9f * slopes * slopes + DEPTH_NOISE * DEPTH_NOISE);
  return meeting;
}

// `apart` holds where the faces share no vertex.
DEVICE Border border_between(const EdgeGradientParams* p, Scene scene, const PixelPair* pair, Face first_face,
                             Face second_face, const Plane* first, const Plane* second, mask apart, mask jumps) {
  const mask overlap =
      covers_beside(first, pair->columns, pair->rows) || covers_beside(second, -pair->columns, -pair->rows);
  const Meeting meeting = meeting_of(first, second, pair->columns, pair->rows, overlap);
  const mask first_ends = apart && meeting.first_ends, second_ends = apart && meeting.second_ends;
  mask cut = apart && meeting.may_cut;
  if (any_lane(cut)) cut = cut && !share_a_point(scene, first_face, second_face);
  if (any_lane(cut && !overlap)) {
    const real around = bend_around(p, scene, pair, first, second, cut && !overlap);
    cut = cut && (overlap || bend_between(first, second) > 4.0f * around);
  }

  Border border = {motion_of_end(p, pair, first, 1.0f, first_ends), motion_of_end(p, pair, second, -1.0f, second_ends)};
  const real crease = where(first->live && second->live && jumps && !(cut || first_ends || second_ends), 0.5f, 0.0f);
  const real advance =
      where(cut, advance_of_cut(pair, first->per_column - second->per_column, first->per_row - second->per_row), 0.0f);
  border.first.per_slide = border.first.per_slide + crease;
  border.second.per_slide = border.second.per_slide + crease;
  border.first.per_depth = border.first.per_depth + advance;
  border.second.per_depth = border.second.per_depth - advance;
  return border;
}

KERNELS_END
