#pragma once

#include "kernels/light/params.h"
#include "kernels/render/params.h"

PARAMS_BEGIN

// What an image shows.
enum {
  SHOWS_COLOR,
  SHOWS_BASE_COLOR,
  SHOWS_METALLIC_ROUGHNESS,
  SHOWS_NORMAL,
  SHOWS_CAMERA_NORMAL,
  SHOWS_ATTRIBUTES,
};

// The grid is the samples. Gradients are null unless they are wanted.
typedef struct {
  GLOBAL const float* pos;
  GLOBAL const int* tri;
  GLOBAL const int* triangle;
  GLOBAL const int* pixel_kinds;  // If they are given, only the samples of mixed pixels are shaded.
  FaceTables faces;
  GLOBAL const float* uv2;
  GLOBAL const float* normals;
  GLOBAL const float* tangents;
  GLOBAL const float* attributes;  // Without them, a covered sample is 1.
  LightTables light;
  // A see-through layer has straight alpha and linear light. Beside it, `passed` has the colour that its opaque part
  // transmits, and the share of the light that enters the surface.
  GLOBAL float* image;
  GLOBAL float* passed;
  GLOBAL const float* grad_image;
  GLOBAL const float* grad_passed;
  GLOBAL float* grad_pos;
  GLOBAL float* grad_cameras;
  GLOBAL float* grad_factors;
  GLOBAL float* grad_colors;
  GLOBAL float* grad_uv;
  GLOBAL float* grad_uv2;
  GLOBAL float* grad_normals;
  GLOBAL float* grad_tangents;
  GLOBAL float* grad_attributes;
  Grid grid;
  MeshSizes mesh;
  i64 attributes_per_image;  // In vertices. Zero if all images share them.
  Viewport viewport;
  LightSizes light_sizes;
  MapFilter filter;
  int material_count;
  int side;  // Of a pixel, in samples.
  int shows;
  int floats;  // In each sample of the image.
  int mapped;  // A bit for each property whose maps count.
  int frames_per_corner;
  int in_camera_space;
  int linear;       // Colours are not encoded as sRGB.
  int as_stored;    // Every colour is a texel of floats, unchanged, so it is neither decoded nor encoded.
  int skips_empty;  // Empty samples will not be read.
} ShadingParams;

PARAMS_END
