// The CPU rasterizer's vector loops. Lanes are triangles, until one is large enough to fill them with its pixels.
#pragma once

#include "kernels/rasterize/cpu_tile.h"
#include "kernels/rasterize/stages.h"

KERNELS_BEGIN

DEVICE i32 load_ints(const int* from) { return to_bits(load_vector(from)); }
DEVICE i32 first_pixel(Box box) { return box.left | box.top << 16; }
DEVICE i32 last_pixel(Box box) { return box.right | box.bottom << 16; }

void cull_triangles(const RasterParams& params, int image, Range range, Survivors& out) {
  const RasterParams* p = &params;
  int count = 0, clip_count = 0;
  for (int first = range.first, end = range.first + range.count; first < end; first += LANES) {
    const i32 triangle = lane_numbers() + first;
    const auto* rows = reinterpret_cast<const float*>(p->tri) + static_cast<i64>(first) * 3;
    const Face face = first + LANES <= end ? checked_face(corners_of(load_dense(rows, 3)), p->mesh, true)
                                           : fetch_face(p->tri, p->mesh, triangle, triangle < end);
    const CornerValues v = fetch_positions(p->pos, p->mesh, image, face);
    const mask whole = needs_no_clipping(p->rules, v);
    if (any_lane(face.live && !whole)) {
      const mask to_clip = face.live && !whole && is_worth_clipping(p->rules, v);
      store_packed(out.to_clip + clip_count, triangle, to_clip);
      clip_count += count_lanes(to_clip);
    }
    const Candidate candidate = candidate_within(p, projected_triangle(p, v), image_box(p->grid), face.live && whole);
    mask live = candidate.live;
    // Where triangles are smaller than pixels, most miss the one centre in their bounds.
    const mask single = live && first_pixel(candidate.box) == last_pixel(candidate.box);
    if (any_lane(single) && !any_lane(live && !single)) live = live && covers(coverage_from_corner(p, candidate));
    store_packed(out.entry + count, triangle, live);
    store_packed(out.first_pixel + count, first_pixel(candidate.box), live);
    store_packed(out.last_pixel + count, last_pixel(candidate.box), live);
    count += count_lanes(live);
  }
  out.count = count;
  out.clip_count = clip_count;
}

void clip_pieces(const RasterParams& params, int image, int triangle, ClippedTriangle& out) {
  Polygon polygon;
  clip_triangle(params.rules, binned_positions(&params, image, triangle, true), &polygon);
  out.count = 0;
  for (int piece = 0; piece < piece_count(&polygon); ++piece) {
    const ScreenTriangle screen = polygon_piece(&params, &polygon, piece);
    const Candidate candidate = candidate_within(&params, screen, image_box(params.grid), true);
    if (!any_lane(candidate.live)) continue;
    store_piece(out.piece[out.count], screen, triangle);
    out.first_pixel[out.count] = lane_of(first_pixel(candidate.box), 0);
    out.last_pixel[out.count++] = lane_of(last_pixel(candidate.box), 0);
  }
}

// Triangles ready to draw into a tile. `coverage` starts at the box's corner.
struct Prepared {
  Box box;
  Coverage coverage;
  DepthPlane plane;
  i32 rank;
};

// Up to this many pixels in a box, a triangle in each lane beats a pixel in each lane.
constexpr int small_area = LANES;

template <bool has_floor>
DEVICE void draw_small(const Grid& grid, const Prepared& t, mask live, CpuTile& tile) {
  constexpr int room = (small_area + 1) * LANES;
  int pixels[room], ranks[room], count = 0;
  float depths[room];
  const int origin = tile.top * cpu_tile_side + tile.left;
  for (Walk walk = walk_over(t.box, t.coverage); any_lane(live); live = live && walk.row <= t.box.bottom) {
    const mask covered = live && covers(walk.coverage);
    const real depth =
        depth_at(t.plane, subpixel_centre(walk.column, grid.width), subpixel_centre(walk.row, grid.height));
    store_packed(pixels + count, (walk.row << cpu_tile_shift) + walk.column - origin, covered);
    store_packed(depths + count, to_bits(depth), covered);
    store_packed(ranks + count, t.rank, covered);
    count += count_lanes(covered);
    walk = stepped(walk);
  }
  for (int index = 0; index < count; ++index) {
    const int pixel = pixels[index];
    mask better = wins(depths[index], ranks[index], tile.depth[pixel], tile.rank[pixel]);
    if constexpr (has_floor) better = better && real(depths[index]) > tile.floor[pixel];
    tile.depth[pixel] = lane_of(where(better, depths[index], tile.depth[pixel]), 0);
    tile.rank[pixel] = lane_of(where(better, ranks[index], tile.rank[pixel]), 0);
  }
}

