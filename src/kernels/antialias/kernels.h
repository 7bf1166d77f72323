// Each pixel gathers what its four pairs give it, so colours need no atomics and come out the same on every run.
#pragma once

#include "kernels/antialias/outlines.h"
#include "kernels/antialias/pairs.h"

KERNELS_BEGIN

// The pairs whose nearer triangle has a silhouette edge. `edges` gets its outline for each, as bits.
DEVICE Pairs outlined_pairs(const AntialiasParams* p, Lanes lanes, real4* edges) {
  const i32 own_edges = load_byte(p->outlines, lanes);
  Pairs pairs = no_pairs();
  UNROLL
  for (int neighbour = 0; neighbour < NEIGHBOURS; ++neighbour) {
    const Lanes beside = neighbour_of(lanes, p->grid, neighbour);
    const i32 other_edges = load_byte(p->outlines, beside);
    if (!any_lane((own_edges | other_edges) != 0)) continue;
    const Surface own = load_surface(p, lanes), other = load_surface(p, beside);
    const i32 nearer_edges = where(is_nearer(own, other, neighbour), own_edges, other_edges);
    add_pair(&pairs, neighbour, own, other, beside.live && nearer_edges != 0);
    *edges = with_component(*edges, neighbour, from_bits(nearer_edges));
  }
  return pairs;
}

DEVICE void antialias_lanes(const AntialiasParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  real4 edges = zero4(), shares = zero4();
  i32 crossings = 0;
  for (Pairs pairs = outlined_pairs(p, lanes, &edges); any_lane(pairs.waiting != 0);) {
    Pair pair = take_pair(p, lanes, &pairs);
    const i32 crossed = pair.crossing.edge_bit & to_bits(component_at(edges, pair.neighbour));
    pair.live = pair.live && crossed != 0 && lies_between_pixels(pair.crossing);
    shares = with_share(shares, pair);
    crossings = crossings | where(pair.live, pair.neighbour, 0);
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

// The gradient of the share that the pixel takes from the neighbour `other`, negated.
DEVICE real gradient_of_keeping(const AntialiasParams* p, Lanes lanes, Lanes other) {
  real grad = 0.0f;
  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    const real4 change =
        sub4(load4(p->color + first, p->channels, count, lanes), load4(p->color + first, p->channels, count, other));
    grad = grad + dot4(load4(p->grad_blended + first, p->channels, count, lanes), change);
  }
  return grad;
}

// The pixel that the edge passes through sends the edge its gradient.
DEVICE void add_edge_gradient(const AntialiasParams* p, int image, Pair pair, real grad, Sums* sums) {
  const Crossing crossing = pair.crossing;
  const mask is_own = (crossing.distance > 0.5f) != pair.own_is_nearer;
  mask live = pair.live && is_own && crossing.distance > 0.0f && crossing.distance < 1.0f && grad != 0.0f;
  if (p->one_sided_midpoint) live = live && (crossing.distance != 0.5f || (pair.neighbour & NEXT_NEIGHBOURS) == 0);
  if (!any_lane(live)) return;
  const CornerValues ends =
      through_crossing(p, pair.frame, crossing, where(pair.own_is_nearer, grad, -grad) * p->boost);
  const i64 offset = image_offset(p->mesh, image, 4);
  scatter_add(sums, 0, p->grad_pos, offset, 4, 4, crossing.from.vertex, ends.a, live);
  scatter_add(sums, 1, p->grad_pos, offset, 4, 4, crossing.to.vertex, ends.b, live);
}

// Returns each neighbour's share, and passes the shares' gradients to the edges.
DEVICE real4 through_shares(const AntialiasParams* p, Lanes lanes, i32 crossings, Sums* sums) {
  const Surface own = load_surface(p, lanes);
  Pairs pairs = no_pairs();
  real4 grads = zero4(), shares = zero4();
  UNROLL
  for (int neighbour = 0; neighbour < NEIGHBOURS; ++neighbour) {
    const Lanes other = neighbour_of(only(lanes, (crossings & 1 << neighbour) != 0), p->grid, neighbour);
    if (!any_lane(other.live)) continue;
    add_pair(&pairs, neighbour, own, load_surface(p, other), other.live);
    if (p->grad_pos) grads = with_component(grads, neighbour, gradient_of_keeping(p, lanes, other));
  }
  while (any_lane(pairs.waiting != 0)) {
    const Pair pair = take_pair(p, lanes, &pairs);
    shares = with_share(shares, pair);
    if (p->grad_pos) add_edge_gradient(p, lanes.image, pair, component_at(grads, pair.neighbour), sums);
  }
  return shares;
}

DEVICE void antialias_backward_lanes(const AntialiasParams* p, Lanes lanes, Sums* sums) {
  const i32 crossings = load_byte(p->crossings, lanes);
  real4 shares = zero4();
  if (any_lane(crossings != 0)) shares = through_shares(p, lanes, crossings, sums);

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
