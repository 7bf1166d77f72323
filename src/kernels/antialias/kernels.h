// Each pixel gathers what its four pairs give it, so colours need no atomics and come out the same on every run.
#pragma once

#include "kernels/antialias/crossing.h"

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

typedef struct {
  i32 triangle;
  real depth;
} Surface;

DEVICE Surface load_surface(const AntialiasParams* p, Lanes lanes) {
  Surface surface;
  if (p->packed) {
    const real4 packed = load4(p->packed, 4, 4, lanes);
    surface.triangle = unpacked_triangle(packed.w);
    surface.depth = packed.z;
  } else {
    surface.triangle = load_triangle(p->triangle, p->mesh, lanes);
    surface.depth = load_real(p->depth, lanes);
  }
  return surface;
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

// A pixel and one of its neighbours. Only the nearer one's triangle can have an edge between them.
typedef struct {
  mask live;
  mask own_is_nearer;
  i32 triangle;
} Pair;

DEVICE Pair pair_with(const AntialiasParams* p, Surface own, Lanes other_lanes, int neighbour) {
  const Surface other = load_surface(p, other_lanes);
  // At equal depth, the pixel in the higher column or row counts as nearer.
  const mask by_depth = direction_of(neighbour) > 0 ? own.depth < other.depth : !(other.depth < own.depth);
  const mask own_is_nearer = own.triangle >= 0 && (other.triangle < 0 || by_depth);
  const Pair pair = {other_lanes.live && own.triangle != other.triangle, own_is_nearer,
                     where(own_is_nearer, own.triangle, other.triangle)};
  return pair;
}

DEVICE PairFrame frame_of(Viewport viewport, Lanes lanes, Pair pair, int neighbour) {
  const float direction = (float)direction_of(neighbour);
  const real step = where(pair.own_is_nearer, 0.0f, direction), none = 0.0f;
  const PairFrame frame = {is_vertical(neighbour), where(pair.own_is_nearer, direction, -direction),
                           to_real(lanes.column) - viewport.centre_column + (is_vertical(neighbour) ? none : step),
                           ((float)lanes.row - viewport.centre_row) + (is_vertical(neighbour) ? step : none)};
  return frame;
}

// The share of this pixel that the neighbour's surface covers or, if negative, the other way round.
DEVICE real neighbour_share(Pair pair, Crossing crossing) {
  const real past_midpoint = clamped(crossing.distance, 0.0f, 1.0f) - 0.5f;
  return where(pair.live, where(pair.own_is_nearer, -past_midpoint, past_midpoint), 0.0f);
}

DEVICE real4 with_component(real4 v, int index, real value) {
  return make4(index == 0 ? value : v.x, index == 1 ? value : v.y, index == 2 ? value : v.z, index == 3 ? value : v.w);
}

DEVICE real component(real4 v, int index) { return index == 0 ? v.x : index == 1 ? v.y : index == 2 ? v.z : v.w; }

DEVICE void antialias_lanes(const AntialiasParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const i32 own_edges = load_byte(p->outlines, lanes);
  real4 shares = zero4();
  i32 crossings = 0;
  UNROLL
  for (int neighbour = 0; neighbour < NEIGHBOURS; ++neighbour) {
    const Lanes other = neighbour_of(lanes, p->grid, neighbour);
    const i32 other_edges = load_byte(p->outlines, other);
    if (!any_lane((own_edges | other_edges) != 0)) continue;
    Pair pair = pair_with(p, load_surface(p, lanes), other, neighbour);
    const i32 edges = where(pair.live, where(pair.own_is_nearer, own_edges, other_edges), 0);
    if (!any_lane(edges != 0)) continue;
    const Face face = fetch_face(p->tri, p->mesh, pair.triangle, edges != 0);
    const Crossing crossing = find_crossing(p, lanes.image, frame_of(p->viewport, lanes, pair, neighbour), face);
    pair.live = (crossing.edge_bit & edges) != 0 && lies_between_pixels(crossing);
    shares = with_component(shares, neighbour, neighbour_share(pair, crossing));
    crossings = crossings | where(pair.live, 1 << neighbour, 0);
  }
  store_byte(p->crossings, lanes, crossings);

  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    const real4 color = load4(p->color + first, p->channels, count, lanes);
    real4 blended = color;
    for (int neighbour = 0; neighbour < NEIGHBOURS && any_lane(crossings != 0); ++neighbour) {
      const real share = component(shares, neighbour);
      const Lanes other = only(neighbour_of(lanes, p->grid, neighbour), share > 0.0f);
      const real4 change = sub4(load4(p->color + first, p->channels, count, other), color);
      blended = where4(other.live, add_scaled4(blended, change, share), blended);
    }
    store4(p->blended + first, p->channels, count, lanes, blended);
  }
}

