// The base colour of opaque faces. Most fitting needs no more, so it does not pay for the general shading.
#pragma once

#include "kernels/render/properties.h"

KERNELS_BEGIN

typedef struct {
  Hit hit;
  i32 materials;
  CornerValues uv;
  MapPoints points;
  // The lookup of the first lane's material starts a stage early. Only on a CPU can there be others.
  int map;
  mask first, others;
  MapLookup lookup;
} UnlitHit;

DEVICE UnlitHit unlit_hit(const ShadingParams* p, Lanes lanes, const Covered* covered, bool for_gradients) {
  UnlitHit at;
  if (!covered->any) return at;
  const Face face = covered->face;
  find_hit(p, lanes, covered, for_gradients, &at.hit);
  at.materials = materials_of(&p->faces, p->material_count, covered->triangle, face.live);
  if (!is_mapped(p, BASE_COLOR)) return at;
  const CornerValues uv = at_corners(p->faces.uv, 2, covered);
  if (for_gradients) at.uv = uv;
  const MapPoint point = at.points.first = point_between(p, uv, &at.hit);
  at.others = face.live;
  at.map = material_map(&p->faces, take_material(at.materials, &at.others, &at.first), BASE_COLOR);
  const bool reads = !for_gradients || moves_points(p) || !p->as_stored;
  if (at.map >= 0) find_map_lookup(&p->faces.maps, p->filter, at.map, point, at.first, reads, &at.lookup);
  return at;
}

DEVICE UnlitHit find_unlit_hit(const ShadingParams* p, Lanes lanes, const Covered* covered) {
  return unlit_hit(p, lanes, covered, false);
}

DEVICE real4 base_texel(const ShadingParams* p, const UnlitHit* at) {
  real4 texel = ones4();
  if (!is_mapped(p, BASE_COLOR)) return texel;
  if (at->map >= 0) texel = read_map_lookup(&p->faces.maps, p->filter, at->map, &at->lookup);
  if (at->map >= 0 && is_decoded_here(p, at->map)) texel = decoded_color(texel);
  if (ON_A_GPU || !any_lane(at->others)) return texel;
  return sample_property(p, at->materials, BASE_COLOR, &at->points, where4(at->first, texel, ones4()), at->others);
}

DEVICE MapPoint base_texel_backward(const ShadingParams* p, const UnlitHit* at, real4 texel, real4 grad, Sums* sums) {
  MapPoints moved = {no_point(), no_point()};
  if (at->map >= 0) {
    const real4 stored = is_decoded_here(p, at->map) ? decoding_backward(texel, grad) : grad;
    moved.first = map_lookup_backward(&p->faces.maps, p->filter, at->map, &at->lookup, stored, moves_points(p), sums);
  }
  if (ON_A_GPU || !any_lane(at->others)) return moved.first;
  moved.first = plus_point(no_point(), moved.first, at->first);
  sample_property_backward(p, at->materials, BASE_COLOR, &at->points, texel, grad, at->others, &moved, sums);
  return moved.first;
}

DEVICE void store_unlit(const ShadingParams* p, Lanes lanes, const Covered* covered, const UnlitHit* at, Sums* sums) {
  (void)sums;
  if (cleared_if_empty(p, lanes, 4, covered)) return;
  real4 color = base_texel(p, at);
  if (!p->as_stored)
    color = times4(times4(color, factor_of(p, at->materials, BASE_COLOR)), vertex_color(p, covered, &at->hit));
  store4(p->image, 4, 4, lanes, where4(covered->face.live, shown_color(p, color), zero4()));
}

typedef struct {
  Covered covered;  // Only where there is a gradient.
  real4 grad;
} UnlitGradient;

DEVICE UnlitGradient load_unlit_gradient(const ShadingParams* p, Lanes lanes) {
  UnlitGradient at;
  const i32 triangle = load_shaded_triangle(p, lanes);
  at.covered.any = any_lane(triangle >= 0);
  if (!at.covered.any) return at;
  at.grad = xyz_of(load4(p->grad_image, 4, 4, only(lanes, triangle >= 0)));
  at.covered = covered_by(p, triangle, nonzero4(at.grad));
  return at;
}

DEVICE UnlitHit find_unlit_hit_again(const ShadingParams* p, Lanes lanes, const UnlitGradient* given) {
  return unlit_hit(p, lanes, &given->covered, true);
}

DEVICE void unlit_backward(const ShadingParams* p, Lanes lanes, const UnlitGradient* given, const UnlitHit* at,
                           Sums* sums) {
  const Covered* covered = &given->covered;
  if (!covered->any) return;
  const Face face = covered->face;
  real4 grad = given->grad, texel = ones4();
  HitGradient total = {zero4(), zero4()};
  if (!p->as_stored) {
    if (encodes(p)) grad = encoding_backward(load4(p->image, 4, 4, only(lanes, face.live)), grad);
    texel = base_texel(p, at);
    const real4 factor = factor_of(p, at->materials, BASE_COLOR);
    vertex_color_backward(p, covered, &at->hit, times4(grad, times4(factor, texel)), &total, sums);
    grad = times4(grad, vertex_color(p, covered, &at->hit));
    add_to_factor(p, at->materials, BASE_COLOR, times4(grad, texel), face.live, sums);
    grad = times4(grad, factor);
  }
  if (is_mapped(p, BASE_COLOR)) {
    const MapPoint moved = base_texel_backward(p, at, texel, grad, sums);
    if (moves_points(p)) point_backward(p, &at->hit, face, at->uv, moved, p->grad_uv, &total, sums);
  }
  hit_backward(p, lanes, face, &at->hit, total, 4, sums);
}

SHADING_KERNEL_3(draw_unlit, true, Covered, load_covered, UnlitHit, find_unlit_hit, store_unlit)
SHADING_KERNEL_3(draw_unlit_backward, false, UnlitGradient, load_unlit_gradient, UnlitHit, find_unlit_hit_again,
                 unlit_backward)

KERNELS_END
