// What the operations on a rasterized mesh have in common.
#pragma once

#include "kernels/prelude/params.h"

PARAMS_BEGIN

typedef struct {
  i64 vertices_per_image;  // Zero if all images share them.
  int vertices;
  int triangles;
  int first_id;
} MeshSizes;

// How clip space falls on the image.
typedef struct {
  float columns_per_x, rows_per_y;
  float x_per_column, y_per_row;
  float centre_column, centre_row;
} Viewport;

PARAMS_END
