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

// Notes which triangles show, given those of some pixels and of their next column and row.
DEVICE void note_shown(Survey survey, int image, i32 own, i32 right, i32 below) {
  // Each triangle that shows has such a pixel.
  const mask is_last = own != right && own != below && is_index(own, survey.mesh.triangles);
  if (survey.is_soup) {
    GLOBAL unsigned char* seen = shown_triangles(survey.shown, survey.images) +
                                 (survey.mesh.vertices_per_image != 0 ? (i64)image * survey.mesh.triangles : 0);
    FOR_EACH_LANE(lane, is_last) atomic_mark(seen + lane_of(own, lane));
  }
  // The last pixel of the highest triangle is above both these neighbours, and that of the lowest below. Few others
  // are.
  const mask peaks = own > right && own > below, dips = (own < right || right < 0) && (own < below || below < 0);
  const mask extreme = is_last && (peaks || dips);
  if (is_idle_thread(extreme)) return;
  GLOBAL int* words = survey.shown + (i64)image * SHOWN_WORDS;
  const ShownRange range = range_from(survey.mesh, glance_at(words + SHOWN_TO_LAST), glance_at(words + SHOWN_END));
  FOR_EACH_LANE(lane, extreme && (own < range.first || own >= range.end)) {
    atomic_raise(words + SHOWN_END, lane_of(own, lane) + 1);
    atomic_raise(words + SHOWN_TO_LAST, survey.mesh.triangles - lane_of(own, lane));
  }
}

KERNELS_END
