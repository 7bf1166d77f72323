#pragma once

#include "kernels/mesh/params.h"

PARAMS_BEGIN

// For what faces add up at their vertices. A grid is the faces or the vertices, with an image for each pose.
typedef struct {
  GLOBAL const float* vertices;
  GLOBAL const int* faces;
  GLOBAL const int* welded;
  GLOBAL const int* topology;
  GLOBAL const float* uv;
  GLOBAL const float* normals;
  GLOBAL const float* totals;  // Four floats for each vertex: what its faces added.
  GLOBAL float* new_totals;
  GLOBAL float* result;
  GLOBAL float* hinges;
  GLOBAL const float* grad_result;
  GLOBAL float* grad_totals;
  GLOBAL float* grad_vertices;
  GLOBAL float* grad_uv;
  GLOBAL float* grad_normals;
  Grid grid;
  MeshSizes mesh;
} GeometryParams;

typedef struct {
  GLOBAL const int* coordinates;  // The bits of the vertices.
  GLOBAL int* table;              // In each slot, `vertices` less the first vertex at one position; or zero.
  GLOBAL int* welded;
  Grid grid;
  int vertices;
  int slots;
} WeldParams;

// A node is a position that one or more vertices share. Its values take four floats.
typedef struct {
  GLOBAL const float* values;
  GLOBAL const int* nodes;       // Of each vertex.
  GLOBAL const int* spans;       // Of each node: where its rows of `neighbours` begin and end, and its degree.
  GLOBAL const int* neighbours;  // Three nodes in a row, padded with -1.
  GLOBAL float* forces;
  GLOBAL float* current;   // This and the next end in a row of zeros.
  GLOBAL float* previous;  // A sweep replaces it with the next.
  GLOBAL float* result;
  Grid grid;
  int node_count;
  int neighbour_rows;
  int columns;  // Of `values` and `result`.
  float stiffness;
  float weight;
} SmoothingParams;

PARAMS_END
