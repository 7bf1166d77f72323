#pragma once

#include "kernels/outlines/params.h"

PARAMS_BEGIN

// What the caller knows of the colours.
enum {
  SHADING_ANY,
  SHADING_FLAT,    // They get no gradient through the barycentrics.
  SHADING_SMOOTH,  // They are continuous between triangles that share a vertex and a material.
};

typedef struct {
  GLOBAL const float* color;
  GLOBAL const float* pos;
  GLOBAL const int* tri;
  GLOBAL const int* triangle;
  GLOBAL const int* face_materials;  // Or null. Only for SHADING_SMOOTH.
  GLOBAL int* shown;
  GLOBAL int* crossings;
  GLOBAL const float* grad_color;
  GLOBAL float* grad_pos;
  Grid grid;
  CrossingLayout layout;
  MeshSizes mesh;
  Viewport viewport;
  int channels;
  int shading;
  int images, is_soup;
  float near_limit, far_limit;
} EdgeGradientParams;

PARAMS_END
