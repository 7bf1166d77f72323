// The tables that describe light to the shading kernels.
#pragma once

#include "kernels/texture/params.h"

PARAMS_BEGIN

// Gradients are null unless they are wanted.
typedef struct {
  GLOBAL const float* environment;  // [texels, 4]: prefiltered cubes, end to end. Null if there is none.
  GLOBAL const float* lamps;        // [lamps, 2, 3]: the unit direction to each, and its colour.
  GLOBAL const float* brdf_table;   // [BRDF_PLANES, BRDF_SIDE, BRDF_SIDE, 4], by roughness and the root of n.v.
  GLOBAL float* grad_environment;
  GLOBAL float* grad_lamps;
} LightTables;

typedef struct {
  int lamps;
  int mirror_level;
  int conserves_energy;
} LightSizes;

enum {
  SPECULAR_PLANE,  // The specular lobe's tinted and untinted albedo; the first round lobe's tilt and width.
  METAL_PLANE,     // The shares of the second round lobe and of the diffuse one; the second's tilt and width.
  DIFFUSE_PLANE,   // The albedo of a white sheen; the mean of 1 - (1 - v.h)^5 over the diffuse lobe.
  BRDF_PLANES,
};
enum { BRDF_SIDE = 32 };

// An environment's first cube is for the diffuse lobe. Level k is for GGX with an alpha of 2^-k, up to the mirror
// level, which is not filtered. Each face has a border of its neighbours' texels, so no lookup crosses an edge.
enum { DIFFUSE_LEVEL = -1, MIN_MIRROR_LEVEL = 4, MAX_MIRROR_LEVEL = 10 };
// At 2^(k + 2) texels a side, a lobe is about five texels wide at half its height.
enum { LEVEL_OVERSAMPLING = 2 };

// The exponent of the smallest side. Large environments may have a sun, whose terminator is sharp.
HOST_DEVICE int smallest_exponent(int mirror_level) { return mirror_level > 6 ? 5 : 4; }

HOST_DEVICE int level_side(int mirror_level, int level) {
  const int wanted = level + LEVEL_OVERSAMPLING, least = smallest_exponent(mirror_level);
  return 1 << (wanted < least ? least : wanted > mirror_level ? mirror_level : wanted);
}

HOST_DEVICE int bordered_texels(int side) { return CUBE_FACES * (side + 2) * (side + 2); }

PARAMS_END
