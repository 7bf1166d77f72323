// An environment's light, by the split sum (Karis, "Real Shading in Unreal Engine 4", 2013). The true specular lobe is
// neither round nor centred on the mirror direction, so a table gives the round lobes that fit it best. One does for a
// dielectric. Metal, which shows errors 25 times as brightly, adds a second and a share of the diffuse lobe.
#pragma once

#include "kernels/light/reflector.h"
#include "kernels/light/tables.h"

KERNELS_BEGIN

typedef struct {
  real along_normal, against_eye;  // Its direction.
  CubePoint point;
  real sharpness;  // 1 / alpha
  i32 blunter;     // The level, rounded down.
  real per_level, sharper_share;
} RoundLobe;

// The z of `fit` turns it from the mirror direction to the normal, and the w is its alpha over the surface's.
DEVICE RoundLobe round_lobe(LightSizes sizes, const Microfacets* at, real4 fit) {
  RoundLobe lobe;
  lobe.against_eye = 1.0f - fit.z;
  lobe.along_normal = mad(2.0f * at->facing, lobe.against_eye, fit.z);
  lobe.point = cube_point(add_scaled4(scale4(at->normal, lobe.along_normal), at->to_eye, -lobe.against_eye));
  lobe.sharpness = clamped(1.0f / (at->roughness * at->roughness * fit.w), 1.0f, (float)(1 << sizes.mirror_level));
  lobe.blunter = min((to_bits(lobe.sharpness) >> 23) - 127, sizes.mirror_level - 1);
  lobe.per_level = power_of_two(-lobe.blunter);
  lobe.sharper_share = mad(lobe.sharpness, lobe.per_level, -1.0f);
  return lobe;
}

DEVICE real4 lobe_radiance(const LightTables* tables, LightSizes sizes, const Microfacets* at, real4 fit) {
  const RoundLobe lobe = round_lobe(sizes, at, fit);
  const Level blunter = specular_level(sizes, lobe.blunter), sharper = next_level(sizes, blunter, lobe.blunter);
  return mixed(sample_environment(tables, blunter, lobe.point), sample_environment(tables, sharper, lobe.point),
               lobe.sharper_share);
}

// `lobe_radiance` and its backward pass together. It adds to `grad_at`, and sets the z and w of `grad_fit`.
DEVICE real4 lobe_radiance_backward(const LightTables* tables, LightSizes sizes, const Microfacets* at, real4 fit,
                                    real4 grad, Microfacets* grad_at, real4* grad_fit, mask live, Sums* sums) {
  const RoundLobe lobe = round_lobe(sizes, at, fit);
  real4 radiance = zero4(), grad_direction = zero4();
  real grad_share = 0.0f;
  NO_UNROLL
  for (int sharper = 0; sharper < 2; ++sharper) {
    const real share = sharper ? lobe.sharper_share : 1.0f - lobe.sharper_share;
    const real4 value = sample_environment_backward(tables, specular_level(sizes, lobe.blunter + sharper), lobe.point,
                                                    scale4(grad, share), &grad_direction, live, sums);
    radiance = add_scaled4(radiance, value, share);
    grad_share = inner3(grad, value) - grad_share;
  }
  const real grad_along = inner3(grad_direction, at->normal);
  grad_at->normal = add_scaled4(grad_at->normal, grad_direction, lobe.along_normal);
  grad_at->to_eye = add_scaled4(grad_at->to_eye, grad_direction, -lobe.against_eye);
  grad_at->facing = mad(2.0f * grad_along, lobe.against_eye, grad_at->facing);
  const mask is_free = lobe.sharpness > 1.0f && lobe.sharpness < (float)(1 << sizes.mirror_level);
  const real grad_alpha = where(is_free, -grad_share * lobe.per_level * lobe.sharpness * lobe.sharpness, 0.0f);
  grad_at->roughness = mad(2.0f * grad_alpha, at->roughness * fit.w, grad_at->roughness);
  grad_fit->z = mad(grad_along, 1.0f - 2.0f * at->facing, inner3(grad_direction, at->to_eye));
  grad_fit->w = grad_alpha * at->roughness * at->roughness;
  return radiance;
}

// What the environment needs to know beside the microfacets.
typedef struct {
  real4 specular;  // From SPECULAR_PLANE.
  real diffuse;    // The share of the diffuse lobe that counts.
  real root_of_facing, metallic, occlusion;
} Exposure;

