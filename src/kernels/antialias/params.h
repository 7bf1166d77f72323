#pragma once

#include "kernels/mesh/params.h"

PARAMS_BEGIN

// A slot of the edge table. Zero is the empty value of each word.
enum {
  EDGE_FIRST_CORNER,  // One more than the index into `tri` of the first corner found opposite the edge.
  EDGE_LOWEST,        // How far below that corner's vertex the lowest opposite vertex is.
  EDGE_HIGHEST,       // How far above it the highest is.
  EDGE_WORDS,
};

typedef struct {
  GLOBAL const int* tri;
  GLOBAL int* edges;
  GLOBAL int* topology;
  GLOBAL const unsigned char* shown;  // If given, only the triangles that it marks need their neighbours.
  GLOBAL int* hints;                  // With `shown`: for each vertex, a bit for each of its edges in the table.
  Grid grid;
  int slots;
  int vertices;
} TopologyParams;

typedef struct {
  GLOBAL const float* color;
  GLOBAL const float* pos;
  GLOBAL const int* tri;
  GLOBAL const int* triangle;
  GLOBAL const float* depth;
  GLOBAL const float* packed;
  GLOBAL const int* topology;
  GLOBAL unsigned char* shown;        // Marks the triangles in the images.
  GLOBAL unsigned char* silhouettes;  // For each triangle, a bit for the edge opposite each corner.
  GLOBAL unsigned char* outlines;     // For each pixel, those bits of its triangle.
  GLOBAL unsigned char* crossings;    // For each pixel, a bit for each neighbour across a silhouette.
  GLOBAL float* blended;
  GLOBAL const float* grad_blended;
  GLOBAL float* grad_color;
  GLOBAL float* grad_pos;
  Grid grid;
  MeshSizes mesh;
  Viewport viewport;
  int channels;
  int one_sided_midpoint;
  float damping;
  float boost;
} AntialiasParams;

PARAMS_END
