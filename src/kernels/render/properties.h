// Looking up a material's factors and maps at a hit.
#pragma once

#include "kernels/geometry/vectors.h"
#include "kernels/render/hits.h"
#include "kernels/render/materials.h"
#include "kernels/texture/maps.h"

KERNELS_BEGIN

DEVICE real4 ones4(void) { return make4(1.0f, 1.0f, 1.0f, 1.0f); }
DEVICE real4 times4(real4 a, real4 b) { return make4(a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w); }

DEVICE bool is_mapped(const ShadingParams* p, int property) { return (p->mapped >> property & 1) != 0; }

DEVICE real4 factor_of(const ShadingParams* p, i32 materials, int property) {
  return gather4(p->faces.factors + 4 * property, MATERIAL_FLOATS, 4, materials, true);
}

DEVICE void add_to_factor(const ShadingParams* p, i32 materials, int property, real4 grad, mask live, Sums* sums) {
  if (!p->grad_factors) return;
  // All lanes at once are summed fastest, and one that is switched off has a valid material.
  scatter_add(sums, 3, p->grad_factors, 4 * property, MATERIAL_FLOATS, 4, materials, where4(live, grad, zero4()), true);
}

DEVICE MapPoint no_point(void) {
  const MapPoint point = {0.0f, 0.0f, zero4()};
  return point;
}

DEVICE MapPoint point_between(const ShadingParams* p, CornerValues uv, const Hit* hit) {
  const real4 at = blend_of(uv, hit->weights);
  MapPoint point = {at.x, at.y, zero4()};
  if (!p->filter.mipmaps) return point;
  const Slopes slopes = slopes_of_blend(uv, hit->derivatives);
  point.derivatives = make4(slopes.per_column.x, slopes.per_row.x, slopes.per_column.y, slopes.per_row.y);
  return point;
}

DEVICE void point_backward(const ShadingParams* p, const Hit* hit, Face face, CornerValues uv, MapPoint grad,
                           GLOBAL float* sum, HitGradient* total, Sums* sums) {
  const real4 value = make4(grad.u, grad.v, 0.0f, 0.0f), d = grad.derivatives;
  const Slopes slopes = {make4(d.x, d.z, 0.0f, 0.0f), make4(d.y, d.w, 0.0f, 0.0f)};
  total->weights = add4(total->weights, weights_gradient(uv, value));
  if (p->filter.mipmaps) total->derivatives = add4(total->derivatives, derivatives_gradient(uv, slopes));
  if (!sum) return;
  add_to_corners(sums, sum, 0, 2, 2, face, corners_gradient_with_slopes(hit->weights, hit->derivatives, value, slopes));
}

// In both sets of UVs.
typedef struct {
  MapPoint first, second;
} MapPoints;

DEVICE bool takes_second_set(const ShadingParams* p, int map) { return p->uv2 && map_uv_set(&p->faces.maps, map) != 0; }

DEVICE bool is_decoded_here(const ShadingParams* p, int map) {
  return !p->as_stored && map_needs_decoding(&p->faces.maps, map);
}

// Each lane's texel in linear light, or `plain` where its material has no such map.
DEVICE real4 sample_property(const ShadingParams* p, i32 materials, int property, const MapPoints* points, real4 plain,
                             mask live) {
  for (mask rest = live, taken; any_lane(rest);) {
    const int map = material_map(&p->faces, take_material(materials, &rest, &taken), property);
    if (map < 0) continue;
    real4 texel =
        sample_map(&p->faces.maps, p->filter, map, takes_second_set(p, map) ? points->second : points->first, taken);
    if (is_decoded_here(p, map)) texel = decoded_color(texel);
    plain = where4(taken, texel, plain);
  }
  return plain;
}

DEVICE MapPoint plus_point(MapPoint sum, MapPoint term, mask live) {
  const MapPoint both = {sum.u + where(live, term.u, 0.0f), sum.v + where(live, term.v, 0.0f),
                         add4(sum.derivatives, where4(live, term.derivatives, zero4()))};
  return both;
}

// The gradient of a colour before `decoded_color` made `decoded` of it.
DEVICE real4 decoding_backward(real4 decoded, real4 grad) {
  return make4(grad.x / linear_to_srgb_slope(decoded.x), grad.y / linear_to_srgb_slope(decoded.y),
               grad.z / linear_to_srgb_slope(decoded.z), grad.w);
}

// The same for `encoded_color`.
DEVICE real4 encoding_backward(real4 encoded, real4 grad) {
  return make4(grad.x / srgb_to_linear_slope(encoded.x), grad.y / srgb_to_linear_slope(encoded.y),
               grad.z / srgb_to_linear_slope(encoded.z), grad.w);
}

DEVICE bool moves_points(const ShadingParams* p) { return p->grad_pos || p->grad_uv || p->grad_uv2; }

// `texel` is what `sample_property` gave.
DEVICE void sample_property_backward(const ShadingParams* p, i32 materials, int property, const MapPoints* points,
                                     real4 texel, real4 grad, mask live, MapPoints* total, Sums* sums) {
  for (mask rest = live && nonzero4(grad), taken; any_lane(rest);) {
    const int map = material_map(&p->faces, take_material(materials, &rest, &taken), property);
    if (map < 0) continue;
    const bool second = takes_second_set(p, map);
    const MapPoint moved = sample_map_backward(&p->faces.maps, p->filter, map, second ? points->second : points->first,
                                               is_decoded_here(p, map) ? decoding_backward(texel, grad) : grad,
                                               moves_points(p), taken, sums);
    if (!moves_points(p)) continue;
    if (second) total->second = plus_point(total->second, moved, taken);
    if (!second) total->first = plus_point(total->first, moved, taken);
  }
}

DEVICE real4 vertex_color(const ShadingParams* p, const Covered* covered, const Hit* hit) {
  return p->faces.colors ? blend_of(at_corners(p->faces.colors, 4, covered), hit->weights) : ones4();
}

DEVICE void vertex_color_backward(const ShadingParams* p, const Covered* covered, const Hit* hit, real4 grad,
                                  HitGradient* total, Sums* sums) {
  if (!p->faces.colors) return;
  blend_to_corners(hit, covered->face, at_corners(p->faces.colors, 4, covered), grad, p->grad_colors, 4, total, sums);
}

DEVICE bool encodes(const ShadingParams* p) { return !p->linear && !p->as_stored; }

// The image's value of an opaque colour in linear light.
DEVICE real4 shown_color(const ShadingParams* p, real4 color) {
  color.w = 1.0f;
  return encodes(p) ? encoded_color(color) : color;
}

KERNELS_END
