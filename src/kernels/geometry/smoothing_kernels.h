// The steps of solving (I + stiffness L) x = forces, where L is the Laplacian of the nodes' graph.
#pragma once

#include "kernels/geometry/params.h"

KERNELS_BEGIN

// The grid is the vertices.
DEVICE void collect_forces_lanes(const SmoothingParams* p, Lanes lanes, Sums* sums) {
  const i32 node = load_int(p->nodes, lanes);
  const real4 value = load4(p->values, p->columns, p->columns, lanes);
  scatter_add(sums, 0, p->forces, 0, 4, 4, node, value, lanes.live && is_index(node, p->node_count));
}

DEVICE real4 value_of_node(const SmoothingParams* p, i32 node, mask live) {
  return gather4(p->current, 4, 4, node, live && is_index(node, p->node_count));
}

// A step of Jacobi's iteration, extrapolated from the one before. The grid is the nodes.
DEVICE void sweep_nodes_lanes(const SmoothingParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const real4 span = load4((GLOBAL const float*)p->spans, 2, 2, lanes);
  const i32 degree = to_bits(span.y);
  real4 around = zero4();
  NO_UNROLL
  for (int step = 0;; ++step) {
    const i32 row = to_bits(span.x) + step;
    const mask live = lanes.live && degree > 3 * step && is_index(row, p->neighbour_rows);
    if (!any_lane(live)) break;
    const Corners next = gather_corners(p->neighbours, row, live);
    around = add4(add4(around, value_of_node(p, next.a, live)),
                  add4(value_of_node(p, next.b, live), value_of_node(p, next.c, live)));
  }
  const real4 pulls = add_scaled4(load4(p->forces, 4, 4, lanes), around, p->stiffness);
  const real4 kept = scale4(load4(p->previous, 4, 4, lanes), 1.0f - p->weight);
  store4(p->previous, 4, 4, lanes, add_scaled4(kept, pulls, p->weight / mad(to_real(degree), p->stiffness, 1.0f)));
}

// The grid is the vertices.
DEVICE void spread_nodes_lanes(const SmoothingParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  store4(p->result, p->columns, p->columns, lanes, value_of_node(p, load_int(p->nodes, lanes), lanes.live));
}

LANE_KERNEL(collect_forces, SmoothingParams, collect_forces_lanes)
LANE_KERNEL(sweep_nodes, SmoothingParams, sweep_nodes_lanes)
LANE_KERNEL(spread_nodes, SmoothingParams, spread_nodes_lanes)

KERNELS_END
