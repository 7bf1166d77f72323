#pragma once

#include "kernels/render/params.h"

PARAMS_BEGIN

typedef struct {
  GLOBAL const float* view;
  GLOBAL const float* projection;
  GLOBAL float* cameras;
  GLOBAL const float* grad_cameras;
  GLOBAL const float* grad_matrices;  // [N, 4, 4]: of projection times view.
  GLOBAL float* grad_view;
  GLOBAL float* grad_projection;
  Grid grid;
  int view_step, projection_step;  // Zero if all cameras share the matrix, or else one.
  int rays_in_camera_space;
} CameraParams;

typedef struct {
  GLOBAL const float* vertices;
  GLOBAL const float* cameras;
  GLOBAL float* pos;
  GLOBAL const float* grad_pos;
  GLOBAL float* grad_vertices;
  GLOBAL float* grad_matrices;
  Grid grid;
  int images;
} ProjectionParams;

PARAMS_END
