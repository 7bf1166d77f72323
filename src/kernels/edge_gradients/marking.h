// Marking the pairs of pixels that may have a border other than an outline between them. Most pairs have none.
#pragma once

#include "kernels/edge_gradients/params.h"
#include "kernels/mesh/fetch.h"
#include "kernels/outlines/survey.h"

KERNELS_BEGIN

// A pair's first pixel has the second's bit in its marks, shifted by these.
enum { JUMP_SHIFT = 3, APART_SHIFT = 4 };

DEVICE int jump_bit(int neighbour) { return 1 << neighbour << JUMP_SHIFT; }
DEVICE int apart_bit(int neighbour) { return 1 << neighbour << APART_SHIFT; }
DEVICE mask is_apart(i32 marks, int neighbour) { return (marks & apart_bit(neighbour)) != 0; }

DEVICE mask has_gradient(const EdgeGradientParams* p, Lanes lanes) {
  mask found = false;
  for (int first = 0; first < p->channels; first += 4) {
    found = found || nonzero4(load4(p->grad_color + first, p->channels, group_size(p->channels, first), lanes));
  }
  return found;
}

DEVICE real largest_of(real4 v) { return fmax(fmax(fabs(v.x), fabs(v.y)), fmax(fabs(v.z), fabs(v.w))); }

// The largest change of any channel within a pair, and from the pixels before and after it.
typedef struct {
  real before, within, after;
} ColourSteps;

DEVICE ColourSteps colour_steps(const EdgeGradientParams* p, Lanes before, Lanes first, Lanes second, Lanes after) {
  ColourSteps steps = {0.0f, 0.0f, 0.0f};
  for (int channel = 0; channel < p->channels; channel += 4) {
    const int count = group_size(p->channels, channel);
    GLOBAL const float* color = p->color + channel;
    const real4 a = load4(color, p->channels, count, first), b = load4(color, p->channels, count, second);
    const real step = largest_of(sub4(b, a));
    steps.within = fmax(step, steps.within);
    if (p->shading == SHADING_FLAT || !any_lane(step != 0.0f)) continue;
    const real back = largest_of(sub4(load4(color, p->channels, count, before), a)),
               on = largest_of(sub4(load4(color, p->channels, count, after), b));
    steps.before = fmax(where(step != 0.0f, back, 0.0f), steps.before);
    steps.after = fmax(where(step != 0.0f, on, 0.0f), steps.after);
  }
  return steps;
}

// Whether the colour jumps within one surface, as it does between flat-shaded faces. A colour that varies smoothly has
// had its gradient through the barycentrics. So it must be level on both sides, or on one side within a triangle, if
// the other triangle is too narrow to tell.
DEVICE mask colour_jumps(const EdgeGradientParams* p, Lanes before, i32 first, i32 second, Lanes after,
                         ColourSteps steps) {
  // A smooth colour's slope seldom changes sixteenfold from one pair to the next.
  const real level = steps.within * 0.0625f;
  const mask level_before = before.live && steps.before < level, level_after = after.live && steps.after < level;
  if (!any_lane(level_before || level_after)) return level_before;
  const mask wide_before = load_triangle(p->triangle, p->mesh, before) == first,
             wide_after = load_triangle(p->triangle, p->mesh, after) == second;
  return (level_before && level_after) || (level_before && wide_before && !wide_after) ||
         (level_after && wide_after && !wide_before);
}

// Of the pairs from `lanes` to a neighbour, those whose colours differ, and those whose colour jumps.
typedef struct {
  mask differs, jumps;
} ColourChange;

DEVICE ColourChange colour_change(const EdgeGradientParams* p, Lanes lanes, int neighbour, i32 own, i32 other) {
  const Lanes second = neighbour_of(lanes, p->grid, neighbour);
  const Lanes before = neighbour_of(lanes, p->grid, neighbour - 1), after = neighbour_of(second, p->grid, neighbour);
  const ColourSteps steps = colour_steps(p, before, lanes, second, after);
  const mask differs = lanes.live && steps.within != 0.0f;
  ColourChange change = {differs, differs};
  if (p->shading != SHADING_FLAT && any_lane(differs)) {
    change.jumps = differs && colour_jumps(p, before, own, other, after, steps);
  }
  return change;
}

DEVICE i32 material_of(const EdgeGradientParams* p, i32 triangle, mask live) {
  return gather_int(p->face_materials, triangle, live && is_index(triangle, p->mesh.triangles));
}

DEVICE mask can_differ(const EdgeGradientParams* p, i32 own, i32 other) {
  return own != other || (p->shading == SHADING_FLAT && own >= 0);
}

