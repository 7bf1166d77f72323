// The tests that a whole face passes or fails, where the rasterizer is given materials.
#pragma once

#include "kernels/rasterize/stages.h"
#include "kernels/render/materials.h"

KERNELS_BEGIN

DEVICE i32 face_flags(const RasterParams* p, i32 triangle, mask live) {
  return flags_of_materials(&p->faces, materials_of(&p->faces, p->material_count, triangle, live), live);
}

DEVICE mask is_of_pass(const RasterParams* p, i32 flags) {
  if (p->face_pass == ALL_FACES) return true;
  return (flags & MATERIAL_BLENDED) == (p->face_pass == BLENDED_FACES ? (int)MATERIAL_BLENDED : 0);
}

DEVICE mask is_cutout(const RasterParams* p, i32 flags) {
  return (flags & (p->has_cutouts ? (int)MATERIAL_CUTOUT : 0)) != 0;
}

// A turn is positive if the corners run counter-clockwise in clip space.
DEVICE real turn_on_screen(const RasterParams* p, i32 area) { return to_real(area) * p->viewport.rows_per_y; }

// The determinant of the corners' x, y and w. It decides for all the pieces of a clipped face at once.
DEVICE real turn_before_clipping(CornerValues v) {
  const real4 p = sub4(v.b, v.a), q = sub4(v.c, v.a);
  return v.a.x * (p.y * q.w - p.w * q.y) + v.a.y * (p.w * q.x - p.x * q.w) + v.a.w * (p.x * q.y - p.y * q.x);
}

DEVICE mask is_turned_away(const RasterParams* p, int image, i32 flags, real turn) {
  return (flags & MATERIAL_ONE_SIDED) != 0 && turn * camera_of(&p->faces, image)[CAMERA_HANDEDNESS] < 0.0f;
}

KERNELS_END
