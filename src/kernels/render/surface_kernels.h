// Images of a surface under light, and of its properties.
#pragma once

#include "kernels/render/surface.h"

KERNELS_BEGIN

DEVICE Surface find_surface(const ShadingParams* p, Lanes lanes, const Covered* covered) {
  return surface_at(p, lanes, covered, false);
}

DEVICE void store_color(const ShadingParams* p, Lanes lanes, const Covered* covered, const Surface* s, Reflector* r) {
  const mask live = covered->face.live, lit = is_lit(p, covered, s);
  real4 color = scale4(r->base, 1.0f - clear_share(r));
  real entering = 1.0f;
  if (any_lane(lit)) {
    const real4 reflected = reflected_light(&p->light, p->light_sizes, r, lit);
    color = where4(lit, add4(reflected, value_of(p, s, EMISSION)), color);
    entering = where(lit, reflected.w, entering);
  }
  if (p->passed) {
    real4 passed = scale4(r->base, clear_share(r) * entering);
    passed.w = entering;
    store4(p->passed, 4, 4, lanes, where4(live, passed, zero4()));
    color.w = where(has_flag(p, covered, s, MATERIAL_ALPHA), clamped(r->base.w, 0.0f, 1.0f), 1.0f);
  } else {
    color = shown_color(p, color);
  }
  store4(p->image, 4, 4, lanes, where4(live, color, zero4()));
}

DEVICE void store_surface(const ShadingParams* p, Lanes lanes, const Covered* covered, const Surface* s, Sums* sums) {
  (void)sums;
  if (cleared_if_empty(p, lanes, p->floats, covered)) return;
  Reflector r = reflector_of(p, s, vertex_color(p, covered, &s->hit));
  if (p->normals) {
    const Frame frame = frame_of(p, lanes, covered, s);
    orient(p, &frame, &r);
  }
  if (p->shows == SHOWS_COLOR) {
    store_color(p, lanes, covered, s, &r);
  } else if (p->shows == SHOWS_METALLIC_ROUGHNESS) {
    store4(p->image, 2, 2, lanes, where4(covered->face.live, make4(r.metallic, r.roughness, 0.0f, 0.0f), zero4()));
  } else {
    const real4 value = p->shows == SHOWS_BASE_COLOR ? shown_color(p, r.base) : r.normal;
    store4(p->image, 3, 3, lanes, where4(covered->face.live, value, zero4()));
  }
}

SHADING_KERNEL_3(draw_surface, true, Covered, load_covered, Surface, find_surface, store_surface)

KERNELS_END
