// The GPU rasterizer: one thread sorts each triangle, then one group draws and resolves each tile.
#pragma once

#include "kernels/rasterize/gpu_tile.h"

ENTRY_POINT_WITH_GROUPS(sort_triangles, RasterParams, 4) {
  TAKE_PARAMS(RasterParams, p);
  sort_own_triangle(p);
}

ENTRY_POINT_WITH_GROUPS(draw_tiles, RasterParams, 4) {
  TAKE_PARAMS(RasterParams, p);
  LOCAL_VARIABLE Stage stage;
  draw_own_tile(p, &stage);
}