// One lane's triangle in every lane.
DEVICE Prepared broadcast(const Prepared& all, int lane) {
  Prepared one;
  constexpr int fields = sizeof(Prepared) / sizeof(real);
  _Pragma("GCC unroll 32") for (int field = 0; field < fields; ++field) {
    int value;
    __builtin_memcpy(&value, reinterpret_cast<const char*>(&all) + field * sizeof(real) + lane * sizeof value,
                     sizeof value);
    const i32 lanes = value;
    __builtin_memcpy(reinterpret_cast<char*>(&one) + field * sizeof(real), &lanes, sizeof lanes);
  }
  return one;
}

template <bool has_floor>
DEVICE void draw_large(const Grid& grid, const Prepared& all, int lane, CpuTile& tile) {
  const Prepared t = broadcast(all, lane);
  const int left = lane_of(all.box.left, lane), right = lane_of(all.box.right, lane);
  const int top = lane_of(all.box.top, lane), bottom = lane_of(all.box.bottom, lane);
  const int origin = tile.top * cpu_tile_side + tile.left;
  for (int first = left; first <= right; first += LANES) {
    const i32 column = lane_numbers() + first;
    const mask in_box = column <= t.box.right;
    const real x = subpixel_centre(column, grid.width);
    real y = subpixel_centre(t.box.top, grid.height);
    Coverage coverage = moved_coverage(t.coverage, column - t.box.left, 0);
    for (int row = top; row <= bottom; ++row) {
      const int pixel = row * cpu_tile_side + first - origin;
      const real depth = depth_at(t.plane, x, y), best_depth = load_vector(tile.depth + pixel);
      const i32 best_rank = load_ints(tile.rank + pixel);
      mask better = in_box && covers(coverage) && wins(depth, t.rank, best_depth, best_rank);
      if constexpr (has_floor) better = better && depth > load_vector(tile.floor + pixel);
      store_vector(tile.depth + pixel, where(better, depth, best_depth));
      store_vector(tile.rank + pixel, from_bits(where(better, t.rank, best_rank)));
      coverage = moved_coverage(coverage, 0, 1);
      y = y + static_cast<float>(SUBPIXELS);
    }
  }
}

DEVICE void clear_tile(const RasterParams* p, CpuTile& tile) {
  for (int pixel = 0; pixel < CpuTile::size; pixel += LANES) {
    store_vector(tile.depth + pixel, REAL_INFINITY);
    store_vector(tile.rank + pixel, from_bits(-1));
  }
  tile.untouched = false;
  tile.farthest = lane_of(REAL_INFINITY, 0);
  tile.wide_triangles = 0;
  if (p->behind == nullptr) return;
  for (int row = 0; row < min(cpu_tile_side, p->grid.height - tile.top); ++row) {
    for (int column = 0; column < min(cpu_tile_side, p->grid.width - tile.left); column += LANES) {
      const Lanes lanes = lanes_at(p->grid, tile.image, tile.top + row, tile.left + column, false);
      store_vector(tile.floor + row * cpu_tile_side + column, depth_floor(p->rules, load_real(p->behind, lanes)));
    }
  }
}

OUT_OF_LINE void find_farthest(CpuTile& tile) {
  // Depths are never NaN. Several maxima keep the processor from waiting on one.
  real4 deepest = make4(-REAL_MAX, -REAL_MAX, -REAL_MAX, -REAL_MAX);
  for (int pixel = 0; pixel < cpu_tile_side * cpu_tile_side; pixel += 4 * LANES) {
    const auto at = [&](int vector) ALWAYS_INLINE { return load_vector(tile.depth + pixel + vector * LANES); };
    deepest = make4(fmax(at(0), deepest.x), fmax(at(1), deepest.y), fmax(at(2), deepest.z), fmax(at(3), deepest.w));
  }
  const real in_lanes = fmax(fmax(deepest.x, deepest.y), fmax(deepest.z, deepest.w));
  real overall = in_lanes;
  for (int lane = 0; lane < LANES; ++lane) overall = fmax(overall, lane_of(in_lanes, lane));
  tile.farthest = lane_of(overall, 0);
  tile.wide_triangles = 0;
}

