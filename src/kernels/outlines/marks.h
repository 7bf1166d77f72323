// Reading what the search found, and visiting only the pixels beside an outline.
#pragma once

#include "kernels/outlines/crossing.h"

KERNELS_BEGIN

// Sets of neighbours, with a bit for each.
enum { NEXT_NEIGHBOURS = 2 | 8, HORIZONTAL_NEIGHBOURS = 1 | 2, VERTICAL_NEIGHBOURS = 4 | 8 };

// The edge that parts a marked pair, which is named by its first pixel.
DEVICE i32 edge_of_pair(GLOBAL const int* crossings, CrossingLayout layout, int image, i32 first, mask vertical,
                        mask live) {
  GLOBAL const int* keys = crossings + first_key_of(layout, first_pixel_of(layout, image));
  const real4 both = gather4((GLOBAL const float*)keys, 2, 2, first, live);
  return (to_bits(where(vertical, both.y, both.x)) & (int)((1u << layout.number_bits) - 1)) - 1;
}

// Pixels from anywhere in one image.
typedef struct {
  int image;
  i32 column, row, element;
  i32 marks;  // Never for a neighbour outside the image.
  mask live;
} Pixels;

DEVICE Pixels pixels_at(GLOBAL const int* crossings, CrossingLayout layout, int image, i32 column, i32 row, mask live) {
  const i32 element = wrapping_dot(row, layout.width, 0, 0, column);
  const i32 outside = where(column == 0, 1, 0) | where(column == layout.width - 1, 2, 0) | where(row == 0, 4, 0) |
                      where(row == layout.height - 1, 8, 0);
  const i32 marks = gather_byte((GLOBAL const unsigned char*)crossings + first_pixel_of(layout, image), element, live);
  const Pixels pixels = {image, column, row, element, marks & (outside ^ 255), live};
  return pixels;
}

// `neighbour` is one bit, or none for no step.
DEVICE i32 columns_to(i32 neighbour) { return (neighbour >> 1 & 1) - (neighbour & 1); }
DEVICE i32 rows_to(i32 neighbour) { return columns_to(neighbour >> 2); }

// Takes the first neighbour out of a set, as its bit. Zero in a lane with none left.
DEVICE i32 take_neighbour(i32* waiting) {
  const i32 neighbour = *waiting & -*waiting;
  *waiting = *waiting ^ neighbour;
  return neighbour;
}

DEVICE i32 element_beside(CrossingLayout layout, Pixels pixels, i32 neighbour) {
  return wrapping_dot(rows_to(neighbour), layout.width, 0, 0, pixels.element + columns_to(neighbour));
}

// The group of channels from `first`, at any pixels of one image.
DEVICE real4 gather_channels(GLOBAL const float* images, int channels, CrossingLayout layout, int image, int first,
                             i32 element, mask live) {
  return gather4(images + first_pixel_of(layout, image) * channels + first, channels, group_size(channels, first),
                 element, live);
}

#ifdef ANYRAST_GPU

// `store4` at each lane's own row.
DEVICE void scatter4(GLOBAL float* table, int stride, int count, i32 row, real4 value, mask live) {
  const Lanes at = {0, 0, 0, 0, row, live};
  store4(table, stride, count, at, value);
}

// Lists those of a group's pixels that are marked, so that they fill whole warps.
DEVICE void list_marked(GLOBAL const int* crossings, CrossingLayout layout, LOCAL u32* count, LOCAL u32* list) {
  const u32 offset = thread_index() * MARKS_PER_THREAD;
  const i64 first = (i64)group_index() * MARKS_PER_GROUP + offset;
  if (first >= layout.pixels) return;
  const real4 words = gather4((GLOBAL const float*)crossings + first / 4, 2, 2, 0, true);
  const u32 low = to_bits(words.x), high = to_bits(words.y);
  if ((low | high) == 0) return;
  u32 marked = 0, total = 0;
  UNROLL
  for (int index = 0; index < MARKS_PER_THREAD; ++index) {
    const u32 is_marked = ((index < 4 ? low : high) >> 8 * (index & 3) & 255) != 0 ? 1 : 0;
    marked |= is_marked << index, total += is_marked;
  }
  u32 next = atomic_add_local(count, total);
  UNROLL
  for (int index = 0; index < MARKS_PER_THREAD; ++index) {
    if (marked >> index & 1) list[next++] = offset + index;
  }
}

DEVICE Pixels listed_pixel(GLOBAL const int* crossings, CrossingLayout layout, u32 offset) {
  const u64 pixel = (u64)group_index() * MARKS_PER_GROUP + offset;
  const u32 image = (u32)(pixel / (u32)(layout.width * layout.height));
  const u32 element = (u32)(pixel - first_pixel_of(layout, image)), row = element / layout.width;
  return pixels_at(crossings, layout, image, element - row * layout.width, row, pixel < (u64)layout.pixels);
}

typedef struct {
  u32 count;
  u32 list[MARKS_PER_GROUP];
} MarkList;

