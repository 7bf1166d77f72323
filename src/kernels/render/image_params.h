#pragma once

#include "kernels/mesh/params.h"

PARAMS_BEGIN

// A pixel is the mean of `side` by `side` samples.
typedef struct {
  GLOBAL const int* triangle;     // If it is given, samples without one are not read.
  GLOBAL const int* pixel_kinds;  // If they are given, only mixed pixels are written.
  GLOBAL const float* samples;
  GLOBAL float* image;
  GLOBAL const float* grad_image;
  GLOBAL float* grad_samples;
  Grid grid;
  int channels;
  int side;
  int straight_alpha;
} ResolveParams;

// The grid is the pixels.
typedef struct {
  GLOBAL const int* tri;
  GLOBAL const int* face_materials;
  GLOBAL const float* corner_normals;
  GLOBAL const int* triangle;  // Of each sample.
  GLOBAL const int* centre_triangle;
  GLOBAL int* pixel_kinds;
  Grid grid;
  MeshSizes mesh;
  int side;
} PixelKindParams;

// See-through layers are blended from the front, and the opaque faces last. The grid is the samples.
typedef struct {
  GLOBAL int* triangle;
  GLOBAL float* depth;
  GLOBAL const int* solid_triangle;
  GLOBAL const float* solid_depth;
  GLOBAL unsigned char* found;
  GLOBAL const float* layer;
  GLOBAL const float* passed;
  // So far: the light that reaches the eye, and how much of what lies further back does not.
  GLOBAL float* gathered;
  GLOBAL float* absorbed;
  GLOBAL float* samples;
  GLOBAL const float* grad_samples;
  GLOBAL float* grad_layer;
  GLOBAL float* grad_passed;
  GLOBAL int* front_triangle;
  GLOBAL float* grad_behind_front;
  Grid grid;
  int linear;
  int for_gradients;
} LayerParams;

typedef struct {
  GLOBAL const float* colors;
  GLOBAL float* linear;
  GLOBAL const float* grad_linear;
  GLOBAL float* grad_colors;
  Grid grid;
  int floats;
} DecodeParams;

PARAMS_END