// The pixel that the edge passes through sends the edge its gradient.
DEVICE void add_edge_gradient(const AntialiasParams* p, Lanes lanes, Lanes other, int neighbour, Pair pair,
                              PairFrame frame, Crossing crossing, Sums* sums) {
  const mask is_own = (crossing.distance > 0.5f) != pair.own_is_nearer;
  mask live = pair.live && is_own && crossing.distance > 0.0f && crossing.distance < 1.0f;
  if (p->one_sided_midpoint && direction_of(neighbour) > 0) live = live && crossing.distance != 0.5f;
  if (!any_lane(live)) return;
  real grad = 0.0f;
  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    const real4 change =
        sub4(load4(p->color + first, p->channels, count, lanes), load4(p->color + first, p->channels, count, other));
    grad = grad + dot4(load4(p->grad_blended + first, p->channels, count, lanes), change);
  }
  const CornerValues ends = through_crossing(p, frame, crossing, where(pair.own_is_nearer, grad, -grad) * p->boost);
  const i64 offset = image_offset(p->mesh, lanes.image, 4);
  scatter_add(sums, 0, p->grad_pos, offset, 4, 4, crossing.from.vertex, ends.a, live && grad != 0.0f);
  scatter_add(sums, 1, p->grad_pos, offset, 4, 4, crossing.to.vertex, ends.b, live && grad != 0.0f);
}

DEVICE void antialias_backward_lanes(const AntialiasParams* p, Lanes lanes, Sums* sums) {
  const i32 crossings = load_byte(p->crossings, lanes);
  real4 shares = zero4();
  for (int neighbour = 0; neighbour < NEIGHBOURS && any_lane(crossings != 0); ++neighbour) {
    const Lanes here = only(lanes, (crossings & 1 << neighbour) != 0);
    if (!any_lane(here.live)) continue;
    const Lanes other = neighbour_of(here, p->grid, neighbour);
    Pair pair = pair_with(p, load_surface(p, here), other, neighbour);
    const Face face = fetch_face(p->tri, p->mesh, pair.triangle, pair.live);
    const PairFrame frame = frame_of(p->viewport, lanes, pair, neighbour);
    const Crossing crossing = find_crossing(p, lanes.image, frame, face);
    pair.live = face.live;
    shares = with_component(shares, neighbour, neighbour_share(pair, crossing));
    if (p->grad_pos) add_edge_gradient(p, here, other, neighbour, pair, frame, crossing, sums);
  }

  for (int first = 0; p->grad_color && first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    const real4 grad = load4(p->grad_blended + first, p->channels, count, lanes);
    real4 total = grad;
    for (int neighbour = 0; neighbour < NEIGHBOURS && any_lane(crossings != 0); ++neighbour) {
      const real share = component(shares, neighbour);
      const Lanes other = only(neighbour_of(lanes, p->grid, neighbour), share < 0.0f);
      const real4 source = where4(share > 0.0f, grad, load4(p->grad_blended + first, p->channels, count, other));
      total = add_scaled4(total, source, -share);
    }
    store4(p->grad_color + first, p->channels, count, lanes, total);
  }
}

LANE_KERNEL(mark_shown, AntialiasParams, mark_shown_lanes)
LANE_KERNEL(find_silhouettes, AntialiasParams, find_silhouettes_lanes)
LANE_KERNEL(spread_silhouettes, AntialiasParams, spread_silhouettes_lanes)
LANE_KERNEL(find_outlines, AntialiasParams, find_outlines_lanes)
LANE_KERNEL(antialias, AntialiasParams, antialias_lanes)
LANE_KERNEL(antialias_backward, AntialiasParams, antialias_backward_lanes)

KERNELS_END