// An entry point that runs `body` on every marked pixel of `p->crossings`. Its grid is from `grid_of_marks`. A CPU
// calls `prefetch` somewhat earlier, with the pixel's index in all images.
#define LANE_KERNEL_ON_MARKS(name, Params, body, prefetch)                             \
  THREAD_FUNCTION(name, Params, MarkList) {                                            \
    if (thread_index() == 0) group->count = 0;                                         \
    group_barrier();                                                                   \
    list_marked(p->crossings, p->layout, &group->count, group->list);                  \
    group_barrier();                                                                   \
    Sums sums = empty_sums(p->grid.sum_pass);                                          \
    NO_UNROLL                                                                          \
    for (u32 index = thread_index(); index < group->count; index += GROUP_SIZE) {      \
      const Pixels pixels = listed_pixel(p->crossings, p->layout, group->list[index]); \
      if (pixels.live) body(p, pixels, &sums);                                         \
    }                                                                                  \
    flush_sums(&sums);                                                                 \
  }

#else

DEVICE void scatter4(float* table, int stride, int count, i32 row, real4 value, mask live) {
  const Float4s rows(value);
  FOR_EACH_LANE(lane, live) store_float4(table + static_cast<i64>(lane_of(row, lane)) * stride, count, rows[lane]);
}

// Marked pixels of one image, collected so that they fill whole vectors.
struct MarkedList {
  static constexpr int capacity = 1024;
  int count = 0;
  int columns[capacity + LANES], rows[capacity + LANES];

  ALWAYS_INLINE void add(const unsigned char* marks, int first, int end, int row) {
    int next = count;
    for (int column = first; column < end; ++column) {
      columns[next] = column, rows[next] = row;
      next += marks[column] != 0 ? 1 : 0;
    }
    count = next;
  }
};

// `channels` is the parameters' own, or zero to leave it variable.
template <int channels, class Params, auto body, auto prefetch>
OUT_OF_LINE void visit_list(const Params& shared, int image, const MarkedList& list, Sums* sums) {
  Params params = shared;
  if constexpr (channels > 0) params.channels = channels;
  const i64 start = first_pixel_of(params.layout, image);
  for (int first = 0, ahead = 0; first < list.count; first += LANES) {
    for (; ahead < min(first + 3 * LANES, list.count); ++ahead) {
      prefetch(&params, start + list.rows[ahead] * params.layout.width + list.columns[ahead]);
    }
    const mask live = lane_numbers() < list.count - first;
    const i32 column = where(live, to_bits(load_vector(reinterpret_cast<const float*>(list.columns + first))), 0),
              row = where(live, to_bits(load_vector(reinterpret_cast<const float*>(list.rows + first))), 0);
    body(&params, pixels_at(params.crossings, params.layout, image, column, row, live), sums);
  }
}

template <class Params, auto body, auto prefetch>
DEVICE void visit_marks(const void* shared, const cpu::Chunk& chunk) {
  const Params& params = *static_cast<const Params*>(shared);
  const Grid& grid = params.grid;
  const auto visit = params.channels == 1   ? visit_list<1, Params, body, prefetch>
                     : params.channels == 3 ? visit_list<3, Params, body, prefetch>
                     : params.channels == 4 ? visit_list<4, Params, body, prefetch>
                                            : visit_list<0, Params, body, prefetch>;
  Sums sums{{}, chunk.log};
  MarkedList list;
  Place at = first_place(grid, chunk);
  const auto drain = [&]() ALWAYS_INLINE {
    if (list.count > 0) visit(params, at.image, list, &sums);
    list.count = 0;
  };
  for (i64 row = chunk.first_row; row < chunk.end_row; ++row, at = next_row(grid, chunk, at)) {
    const auto* marks = reinterpret_cast<const unsigned char*>(params.crossings) + row * grid.width;
    const int end = end_of_row(grid, chunk, at);
    int column = at.column;
    for (; column + 8 <= end; column += 8) {
      if (column % sizeof(i32) == 0 && end - column >= static_cast<int>(sizeof(i32)) &&
          !any_lane(to_bits(load_vector(reinterpret_cast<const float*>(marks + column))) != 0)) {
        column += static_cast<int>(sizeof(i32)) - 8;
        continue;
      }
      std::uint64_t eight;
      __builtin_memcpy(&eight, marks + column, sizeof eight);
      if (eight == 0) continue;
      list.add(marks, column, column + 8, at.row);
      if (list.count > MarkedList::capacity - 16) drain();
    }
    list.add(marks, column, end, at.row);
    if (list.count > MarkedList::capacity - 16 || at.row + 1 == grid.height || row + 1 == chunk.end_row) drain();
  }
  finish_sums(&sums);
}

#define LANE_KERNEL_ON_MARKS(name, Params, body, prefetch) \
  void name(const void* params, const cpu::Chunk& chunk) { visit_marks<Params, body, prefetch>(params, chunk); }

#endif

KERNELS_END
