// What a pass over the pixels prepares for the search.
#pragma once

#include "kernels/mesh/fetch.h"
#include "kernels/outlines/lanes.h"
#include "kernels/outlines/params.h"

KERNELS_BEGIN

// A CPU is slow to clear the keys of all pairs that an outline could part. So where the marks have bits to spare, the
// first edge to reach a pair sets its key.
#define CLAIMS_KEYS (!ON_A_GPU)

DEVICE void clear_keys(GLOBAL int* crossings, CrossingLayout layout, Lanes lanes) {
  store4((GLOBAL float*)crossings + mark_words(layout), 2, 2, kept_in_cache(lanes), zero4());
}

// From the lowest triangle that an image shows to the highest. `rasterize` may have drawn only a range of `tri`, and
// this is all that tells which.
typedef struct {
  int first, end;
} ShownRange;

DEVICE ShownRange range_from(MeshSizes mesh, int to_last, int end) {
  const ShownRange range = {mesh.triangles - to_last, end};
  return range;
}

typedef struct {
  GLOBAL int* shown;
  MeshSizes mesh;
  int images, is_soup;
} Survey;

#define SURVEY_OF(p) {(p)->shown, (p)->mesh, (p)->images, (p)->is_soup}

DEVICE GLOBAL unsigned char* shown_triangles(GLOBAL int* shown, int images) {
  return (GLOBAL unsigned char*)(shown + (i64)images * SHOWN_WORDS);
}

// The triangles of some pixels, and of those in the next column and row.
typedef struct {
  i32 own, right, below;
} Shown;

// Each triangle that shows has such a pixel.
DEVICE mask is_last_of_triangle(Survey survey, Shown at) {
  return at.own != at.right && at.own != at.below && is_index(at.own, survey.mesh.triangles);
}

DEVICE void note_seen(Survey survey, int image, Shown at) {
  if (!survey.is_soup) return;
  GLOBAL unsigned char* seen = shown_triangles(survey.shown, survey.images) +
                               (survey.mesh.vertices_per_image != 0 ? (i64)image * survey.mesh.triangles : 0);
  FOR_EACH_LANE(lane, is_last_of_triangle(survey, at)) atomic_mark(seen + lane_of(at.own, lane));
}

DEVICE void widen_range(Survey survey, int image, i32 triangle, mask live) {
  if (is_idle_thread(live)) return;
  GLOBAL int* words = survey.shown + (i64)image * SHOWN_WORDS;
  const ShownRange range = range_from(survey.mesh, glance_at(words + SHOWN_TO_LAST), glance_at(words + SHOWN_END));
  FOR_EACH_LANE(lane, live && (triangle < range.first || triangle >= range.end)) {
    atomic_raise(words + SHOWN_END, lane_of(triangle, lane) + 1);
    atomic_raise(words + SHOWN_TO_LAST, survey.mesh.triangles - lane_of(triangle, lane));
  }
}

DEVICE void note_shown(Survey survey, int image, Shown at) {
  note_seen(survey, image, at);
  // The last pixel of the highest triangle is above both these neighbours, and that of the lowest below. Few others
  // are.
  const mask peaks = at.own > at.right && at.own > at.below,
             dips = (at.own < at.right || at.right < 0) && (at.own < at.below || at.below < 0);
  widen_range(survey, image, at.own, is_last_of_triangle(survey, at) && (peaks || dips));
}

KERNELS_END
