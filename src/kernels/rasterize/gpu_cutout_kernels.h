// The GPU rasterizer with the tests of whole faces, and the alpha test at each pixel of a cut-out one.
#pragma once

#define TESTS_FACES
#define TESTS_ALPHA

#include "kernels/rasterize/cutouts.h"
#include "kernels/rasterize/gpu_tile.h"

ENTRY_POINT_WITH_GROUPS(sort_cutouts, RasterParams, 3) {
  TAKE_PARAMS(RasterParams, p);
  sort_own_triangle(p);
}

ENTRY_POINT_WITH_GROUPS(draw_cutout_tiles, RasterParams, 2) {
  TAKE_PARAMS(RasterParams, p);
  LOCAL_VARIABLE Stage stage;
  draw_own_tile(p, &stage);
}
