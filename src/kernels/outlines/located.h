// Gathering in two steps. A CPU is slow to turn rows into addresses, so it gains by doing that a stage ahead, or once
// for several poses.
#pragma once

#include "kernels/mesh/fetch.h"

KERNELS_BEGIN

// Lanes that are switched off read the table's first row, which must exist. `offset` is in floats.
#ifdef ANYRAST_GPU

typedef GLOBAL const float* Located;

DEVICE Located locate(GLOBAL const float* table, int stride, i32 row, mask live) {
  return table + (live ? (i64)row * stride : 0);
}

DEVICE real4 load_located(const Located* at, int offset, int count) {
  return load_row(*at + offset, count, count, true);
}

#else

using Located = RowAddresses;

DEVICE Located locate(const float* table, int stride, i32 row, mask live) {
  return Located(live_rows_in(one_table(table), stride, row, live));
}

DEVICE real4 load_located(const Located* at, int offset, int count) { return load_rows(*at, offset, count); }

#endif

typedef struct {
  Located a, b, c;
} LocatedCorners;

DEVICE LocatedCorners locate_corners(GLOBAL const float* pos, Face face) {
  const LocatedCorners at = {locate(pos, 4, face.corners.a, face.live), locate(pos, 4, face.corners.b, face.live),
                             locate(pos, 4, face.corners.c, face.live)};
  return at;
}

// The position in a later pose, within `poses_in_reach`.
DEVICE real4 position_in(const Located* at, MeshSizes mesh, int poses_on) {
  return load_located(at, (int)image_offset(mesh, poses_on, 4), 4);
}

DEVICE CornerValues positions_in(const LocatedCorners* at, MeshSizes mesh, int poses_on) {
  const CornerValues v = {position_in(&at->a, mesh, poses_on), position_in(&at->b, mesh, poses_on),
                          position_in(&at->c, mesh, poses_on)};
  return v;
}

KERNELS_END
