// Drawing a tile's triangles on the CPU. Lanes are triangles, until one is large enough to fill them with its pixels.
//
// The loops hand the fragments that win to a canvas, which has `p`, `tile`, `has_floor` and these methods:
// `put(pixel, better, depth, rank)` for a vector of pixels side by side, `put_one` for the first lane alone, and
// `settle()`, after which the tile holds all that was put.
#pragma once

#include "kernels/rasterize/cpu_lists.h"

KERNELS_BEGIN

// Triangles ready to draw into a tile. `coverage` starts at the box's corner.
struct Prepared {
  Box box;
  Coverage coverage;
  DepthPlane plane;
  i32 rank;
};

// Without a branch, as its outcome is as good as random.
DEVICE void set_if(CpuTile& tile, int pixel, mask better, float depth, int rank) {
  tile.depth[pixel] = lane_of(where(better, depth, tile.depth[pixel]), 0);
  tile.rank[pixel] = lane_of(where(better, rank, tile.rank[pixel]), 0);
}

// Up to this many pixels in a box, a triangle in each lane beats a pixel in each lane.
constexpr int small_area = LANES;
// Up to this many, drawing the whole box costs less than finding out what can be skipped.
constexpr int medium_area = 12 * LANES;

template <class Canvas>
DEVICE void draw_small(Canvas canvas, const Prepared& t, mask live) {
  const Grid& grid = canvas.p->grid;
  const CpuTile& tile = *canvas.tile;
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
    if constexpr (Canvas::has_floor) better = better && real(depths[index]) > tile.floor[pixel];
    canvas.put_one(pixel, better, depths[index], ranks[index]);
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

// Draws the rows from `top` to `bottom`, counted within the box, of one vector's columns.
template <class Canvas>
DEVICE void draw_strip(Canvas canvas, const Prepared& t, int first_column, int top, int bottom) {
  const Grid& grid = canvas.p->grid;
  const CpuTile& tile = *canvas.tile;
  const i32 column = lane_numbers() + first_column;
  const mask in_box = column <= t.box.right;
  const real x = subpixel_centre(column, grid.width);
  real y = subpixel_centre(t.box.top + top, grid.height);
  Coverage coverage = moved_coverage(t.coverage, column - t.box.left, top);
  const int start = (lane_of(t.box.top, 0) - tile.top) * cpu_tile_side + first_column - tile.left;
  for (int pixel = start + top * cpu_tile_side; pixel <= start + bottom * cpu_tile_side; pixel += cpu_tile_side) {
    const real depth = depth_at(t.plane, x, y), best_depth = load_vector(tile.depth + pixel);
    const i32 best_rank = load_ints(tile.rank + pixel);
    mask better = in_box && covers(coverage) && wins(depth, t.rank, best_depth, best_rank);
    if constexpr (Canvas::has_floor) better = better && depth > load_vector(tile.floor + pixel);
    canvas.put(pixel, better, depth, t.rank);
    coverage = moved_coverage(coverage, 0, 1);
    y = y + static_cast<float>(SUBPIXELS);
  }
}

template <class Canvas>
DEVICE void draw_medium(Canvas canvas, const Prepared& all, int lane) {
  const Prepared t = broadcast(all, lane);
  const int right = lane_of(all.box.right, lane), rows = lane_of(all.box.bottom, lane) - lane_of(all.box.top, lane);
  for (int first = lane_of(all.box.left, lane); first <= right; first += LANES) {
    draw_strip(canvas, t, first, 0, rows);
  }
}

// For each strip of a box, rows outside which the triangle covers nothing.
struct StripRows {
  static constexpr int room = cpu_tile_side / LANES + LANES;
  int top[room], bottom[room];
};

DEVICE void find_strip_rows(const Prepared& t, StripRows& rows) {
  for (int strip = 0; strip < cpu_tile_side / LANES; strip += LANES) {
    real top = 0.0f, bottom = to_real(t.box.bottom - t.box.top);
    const auto limit_by = [&](Edge edge) ALWAYS_INLINE {
      const Edge best = highest_within(moved_edge(edge, (lane_numbers() + strip) * LANES, 0), LANES - 1, 0);
      const real crossing = -to_real(best.value) / to_real(best.per_row);
      top = where(best.per_row > 0, fmax(crossing, top), top);
      bottom = where(best.per_row < 0, fmin(crossing, bottom), bottom);
    };
    limit_by(t.coverage.a);
    limit_by(t.coverage.b);
    limit_by(t.coverage.c);
    // Rounded inwards, short of the division's error.
    store_vector(rows.top + strip, from_bits(to_int(fmin(top, static_cast<float>(cpu_tile_side)) + 0.99f)));
    store_vector(rows.bottom + strip, from_bits(to_int(fmax(bottom, -1.0f) + 1.01f) - 1));
  }
}

template <class Canvas>
DEVICE void draw_large(Canvas canvas, const Prepared& all, int lane) {
  const Prepared t = broadcast(all, lane);
  StripRows rows;
  find_strip_rows(t, rows);
  const int right = lane_of(all.box.right, lane);
  for (int first = lane_of(all.box.left, lane), strip = 0; first <= right; first += LANES, ++strip) {
    draw_strip(canvas, t, first, rows.top[strip], rows.bottom[strip]);
  }
}

DEVICE void load_keys(const RasterParams* p, CpuTile& tile) {
  const int rows = min(cpu_tile_side, p->grid.height - tile.top),
            columns = min(cpu_tile_side, p->grid.width - tile.left);
  for (int row = 0; row < rows; ++row) {
    const Key* keys = tile.keys + static_cast<i64>(row) * tile.key_pitch;
    for (int column = 0; column < columns; column += LANES) {
      constexpr int rows_ahead = 4;
      const real4 words = load_dense(reinterpret_cast<const float*>(keys + column), 2, rows_ahead * tile.key_pitch);
      const mask drawn = to_bits(words.y) != 0;
      const real no_depth = where(lane_numbers() < columns - column, REAL_INFINITY, -REAL_INFINITY);
      const int pixel = row * cpu_tile_side + column;
      store_vector(tile.depth + pixel, where(drawn, from_bits(nearness(to_bits(words.y))), no_depth));
      store_vector(tile.rank + pixel, where(drawn, words.x, from_bits(-1)));
    }
  }
}

// Starts from what was drawn into keys.
OUT_OF_LINE void start_tile(const RasterParams* p, CpuTile& tile) {
  const int rows = min(cpu_tile_side, p->grid.height - tile.top),
            columns = min(cpu_tile_side, p->grid.width - tile.left);
  for (int pixel = 0; pixel < CpuTile::size; pixel += LANES) {
    store_vector(tile.depth + pixel, REAL_INFINITY);
    store_vector(tile.rank + pixel, from_bits(-1));
  }
  // What lies outside the image must not keep a triangle from counting as hidden.
  for (int row = columns < cpu_tile_side ? 0 : rows; row < cpu_tile_side; ++row) {
    const int inside = row < rows ? columns : 0;
    for (int column = inside / LANES * LANES; column < cpu_tile_side; column += LANES) {
      store_vector(tile.depth + row * cpu_tile_side + column,
                   where(lane_numbers() < inside - column, REAL_INFINITY, -REAL_INFINITY));
    }
  }
  if (tile.keys != nullptr) load_keys(p, tile);
  tile.untouched = tile.bounded = false;
  tile.farthest = lane_of(REAL_INFINITY, 0);
  tile.area_drawn = 0;
  if (p->behind == nullptr) return;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; column += LANES) {
      const Lanes lanes = lanes_at(p->grid, tile.image, tile.top + row, tile.left + column, false);
      store_vector(tile.floor + row * cpu_tile_side + column, depth_floor(p->rules, load_real(p->behind, lanes)));
    }
  }
}

