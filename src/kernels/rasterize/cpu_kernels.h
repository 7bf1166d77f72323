// The CPU rasterizer's vector loops.
#pragma once

#include "kernels/rasterize/cpu_draw.h"
#include "kernels/rasterize/cpu_sort.h"

KERNELS_BEGIN

// Solid faces go straight into the tile.
template <bool peeling>
struct SolidCanvas {
  static constexpr bool has_floor = peeling;
  const RasterParams* p;
  CpuTile* tile;

  ALWAYS_INLINE void put(int pixel, mask better, real depth, i32 rank) const {
    const real best_depth = load_vector(tile->depth + pixel), best_rank = load_vector(tile->rank + pixel);
    store_vector(tile->depth + pixel, where(better, depth, best_depth));
    store_vector(tile->rank + pixel, where(better, from_bits(rank), best_rank));
  }
  ALWAYS_INLINE void put_one(int pixel, mask better, float depth, int rank) const {
    set_if(*tile, pixel, better, depth, rank);
  }
  ALWAYS_INLINE void settle() const {}
};

void draw_entries(const RasterParams& params, const int* entries, int count, const float* pieces, CpuTile& tile) {
  if (params.behind != nullptr) {
    draw_listed(SolidCanvas<true>{&params, &tile}, entries, count, pieces);
  } else {
    draw_listed(SolidCanvas<false>{&params, &tile}, entries, count, pieces);
  }
}

// Stores `vector_at(index)` for a multiple of 16 words. Only whole cache lines gain by bypassing the cache.
DEVICE void store_lines(int* to, int count, [[maybe_unused]] bool streaming, const auto& vector_at) {
#ifdef X86
  if (streaming && reinterpret_cast<std::uintptr_t>(to) % 64 == 0) {
    for (int at = 0; at < count; at += LANES) X86(stream_ps)(reinterpret_cast<float*>(to + at), vector_at(at).v);
    return;
  }
#endif
  for (int at = 0; at < count; at += LANES) store_vector(to + at, vector_at(at));
}

// A whole tile's ids, a cache line at a time, which can bypass the cache.
DEVICE void resolve_ids(const RasterParams& params, const CpuTile& tile, int rows, bool streaming) {
  const Grid grid = params.grid;
  const int tie_flip = params.rules.tie_flip, first_id = params.mesh.first_id;
  int* to = params.triangle + tile.image * grid.elements + static_cast<i64>(tile.top) * grid.width + tile.left;
  for (int row = 0; row < rows; ++row, to += grid.width) {
    store_lines(to, cpu_tile_side, streaming, [&](int column) ALWAYS_INLINE {
      const i32 rank = load_ints(tile.rank + row * cpu_tile_side + column);
      return from_bits(where(rank >= 0, rank ^ tie_flip, -1) + first_id);
    });
  }
}

void resolve_tile(const RasterParams& params, CpuTile& tile, bool streaming) {
  if (tile.untouched) start_tile(&params, tile);
  const RasterParams own = params;
  const int rows = min(cpu_tile_side, own.grid.height - tile.top);
  const int columns = min(cpu_tile_side, own.grid.width - tile.left);
  if (own.triangle && !(own.barycentrics || own.depth || own.derivatives || own.packed) && columns == cpu_tile_side) {
    resolve_ids(params, tile, rows, streaming);
    finish_streaming();
    return;
  }
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; column += LANES) {
      const int pixel = row * cpu_tile_side + column;
      resolve(&own, lanes_at(own.grid, tile.image, tile.top + row, tile.left + column, streaming),
              load_ints(tile.rank + pixel), load_vector(tile.depth + pixel));
    }
  }
  finish_streaming();
}

// Whole cache lines go through `store_dense`, which can bypass the cache.
DEVICE void fill(float* to, int count, real value, bool streaming) {
  constexpr int line = 16, block = 4 * LANES;
  const real4 all = make4(value, value, value, value);
  const float word = lane_of(value, 0);
  const int head = min(static_cast<int>(-(reinterpret_cast<std::uintptr_t>(to) / sizeof word) % line), count);
  int done = 0;
  for (; done < head; ++done) __builtin_memcpy(to + done, &word, sizeof word);
  for (; done + block <= count; done += block) store_dense(to + done, 4, all, streaming);
  for (; done + LANES <= count; done += LANES) store_vector(to + done, value);
  for (; done < count; ++done) __builtin_memcpy(to + done, &word, sizeof word);
}

// What `resolve` gives where there is no triangle, one output at a time and in long runs.
void resolve_empty(const RasterParams& params, int image, int left, int top, int tiles, bool streaming) {
  const Grid grid = params.grid;
  const int rows = min(cpu_tile_side, grid.height - top), columns = min(tiles * cpu_tile_side, grid.width - left);
  const auto clear = [&](void* output, int channels, real value) ALWAYS_INLINE {
    if (output == nullptr) return;
    for (int row = top; row < top + rows; ++row) {
      const i64 first = image * grid.elements + static_cast<i64>(row) * grid.width + left;
      fill(static_cast<float*>(output) + first * channels, columns * channels, value, streaming);
    }
  };
  clear(params.triangle, 1, from_bits(params.mesh.first_id - 1));
  clear(params.barycentrics, 3, 0.0f);
  clear(params.depth, 1, params.rules.far_limit);
  clear(params.packed, 4, 0.0f);
  clear(params.derivatives, 4, 0.0f);
  finish_streaming();
}

KERNELS_END
