// An environment's light, by the split sum (Karis, "Real Shading in Unreal Engine 4", 2013). The lookup's direction and
// width come from a table, which fits them to the true lobe.
#pragma once

#include "kernels/light/reflector.h"
#include "kernels/light/tables.h"

KERNELS_BEGIN

// The round lobe that stands for the true one.
typedef struct {
  real along_normal, against_eye;  // Its direction.
  real sharpness;                  // 1 / alpha
  i32 blunter;                     // The level, rounded down.
  real per_level, sharper_share;
} RoundLobe;

// `tilt` turns it from the mirror direction to the normal, and `width` is its alpha over the surface's.
DEVICE RoundLobe round_lobe(LightSizes sizes, const Microfacets* at, real tilt, real width) {
  RoundLobe lobe;
  lobe.against_eye = 1.0f - tilt;
  lobe.along_normal = mad(2.0f * at->facing, lobe.against_eye, tilt);
  lobe.sharpness = clamped(1.0f / (at->roughness * at->roughness * width), 1.0f, (float)(1 << sizes.mirror_level));
  lobe.blunter = min((to_bits(lobe.sharpness) >> 23) - 127, sizes.mirror_level - 1);
  lobe.per_level = power_of_two(-lobe.blunter);
  lobe.sharper_share = mad(lobe.sharpness, lobe.per_level, -1.0f);
  return lobe;
}

DEVICE real4 lobe_direction(const Microfacets* at, const RoundLobe* lobe) {
  return add_scaled4(scale4(at->normal, lobe->along_normal), at->to_eye, -lobe->against_eye);
}

// `specular` is from SPECULAR_PLANE. `diffuse` is the share of the diffuse lobe that counts.
DEVICE LobeLight environment_light(const LightTables* tables, LightSizes sizes, const Microfacets* at, real4 specular,
                                   real diffuse, real occlusion) {
  const RoundLobe lobe = round_lobe(sizes, at, specular.z, specular.w);
  const FacePoint point = meet_cube(lobe_direction(at, &lobe));
  const real4 blunter = sample_environment(tables, specular_level(sizes, lobe.blunter), point);
  const real4 sharper = sample_environment(tables, specular_level(sizes, lobe.blunter + 1), point);
  const real4 radiance = mixed(blunter, sharper, lobe.sharper_share);
  const real4 irradiance = sample_environment(tables, diffuse_level(sizes), meet_cube(at->normal));
  const LobeLight light = {scale4(radiance, specular.x * occlusion), scale4(radiance, specular.y * occlusion),
                           scale4(irradiance, diffuse * occlusion)};
  return light;
}

typedef struct {
  real4 specular;
  real diffuse, occlusion;
} EnvironmentGradients;

// `environment_light` and its backward pass together. It adds to `grad_at`.
DEVICE LobeLight environment_light_backward(const LightTables* tables, LightSizes sizes, const Microfacets* at,
                                            real4 specular, real diffuse, real occlusion, const LobeLight* grad,
                                            Microfacets* grad_at, EnvironmentGradients* grads, mask live, Sums* sums) {
  const RoundLobe lobe = round_lobe(sizes, at, specular.z, specular.w);
  const real4 grad_radiance = add_scaled4(scale4(grad->tinted, specular.x), grad->untinted, specular.y);
  real4 radiance = zero4(), irradiance = zero4(), grad_direction = zero4();
  real grad_share = 0.0f;
  // The blunter level, the sharper one, and the diffuse one.
  NO_UNROLL
  for (int lookup = 0; lookup < 3; ++lookup) {
    const bool is_diffuse = lookup == 2;
    const real share = is_diffuse ? diffuse : lookup == 1 ? lobe.sharper_share : 1.0f - lobe.sharper_share;
    real4 turn;
    const real4 value = sample_environment_backward(
        tables, is_diffuse ? diffuse_level(sizes) : specular_level(sizes, lobe.blunter + lookup),
        meet_cube(is_diffuse ? at->normal : lobe_direction(at, &lobe)),
        scale4(is_diffuse ? grad->diffuse : grad_radiance, share * occlusion), &turn, live, sums);
    if (is_diffuse) {
      irradiance = value;
      grad_at->normal = add4(grad_at->normal, turn);
    } else {
      radiance = add_scaled4(radiance, value, share);
      grad_direction = add4(grad_direction, turn);
      grad_share = inner3(grad_radiance, value) - grad_share;
    }
  }
  const real grad_along = inner3(grad_direction, at->normal), grad_against = -inner3(grad_direction, at->to_eye);
  grad_at->normal = add_scaled4(grad_at->normal, grad_direction, lobe.along_normal);
  grad_at->to_eye = add_scaled4(grad_at->to_eye, grad_direction, -lobe.against_eye);
  grad_at->facing = mad(2.0f * grad_along, lobe.against_eye, grad_at->facing);
  const mask is_free = lobe.sharpness > 1.0f && lobe.sharpness < (float)(1 << sizes.mirror_level);
  const real grad_alpha =
      where(is_free, -grad_share * occlusion * lobe.per_level * lobe.sharpness * lobe.sharpness, 0.0f);
  grad_at->roughness = mad(2.0f * grad_alpha, at->roughness * specular.w, grad_at->roughness);
  grads->specular =
      make4(inner3(grad->tinted, radiance) * occlusion, inner3(grad->untinted, radiance) * occlusion,
            grad_along * (1.0f - 2.0f * at->facing) - grad_against, grad_alpha * at->roughness * at->roughness);
  grads->diffuse = inner3(grad->diffuse, irradiance) * occlusion;
  grads->occlusion = mad(inner3(grad->diffuse, irradiance), diffuse, inner3(grad_radiance, radiance));
  const LobeLight light = {scale4(radiance, specular.x * occlusion), scale4(radiance, specular.y * occlusion),
                           scale4(irradiance, diffuse * occlusion)};
  return light;
}

KERNELS_END
