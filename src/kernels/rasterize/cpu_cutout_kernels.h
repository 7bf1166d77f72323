// Drawing a tile's cut-out faces on the CPU, after its solid ones.
//
// A fragment that would win waits until there are vectors' worth, and reaches the tile only if it passes the alpha
// test. Hidden triangles are found from the tile's depths alone, so a hole never hides anything.
#pragma once

#include "kernels/rasterize/cpu_draw.h"
#include "kernels/rasterize/cutouts.h"

KERNELS_BEGIN

struct UntestedFragments {
  static constexpr int enough = 128, room = enough + 2 * LANES;
  int pixel[room], rank[room];
  float depth[room];
  int count = 0;
};

OUT_OF_LINE void test_and_draw(const RasterParams* p, UntestedFragments& fragments, CpuTile& tile) {
  for (int first = 0; first < fragments.count; first += LANES) {
    const i32 pixel = load_ints(fragments.pixel + first);
    const mask passes = passes_alpha_test(
        p, tile.image, load_ints(fragments.rank + first) ^ p->rules.tie_flip, (pixel & (cpu_tile_side - 1)) + tile.left,
        (pixel >> cpu_tile_shift) + tile.top, lane_numbers() < fragments.count - first);
    FOR_EACH_LANE(lane, passes) {
      const int at = fragments.pixel[first + lane], rank = fragments.rank[first + lane];
      const float depth = fragments.depth[first + lane];
      set_if(tile, at, wins(depth, rank, tile.depth[at], tile.rank[at]), depth, rank);
    }
  }
  fragments.count = 0;
}

template <bool peeling>
struct CutoutCanvas {
  static constexpr bool has_floor = peeling;
  const RasterParams* p;
  CpuTile* tile;
  UntestedFragments* untested;

  ALWAYS_INLINE void put(int pixel, mask better, real depth, i32 rank) const {
    const int at = untested->count;
    store_packed(untested->pixel + at, lane_numbers() + pixel, better);
    store_packed(untested->depth + at, to_bits(depth), better);
    store_packed(untested->rank + at, rank, better);
    untested->count = at + count_lanes(better);
    if (untested->count >= UntestedFragments::enough) settle();
  }
  ALWAYS_INLINE void put_one(int pixel, mask better, float depth, int rank) const {
    put(pixel, better && lane_numbers() == 0, depth, rank);
  }
  ALWAYS_INLINE void settle() const { test_and_draw(p, *untested, *tile); }
};

void draw_cutouts(const RasterParams& params, const int* entries, int count, const float* pieces, CpuTile& tile) {
  UntestedFragments untested;
  if (params.behind != nullptr) {
    draw_listed(CutoutCanvas<true>{&params, &tile, &untested}, entries, count, pieces);
  } else {
    draw_listed(CutoutCanvas<false>{&params, &tile, &untested}, entries, count, pieces);
  }
}

KERNELS_END
