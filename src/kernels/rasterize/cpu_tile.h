// What passes between the CPU rasterizer's plan (ops/rasterize_cpu.cpp) and its vector loops.
#pragma once

#include "kernels/prelude/cpu_chunk.h"
#include "kernels/rasterize/params.h"

namespace anyrast::kernels {

using cpu::widest_vector;

constexpr int cpu_tile_shift = 6;
constexpr int cpu_tile_side = 1 << cpu_tile_shift;
constexpr int cpu_band_shift = 3;
static_assert(cpu_tile_side <= BLOCK_SIDE);

/// A depth's `nearness` and a rank, or zero for no surface. The highest wins.
using Key = std::uint64_t;

/// Where triangles are many, the small ones skip the bins, and are drawn at once into a key for each pixel.
struct KeyImage {
  Key* keys;
  int pitch;
  bool shared;  ///< Other threads draw into it too.
};

/// The nearest surface so far at each pixel of a tile.
struct CpuTile {
  static constexpr int size = cpu_tile_side * cpu_tile_side + widest_vector;
  alignas(64) float depth[size];
  alignas(64) int rank[size];
  alignas(64) float floor[size];
  /// No pixel of a column is deeper within a band of rows, and none of the tile is deeper than `farthest`. They are
  /// brought up to date only now and then, and are not set while `bounded` is false.
  alignas(64) float farthest_in_band[(cpu_tile_side >> cpu_band_shift) * cpu_tile_side + widest_vector];
  float farthest;
  bool bounded;
  int area_drawn;  ///< Since then.
  int image, left, top;
  bool untouched;
  const Key* keys;  ///< Of its first pixel, if any of its keys are in use.
  int key_pitch;
};

constexpr int cpu_batch = 512;

/// Triangles, each with its first and last pixel as column | row << 16.
struct TriangleList {
  static constexpr int room = cpu_batch + widest_vector;
  int entry[room];
  int first_pixel[room];
  int last_pixel[room];
  int count;
};

/// Triangles that can be drawn into keys.
struct SmallTriangles : TriangleList {
  float corners[9][room];  ///< The x, y and z of each in turn.
  int first_of_all, last_of_all;
};

/// The triangles of one batch that may show.
struct Survivors {
  SmallTriangles small;
  TriangleList solid, cutouts;
  int to_clip[TriangleList::room];
  int clip_count;
};

struct ClippedTriangle {
  float piece[MOST_PIECES][PIECE_FLOATS];
  int first_pixel[MOST_PIECES];
  int last_pixel[MOST_PIECES];
  int count;
  bool cutout;
};

/// Lists none as small unless `has_keys`.
using CullTriangles = void(const RasterParams& params, int image, Range range, bool has_keys, Survivors& out);
using DrawIntoKeys = void(const RasterParams& params, int image, const SmallTriangles& small, KeyImage to);
using ClipPieces = void(const RasterParams& params, int image, int triangle, ClippedTriangle& out);
/// A whole vector may be read from the last of `entries`.
using DrawEntries = void(const RasterParams& params, const int* entries, int count, const float* pieces, CpuTile& tile);
using ResolveTile = void(const RasterParams& params, CpuTile& tile, bool streaming);
/// Writes the outputs of tiles side by side that show nothing.
using ResolveEmpty = void(const RasterParams& params, int image, int left, int top, int tiles, bool streaming);

}  // namespace anyrast::kernels
