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

#ifdef ANYRAST_GPU
DEVICE real4 sum_of_neighbours(const SmoothingParams* p, Lanes lanes, i32 first, i32 end) {
  real4 sum = zero4();
  NO_UNROLL
  for (int row = first; row < end; ++row) {
    const Corners next = gather_corners(p->neighbours, row, lanes.live);
    sum = add4(add4(sum, value_of_node(p, next.a, true)),
               add4(value_of_node(p, next.b, true), value_of_node(p, next.c, true)));
  }
  return sum;
}
#else
// Rows are added whole and transposed once, where `gather4` would transpose each. Padding reads the row of zeros.
DEVICE real4 sum_of_neighbours(const SmoothingParams* p, Lanes lanes, i32 firsts, i32 ends) {
  const auto value = [&](unsigned node) ALWAYS_INLINE {
    const unsigned count = p->node_count;
    return load_float4(p->current + 4 * static_cast<i64>(node < count ? node : count), 4);
  };
  float sums[4 * LANES]{};
  FOR_EACH_LANE(lane, lanes.live) {
    Float4 sum{};
    for (int row = lane_of(firsts, lane), end = lane_of(ends, lane); row < end; ++row) {
      const int* next = p->neighbours + 3 * static_cast<i64>(row);
      sum = (sum + value(next[0])) + (value(next[1]) + value(next[2]));
    }
    store_float4(sums + 4 * static_cast<i64>(lane), 4, sum);
  }
  return gather4(sums, 4, 4, lane_numbers(), lanes.live);
}
#endif

// A step of Jacobi's iteration, extrapolated from the one before. The grid is the nodes.
DEVICE void sweep_nodes_lanes(const SmoothingParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const Corners span = load_corners(p->spans, lanes);
  const i32 degree = span.c;
  const real4 around =
      sum_of_neighbours(p, lanes, max(span.a, broadcast(0)), min(span.b, broadcast(p->neighbour_rows)));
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