// Depths are never NaN.
DEVICE float greatest_lane(real lanes) {
  real greatest = lanes;
  for (int lane = 0; lane < LANES; ++lane) greatest = fmax(greatest, lane_of(lanes, lane));
  return lane_of(greatest, 0);
}

OUT_OF_LINE void bound_depths(CpuTile& tile) {
  constexpr int band_rows = 1 << cpu_band_shift, bands = cpu_tile_side / band_rows;
  real in_tile = -REAL_INFINITY;
  for (int band = 0; band < bands; ++band) {
    for (int column = 0; column < cpu_tile_side; column += LANES) {
      const float* depth = tile.depth + band * band_rows * cpu_tile_side + column;
      real in_band = load_vector(depth);
      _Pragma("GCC unroll 8") for (int row = 1; row < band_rows; ++row) {
        in_band = fmax(in_band, load_vector(depth + row * cpu_tile_side));
      }
      store_vector(tile.farthest_in_band + band * cpu_tile_side + column, in_band);
      in_tile = fmax(in_tile, in_band);
    }
  }
  store_vector(tile.farthest_in_band + bands * cpu_tile_side, -REAL_INFINITY);
  tile.farthest = greatest_lane(in_tile);
  tile.bounded = true;
  tile.area_drawn = 0;
}

DEVICE bool is_hidden(const Prepared& all, int lane, const CpuTile& tile) {
  const float nearest = lane_of(all.plane.nearest, lane);
  if (nearest > tile.farthest) return true;
  if (!tile.bounded) return false;
  const int left = lane_of(all.box.left, lane) - tile.left, right = lane_of(all.box.right, lane) - tile.left;
  const int first_band = (lane_of(all.box.top, lane) - tile.top) >> cpu_band_shift;
  const int last_band = (lane_of(all.box.bottom, lane) - tile.top) >> cpu_band_shift;
  for (int column = left; column <= right; column += LANES) {
    real farthest = -REAL_INFINITY;
    for (int band = first_band; band <= last_band; ++band) {
      farthest = fmax(farthest, load_vector(tile.farthest_in_band + band * cpu_tile_side + column));
    }
    if (any_lane(farthest >= nearest && lane_numbers() <= right - column)) return false;
  }
  return true;
}

