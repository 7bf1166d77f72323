// The light that glTF's metallic-roughness material reflects. To conserve energy, the specular lobe is raised by what
// scatters more than once (Fdez-Aguera, "A Multiple-Scattering Microfacet Model for Real-Time Image-based Lighting",
// 2019), and the diffuse lobe gets the rest.
#pragma once

#include "kernels/light/environment.h"
#include "kernels/light/lamps.h"

KERNELS_BEGIN

// For an index of refraction of 1.5.
#define DIELECTRIC_F0 0.04f
// The mean of (1 - cos)^5 over the cosine-weighted hemisphere.
#define MEAN_SCHLICK (1.0f / 21)
#define LEAST_FACING 1e-4f

DEVICE real in_unit_range(real x) { return clamped(x, 0.0f, 1.0f); }
DEVICE real if_in_unit_range(real x, real grad) { return where(x >= 0.0f && x <= 1.0f, grad, 0.0f); }

DEVICE real mean_fresnel(real f0) { return mad(fmin(f0, 1.0f), 1.0f - MEAN_SCHLICK, MEAN_SCHLICK); }
// The sum over any number of bounces, each of which keeps the share `lost` among the microfacets.
DEVICE real scattering_gain(real f0, real lost) { return 1.0f / mad(mean_fresnel(f0), -lost, 1.0f); }

// All that does not depend on the light.
typedef struct {
  Microfacets at;
  Exposure exposure;
  bool has_diffuse_plane;
  real sheen_albedo;  // Of a white sheen.
  real lost;
  real4 metal_gain;
  real dielectric_gain;
  real entering;     // What a dielectric does not reflect specularly.
  real to_diffuse;   // What of it reaches the diffuse lobe.
  real under_sheen;  // What the sheen lets through.
} Layers;

DEVICE real brightest(real4 color) { return fmax(fmax(color.x, color.y), color.z); }

// `needs_sheen` is for the gradient of a sheen that is black.
DEVICE Layers layers_of(const LightTables* tables, LightSizes sizes, const Reflector* r, mask needs_sheen) {
  Layers l;
  l.at.normal = r->normal, l.at.to_eye = r->to_eye;
  l.at.facing = clamped(inner3(r->normal, r->to_eye), LEAST_FACING, 1.0f);
  l.at.roughness = in_unit_range(r->roughness);
  l.exposure.root_of_facing = sqrt(l.at.facing);
  l.exposure.metallic = in_unit_range(r->metallic), l.exposure.occlusion = r->occlusion;
  l.exposure.specular = brdf_integrals(tables, SPECULAR_PLANE, l.exposure.root_of_facing, l.at.roughness);
  l.has_diffuse_plane = !sizes.conserves_energy || any_lane(needs_sheen);
  l.sheen_albedo = 0.0f, l.exposure.diffuse = 1.0f;
  if (l.has_diffuse_plane) {
    const real4 integrals = brdf_integrals(tables, DIFFUSE_PLANE, l.exposure.root_of_facing, in_unit_range(r->sheen.w));
    l.sheen_albedo = integrals.x;
    if (!sizes.conserves_energy) l.exposure.diffuse = integrals.y;
  }
  l.lost = sizes.conserves_energy ? 1.0f - l.exposure.specular.x - l.exposure.specular.y : 0.0f;
  l.metal_gain = make4(scattering_gain(r->base.x, l.lost), scattering_gain(r->base.y, l.lost),
                       scattering_gain(r->base.z, l.lost), 0.0f);
  l.dielectric_gain = scattering_gain(DIELECTRIC_F0, l.lost);
  l.entering = mad(mad(l.exposure.specular.x, DIELECTRIC_F0, l.exposure.specular.y), -l.dielectric_gain, 1.0f);
  l.to_diffuse = sizes.conserves_energy ? l.entering : 1.0f - DIELECTRIC_F0;
  l.under_sheen = mad(brightest(r->sheen), -l.sheen_albedo, 1.0f);
  return l;
}

DEVICE real4 metal_light(const Reflector* r, const Layers* l, const LobeLight* light) {
  return times3(l->metal_gain, add4(times3(r->base, light->tinted), light->untinted));
}

DEVICE real4 dielectric_highlight(const Layers* l, const LobeLight* light) {
  return scale4(add_scaled4(light->untinted, light->tinted, DIELECTRIC_F0), l->dielectric_gain);
}

DEVICE real4 dielectric_light(const Reflector* r, const Layers* l, const LobeLight* light) {
  return add_scaled4(dielectric_highlight(l, light), times3(r->base, light->diffuse),
                     l->to_diffuse * (1.0f - r->transmission));
}

// Linear RGB. The w is the share of light that a dielectric does not reflect specularly.
DEVICE real4 reflected_light(const LightTables* tables, LightSizes sizes, const Reflector* r, mask live) {
  const Layers l =
      layers_of(tables, sizes, r, live && (r->sheen.x != 0.0f || r->sheen.y != 0.0f || r->sheen.z != 0.0f));
  LobeLight light = {zero4(), zero4(), zero4()};
  if (tables->environment) light = environment_light(tables, sizes, &l.at, &l.exposure, live);
  add_lamps(tables, sizes, &l.at, &light);
  real4 color = mixed(dielectric_light(r, &l, &light), metal_light(r, &l, &light), l.exposure.metallic);
  if (l.has_diffuse_plane) {
    color = add_scaled4(scale4(color, l.under_sheen), times3(r->sheen, light.diffuse), l.sheen_albedo);
  }
  color.w = l.entering;
  return color;
}

