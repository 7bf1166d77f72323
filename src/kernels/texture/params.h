#pragma once

#include "kernels/prelude/params.h"

PARAMS_BEGIN

enum { FILTER_NEAREST, FILTER_LINEAR, FILTER_MIPMAP_NEAREST, FILTER_MIPMAP_LINEAR };
enum { BOUNDARY_WRAP, BOUNDARY_CLAMP, BOUNDARY_ZERO, BOUNDARY_CUBE };
enum { CUBE_FACES = 6, MOST_MIP_LEVELS = 20 };

typedef struct {
  GLOBAL const float* texels;
  GLOBAL const float* mips;
  GLOBAL const float* uv;
  GLOBAL const float* derivatives;
  GLOBAL const float* bias;
  GLOBAL float* value;
  GLOBAL const float* grad_value;
  GLOBAL float* grad_texels;
  GLOBAL float* grad_mips;
  GLOBAL float* grad_uv;
  GLOBAL float* grad_derivatives;
  GLOBAL float* grad_bias;
  Grid grid;
  int width, height, channels;
  int planes_per_image;  // Zero if all images share the texture.
  int filter, boundary;
  int last_level;
  i64 level_start[MOST_MIP_LEVELS + 1];  // In `mips`, and zero for level 0.
} TextureParams;

// Levels made straight from one finer level. Several share a launch only where every halving is exact.
typedef struct {
  GLOBAL float* fine;
  GLOBAL float* coarse;
  Grid grid;
  i64 fine_start, coarse_start;
  int width, height;  // Of the fine level.
  int channels, planes, levels;
} MipParams;

PARAMS_END
