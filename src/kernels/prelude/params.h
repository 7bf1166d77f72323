// What a parameter struct needs. The host and every back end read the same text, and so agree on its layout.
#pragma once

#ifdef ANYRAST_GPU
#define HOST_DEVICE DEVICE
#define NO_UNROLL _Pragma("unroll 1")
#define PARAMS_BEGIN
#define PARAMS_END
#else
#include <cstdint>
#define GLOBAL
#define HOST_DEVICE static inline
#define NO_UNROLL
#define PARAMS_BEGIN namespace anyrast::kernels {
#define PARAMS_END }
#endif

PARAMS_BEGIN

#ifndef ANYRAST_GPU
using i64 = std::int64_t;
#endif

enum {
  GROUP_SIZE = 256,
  GROUP_WIDTH = 32,
  // How many running sums a kernel can keep. Those that it does not name cost nothing.
  SUM_SLOTS = 12,
};

// A GPU makes repeatable sums in two passes: the first finds each sum's scale, the second adds integers.
enum { SUM_FLOATS, SUM_FIND_SCALE, SUM_FIXED_POINT };
enum { EXACT_SCALE, EXACT_LOW, EXACT_HIGH, EXACT_INFINITIES, EXACT_WORDS };

// The elements that a lane kernel visits. Every parameter struct lists its pointers first and its `grid` next:
// that is how a back end with opaque buffers finds them.
typedef struct {
  int width;
  int height;
  int images;
  int rows_per_thread;
  i64 elements;  // Per image. The last row may be short.
  int sum_pass;
} Grid;

PARAMS_END