// The gradients of the two vectors hold only across them, as both must stay unit. It takes all the sum slots.
DEVICE Reflector reflected_light_backward(const LightTables* tables, LightSizes sizes, const Reflector* r, real4 grad,
                                          mask live, Sums* sums) {
  const Layers l = layers_of(tables, sizes, r, live);
  const real4 grad_color = xyz_of(grad), grad_under = scale4(grad_color, l.under_sheen);
  const real4 grad_metal = times3(scale4(grad_under, l.exposure.metallic), l.metal_gain);  // Before its gain.
  const real4 grad_dielectric = scale4(grad_under, 1.0f - l.exposure.metallic);
  const real opaque = 1.0f - r->transmission;

  // The colour is linear in the light, so one pass over the lights serves both ways.
  const LobeLight grad_light = {
      add_scaled4(times3(grad_metal, r->base), grad_dielectric, DIELECTRIC_F0 * l.dielectric_gain),
      add_scaled4(grad_metal, grad_dielectric, l.dielectric_gain),
      add_scaled4(scale4(times3(grad_dielectric, r->base), l.to_diffuse * opaque), times3(grad_color, r->sheen),
                  l.sheen_albedo)};
  LobeLight light = {zero4(), zero4(), zero4()};
  Microfacets grad_at = {zero4(), zero4(), 0.0f, 0.0f};
  Exposure grads = {zero4(), 0.0f, 0.0f, 0.0f, 0.0f};
  if (tables->environment) {
    light = environment_light_backward(tables, sizes, &l.at, &l.exposure, &grad_light, &grad_at, &grads, live, sums);
  }
  add_lamps_backward(tables, sizes, &l.at, &grad_light, &light, &grad_at, live, sums);

  Reflector result;
  const real4 metal = metal_light(r, &l, &light), dielectric = dielectric_light(r, &l, &light);
  const real grad_diffuse_share = inner3(grad_dielectric, times3(r->base, light.diffuse));
  const real4 grad_bounce = times3(grad_metal, metal);  // Of the mean Fresnel term times `lost`.
  const real4 tinted_bounce =
      make4(where(r->base.x <= 1.0f, grad_bounce.x, 0.0f), where(r->base.y <= 1.0f, grad_bounce.y, 0.0f),
            where(r->base.z <= 1.0f, grad_bounce.z, 0.0f), 0.0f);
  result.base =
      add_scaled4(add_scaled4(times3(grad_metal, light.tinted), tinted_bounce, (1.0f - MEAN_SCHLICK) * l.lost),
                  times3(grad_dielectric, light.diffuse), l.to_diffuse * opaque);
  result.metallic = if_in_unit_range(r->metallic, grads.metallic + inner3(grad_under, sub4(metal, dielectric)));
  result.occlusion = grads.occlusion;
  result.transmission = -grad_diffuse_share * l.to_diffuse;

  const real grad_entering = sizes.conserves_energy ? mad(grad_diffuse_share, opaque, grad.w) : grad.w;
  real grad_lost = 0.0f;
  if (sizes.conserves_energy) {
    const real grad_log_gain =
        inner3(grad_dielectric, dielectric_highlight(&l, &light)) - grad_entering * (1.0f - l.entering);
    const real4 fresnel = make4(mean_fresnel(r->base.x), mean_fresnel(r->base.y), mean_fresnel(r->base.z), 0.0f);
    grad_lost = mad(grad_log_gain * l.dielectric_gain, mean_fresnel(DIELECTRIC_F0), inner3(grad_bounce, fresnel));
  }
  grads.specular.x = grads.specular.x - grad_lost - grad_entering * l.dielectric_gain * DIELECTRIC_F0;
  grads.specular.y = grads.specular.y - grad_lost - grad_entering * l.dielectric_gain;
  const Projection specular =
      brdf_integrals_backward(tables, SPECULAR_PLANE, l.exposure.root_of_facing, l.at.roughness, grads.specular);
  result.roughness = if_in_unit_range(r->roughness, grad_at.roughness + specular.per_v);

  const real grad_shade = -inner3(grad_color, mixed(dielectric, metal, l.exposure.metallic)),
             peak = brightest(r->sheen);
  const mask is_red = r->sheen.x == peak, is_green = !is_red && r->sheen.y == peak;
  const real4 grad_peak = make4(where(is_red, grad_shade, 0.0f), where(is_green, grad_shade, 0.0f),
                                where(is_red || is_green, 0.0f, grad_shade), 0.0f);
  const real4 grad_sheen = add4(times3(grad_color, light.diffuse), grad_peak);
  result.sheen = scale4(grad_sheen, l.sheen_albedo);
  real grad_root = grads.root_of_facing + specular.per_u;
  if (!sizes.conserves_energy || any_lane(live && peak != 0.0f)) {
    const Projection diffuse = brdf_integrals_backward(
        tables, DIFFUSE_PLANE, l.exposure.root_of_facing, in_unit_range(r->sheen.w),
        make4(inner3(grad_sheen, r->sheen), sizes.conserves_energy ? 0.0f : grads.diffuse, 0.0f, 0.0f));
    grad_root = grad_root + diffuse.per_u;
    result.sheen.w = if_in_unit_range(r->sheen.w, diffuse.per_v);
  }
  const real grad_facing =
      where(l.at.facing > LEAST_FACING, grad_at.facing + 0.5f * grad_root / l.exposure.root_of_facing, 0.0f);
  result.normal = add_scaled4(grad_at.normal, r->to_eye, grad_facing);
  result.to_eye = add_scaled4(grad_at.to_eye, r->normal, grad_facing);
  return result;
}

KERNELS_END
