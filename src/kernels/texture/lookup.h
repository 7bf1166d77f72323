// Where a lookup of `texture` falls, and on which mip levels. The program defines CUBE_MAP, so that 2D lookups pay
// nothing for cube maps.
#pragma once

#include "kernels/texture/levels.h"
#include "kernels/texture/mip_chain.h"

KERNELS_BEGIN

typedef struct {
  Spot spot;
  mask live;
  real4 derivatives;  // du/dX, du/dY, dv/dX, dv/dY
  LevelBlend levels;
  // For a cube: half the reciprocal of the major axis, and that axis's change per column and per row.
  real half_inverse, major_per_column, major_per_row;
} Lookup;

DEVICE void project_on_cube(const TextureParams* p, Lanes lanes, Lookup* at) {
  const CubePoint point = cube_point(load4(p->uv, 3, 3, lanes));
  const real u = point.u, v = point.v;
  at->spot = point.spot;
  at->half_inverse = point.half_inverse;
  at->live = lanes.live && point.is_valid;
  if (!p->derivatives) return;
  const real4 xy = load4(p->derivatives, 6, 4, lanes), z = load4(p->derivatives + 4, 6, 2, lanes);
  const real4 dx = to_face(at->spot.face, make4(xy.x, xy.z, z.x, 0.0f));
  const real4 dy = to_face(at->spot.face, make4(xy.y, xy.w, z.y, 0.0f));
  at->major_per_column = dx.z;
  at->major_per_row = dy.z;
  at->derivatives =
      scale4(make4(dx.x - 2.0f * u * dx.z, dy.x - 2.0f * u * dy.z, dx.y - 2.0f * v * dx.z, dy.y - 2.0f * v * dy.z),
             at->half_inverse);
}

DEVICE Footprint lookup_footprint(const TextureParams* p, const Lookup* at) {
  return footprint_of(in_texels(at->derivatives, p->width, p->height));
}

DEVICE void set_level(const TextureParams* p, Lanes lanes, real level, Lookup* at) {
  if (p->bias) level = level + load_real(p->bias, lanes);
  at->levels = blend_at(level, p->last_level, p->filter == FILTER_MIPMAP_LINEAR);
}

DEVICE void choose_level(const TextureParams* p, Lanes lanes, Lookup* at) {
  real level = 0.0f;
  if (p->derivatives) {
    const real4 axes = in_texels(at->derivatives, p->width, p->height);
    if (!any_lane(p->bias ? nonzero4(at->derivatives) : may_exceed_a_texel(axes))) return;
    level = footprint_level(footprint_of(axes));
  }
  set_level(p, lanes, level, at);
}

// On level 0.
DEVICE Lookup load_spot(const TextureParams* p, Lanes lanes) {
  Lookup at = {{0.0f, 0.0f, 0}, false, zero4(), {0, 0.0f}, 0.0f, 0.0f, 0.0f};
  if (CUBE_MAP) {
    project_on_cube(p, lanes, &at);
  } else {
    const real4 uv = load4(p->uv, 2, 2, lanes);
    at.live = lanes.live && is_finite(uv.x) && is_finite(uv.y);
    at.spot.u = where(at.live, uv.x, 0.0f);
    at.spot.v = where(at.live, uv.y, 0.0f);
    if (p->derivatives) at.derivatives = load4(p->derivatives, 4, 4, lanes);
  }
  return at;
}

DEVICE Lookup load_lookup(const TextureParams* p, Lanes lanes) {
  Lookup at = load_spot(p, lanes);
  choose_level(p, lanes, &at);
  return at;
}

DEVICE int boundary_of(const TextureParams* p) {
  return CUBE_MAP ? (int)BOUNDARY_CUBE : p->boundary & (BOUNDARY_CUBE - 1);
}

DEVICE MipChain chain_of(const TextureParams* p) {
  const MipChain chain = {p->texels,   p->mips,   p->grad_texels,      p->grad_mips,  0, 0, p->width, p->height,
                          p->channels, p->planes, p->planes_per_image, boundary_of(p)};
  return chain;
}

KERNELS_END
