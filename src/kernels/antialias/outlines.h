// Marking the silhouette edges of each pixel's triangle.
#pragma once

#include "kernels/antialias/surface.h"

KERNELS_BEGIN

// Which side of the edge from `a` to `b` the vertex projects to. Measured from `a`, for the sake of tiny triangles.
DEVICE mask is_left_of(real4 a, real4 b, real4 v) {
  const real4 along = sub4(scale4(b, a.w), scale4(a, b.w)), out = sub4(scale4(v, a.w), scale4(a, v.w));
  return along.x * out.y - along.y * out.x >= 0.0f;
}

// An edge is a silhouette if the surface ends or folds back there.
DEVICE mask is_silhouette(const AntialiasParams* p, int image, real4 a, real4 b, real4 own, i32 facing, mask live) {
  const mask has_neighbour = live && is_index(facing, p->mesh.vertices);
  const real4 other = gather4(p->pos + image_offset(p->mesh, image, 4), 4, 4, facing, has_neighbour);
  return live && !(has_neighbour && is_left_of(a, b, own) != is_left_of(a, b, other));
}

// A bit for the edge opposite each corner.
DEVICE i32 silhouettes_of(const AntialiasParams* p, int image, Face face, Corners facing) {
  const CornerValues v = fetch_positions(p->pos, p->mesh, image, face);
  return where(is_silhouette(p, image, v.b, v.c, v.a, facing.a, face.live), 1, 0) |
         where(is_silhouette(p, image, v.c, v.a, v.b, facing.b, face.live), 2, 0) |
         where(is_silhouette(p, image, v.a, v.b, v.c, facing.c, face.live), 4, 0);
}

// The grid is the triangles, with an image for each set of positions.
DEVICE void find_silhouettes_lanes(const AntialiasParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const Lanes shared = in_first_image(lanes, p->grid);
  const Face face = checked_face(load_corners(p->tri, shared), p->mesh, only_marked(shared, p->shown).live);
  store_byte(p->silhouettes, lanes, silhouettes_of(p, lanes.image, face, load_corners(p->topology, shared)));
}

DEVICE void mark_shown_lanes(const AntialiasParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const i32 triangle = load_surface(p, lanes).triangle;
  FOR_EACH_LANE(lane, lanes.live && is_index(triangle, p->mesh.triangles)) {
    atomic_mark(p->shown + lane_of(triangle, lane));
  }
}

// With outlines, the many pixels far from any silhouette need not look at their neighbours' triangles.
DEVICE void spread_silhouettes_lanes(const AntialiasParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  GLOBAL const unsigned char* silhouettes =
      p->silhouettes + (p->mesh.vertices_per_image != 0 ? (i64)lanes.image * p->mesh.triangles : 0);
  const i32 triangle = load_surface(p, lanes).triangle;
  store_byte(p->outlines, lanes,
             gather_byte(silhouettes, triangle, lanes.live && is_index(triangle, p->mesh.triangles)));
}

// The same result with no pass over the triangles.
DEVICE void find_outlines_lanes(const AntialiasParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const i32 triangle = load_surface(p, lanes).triangle;
  const Face face = fetch_face(p->tri, p->mesh, triangle, lanes.live);
  i32 edges = 0;
  if (any_lane(face.live))
    edges = silhouettes_of(p, lanes.image, face, gather_corners(p->topology, triangle, face.live));
  store_byte(p->outlines, lanes, edges);
}

KERNELS_END
