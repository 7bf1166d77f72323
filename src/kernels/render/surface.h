// All that glTF's material model says of a point on a surface.
#pragma once

#include "kernels/light/shading.h"
#include "kernels/render/properties.h"

KERNELS_BEGIN

typedef struct {
  real4 of[PROPERTIES];
} Properties;

// On a GPU, an index that is not a constant would take the array out of the registers.
DEVICE void set_property(const ShadingParams* p, Properties* all, int property, real4 value) {
  if (!ON_A_GPU) all->of[property] = value;
  UNROLL
  for (int index = 0; ON_A_GPU && index < PROPERTIES; ++index) {
    if (is_mapped(p, index) && index == property) all->of[index] = value;
  }
}

DEVICE real4 get_property(const Properties* all, int property) {
  real4 value = all->of[ON_A_GPU ? 0 : property];
  UNROLL
  for (int index = 1; ON_A_GPU && index < PROPERTIES; ++index) {
    if (index == property) value = all->of[index];
  }
  return value;
}

// The texel that changes nothing.
DEVICE real4 plain_texel(int property) { return property == NORMAL_TILT ? make4(0.5f, 0.5f, 1.0f, 1.0f) : ones4(); }

// What a property's factor multiplies.
DEVICE real4 term_of(int property, real4 texel) {
  if (property == NORMAL_TILT) return sub4(add4(texel, texel), ones4());
  if (property == OCCLUSION) return sub4(texel, ones4());
  return property == SHEEN ? make4(texel.x, texel.y, texel.z, 1.0f) : texel;
}

DEVICE real4 term_backward(int property, real4 grad) {
  if (property == NORMAL_TILT) return add4(grad, grad);
  return property == SHEEN ? make4(grad.x, grad.y, grad.z, 0.0f) : grad;
}

typedef struct {
  Hit hit;
  i32 materials;
  MapPoints points;
  Properties texels;
} Surface;

DEVICE Surface surface_at(const ShadingParams* p, Lanes lanes, const Covered* covered, bool for_gradients) {
  Surface s;
  if (!covered->any) return s;
  const Face face = covered->face;
  find_hit(p, lanes, covered, for_gradients, &s.hit);
  s.materials = materials_of(&p->faces, p->material_count, covered->triangle, face.live);
  UNROLL
  for (int property = 0; property < PROPERTIES; ++property) s.texels.of[property] = plain_texel(property);
  if (p->mapped == 0) return s;
  s.points.first = point_between(p, at_corners(p->faces.uv, 2, covered), &s.hit);
  if (p->uv2) s.points.second = point_between(p, at_corners(p->uv2, 2, covered), &s.hit);
  NO_UNROLL
  for (int property = 0; p->mapped >> property != 0; ++property) {
    if (!is_mapped(p, property)) continue;
    set_property(p, &s.texels, property,
                 sample_property(p, s.materials, property, &s.points, plain_texel(property), face.live));
  }
  return s;
}

DEVICE real4 value_of(const ShadingParams* p, const Surface* s, int property) {
  return times4(factor_of(p, s->materials, property), term_of(property, s->texels.of[property]));
}

DEVICE real4 camera_row(const ShadingParams* p, Lanes lanes, int start) {
  GLOBAL const float* row = camera_of(&p->faces, lanes.image) + start;
  return make4(row[0], row[1], row[2], 0.0f);
}

// The rows of `normals` and `tangents` at the corners.
DEVICE Face frame_rows(const ShadingParams* p, const Covered* covered) {
  const i32 first = covered->triangle * 3;
  const Face own = {{first, first + 1, first + 2}, covered->face.live};
  return p->frames_per_corner ? own : covered->face;
}

DEVICE CornerValues frame_values(const ShadingParams* p, GLOBAL const float* table, int count, const Covered* covered) {
  if (p->frames_per_corner) return fetch_values(table, count, count, frame_rows(p, covered));
  return at_corners(table, count, covered);
}

