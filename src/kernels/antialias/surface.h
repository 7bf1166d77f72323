// What a pixel shows, from either form of the rasterizer's output.
#pragma once

#include "kernels/antialias/params.h"
#include "kernels/mesh/fetch.h"

KERNELS_BEGIN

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

KERNELS_END
