#pragma once

#include "kernels/outlines/params.h"

PARAMS_BEGIN

typedef struct {
  GLOBAL const int* crossings;
  GLOBAL int* pixel_kinds;
  GLOBAL const float* samples;
  GLOBAL float* copy;
  Grid grid;
  CrossingLayout layout;
  int channels;
  int side;
} SmoothingParams;

PARAMS_END
