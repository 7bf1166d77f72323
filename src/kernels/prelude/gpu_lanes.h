// The lane language on a GPU, where each thread is one lane.
#pragma once

#include "kernels/prelude/params.h"

#define ON_A_GPU true
#define KERNELS_BEGIN
#define KERNELS_END
#define UNROLL _Pragma("unroll")

// Heads what each thread of a lane kernel runs, given `p` and its `group`'s local memory. A variant's text ends with
// its one entry point, so the program's other kernels yield no code.
#define THREAD_FUNCTION(name, Params, Group)                             \
  typedef Params name##_params;                                          \
  typedef Group name##_group;                                            \
  DEVICE void name##_thread(const Params* p, LOCAL name##_group* group); \
  GENERIC_ENTRY_POINT(name)                                              \
  DEVICE void name##_thread(const Params* p, LOCAL name##_group* group)
#define LANE_ENTRY_POINT(name)          \
  LANE_SIGNATURE(name, name##_params) { \
    TAKE_PARAMS(name##_params, p);      \
    LOCAL_VARIABLE name##_group group;  \
    name##_thread(p, &group);           \
  }
#ifdef VARIANT
// Lane kernels wait on loads, so a third group is worth spilling a few of the registers past 80.
#define LANE_SIGNATURE(name, Params) ENTRY_POINT_WITH_GROUPS(name, Params, 3)
#define GENERIC_ENTRY_POINT(name)
#else
#define LANE_SIGNATURE ENTRY_POINT
#define GENERIC_ENTRY_POINT LANE_ENTRY_POINT
#endif

typedef float real;
typedef int i32;
typedef bool mask;

typedef struct {
  real x, y, z, w;
} real4;

typedef struct {
  int image;
  int row;
  i32 column;
  i32 element;  // Within the image.
  i64 start;    // Counted over all images.
  mask live;
} Lanes;

#define where(m, a, b) ((m) ? (a) : (b))
#define any_lane(m) (m)
#define all_lanes(m) (m)
// A warp whose threads disagree would run both the shortcut and the full way.
#define shortcut_for_all(m) false
#define lane_of(a, lane) (a)
#define element_of(lanes, lane) ((lanes).element)
#define broadcast(a) (a)
#define prefetch_line(address) (void)(address)
#define FOR_EACH_LANE(lane, m) if (m)
#define FOR_EACH_OF_THREE_BITS(lane, bit, a) \
  for (int bit = 0; bit < 3; ++bit)          \
    if ((a) >> (bit) & 1)

DEVICE real to_real(i32 a) { return (real)a; }
DEVICE i32 to_int(real a) { return (i32)a; }
DEVICE i32 wrapping_dot(i32 a, i32 b, i32 c, i32 d, i32 plus) { return (i32)((u32)a * b + (u32)c * d + plus); }
// Oclgrind keeps this out of line, and so meets no funnel shift, which it does not know.
DEVICE u32 sign_bit(int a) { return (u32)a >> 31; }

// Threads that all store the same value need no real atomic.
DEVICE void atomic_mark(GLOBAL unsigned char* at) { *at = 1; }

// Tables start on 16 bytes and are entered a multiple of four floats into a row, so these loads are aligned.
DEVICE real4 load_row(GLOBAL const float* from, int stride, int count, mask live) {
  real4 row = {0.0f, 0.0f, 0.0f, 0.0f};
  if (!live) return row;
  if (count == 4 && stride % 4 == 0) {
    const float4 all = read_only((GLOBAL const float4*)from);
    row.x = all.x, row.y = all.y, row.z = all.z, row.w = all.w;
  } else if (count == 2 && stride % 2 == 0) {
    const float2 both = read_only((GLOBAL const float2*)from);
    row.x = both.x, row.y = both.y;
  } else {
    row.x = read_only(from);
    if (count > 1) row.y = read_only(from + 1);
    if (count > 2) row.z = read_only(from + 2);
    if (count > 3) row.w = read_only(from + 3);
  }
  return row;
}

DEVICE real4 gather4(GLOBAL const float* table, int stride, int count, i32 row, mask live) {
  return load_row(table + (i64)row * stride, stride, count, live);
}

DEVICE real4 gather_evenly(GLOBAL const float* table, i64 rows, int stride, int count, i32 row, mask live) {
  (void)rows;
  return gather4(table, stride, count, row, live);
}

#include "kernels/prelude/texel_quad.h"

typedef i64 Offsets;

// `count` is taken as unsigned.
DEVICE Offsets wide_product(i32 count, i64 size) { return (u32)count * size; }

// The start stays apart from its buffer, as repeatable sums scale it.
typedef struct {
  GLOBAL const float* buffer;
  i64 start;
} Tables;

DEVICE Tables tables_in(mask m, GLOBAL const float* chosen, GLOBAL const float* other, Offsets floats, int first) {
  const Tables tables = {m ? chosen : other, floats + first};
  return tables;
}

typedef GLOBAL const float* TexelAddresses;

DEVICE void locate_texels(Tables tables, int stride, const TexelQuad* quad, TexelAddresses* at) {
  (void)stride, (void)quad;
  *at = tables.buffer + tables.start;
}

DEVICE void gather_texels(const TexelAddresses* at, int stride, int first, int count, const TexelQuad* quad,
                          real4* value) {
  UNROLL
  for (int index = 0; index < 4; ++index) {
    value[index] = gather4(*at + first, stride, count, quad->row[index], quad->live[index]);
  }
}

DEVICE real4 load4(GLOBAL const float* image, int stride, int count, Lanes lanes) {
  return load_row(image + lanes.start * stride, stride, count, lanes.live);
}

DEVICE void store_row(GLOBAL float* to, int stride, int count, real4 value) {
  if (count == 4 && stride % 4 == 0) {
    *(GLOBAL float4*)to = make_float4(value.x, value.y, value.z, value.w);
  } else if (count == 2 && stride % 2 == 0) {
    *(GLOBAL float2*)to = make_float2(value.x, value.y);
  } else {
    to[0] = value.x;
    if (count > 1) to[1] = value.y;
    if (count > 2) to[2] = value.z;
    if (count > 3) to[3] = value.w;
  }
}

DEVICE void store4(GLOBAL float* image, int stride, int count, Lanes lanes, real4 value) {
  if (lanes.live) store_row(image + lanes.start * stride, stride, count, value);
}

DEVICE i32 load_byte(GLOBAL const unsigned char* image, Lanes lanes) { return lanes.live ? image[lanes.start] : 0; }

DEVICE i32 gather_byte(GLOBAL const unsigned char* table, i32 row, mask live) { return live ? table[row] : 0; }

DEVICE void store_byte(GLOBAL unsigned char* image, Lanes lanes, i32 value) {
  if (lanes.live) image[lanes.start] = (unsigned char)value;
}

DEVICE Lanes lanes_at(Grid grid, int image, int row, int column) {
  const u32 element = (u32)row * grid.width + column;
  const bool live = column < grid.width && row < grid.height && element < grid.elements && image < grid.images;
  const Lanes lanes = {image, row, column, (i32)element, image * grid.elements + element, live};
  return lanes;
}

// The same elements of an array that has only one image.
DEVICE Lanes in_first_image(Lanes lanes, Grid grid) {
  (void)grid;
  lanes.start = lanes.element;
  return lanes;
}

// A group covers GROUP_WIDTH columns, and each of its threads walks down `rows_per_thread` rows from here.
DEVICE Lanes first_lanes(Grid grid) {
  const u32 group_height = GROUP_SIZE / GROUP_WIDTH * grid.rows_per_thread;
  const u32 across = ((u32)grid.width + GROUP_WIDTH - 1) / GROUP_WIDTH;
  const u32 band = group_index() / across;
  const u32 down = (grid.height + group_height - 1) / group_height;
  const u32 image = band / down;
  return lanes_at(grid, image,
                  (band - image * down) * group_height + thread_index() / GROUP_WIDTH * grid.rows_per_thread,
                  (group_index() - band * across) * GROUP_WIDTH + thread_index() % GROUP_WIDTH);
}

#include "kernels/prelude/common.h"
#include "kernels/prelude/gpu_sums.h"

// The sum of elements 2 * column and 2 * column + 1 of a row.
DEVICE real4 sum_of_pair(GLOBAL const float* row, int stride, int count, Lanes lanes) {
  GLOBAL const float* left = row + (i64)(2 * lanes.column) * stride;
  return lanes.live ? add4(load_row(left, stride, count, true), load_row(left + stride, stride, count, true)) : zero4();
}

// Adds `value` to both of them.
DEVICE void add_to_pair(GLOBAL float* row, int stride, int count, Lanes lanes, real4 value) {
  if (!lanes.live) return;
  GLOBAL float* left = row + (i64)(2 * lanes.column) * stride;
  const real4 first = load_row(left, stride, count, true), second = load_row(left + stride, stride, count, true);
  store_row(left, stride, count, add4(first, value));
  store_row(left + stride, stride, count, add4(second, value));
}

// An entry point that runs `body` on every element of the grid.
#define LANE_KERNEL(name, Params, body)                                                   \
  THREAD_FUNCTION(name, Params, int) {                                                    \
    (void)group;                                                                          \
    const Lanes first = first_lanes(p->grid);                                             \
    Sums sums = empty_sums(p->grid.sum_pass);                                             \
    NO_UNROLL                                                                             \
    for (int step = 0; step < p->grid.rows_per_thread; ++step) {                          \
      const Lanes lanes = lanes_at(p->grid, first.image, first.row + step, first.column); \
      if (!lanes.live) break;                                                             \
      body(p, lanes, &sums);                                                              \
    }                                                                                     \
    flush_sums(&sums);                                                                    \
  }

// The same for a body in stages, each of which takes what the earlier ones returned. Only a CPU gains by them.
#define LANE_KERNEL_2(name, Params, A, first, last)                     \
  DEVICE void name##_stages(const Params* p, Lanes lanes, Sums* sums) { \
    const A a = first(p, lanes);                                        \
    last(p, lanes, &a, sums);                                           \
  }                                                                     \
  LANE_KERNEL(name, Params, name##_stages)
#define LANE_KERNEL_3(name, Params, A, first, B, second, last)          \
  DEVICE void name##_stages(const Params* p, Lanes lanes, Sums* sums) { \
    const A a = first(p, lanes);                                        \
    const B b = second(p, lanes, &a);                                   \
    last(p, lanes, &a, &b, sums);                                       \
  }                                                                     \
  LANE_KERNEL(name, Params, name##_stages)
