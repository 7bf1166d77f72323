// The search for outlines, which `antialias` and `edge_gradients` share.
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

// Unconnected triangles have three edges each, and the table must not fill up.
enum { SLOTS_PER_TRIANGLE = 4, WORDS_PER_TRIANGLE = SLOTS_PER_TRIANGLE * (int)EDGE_WORDS };

typedef struct {
  GLOBAL const float* pos;
  GLOBAL const int* tri;
  GLOBAL int* places;              // If given, edges are matched by this hash of each vertex's positions.
  GLOBAL int* balances;            // For each vertex, see balance_edges_lanes. Then how many triangles are suspects.
  GLOBAL unsigned char* suspects;  // If given, the edges to match: a bit for that opposite each corner.
  GLOBAL int* edges;
  GLOBAL int* topology;
  Grid grid;
  MeshSizes mesh;
  int poses;
} TopologyParams;

// Silhouette edges are listed in partitions of the triangles: the short ones from the front of a partition's entries,
// and the long ones from its back.
enum { PARTITION_BITS = 10, PARTITION_TRIANGLES = 1 << PARTITION_BITS };
enum { SHORT_EDGES, LONG_EDGES, EDGE_LENGTHS };

// An image's range of shown triangles, as two maxima that start at zero.
enum { SHOWN_END, SHOWN_TO_LAST, SHOWN_WORDS };

// How many poses an int can span, in floats.
HOST_DEVICE i64 poses_in_reach(MeshSizes mesh) { return 0x7fffffff / (4 * (i64)mesh.vertices) + 1; }

// A mark has a bit for each neighbour across an outline, and then one for each pair that is measured from its second
// pixel.
enum { NEIGHBOUR_BITS = 15, REVERSED_SHIFT = 4 };

// `crossings` is what the search finds: a byte of marks for each pixel, padded to eight, and then two keys for each,
// of its pairs with the next column and with the next row. Only the keys of marked pairs are ever read. The last pixel
// has no pairs, which leaves room for the padding.
enum { CROSSING_BYTES = 9 };

typedef struct {
  i64 pixels;  // In all images.
  int width, height;
  int number_bits;  // A key is a rank above this many bits, which hold one more than an edge's number.
} CrossingLayout;

HOST_DEVICE i64 mark_words(CrossingLayout layout) { return (layout.pixels + 7) >> 3 << 1; }
HOST_DEVICE i64 first_key_of(CrossingLayout layout, i64 pixel) { return mark_words(layout) + 2 * pixel; }
HOST_DEVICE i64 first_pixel_of(CrossingLayout layout, int image) { return (i64)image * (layout.width * layout.height); }

// How many marks a GPU looks through at once.
enum { MARKS_PER_THREAD = 8, MARKS_PER_GROUP = MARKS_PER_THREAD * (int)GROUP_SIZE };

typedef struct {
  GLOBAL const float* pos;
  GLOBAL const int* tri;
  GLOBAL const int* triangle;
  GLOBAL const float* depth;
  GLOBAL const float* packed;
  GLOBAL const int* topology;
  GLOBAL const unsigned char* suspects;
  GLOBAL int* list;    // Edge numbers, with room for three to a triangle in each pose.
  GLOBAL int* counts;  // For each partition of each pose, and each length.
  GLOBAL int*
      shown;  // The range of each image. For a soup, then a byte for each triangle of each pose: whether it shows.
  GLOBAL int* crossings;
  Grid grid;
  CrossingLayout layout;
  MeshSizes mesh;
  Viewport viewport;
  int images, partitions;
  int poses, poses_at_once;
  int is_soup;
  int long_edge_bits;  // A long edge is shared among 2 to this power lanes.
  int like_nvdiffrast;
  int both_axes;  // An edge marks the first pixel of any pair. Otherwise both, if it runs more across than along.
  float near_limit, far_limit;
} OutlineParams;

PARAMS_END