typedef struct {
  real4 smooth, tangent, bitangent, tilt;
  real bitangent_sign;
  real4 bent;  // In the mesh's space, of any length.
  Direction normal, to_eye;
  real side;  // -1 for a face that is seen from behind, which turns its normal.
} Frame;

// As in MikkTSpace, the blended vectors are not normalised before the map bends them: bakers invert just that.
DEVICE Frame frame_of(const ShadingParams* p, Lanes lanes, const Covered* covered, const Surface* s) {
  Frame f;
  f.bent = f.smooth = blend_of(frame_values(p, p->normals, 3, covered), s->hit.weights);
  if (p->tangents) {
    const CornerValues tangents = frame_values(p, p->tangents, 4, covered);
    f.tangent = blend_of(tangents, s->hit.weights);
    f.bitangent_sign = sign_of(tangents.a.w);
    f.bitangent = scale4(cross_of(f.smooth, f.tangent), f.bitangent_sign);
    f.tilt = value_of(p, s, NORMAL_TILT);
    f.bent = add_scaled4(add_scaled4(scale4(f.smooth, f.tilt.z), f.bitangent, f.tilt.y), f.tangent, f.tilt.x);
  }
  real4 turned = f.bent;
  if (p->in_camera_space) {
    turned = make4(inner3(camera_row(p, lanes, CAMERA_NORMALS), f.bent),
                   inner3(camera_row(p, lanes, CAMERA_NORMALS + 4), f.bent),
                   inner3(camera_row(p, lanes, CAMERA_NORMALS + 8), f.bent), 0.0f);
  }
  const Point centre = pixel_centre(p->viewport, lanes);
  const real4 ray =
      add_scaled4(add_scaled4(camera_row(p, lanes, CAMERA_RAYS + 8), camera_row(p, lanes, CAMERA_RAYS + 4), centre.y),
                  camera_row(p, lanes, CAMERA_RAYS), centre.x);
  f.to_eye = direction_along(ray);
  f.normal = direction_along(xyz_of(turned));
  const real handedness = camera_of(&p->faces, lanes.image)[CAMERA_HANDEDNESS];
  f.side = where(s->hit.clockwise, -handedness, handedness);
  return f;
}

// Where there is no normal, the surface is lit as if it faced the eye.
DEVICE void orient(const ShadingParams* p, const Frame* f, Reflector* r) {
  r->to_eye = f->to_eye.unit;
  r->normal = scale4(f->normal.unit, f->side);
  if (p->shows == SHOWS_COLOR) r->normal = where4(f->normal.inverse_length != 0.0f, r->normal, r->to_eye);
}

// Without the normal and the way to the eye.
DEVICE Reflector reflector_of(const ShadingParams* p, const Surface* s, real4 vertex_color) {
  Reflector r;
  const real4 metallic_roughness = value_of(p, s, METALLIC_ROUGHNESS);
  r.base = times4(value_of(p, s, BASE_COLOR), vertex_color);
  r.roughness = metallic_roughness.y;
  r.metallic = metallic_roughness.z;
  r.occlusion = 1.0f + value_of(p, s, OCCLUSION).x;
  r.transmission = p->passed ? value_of(p, s, TRANSMISSION).x : 0.0f;
  r.sheen = value_of(p, s, SHEEN);
  r.normal = r.to_eye = zero4();
  return r;
}

// The share of the base colour that is passed on instead of shown. Metal passes nothing.
DEVICE real clear_share(const Reflector* r) { return r->transmission * (1.0f - r->metallic); }

DEVICE mask has_flag(const ShadingParams* p, const Covered* covered, const Surface* s, int flag) {
  return (flags_of_materials(&p->faces, s->materials, true) & flag) != 0 && covered->face.live;
}

DEVICE mask is_lit(const ShadingParams* p, const Covered* covered, const Surface* s) {
  return p->light.brdf_table ? covered->face.live && !has_flag(p, covered, s, MATERIAL_UNLIT) : false;
}

KERNELS_END
