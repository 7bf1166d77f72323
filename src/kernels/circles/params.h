#pragma once

#include "kernels/prelude/params.h"

PARAMS_BEGIN

#include "kernels/circles/layout.h"

// Pictures are RGBA bytes, read as one int a pixel.
typedef struct {
  GLOBAL const int* drawings;
  GLOBAL const int* canvas;
  // To score: the reference, and for each drawing the low and high word of its squared error. Null to render.
  GLOBAL const int* reference;
  GLOBAL unsigned* errors;
  // To render. Null to score.
  GLOBAL int* picture;
  Grid grid;
  int count;
  int smooth_edges;
  int translucent;
  int drawing_words;
} CircleParams;

PARAMS_END
