// The tables that describe a mesh's materials and its cameras to the rasterizer and to the shading kernels.
#pragma once

#include "kernels/mesh/params.h"
#include "kernels/texture/params.h"

PARAMS_BEGIN

// Each property of a material is a factor of four floats, in linear light, and may have a map.
enum {
  BASE_COLOR,
  METALLIC_ROUGHNESS,  // Roughness is second and metallic third, as in glTF's map.
  NORMAL_TILT,
  OCCLUSION,
  EMISSION,
  TRANSMISSION,
  SHEEN,  // A colour and its roughness.
  PROPERTIES,
  MATERIAL_FLOATS = 4 * PROPERTIES,
};

// A material's words: each property's map or -1, its flags, and the bits of its alpha cutoff.
enum { MATERIAL_FLAGS = PROPERTIES, MATERIAL_CUTOFF, MATERIAL_WORDS };
enum {
  MATERIAL_ONE_SIDED = 1,
  MATERIAL_CUTOUT = 2,
  MATERIAL_BLENDED = 4,  // What lies behind it may show.
  MATERIAL_ALPHA = 8,    // Its alpha counts.
  MATERIAL_UNLIT = 16,
};

enum { ALL_FACES, SOLID_FACES, BLENDED_FACES };

// Where things start among a camera's floats.
enum {
  CAMERA_MATRIX = 0,       // The four rows of projection times view, up to a power of two.
  CAMERA_RAYS = 16,        // Three rows: the way to the eye from clip-space (x, y) is their sum, times x, y and 1.
  CAMERA_NORMALS = 28,     // The three rows of the matrix that takes normals to camera space.
  CAMERA_HANDEDNESS = 40,  // 1 if fronts are counter-clockwise in clip space, and -1 in a mirror.
  CAMERA_FLOATS = 44,
};

// What decides whether a face is drawn at a pixel.
typedef struct {
  GLOBAL const int* face_materials;  // Null if all faces have the first. Others than the existing ones count as that.
  GLOBAL const int* materials;
  GLOBAL const float* factors;
  GLOBAL const float* uv;      // [V, 2], or null.
  GLOBAL const float* colors;  // [V, 4] in sRGB, or null.
  GLOBAL const float* cameras;
  MapPools maps;
} FaceTables;

PARAMS_END
