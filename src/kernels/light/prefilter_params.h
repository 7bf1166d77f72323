#pragma once

#include "kernels/light/params.h"

PARAMS_BEGIN

// The cubes in between hold light times a weight, and that weight. Dividing them at the end keeps a constant exact.

// A picture or a finer cube, and the cube that it is spread on. The backward pass reads that cube's gradient.
typedef struct {
  GLOBAL const float* source;
  GLOBAL float* target;
  Grid grid;  // The picture's pixels.
  int side;   // Of the cube.
  int is_lat_long;
  int is_weighted;     // Whether it is one of the cubes in between.
  int columns, rows;   // Of each pixel's subsamples.
  float cosine, sine;  // Of the turn about y.
} SpreadParams;

// The target is the sum of three cubes, any of which may be null: a band of a lobe applied to `source`, `coarser`
// enlarged, and `addend`.
typedef struct {
  GLOBAL const float* source;
  GLOBAL const float* coarser;
  GLOBAL const float* addend;
  GLOBAL const float* directions;  // Of one face's texels, in its frame. Without them, `source` is not filtered.
  GLOBAL float* target;
  Grid grid;
  float alpha2, per_chord2;     // GGX's denominator is the square of q = alpha2 + per_chord2 * chord^2.
  float shadowing, unshadowed;  // The lobe has the factor cos / (shadowing cos + unshadowed).
  float inner, per_outer;  // The q at which the next finer band ends, and 1 / q where this one does. Zero for none.
  float sharpening;        // The share by which resampling widens the band's variance at a face's centre.
  float reach_sine;        // Of the band's radius. Over 1 for a hemisphere.
  float least_cosine;      // With the axis of a face that it can reach.
} BandParams;

// A filtered cube, and the same divided by its weights. The backward pass reads the gradient of the second.
typedef struct {
  GLOBAL const float* source;
  GLOBAL float* target;
  GLOBAL float* weights;
  Grid grid;  // The second's texels.
  int start;  // Its first, among those of all levels.
  int border, stride;
} FinishParams;

PARAMS_END
