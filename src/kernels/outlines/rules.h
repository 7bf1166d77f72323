// Whether a silhouette edge that passes between two pixels is what parts them.
#pragma once

#include "kernels/outlines/planes.h"
#include "kernels/outlines/shown.h"

KERNELS_BEGIN

// The edge's triangle lies towards the inner pixel.
typedef struct {
  i32 triangle;
  real distance, depth;  // Of the edge, where it crosses the line from the inner pixel to the outer.
  real column, row;      // Of the inner pixel, from the image's centre.
  real columns, rows;    // The step to the outer pixel.
  Surface inner, outer;
  mask live;
} Candidate;

typedef struct {
  mask accepted;
  real rank;  // From 0 to below 1. Of several edges between two pixels, the highest wins.
} Verdict;

// Only the nearer pixel's own triangle counts. At equal depth, the pixel in the higher column or row is the nearer.
DEVICE Verdict judge_like_nvdiffrast(const Candidate* c) {
  const mask by_depth =
      (c->inner.depth < c->outer.depth) || (c->columns + c->rows < 0.0f && !(c->outer.depth < c->inner.depth));
  const Verdict verdict = {
      c->live && c->inner.triangle == c->triangle && (c->outer.triangle < 0 || by_depth) && c->distance < 1.0625f,
      0.0f};
  return verdict;
}

DEVICE Plane plane_of(Scene scene, Surface surface, real column, real row, mask live) {
  return plane_at(scene, fetch_face(scene.tri, scene.mesh, surface.triangle, live), column, row);
}

DEVICE real rank_of(const Candidate* c, mask is_sure) {
  return where(is_sure, 0.5f, 0.0f) + 0.499f * clamped(c->distance, 0.0f, 1.0f);
}

// Any triangle's edge counts, as the outline of a fine mesh belongs to triangles that cover no centre.
DEVICE Verdict judge(const OutlineParams* p, Scene scene, const Candidate* c) {
  Verdict verdict = {c->live && c->inner.triangle >= 0 && c->outer.triangle != c->triangle &&
                         c->depth >= p->near_limit - DEPTH_NOISE && c->depth <= p->far_limit + DEPTH_NOISE,
                     0.0f};
  if (!any_lane(verdict.accepted)) return verdict;

  // The outermost edge is the outline. But one that was surely drawn, and is no wrinkle of the outer surface, goes
  // first.
  const ShownRange range = shown_range(p, scene.image);
  const mask drawn = c->triangle >= range.first && c->triangle < range.end;
  verdict.rank = rank_of(c, drawn);
  if (!any_lane(verdict.accepted && c->outer.triangle >= 0)) return verdict;

  // The edge must lie before the outer surface. Where depths cannot tell, that surface must have lost the inner pixel.
  const Plane outer = plane_of(scene, c->outer, c->column + c->columns, c->row + c->rows, verdict.accepted);
  const real back = c->distance - 1.0f, clearance = depth_beside(&outer, back * c->columns, back * c->rows) - c->depth;
  const real margin = DEPTH_NOISE + 0x1p-7f * steepness(&outer);
  const mask overlaid = clearance >= -margin && covers_beside(&outer, -c->columns, -c->rows);
  verdict.accepted = verdict.accepted && (!outer.live || clearance > margin || overlaid);
  if (!any_lane(verdict.accepted)) return verdict;

  // An edge that floats before both pixels' surfaces was culled, peeled off or out of range, or bounds something too
  // thin to cover either centre.
  const Plane inner = plane_of(scene, c->inner, c->column, c->row, verdict.accepted);
  const real surface = fmin(inner.depth, depth_beside(&inner, c->distance * c->columns, c->distance * c->rows));
  const mask floats = outer.live && surface - c->depth > 0.5f * fmax(clearance, 0.0f) + margin;
  verdict.accepted = verdict.accepted && !floats;

  verdict.rank = rank_of(c, drawn && (!outer.live || fabs(c->depth - inner.depth) <= fabs(c->depth - outer.depth)));
  return verdict;
}

KERNELS_END
