// The gradients of surface_kernels.h. They are a program of their own, as they take long to compile.
#pragma once

#include "kernels/render/surface.h"

KERNELS_BEGIN

DEVICE Reflector no_reflector(void) {
  Reflector r;
  r.normal = r.to_eye = r.base = r.sheen = zero4();
  r.metallic = r.roughness = r.occlusion = r.transmission = 0.0f;
  return r;
}

DEVICE Reflector only_in(mask live, Reflector r) {
  r.normal = where4(live, r.normal, zero4()), r.to_eye = where4(live, r.to_eye, zero4());
  r.base = where4(live, xyz_of(r.base), zero4()), r.sheen = where4(live, r.sheen, zero4());
  r.metallic = where(live, r.metallic, 0.0f), r.roughness = where(live, r.roughness, 0.0f);
  r.occlusion = where(live, r.occlusion, 0.0f), r.transmission = where(live, r.transmission, 0.0f);
  return r;
}

DEVICE real4 load_image_gradient(const ShadingParams* p, Lanes lanes) {
  if (p->floats == 4) return load4(p->grad_image, 4, 4, lanes);
  return load4(p->grad_image, p->floats, p->floats, lanes);
}

DEVICE Covered load_covered_with_gradient(const ShadingParams* p, Lanes lanes) {
  const i32 triangle = load_shaded_triangle(p, lanes);
  const Lanes covered = only(lanes, triangle >= 0);
  mask pulls = nonzero4(load_image_gradient(p, covered));
  if (p->passed) pulls = pulls || nonzero4(load4(p->grad_passed, 4, 4, covered));
  return covered_by(p, triangle, pulls);
}

DEVICE Surface find_surface_again(const ShadingParams* p, Lanes lanes, const Covered* covered) {
  return surface_at(p, lanes, covered, true);
}

// `grad` is that of the colour in linear light. The lanes that are lit pass it to the emission too.
DEVICE Reflector color_backward(const ShadingParams* p, Lanes lanes, const Covered* covered, const Surface* s,
                                const Reflector* r, real4 grad, mask lit, Sums* sums) {
  real4 grad_passed = zero4();
  real entering = 1.0f;
  if (p->passed) {
    grad_passed = xyz_of(load4(p->grad_passed, 4, 4, lanes));
    entering = load4(p->passed, 4, 4, lanes).w;
  }
  const real clear = clear_share(r), passed_base = inner3(grad_passed, r->base);
  Reflector out = no_reflector();
  if (any_lane(lit)) {
    const real4 reflected = make4(grad.x, grad.y, grad.z, passed_base * clear);
    out = only_in(lit, reflected_light_backward(&p->light, p->light_sizes, r, reflected, lit, sums));
  }
  const real4 unlit = where4(lit, zero4(), xyz_of(grad));
  out.base = add_scaled4(add_scaled4(out.base, unlit, 1.0f - clear), grad_passed, clear * entering);
  if (!p->passed) return out;
  const real grad_clear = passed_base * entering - inner3(unlit, r->base);
  out.transmission = mad(grad_clear, 1.0f - r->metallic, out.transmission);
  out.metallic = mad(-grad_clear, r->transmission, out.metallic);
  out.base.w = where(has_flag(p, covered, s, MATERIAL_ALPHA) && r->base.w >= 0.0f && r->base.w <= 1.0f, grad.w, 0.0f);
  return out;
}

// Adds `vector` times each of three shares to three rows of the camera.
DEVICE void add_to_camera(const ShadingParams* p, Lanes lanes, int start, real4 vector, real4 shares, Sums* sums) {
  if (!p->grad_cameras) return;
  const Face rows = {{0, 1, 2}, true};
  add_to_corners(sums, p->grad_cameras, (i64)lanes.image * CAMERA_FLOATS + start, 4, 4, rows,
                 corners_gradient(shares, where4(lanes.live, xyz_of(vector), zero4())));
}

