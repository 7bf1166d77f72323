// The alpha test of cut-out faces. It decides visibility, so unlike the shading kernels it fuses nothing and divides
// exactly.
#pragma once

#include "kernels/rasterize/faces.h"
#include "kernels/texture/map_alpha.h"

KERNELS_BEGIN

// The weights of a face's first two corners.
typedef struct {
  real a, b;
} ExactWeights;

DEVICE real4 exactly_seen_from(Point centre, real4 v) {
  return make4(v.x - centre.x * v.w, v.y - centre.y * v.w, v.z, v.w);
}

DEVICE ExactWeights exact_weights(Viewport viewport, CornerValues pos, i32 column, i32 row) {
  const Point centre = {(to_real(column) - viewport.centre_column) * viewport.x_per_column,
                        (to_real(row) - viewport.centre_row) * viewport.y_per_row};
  const real4 a = exactly_seen_from(centre, pos.a), b = exactly_seen_from(centre, pos.b),
              c = exactly_seen_from(centre, pos.c);
  const real area_a = area_with_ray(b, c).value, area_b = area_with_ray(c, a).value;
  const real total = area_a + area_b + area_with_ray(a, b).value;
  const mask has_reciprocal = fabs(total) >= 0x1p-120f && fabs(total) <= 0x1p120f;
  const real inverse = where(has_reciprocal, exact_reciprocal(total), 0.0f);
  const real first = clamped(area_a * inverse, 0.0f, 1.0f);
  const ExactWeights weights = {first, clamped(area_b * inverse, 0.0f, 1.0f - first)};
  return weights;
}

// A value that the corners share comes out unchanged, so an alpha of 1 meets a cutoff of 1.
DEVICE real exactly_between(ExactWeights weights, real a, real b, real c) {
  return c + (weights.a * (a - c) + weights.b * (b - c));
}

// Which of these fragments of cut-out faces are drawn. Each lane has a pixel and a face of its own.
DEVICE mask passes_alpha_test(const RasterParams* p, int image, i32 triangle, i32 column, i32 row, mask live) {
  const FaceTables* tables = &p->faces;
  const Face face = {gather_corners(p->tri, triangle, live), live};
  const ExactWeights weights = exact_weights(p->viewport, fetch_positions(p->pos, p->mesh, image, face), column, row);
  real vertex_alpha = 1.0f;
  if (tables->colors) {
    const CornerValues colors = fetch_values(tables->colors, 4, 4, face);
    vertex_alpha = exactly_between(weights, colors.a.w, colors.b.w, colors.c.w);
  }
  const i32 materials = materials_of(tables, p->material_count, triangle, live);
  mask passes = false, rest = live, taken;
  NO_UNROLL
  while (any_lane(rest)) {
    const int material = take_material(materials, &rest, &taken), map = material_map(tables, material, BASE_COLOR);
    real alpha = material_factor(tables, material, BASE_COLOR).w * vertex_alpha;
    if (map >= 0 && tables->uv) {
      const bool takes_second = p->uv2 && map_has(&tables->maps, map, MAP_SECOND_UV);
      const CornerValues uv = fetch_values(takes_second ? p->uv2 : tables->uv, 2, 2, face);
      alpha = alpha * map_alpha(&tables->maps, map, exactly_between(weights, uv.a.x, uv.b.x, uv.c.x),
                                exactly_between(weights, uv.a.y, uv.b.y, uv.c.y), taken);
    }
    passes = passes || (taken && !(alpha < material_cutoff(tables, material)));
  }
  return passes;
}

KERNELS_END