// Large triangles wait here, to be drawn from front to back whatever their order in the mesh.
struct Waiting {
  static constexpr int room = 512;
  Prepared vectors[room / LANES];
  int vector_count = 0;
  int place[room + LANES];  // LANES times the vector, plus the lane.
  float nearest[room + LANES];
  int count = 0;
};

// A counting sort of the places, by equal steps of depth.
DEVICE void sort_front_to_back(const Waiting& waiting, int* sorted) {
  constexpr int steps = 64;
  sorted[0] = waiting.place[0];
  if (waiting.count == 1) return;
  real nearest = REAL_MAX, farthest = -REAL_MAX;
  for (int first = 0; first < waiting.count; first += LANES) {
    const real depth =
        where(lane_numbers() < waiting.count - first, load_vector(waiting.nearest + first), waiting.nearest[0]);
    nearest = fmin(nearest, depth);
    farthest = fmax(farthest, depth);
  }
  const float front = -greatest_lane(-nearest);
  const real scale = static_cast<float>(steps) / fmax(greatest_lane(farthest) - front, 0x1p-100f);
  int step[Waiting::room], start[steps + 1] = {};
  for (int first = 0; first < waiting.count; first += LANES) {
    const real from_front = (load_vector(waiting.nearest + first) - front) * scale;
    store_vector(step + first, from_bits(to_int(clamped(from_front, 0.0f, steps - 1.0f))));
  }
  for (int index = 0; index < waiting.count; ++index) ++start[step[index] + 1];
  for (int index = 1; index < steps; ++index) start[index] += start[index - 1];
  for (int index = 0; index < waiting.count; ++index) sorted[start[step[index]]++] = waiting.place[index];
}

template <class Canvas>
OUT_OF_LINE void draw_waiting(Canvas canvas, Waiting& waiting) {
  CpuTile& tile = *canvas.tile;
  // Drawing this much repays a pass over the tile.
  constexpr int area_between_passes = 3 * CpuTile::size / 2;
  int sorted[Waiting::room];
  sort_front_to_back(waiting, sorted);
  for (int index = 0; index < waiting.count; ++index) {
    const Prepared& all = waiting.vectors[sorted[index] / LANES];
    const int lane = sorted[index] % LANES;
    if (tile.area_drawn >= area_between_passes) {
      canvas.settle();
      bound_depths(tile);
    }
    if (is_hidden(all, lane, tile)) continue;
    draw_large(canvas, all, lane);
    tile.area_drawn += lane_of(box_area(all.box), lane);
  }
  waiting.vector_count = waiting.count = 0;
}

// Draws the `live` lanes of the next vector of `waiting`, or keeps them there.
template <class Canvas>
OUT_OF_LINE void draw_prepared(Canvas canvas, Waiting& waiting, unsigned live) {
  Prepared& prepared = waiting.vectors[waiting.vector_count];
  const i32 area = box_area(prepared.box);
  const mask small = from_lane_bits(live) && area <= small_area;
  mask large = from_lane_bits(live) && area > medium_area;
  draw_small(canvas, prepared, small);
  FOR_EACH_LANE(lane, from_lane_bits(live) && !small && !large) draw_medium(canvas, prepared, lane);
  if (!any_lane(large)) return;
  prepared.plane = narrowed(prepared.plane, canvas.p->grid, prepared.box);
  large = large && prepared.plane.nearest <= canvas.tile->farthest;
  store_packed(waiting.place + waiting.count, lane_numbers() + waiting.vector_count * LANES, large);
  store_packed(waiting.nearest + waiting.count, to_bits(prepared.plane.nearest), large);
  waiting.count += count_lanes(large);
  if (any_lane(large) && ++waiting.vector_count == Waiting::room / LANES) draw_waiting(canvas, waiting);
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

template <class Canvas>
OUT_OF_LINE void draw_listed(Canvas canvas, const int* entries, int count, const float* pieces) {
  const RasterParams* p = canvas.p;
  CpuTile& tile = *canvas.tile;
  const Box tile_box = overlap(
      image_box(p->grid), make_box(tile.left, tile.top, tile.left + cpu_tile_side - 1, tile.top + cpu_tile_side - 1));
  prefetch_triangles(p, tile.image, entries, count);
  Waiting waiting;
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
    Prepared& prepared = waiting.vectors[waiting.vector_count];
    prepared = {box, coverage_from_corner(p, candidate), depth_plane(screen), triangle ^ p->rules.tie_flip};
    const mask shows = candidate.live && may_cover(prepared.coverage, box.right - box.left, box.bottom - box.top);
    if (!any_lane(shows)) continue;
    if (tile.untouched) start_tile(p, tile);
    const unsigned unhidden = lane_bits(shows && prepared.plane.nearest <= tile.farthest);
    draw_prepared(canvas, waiting, unhidden);
  }
  if (waiting.count > 0) draw_waiting(canvas, waiting);
  canvas.settle();
}

KERNELS_END
