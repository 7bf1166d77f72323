// Directional lights under the BRDF of glTF 2.0, Appendix B. A lamp's irradiance is pi times its colour.
#pragma once

#include "kernels/light/params.h"
#include "kernels/light/reflector.h"

KERNELS_BEGIN

// A perfect mirror would show a lamp as an infinitely bright point, and so not at all.
#define LEAST_LAMP_ROUGHNESS 0.05f

DEVICE real4 lamp_row(const LightTables* tables, int row) {
  return make4(tables->lamps[3 * row], tables->lamps[3 * row + 1], tables->lamps[3 * row + 2], 0.0f);
}

typedef struct {
  real4 halfway, across;  // l + v, and its part across the normal.
  real per_square;        // 1 / |l + v|^2
  real sine2;             // Of the angle between n and h.
  real cosine;            // n.l, or zero.
  real alpha2, spread, eye_root, lamp_root, shadowing;
  real lobe;  // pi D V n.l
  real slant, schlick;
} LampTerms;

DEVICE LampTerms lamp_terms(const Microfacets* at, real4 to_lamp) {
  LampTerms t;
  t.halfway = add4(to_lamp, at->to_eye);
  // 1 - (n.h)^2 would lose a sharp highlight to rounding.
  t.across = add_scaled4(t.halfway, at->normal, -inner3(at->normal, t.halfway));
  const real square = fmax(inner3(t.halfway, t.halfway), 1e-12f);
  t.per_square = 1.0f / square;
  t.sine2 = inner3(t.across, t.across) * t.per_square;
  t.cosine = fmax(inner3(at->normal, to_lamp), 0.0f);
  const real roughness = fmax(at->roughness, LEAST_LAMP_ROUGHNESS), alpha = roughness * roughness;
  t.alpha2 = alpha * alpha;
  t.spread = mad(1.0f - t.alpha2, t.sine2, t.alpha2);
  t.eye_root = sqrt(mad(1.0f - t.alpha2, at->facing * at->facing, t.alpha2));
  t.lamp_root = sqrt(mad(1.0f - t.alpha2, t.cosine * t.cosine, t.alpha2));
  t.shadowing = mad(t.cosine, t.eye_root, at->facing * t.lamp_root);
  t.lobe = 0.5f * t.alpha2 * t.cosine / (t.spread * t.spread * t.shadowing);
  t.slant = mad(sqrt(square), -0.5f, 1.0f);
  t.schlick = t.slant * t.slant * (t.slant * t.slant) * t.slant;
  return t;
}

// Appendix B takes each direction's own Fresnel term from the diffuse lobe.
DEVICE real diffuse_share(LightSizes sizes, const LampTerms* t) {
  return sizes.conserves_energy ? t->cosine : t->cosine * (1.0f - t->schlick);
}

DEVICE void add_lamp(LightSizes sizes, const LampTerms* t, real4 color, LobeLight* light) {
  light->tinted = add_scaled4(light->tinted, color, t->lobe * (1.0f - t->schlick));
  light->untinted = add_scaled4(light->untinted, color, t->lobe * t->schlick);
  light->diffuse = add_scaled4(light->diffuse, color, diffuse_share(sizes, t));
}

DEVICE void add_lamps(const LightTables* tables, LightSizes sizes, const Microfacets* at, LobeLight* light) {
  NO_UNROLL
  for (int lamp = 0; lamp < sizes.lamps; ++lamp) {
    const LampTerms terms = lamp_terms(at, lamp_row(tables, 2 * lamp));
    add_lamp(sizes, &terms, lamp_row(tables, 2 * lamp + 1), light);
  }
}

// Adds to `grad_at`, and returns the gradient of the direction to the lamp.
DEVICE real4 lamp_terms_backward(const Microfacets* at, real4 to_lamp, const LampTerms* t, real grad_lobe,
                                 real grad_schlick, real grad_cosine, Microfacets* grad_at) {
  const real grad_log = grad_lobe * t->lobe, smooth = 1.0f - t->alpha2;
  const real grad_spread = -2.0f * grad_log / t->spread, grad_shadowing = -grad_log / t->shadowing;
  // Of the squares under the two roots, doubled.
  const real grad_eye = grad_shadowing * t->cosine / t->eye_root,
             grad_lamp = grad_shadowing * at->facing / t->lamp_root;
  const real grad_alpha2 =
      grad_log / t->alpha2 + grad_spread * (1.0f - t->sine2) +
      0.5f * (grad_eye * (1.0f - at->facing * at->facing) + grad_lamp * (1.0f - t->cosine * t->cosine));
  const real cube = at->roughness * at->roughness * at->roughness;
  grad_at->roughness =
      grad_at->roughness + where(at->roughness >= LEAST_LAMP_ROUGHNESS, 4.0f * cube * grad_alpha2, 0.0f);
  grad_at->facing = grad_at->facing + grad_shadowing * t->lamp_root + grad_eye * smooth * at->facing;
  const real through_lobe = grad_log / t->cosine + grad_shadowing * t->eye_root + grad_lamp * smooth * t->cosine;
  const real to_cosine = where(t->cosine > 0.0f, grad_cosine + through_lobe, 0.0f);
  const real grad_across = 2.0f * grad_spread * smooth * t->per_square, slant2 = t->slant * t->slant;
  const real along_halfway = -2.5f * grad_schlick * slant2 * slant2 * sqrt(t->per_square) - grad_across * t->sine2;
  const real4 grad_halfway = add_scaled4(scale4(t->across, grad_across), t->halfway, along_halfway);
  grad_at->normal = add_scaled4(add_scaled4(grad_at->normal, to_lamp, to_cosine), t->across,
                                -grad_across * inner3(at->normal, t->halfway));
  grad_at->to_eye = add4(grad_at->to_eye, grad_halfway);
  return add_scaled4(grad_halfway, at->normal, to_cosine);
}

// `add_lamps` and its backward pass together.
DEVICE void add_lamps_backward(const LightTables* tables, LightSizes sizes, const Microfacets* at,
                               const LobeLight* grad, LobeLight* light, Microfacets* grad_at, mask live, Sums* sums) {
  NO_UNROLL
  for (int lamp = 0; lamp < sizes.lamps; ++lamp) {
    const real4 to_lamp = lamp_row(tables, 2 * lamp), color = lamp_row(tables, 2 * lamp + 1);
    const LampTerms t = lamp_terms(at, to_lamp);
    add_lamp(sizes, &t, color, light);
    const real tinted = inner3(grad->tinted, color), untinted = inner3(grad->untinted, color);
    const real diffuse = inner3(grad->diffuse, color), coupled = sizes.conserves_energy ? 0.0f : diffuse;
    const real4 grad_direction =
        lamp_terms_backward(at, to_lamp, &t, mad(untinted - tinted, t.schlick, tinted),
                            (untinted - tinted) * t.lobe - coupled * t.cosine, diffuse - coupled * t.schlick, grad_at);
    if (!tables->grad_lamps) continue;
    const real4 specular = add_scaled4(grad->tinted, sub4(grad->untinted, grad->tinted), t.schlick);
    const real4 grad_color = add_scaled4(scale4(specular, t.lobe), grad->diffuse, diffuse_share(sizes, &t));
    // With every lane in, a CPU keeps one running sum.
    scatter_add(sums, 0, tables->grad_lamps, 0, 3, 3, 2 * lamp, where4(live, grad_direction, zero4()), true);
    scatter_add(sums, 1, tables->grad_lamps, 0, 3, 3, 2 * lamp + 1, where4(live, grad_color, zero4()), true);
  }
}

KERNELS_END
