// What the pixels show, from either form of the rasterizer's output.
#pragma once

#include "kernels/outlines/crossing.h"
#include "kernels/outlines/survey.h"

KERNELS_BEGIN

typedef struct {
  i32 triangle;
  real depth;  // Only nvdiffrast's rule reads it.
} Surface;

DEVICE Surface gather_surface(const OutlineParams* p, int image, i32 pixel, mask live) {
  const i64 start = first_pixel_of(p->layout, image);
  Surface surface = {-1, 0.0f};
  if (p->packed) {
    const real4 packed = gather4(p->packed + 4 * start, 4, 4, pixel, live);
    surface.triangle = unpacked_triangle(packed.w);
    surface.depth = packed.z;
  } else {
    surface.triangle = gather_triangle(p->triangle + start, p->mesh, pixel, live);
    if (p->depth) surface.depth = gather4(p->depth + start, 1, 1, pixel, live).x;
  }
  return surface;
}

DEVICE ShownRange shown_range(const OutlineParams* p, int image) {
  GLOBAL const int* words = p->shown + (i64)image * SHOWN_WORDS;
  return range_from(p->mesh, words[SHOWN_TO_LAST], words[SHOWN_END]);
}

DEVICE i32 load_shown(const OutlineParams* p, Lanes lanes) {
  return p->packed ? unpacked_triangle(load4(p->packed, 4, 4, lanes).w) : load_triangle(p->triangle, p->mesh, lanes);
}

// The grid is the pixels.
DEVICE void survey_pixels_lanes(const OutlineParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  if (p->triangle && is_uniform(p->triangle, p->grid, lanes)) return;
  const Lanes next_column = neighbour_of(lanes, p->grid, 1), next_row = neighbour_of(lanes, p->grid, 3);
  const Shown at = {load_shown(p, lanes), load_shown(p, next_column), load_shown(p, next_row)};
  if (!any_lane(at.own != at.right || at.own != at.below)) return;
  if (!p->like_nvdiffrast) clear_keys(p->crossings, p->layout, only(lanes, next_column.live || next_row.live));
  const Survey survey = SURVEY_OF(p);
  note_shown(survey, lanes.image, at);
}

KERNELS_END