// Returns the gradient of the tilt.
DEVICE real4 frame_backward(const ShadingParams* p, Lanes lanes, const Covered* covered, const Surface* s,
                            const Frame* f, const Reflector* grad, HitGradient* total, Sums* sums) {
  const Point centre = pixel_centre(p->viewport, lanes);
  add_to_camera(p, lanes, CAMERA_RAYS, direction_backward(f->to_eye, xyz_of(grad->to_eye)),
                make4(centre.x, centre.y, 1.0f, 0.0f), sums);
  real4 bent = direction_backward(f->normal, scale4(xyz_of(grad->normal), f->side)), tilt = zero4();
  Face rows = frame_rows(p, covered);
  rows.live = rows.live && f->normal.inverse_length != 0.0f;
  if (p->in_camera_space) {
    add_to_camera(p, only(lanes, rows.live), CAMERA_NORMALS, f->bent, bent, sums);
    const CornerValues turn = {camera_row(p, lanes, CAMERA_NORMALS), camera_row(p, lanes, CAMERA_NORMALS + 4),
                               camera_row(p, lanes, CAMERA_NORMALS + 8)};
    bent = blend_of(turn, bent);
  }
  real4 smooth = bent;
  if (p->tangents) {
    tilt = make4(inner3(bent, f->tangent), inner3(bent, f->bitangent), inner3(bent, f->smooth), 0.0f);
    const real4 crossed = scale4(bent, f->tilt.y * f->bitangent_sign);
    smooth = where4(rows.live, add_scaled4(cross_of(f->tangent, crossed), bent, f->tilt.z), zero4());
    const real4 tangent = where4(rows.live, add_scaled4(cross_of(crossed, f->smooth), bent, f->tilt.x), zero4());
    blend_to_corners(&s->hit, rows, frame_values(p, p->tangents, 4, covered), tangent, p->grad_tangents, 4, total,
                     sums);
  }
  blend_to_corners(&s->hit, rows, frame_values(p, p->normals, 3, covered), smooth, p->grad_normals, 3, total, sums);
  return where4(rows.live, tilt, zero4());
}

// From the properties' gradients to the factors, the maps and the UVs.
DEVICE void properties_backward(const ShadingParams* p, const Covered* covered, const Surface* s,
                                const Properties* grads, HitGradient* total, Sums* sums) {
  const Face face = covered->face;
  MapPoints moved = {no_point(), no_point()};
  NO_UNROLL
  for (int property = 0; p->grad_factors ? property < PROPERTIES : p->mapped >> property != 0; ++property) {
    const real4 grad = get_property(grads, property), texel = get_property(&s->texels, property);
    if (!any_lane(nonzero4(grad))) continue;
    add_to_factor(p, s->materials, property, times4(grad, term_of(property, texel)), face.live, sums);
    if (!is_mapped(p, property)) continue;
    const real4 to_texel = term_backward(property, times4(grad, factor_of(p, s->materials, property)));
    sample_property_backward(p, s->materials, property, &s->points, texel, to_texel, face.live, &moved, sums);
  }
  if (p->mapped == 0 || !moves_points(p)) return;
  point_backward(p, &s->hit, face, at_corners(p->faces.uv, 2, covered), moved.first, p->grad_uv, total, sums);
  if (p->uv2) point_backward(p, &s->hit, face, at_corners(p->uv2, 2, covered), moved.second, p->grad_uv2, total, sums);
}

DEVICE void surface_backward(const ShadingParams* p, Lanes lanes, const Covered* covered, const Surface* s,
                             Sums* sums) {
  if (!covered->any) return;
  const Face face = covered->face;
  lanes = only(lanes, face.live);
  const real4 color = vertex_color(p, covered, &s->hit);
  Reflector r = reflector_of(p, s, color), to = no_reflector();
  Frame frame;
  if (p->normals) {
    frame = frame_of(p, lanes, covered, s);
    orient(p, &frame, &r);
  }

  real4 grad = load_image_gradient(p, lanes);
  if (p->shows <= SHOWS_BASE_COLOR && encodes(p)) {
    grad = encoding_backward(p->floats == 4 ? load4(p->image, 4, 4, lanes) : load4(p->image, 3, 3, lanes), grad);
  }
  const mask lit = is_lit(p, covered, s);
  if (p->shows == SHOWS_COLOR) to = color_backward(p, lanes, covered, s, &r, grad, lit, sums);
  if (p->shows == SHOWS_BASE_COLOR) to.base = grad;
  if (p->shows == SHOWS_METALLIC_ROUGHNESS) to.metallic = grad.x, to.roughness = grad.y;
  if (p->shows >= SHOWS_NORMAL) to.normal = grad;

  HitGradient total = {zero4(), zero4()};
  Properties grads;
  grads.of[NORMAL_TILT] = p->normals ? frame_backward(p, lanes, covered, s, &frame, &to, &total, sums) : zero4();
  grads.of[BASE_COLOR] = times4(to.base, color);
  grads.of[METALLIC_ROUGHNESS] = make4(0.0f, to.roughness, to.metallic, 0.0f);
  grads.of[OCCLUSION] = make4(to.occlusion, 0.0f, 0.0f, 0.0f);
  grads.of[EMISSION] = where4(lit, xyz_of(grad), zero4());
  grads.of[TRANSMISSION] = make4(p->passed ? to.transmission : 0.0f, 0.0f, 0.0f, 0.0f);
  grads.of[SHEEN] = to.sheen;
  vertex_color_backward(p, covered, &s->hit, times4(to.base, value_of(p, s, BASE_COLOR)), &total, sums);
  properties_backward(p, covered, s, &grads, &total, sums);
  hit_backward(p, lanes, face, &s->hit, total, 0, sums);
}

SHADING_KERNEL_3(draw_surface_backward, false, Covered, load_covered_with_gradient, Surface, find_surface_again,
                 surface_backward)

KERNELS_END