template <bool has_floor>
OUT_OF_LINE void draw_prepared(const Grid& grid, const Prepared& prepared, unsigned live, CpuTile& tile) {
  const i32 area = box_area(prepared.box);
  const mask small = area <= small_area;
  draw_small<has_floor>(grid, prepared, from_lane_bits(live) && small, tile);
  FOR_EACH_LANE(lane, from_lane_bits(live) && !small) draw_large<has_floor>(grid, prepared, lane, tile);
  // Only much overdraw repays a pass over the tile.
  constexpr int wide_area = CpuTile::size / 8, wide_between_passes = 16;
  tile.wide_triangles += count_lanes(from_lane_bits(live) && area > wide_area);
  if (tile.wide_triangles >= wide_between_passes) find_farthest(tile);
}

// A tile's triangles are scattered over the mesh, and a large mesh has left the cache since they were sorted.
DEVICE void prefetch_triangles(const RasterParams* p, int image, const int* entries, int count) {
  constexpr int cached_triangles = 1 << 15;
  if (p->mesh.triangles < cached_triangles) return;
  const auto corners = [&](int index) { return p->tri + 3 * static_cast<i64>(max(entries[index], 0)); };
  for (int index = 0; index < count; ++index) __builtin_prefetch(corners(index));
  const float* pos = p->pos + image_offset(p->mesh, image, 4);
  for (int index = 0; index < count; ++index) {
    if (entries[index] < 0) continue;
    UNROLL
    for (int corner = 0; corner < 3; ++corner) __builtin_prefetch(pos + 4 * static_cast<i64>(corners(index)[corner]));
  }
}

void draw_entries(const RasterParams& params, const int* entries, int count, const float* pieces, CpuTile& tile) {
  const RasterParams* p = &params;
  const Box tile_box = overlap(
      image_box(p->grid), make_box(tile.left, tile.top, tile.left + cpu_tile_side - 1, tile.top + cpu_tile_side - 1));
  prefetch_triangles(p, tile.image, entries, count);
  for (int first = 0; first < count; first += LANES) {
    const mask live = lane_numbers() < count - first;
    i32 triangle = load_ints(entries + first);
    const mask is_piece = live && triangle < 0;
    ScreenTriangle screen = projected_triangle(p, binned_positions(p, tile.image, triangle, live && !is_piece));
    if (any_lane(is_piece)) {
      const Piece piece = load_piece(pieces, triangle, is_piece);
      screen = {where_point(is_piece, piece.screen.a, screen.a), where_point(is_piece, piece.screen.b, screen.b),
                where_point(is_piece, piece.screen.c, screen.c)};
      triangle = where(is_piece, piece.triangle, triangle);
    }
    const Candidate candidate = candidate_within(p, screen, tile_box, live);
    const Box box = candidate.box;
    const Prepared prepared{box, coverage_from_corner(p, candidate), depth_plane(screen), triangle ^ p->rules.tie_flip};
    const mask shows = candidate.live && may_cover(prepared.coverage, box.right - box.left, box.bottom - box.top);
    if (!any_lane(shows)) continue;
    if (tile.untouched) clear_tile(p, tile);
    const unsigned unhidden = lane_bits(shows && prepared.plane.nearest <= tile.farthest);
    (p->behind != nullptr ? draw_prepared<true> : draw_prepared<false>)(p->grid, prepared, unhidden, tile);
  }
}

void resolve_tile(const RasterParams& params, const CpuTile& tile, bool streaming) {
  const RasterParams own = params;
  const int rows = min(cpu_tile_side, own.grid.height - tile.top),
            columns = min(cpu_tile_side, own.grid.width - tile.left);
  const auto each_vector = [&](auto&& visit) __attribute__((always_inline)) {
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; column += LANES) {
        visit(lanes_at(own.grid, tile.image, tile.top + row, tile.left + column, streaming),
              row * cpu_tile_side + column);
      }
    }
  };
  if (tile.untouched) {
    each_vector([&](Lanes lanes, int /*pixel*/) __attribute__((always_inline)) { resolve(&own, lanes, -1, 0.0f); });
  } else {
    each_vector([&](Lanes lanes, int pixel) __attribute__((always_inline)) {
      resolve(&own, lanes, load_ints(tile.rank + pixel), load_vector(tile.depth + pixel));
    });
  }
  finish_streaming();
}

KERNELS_END
