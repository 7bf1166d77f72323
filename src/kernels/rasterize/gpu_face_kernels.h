// The GPU rasterizer's first kernel with the tests of whole faces. Its tiles are drawn by the plain second one.
#pragma once

#define TESTS_FACES

#include "kernels/rasterize/gpu_sort.h"

ENTRY_POINT_WITH_GROUPS(sort_faces, RasterParams, 4) {
  TAKE_PARAMS(RasterParams, p);
  sort_own_triangle(p);
}
