// Listing the edges at which a surface ends or folds back, whether they show or not.
#pragma once

#include "kernels/outlines/crossing.h"
#include "kernels/outlines/lanes.h"
#include "kernels/outlines/shown.h"
#include "kernels/outlines/winding.h"

KERNELS_BEGIN

// Above this many pixels, an edge is traced by several lanes.
#define LONGEST_SHORT_EDGE 12.0f

typedef struct {
  GLOBAL int* edges;
  GLOBAL int* counts;
  int capacity;
} ListPartition;

DEVICE ListPartition list_partition(const OutlineParams* p, int image, int partition) {
  const i64 pose = p->mesh.vertices_per_image != 0 ? image : 0;
  const int first = partition * PARTITION_TRIANGLES;
  const ListPartition part = {p->list + 3 * (pose * p->mesh.triangles + first),
                              p->counts + (pose * p->partitions + partition) * EDGE_LENGTHS,
                              3 * min(p->mesh.triangles - first, (int)PARTITION_TRIANGLES)};
  return part;
}

// `own` is the winding of the edge's triangle, and `third` its other vertex.
DEVICE mask is_silhouette(const OutlineParams* p, int image, real4 a, real4 b, real own, i32 third, i32 facing,
                          mask live) {
  const mask has_neighbour = live && is_index(facing, p->mesh.vertices);
  const real other = winding_of(a, b, gather4(p->pos + image_offset(p->mesh, image, 4), 4, 4, facing, has_neighbour));
  // To nvdiffrast, a neighbour that is seen edge-on lies on the left.
  if (p->like_nvdiffrast) return live && !(has_neighbour && (own >= 0.0f) != (other >= 0.0f));
  // Either triangle of a fold can stand for both.
  const mask goes_on = other * sign_of(own) < 0.0f, listed_by_other = has_area(other) && facing < third;
  return live && !(has_neighbour && (goes_on || listed_by_other));
}

DEVICE mask is_long(Viewport viewport, real4 a, real4 b) {
  return is_longer(extent_of(viewport, a, b), a, b, LONGEST_SHORT_EDGE);
}

// Whether `c` lies over four pixels from the edge, in a triangle that would then cover a centre if nothing hid it.
DEVICE mask is_wide(Viewport viewport, real4 a, real4 b, real4 c, real winding) {
  const Extent extent = extent_of(viewport, a, b);
  return a.w > 0.0f && b.w > 0.0f && c.w > 0.0f &&
         fabs(winding * viewport.columns_per_x * viewport.rows_per_y) >
             4.0f * c.w * (fabs(extent.columns) + fabs(extent.rows));
}

DEVICE i32 edge_bits(mask opposite_a, mask opposite_b, mask opposite_c) {
  return where(opposite_a, 1, 0) | where(opposite_b, 2, 0) | where(opposite_c, 4, 0);
}

// The grid is the triangles, with an image for each pose.
DEVICE void list_silhouettes_lanes(const OutlineParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  Lanes shared = in_first_image(lanes, p->grid);
  i32 suspects = p->suspects ? load_byte(p->suspects, shared) : where(lanes.live, 7, 0);
  const mask unseen = p->is_soup ? load_byte(shown_triangles(p->shown, p->images), lanes) == 0 : !lanes.live;
  if (p->like_nvdiffrast) suspects = where(unseen, 0, suspects);
  if (!any_lane(suspects != 0)) return;
  shared = only(shared, suspects != 0);
  const int image = lanes.image;
  const Face face = checked_face(load_corners(p->tri, shared), p->mesh, shared.live);
  const Corners facing = load_corners(p->topology, shared);
  const CornerValues v = fetch_positions(p->pos, p->mesh, image, face);
  const real own = winding_of(v.a, v.b, v.c);
  i32 tested = where(face.live && has_area(own), suspects, 0);
  if (any_lane(unseen && tested != 0)) {
    // A wide triangle that shows nowhere can make an outline only where it folds into a neighbour.
    const mask hidden = unseen && is_wide(p->viewport, v.a, v.b, v.c, own) &&
                        is_wide(p->viewport, v.b, v.c, v.a, own) && is_wide(p->viewport, v.c, v.a, v.b, own);
    const Corners third = face.corners;
    tested = tested & where(hidden, edge_bits(facing.a != third.a, facing.b != third.b, facing.c != third.c), 7);
  }
  const i32 edges = edge_bits(is_silhouette(p, image, v.b, v.c, own, face.corners.a, facing.a, (tested & 1) != 0),
                              is_silhouette(p, image, v.c, v.a, own, face.corners.b, facing.b, (tested & 2) != 0),
                              is_silhouette(p, image, v.a, v.b, own, face.corners.c, facing.c, (tested & 4) != 0));
  if (!any_lane(edges != 0)) return;
  const i32 long_edges =
      edge_bits(is_long(p->viewport, v.b, v.c), is_long(p->viewport, v.c, v.a), is_long(p->viewport, v.a, v.b));
  FOR_EACH_OF_THREE_BITS(lane, corner, edges) {
    const int triangle = lane_of(lanes.element, lane), length = lane_of(long_edges, lane) >> corner & 1;
    const ListPartition part = list_partition(p, image, triangle >> PARTITION_BITS);
    const int index = atomic_add_word(part.counts + length, 1);
    part.edges[length == LONG_EDGES ? part.capacity - 1 - index : index] = edge_number(p->mesh, triangle, corner);
  }
}

KERNELS_END
