#pragma once

#include "kernels/mesh/params.h"

PARAMS_BEGIN

typedef struct {
  GLOBAL const float* color;
  GLOBAL const float* pos;
  GLOBAL const int* tri;
  GLOBAL const int* triangle;
  GLOBAL const float* grad_color;
  GLOBAL float* grad_pos;
  Grid grid;
  MeshSizes mesh;
  Viewport viewport;
  int channels;
} EdgeGradientParams;

PARAMS_END
