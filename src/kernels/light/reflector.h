// A point of a surface, and the light that reaches it.
#pragma once

#include "kernels/geometry/vectors.h"

KERNELS_BEGIN

typedef struct {
  real4 normal, to_eye;  // Unit, in the light's frame, with w = 0. The normal may lean away from the eye.
  real4 base;            // Linear RGB.
  real metallic, roughness;
  real occlusion;     // The share of the environment that reaches it.
  real transmission;  // The share that is taken from the diffuse lobe.
  real4 sheen;        // Linear RGB, and its roughness.
} Reflector;

// What all lights need to know of a reflector.
typedef struct {
  real4 normal, to_eye;
  real facing;  // n.v, kept positive.
  real roughness;
} Microfacets;

// Light, summed over each lobe of a white surface. Schlick's Fresnel term is f0 (1 - s) + s, with s = (1 - v.h)^5, so
// the specular lobe has a part that f0 tints and a part that it does not. Each w is unused.
typedef struct {
  real4 tinted, untinted, diffuse;
} LobeLight;

KERNELS_END
