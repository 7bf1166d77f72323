// Listing the edges at which a surface ends or folds back, whether they show or not.
#pragma once

#include "kernels/outlines/chosen.h"
#include "kernels/outlines/crossing.h"
#include "kernels/outlines/lanes.h"
#include "kernels/outlines/located.h"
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

// `own` is the winding of the edge's triangle, and `third` its other vertex. `beyond` is where `facing` is.
DEVICE mask is_silhouette(const OutlineParams* p, real4 a, real4 b, real own, i32 third, i32 facing, real4 beyond,
                          mask live) {
  const mask has_neighbour = live && is_index(facing, p->mesh.vertices);
  const real other = winding_of(a, b, beyond);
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

DEVICE void list_edges(const OutlineParams* p, int pose, i32 triangles, const CornerValues* v, i32 edges) {
  const i32 long_edges =
      edge_bits(is_long(p->viewport, v->b, v->c), is_long(p->viewport, v->c, v->a), is_long(p->viewport, v->a, v->b));
  FOR_EACH_OF_THREE_BITS(lane, corner, edges) {
    const int triangle = lane_of(triangles, lane), length = lane_of(long_edges, lane) >> corner & 1;
    const ListPartition part = list_partition(p, pose, triangle >> PARTITION_BITS);
    const int index = atomic_add_word(part.counts + length, 1);
    part.edges[length == LONG_EDGES ? part.capacity - 1 - index : index] = edge_number(p->mesh, triangle, corner);
  }
}

// The grid is the triangles, with an image for each `poses_at_once` poses.
DEVICE i32 suspect_edges(const OutlineParams* p, Lanes lanes) {
  return p->suspects ? load_byte(p->suspects, in_first_image(lanes, p->grid)) : where(lanes.live, 7, 0);
}

DEVICE i32 prefetch_faces(const OutlineParams* p, Chosen chosen) {
  FOR_EACH_LANE(lane, chosen.bits != 0 && p->suspects != 0) {
    prefetch_line(p->tri + 3 * lane_of(chosen.element, lane));
    prefetch_line(p->topology + 3 * lane_of(chosen.element, lane));
  }
  return chosen.bits;
}

DEVICE void list_chosen(const OutlineParams* p, Chosen chosen) {
  const Face face = fetch_face(p->tri, p->mesh, chosen.element, chosen.bits != 0);
  if (!any_lane(face.live)) return;
  // Only the suspects have been matched.
  Corners facing = gather_corners(p->topology, chosen.element, face.live);
  facing.a = where((chosen.bits & 1) != 0, facing.a, -1);
  facing.b = where((chosen.bits & 2) != 0, facing.b, -1);
  facing.c = where((chosen.bits & 4) != 0, facing.c, -1);
  const int first_pose = chosen.image * p->poses_at_once, end_pose = min(first_pose + p->poses_at_once, p->poses);
  GLOBAL const float* pos = p->pos + image_offset(p->mesh, first_pose, 4);
  const LocatedCorners at = locate_corners(pos, face),
                       beyond = {locate(pos, 4, facing.a, is_index(facing.a, p->mesh.vertices)),
                                 locate(pos, 4, facing.b, is_index(facing.b, p->mesh.vertices)),
                                 locate(pos, 4, facing.c, is_index(facing.c, p->mesh.vertices))};
  const Corners third = face.corners;
  NO_UNROLL
  for (int pose = first_pose; pose < end_pose; ++pose) {
    const int later = pose - first_pose;
    mask unseen = false;
    if (p->is_soup) {
      GLOBAL const unsigned char* seen = shown_triangles(p->shown, p->images) + (i64)pose * p->mesh.triangles;
      unseen = gather_byte(seen, chosen.element, face.live) == 0;
    }
    const CornerValues v = positions_in(&at, p->mesh, later);
    const real own = winding_of(v.a, v.b, v.c);
    i32 tested = where(face.live && has_area(own) && !(unseen && p->like_nvdiffrast != 0), chosen.bits, 0);
    if (any_lane(unseen && tested != 0)) {
      // A wide triangle that shows nowhere can make an outline only where it folds into a neighbour.
      const mask hidden = unseen && is_wide(p->viewport, v.a, v.b, v.c, own) &&
                          is_wide(p->viewport, v.b, v.c, v.a, own) && is_wide(p->viewport, v.c, v.a, v.b, own);
      tested = tested & where(hidden, edge_bits(facing.a != third.a, facing.b != third.b, facing.c != third.c), 7);
    }
    const i32 edges = edge_bits(
        is_silhouette(p, v.b, v.c, own, third.a, facing.a, position_in(&beyond.a, p->mesh, later), (tested & 1) != 0),
        is_silhouette(p, v.c, v.a, own, third.b, facing.b, position_in(&beyond.b, p->mesh, later), (tested & 2) != 0),
        is_silhouette(p, v.a, v.b, own, third.c, facing.c, position_in(&beyond.c, p->mesh, later), (tested & 4) != 0));
    if (any_lane(edges != 0)) list_edges(p, pose, chosen.element, &v, edges);
  }
}

KERNELS_END
