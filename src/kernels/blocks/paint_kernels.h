// Flat faces need no barycentrics: a pixel's triangle names its value.
#pragma once

#include "kernels/blocks/params.h"
#include "kernels/blocks/planes.h"

KERNELS_BEGIN

DEVICE i32 painted_row(const PaintParams* p, Lanes lanes) {
  const i32 face = load_int(p->triangle, lanes) >> 1, background = p->faces;
  return where(is_index(face, p->faces), face, background);
}

DEVICE void paint_faces_lanes(const PaintParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const i32 row = painted_row(p, lanes);
  for (int first = 0; first < p->channels; first += 4) {
    store_planes(p->image, p->grid, p->channels, first, lanes,
                 gather4(p->values + first, p->channels, group_size(p->channels, first), row, lanes.live));
  }
}

DEVICE void paint_faces_backward_lanes(const PaintParams* p, Lanes lanes, Sums* sums) {
  const i32 row = painted_row(p, lanes);
  for (int first = 0; first < p->channels; first += 4) {
    scatter_add(sums, 0, p->grad_values, first, p->channels, group_size(p->channels, first), row,
                load_planes(p->grad_image, p->grid, p->channels, first, lanes), lanes.live);
  }
}

LANE_KERNEL(paint_faces, PaintParams, paint_faces_lanes)
LANE_KERNEL(paint_faces_backward, PaintParams, paint_faces_backward_lanes)

KERNELS_END