// How far metal's lobes count. It is flat at zero, so that a dielectric's gradients can skip them too.
DEVICE real metal_fade(real metallic) { return metallic * metallic * mad(metallic, -2.0f, 3.0f); }

DEVICE LobeLight exposed(const Exposure* e, real4 radiance, real4 irradiance) {
  const LobeLight light = {scale4(radiance, e->specular.x * e->occlusion),
                           scale4(radiance, e->specular.y * e->occlusion),
                           scale4(irradiance, e->diffuse * e->occlusion)};
  return light;
}

DEVICE LobeLight environment_light(const LightTables* tables, LightSizes sizes, const Microfacets* at,
                                   const Exposure* e, mask live) {
  const real4 irradiance = sample_environment(tables, diffuse_level(sizes), cube_point(at->normal));
  real4 radiance = lobe_radiance(tables, sizes, at, e->specular);
  if (any_lane(live && e->metallic > 0.0f)) {
    const real4 metal = brdf_integrals(tables, METAL_PLANE, e->root_of_facing, at->roughness);
    const real4 second = sub4(lobe_radiance(tables, sizes, at, metal), radiance);
    radiance = add_scaled4(radiance, add_scaled4(scale4(second, metal.x), sub4(irradiance, radiance), metal.y),
                           metal_fade(e->metallic));
  }
  return exposed(e, radiance, irradiance);
}

// `environment_light` and its backward pass together. It adds to `grad_at`, and to `grad_e`, which starts as zeros.
DEVICE LobeLight environment_light_backward(const LightTables* tables, LightSizes sizes, const Microfacets* at,
                                            const Exposure* e, const LobeLight* grad, Microfacets* grad_at,
                                            Exposure* grad_e, mask live, Sums* sums) {
  const bool has_metal = any_lane(live && e->metallic > 0.0f);
  const real4 metal = has_metal ? brdf_integrals(tables, METAL_PLANE, e->root_of_facing, at->roughness) : zero4();
  const real fade = metal_fade(e->metallic), second_share = fade * metal.x, diffuse_share = fade * metal.y;
  const real4 grad_unoccluded = add_scaled4(scale4(grad->tinted, e->specular.x), grad->untinted, e->specular.y);
  const real4 grad_radiance = scale4(grad_unoccluded, e->occlusion);
  const real4 irradiance = sample_environment_backward(
      tables, diffuse_level(sizes), cube_point(at->normal),
      add_scaled4(scale4(grad->diffuse, e->diffuse * e->occlusion), grad_radiance, diffuse_share), &grad_at->normal,
      live, sums);
  real4 radiance = scale4(irradiance, diffuse_share), grad_metal = zero4();
  real grad_first_share = 0.0f;
  NO_UNROLL
  for (int second = 0; second < (has_metal ? 2 : 1); ++second) {
    const real share = second ? second_share : 1.0f - second_share - diffuse_share;
    const real4 value = lobe_radiance_backward(tables, sizes, at, second ? metal : e->specular,
                                               scale4(grad_radiance, share), grad_at, &grad_metal, live, sums);
    radiance = add_scaled4(radiance, value, share);
    grad_metal.x = inner3(grad_radiance, value);
    if (!second) grad_e->specular = grad_metal, grad_first_share = grad_metal.x;
  }
  if (has_metal) {
    const real grad_second = grad_metal.x - grad_first_share;
    const real grad_diffuse = inner3(grad_radiance, irradiance) - grad_first_share;
    grad_e->metallic = mad(grad_second, metal.x, grad_diffuse * metal.y) * 6.0f * e->metallic * (1.0f - e->metallic);
    grad_metal.x = grad_second * fade, grad_metal.y = grad_diffuse * fade;
    const Projection slopes =
        brdf_integrals_backward(tables, METAL_PLANE, e->root_of_facing, at->roughness, grad_metal);
    grad_e->root_of_facing = slopes.per_u;
    grad_at->roughness = grad_at->roughness + slopes.per_v;
  }
  grad_e->specular.x = inner3(grad->tinted, radiance) * e->occlusion;
  grad_e->specular.y = inner3(grad->untinted, radiance) * e->occlusion;
  grad_e->diffuse = inner3(grad->diffuse, irradiance) * e->occlusion;
  grad_e->occlusion = mad(inner3(grad->diffuse, irradiance), e->diffuse, inner3(grad_unoccluded, radiance));
  return exposed(e, radiance, irradiance);
}

KERNELS_END