DEVICE Shown load_around(const EdgeGradientParams* p, Lanes lanes) {
  const Shown at = {load_triangle(p->triangle, p->mesh, lanes),
                    load_triangle(p->triangle, p->mesh, neighbour_of(lanes, p->grid, 1)),
                    load_triangle(p->triangle, p->mesh, neighbour_of(lanes, p->grid, 3))};
  return at;
}

// Marks as apart each pair that has a gradient and differs in colour.
DEVICE i32 candidates_by_colour(const EdgeGradientParams* p, Lanes lanes, Shown at) {
  const Lanes some = only(lanes, can_differ(p, at.own, at.right) || can_differ(p, at.own, at.below));
  if (!any_lane(some.live)) return 0;
  const mask pulls = has_gradient(p, some);
  i32 marks = 0;
  UNROLL
  for (int neighbour = 1; neighbour < NEIGHBOURS; neighbour += 2) {
    const i32 other = is_vertical(neighbour) ? at.below : at.right;
    const Lanes second = neighbour_of(only(lanes, can_differ(p, at.own, other)), p->grid, neighbour);
    mask live = second.live && pulls;
    if (any_lane(second.live && !pulls)) live = live || has_gradient(p, second);
    if (!any_lane(live)) continue;
    const ColourChange change = colour_change(p, only(lanes, live), neighbour, at.own, other);
    marks = marks | where(change.jumps, jump_bit(neighbour), 0) | where(change.differs, apart_bit(neighbour), 0);
  }
  return marks;
}

// Where colours are smooth, it is each pair of two triangles. The masks hold where there is such a neighbour.
DEVICE i32 candidates_by_triangle(const EdgeGradientParams* p, Shown at, mask has_right, mask has_below) {
  const mask across = has_right && at.own != at.right, down = has_below && at.own != at.below;
  const i32 marks = where(across, apart_bit(1), 0) | where(down, apart_bit(3), 0);
  if (!p->face_materials) return marks;
  const i32 own = material_of(p, at.own, across || down);
  return marks | where(across && material_of(p, at.right, across) != own, jump_bit(1), 0) |
         where(down && material_of(p, at.below, down) != own, jump_bit(3), 0);
}

// Triangles that share a vertex are not apart.
DEVICE i32 without_joined(i32 marks, Face own, Face right, Face below) {
  return marks & where(share_a_vertex(own, right), ~apart_bit(1), -1) &
         where(share_a_vertex(own, below), ~apart_bit(3), -1);
}

// A smooth colour may still jump between triangles that are apart, as at a hard edge whose vertices are split.
DEVICE i32 with_seams(const EdgeGradientParams* p, Lanes lanes, Shown at, i32 marks) {
  UNROLL
  for (int neighbour = 1; neighbour < NEIGHBOURS; neighbour += 2) {
    const i32 own = at.own, other = is_vertical(neighbour) ? at.below : at.right;
    const Lanes apart = only(lanes, is_apart(marks, neighbour) && (own | other) >= 0);
    if (!any_lane(apart.live)) continue;
    marks = marks | where(colour_change(p, apart, neighbour, own, other).jumps, jump_bit(neighbour), 0);
  }
  return marks;
}

DEVICE void store_marks(const EdgeGradientParams* p, Lanes lanes, i32 marks) {
  store_byte((GLOBAL unsigned char*)p->crossings, lanes, marks);
}

#ifdef ANYRAST_GPU

// It also surveys the pixels, which are its grid. A CPU's loop is in cpu_marking.h.
DEVICE void mark_borders_lanes(const EdgeGradientParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const Shown at = load_around(p, lanes);
  const mask has_right = neighbour_of(lanes, p->grid, 1).live, has_below = neighbour_of(lanes, p->grid, 3).live;
  if (at.own != at.right || at.own != at.below) {
    const Survey survey = SURVEY_OF(p);
    clear_keys(p->crossings, p->layout, only(lanes, has_right || has_below));
    note_shown(survey, lanes.image, at);
  }
  const bool smooth = p->shading == SHADING_SMOOTH;
  i32 marks = smooth ? candidates_by_triangle(p, at, has_right, has_below) : candidates_by_colour(p, lanes, at);
  if (marks == 0) return;
  marks = without_joined(marks, fetch_face(p->tri, p->mesh, at.own, true),
                         fetch_face(p->tri, p->mesh, at.right, is_apart(marks, 1)),
                         fetch_face(p->tri, p->mesh, at.below, is_apart(marks, 3)));
  if (marks != 0) store_marks(p, lanes, smooth ? with_seams(p, lanes, at, marks) : marks);
}

LANE_KERNEL(mark_borders, EdgeGradientParams, mark_borders_lanes)

#endif

KERNELS_END
