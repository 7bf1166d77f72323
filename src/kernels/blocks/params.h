#pragma once

#include "kernels/prelude/params.h"

PARAMS_BEGIN

enum { CELL_SIDES = 6, MOST_STATE_GROUPS = 16 };

typedef struct {
  int along[3];
} CellCounts;

typedef struct {
  GLOBAL const float* values;
  GLOBAL const int* triangle;
  GLOBAL float* image;
  GLOBAL const float* grad_image;
  GLOBAL float* grad_values;
  Grid grid;
  int faces;
  int channels;
} PaintParams;

typedef struct {
  GLOBAL const float* cells;
  GLOBAL const float* rays;
  GLOBAL float* image;
  GLOBAL const float* grad_image;
  GLOBAL float* grad_cells;
  Grid grid;
  CellCounts size;
} MarchParams;

typedef struct {
  GLOBAL const float* beliefs;
  GLOBAL const float* rays;
  GLOBAL const int* pixels;
  GLOBAL const float* starts;
  GLOBAL const float* colors;
  GLOBAL float* counts;
  GLOBAL float* likelihoods;
  GLOBAL float* new_starts;
  Grid grid;
  CellCounts size;
  int states;
  float sharpness;  // One over the square of the tolerance.
} EvidenceParams;

PARAMS_END
