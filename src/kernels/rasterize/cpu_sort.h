// The CPU rasterizer's first step, which finds the triangles that may show. Lanes are triangles.
#pragma once

#include "kernels/rasterize/cpu_keys.h"
#include "kernels/rasterize/faces.h"

KERNELS_BEGIN

DEVICE void append(TriangleList& list, int& count, i32 triangle, Box box, mask live) {
  store_packed(list.entry + count, triangle, live);
  store_packed(list.first_pixel + count, first_pixel(box), live);
  store_packed(list.last_pixel + count, last_pixel(box), live);
  count += count_lanes(live);
}

// Projects the corners of a batch, into the room of its small triangles. `whole` gets, for each vector, the lanes that
// need no clipping, and those that are worth clipping are listed.
OUT_OF_LINE void project_batch(const RasterParams* p, int image, Range range, unsigned* whole, Survivors& out) {
  const Tables pos = one_table(p->pos + image_offset(p->mesh, image, 4));
  int vertex[3][cpu_batch];
  unsigned exists[cpu_batch / LANES];
  for (int done = 0; done < range.count; done += LANES) {
    const i32 triangle = lane_numbers() + (range.first + done);
    const auto* rows = reinterpret_cast<const float*>(p->tri) + static_cast<i64>(range.first + done) * 3;
    Face face = done + LANES <= range.count
                    ? checked_face(corners_of(load_dense(rows, 3)), p->mesh, true)
                    : fetch_face(p->tri, p->mesh, triangle, lane_numbers() < range.count - done);
    if (p->faces.materials != nullptr && p->face_pass != ALL_FACES) {
      face.live = face.live && is_of_pass(p, face_flags(p, triangle, face.live));
    }
    store_vector(vertex[0] + done, from_bits(where(face.live, face.corners.a, 0)));
    store_vector(vertex[1] + done, from_bits(where(face.live, face.corners.b, 0)));
    store_vector(vertex[2] + done, from_bits(where(face.live, face.corners.c, 0)));
    whole[done / LANES] = exists[done / LANES] = lane_bits(face.live);
  }
  // One corner at a time, as the processor overlaps the steps of a short loop but not those of a long one.
  const RasterParams own = {.viewport = p->viewport, .rules = p->rules};
  for (int corner = 0; corner < 3; ++corner) {
    for (int done = 0; done < range.count; done += LANES) {
      if (exists[done / LANES] == 0) continue;
      const real4 v = load_rows(RowAddresses(rows_in(pos, 4, load_ints(vertex[corner] + done))), 0, 4);
      whole[done / LANES] &= lane_bits(is_projectable(own.rules, v));
      const ScreenPoint point = projected(&own, v);
      store_vector(out.small.corners[3 * corner] + done, point.x);
      store_vector(out.small.corners[3 * corner + 1] + done, point.y);
      store_vector(out.small.corners[3 * corner + 2] + done, point.z);
    }
  }
  out.clip_count = 0;
  for (int done = 0; done < range.count; done += LANES) {
    if (whole[done / LANES] == exists[done / LANES]) continue;
    const i32 triangle = lane_numbers() + (range.first + done);
    mask to_clip = from_lane_bits(exists[done / LANES] & ~whole[done / LANES]);
    to_clip = to_clip && is_worth_clipping(p->rules, binned_positions(p, image, triangle, to_clip));
    store_packed(out.to_clip + out.clip_count, triangle, to_clip);
    out.clip_count += count_lanes(to_clip);
  }
}

// Lists the projected triangles that may show. The corners of the small ones move up to close the gaps.
template <bool tests_faces, bool has_keys>
OUT_OF_LINE void cull(const RasterParams* p, int image, Range range, const unsigned* whole, Survivors& out) {
  const Grid grid = p->grid;
  const bool culls = p->rules.culled_sign != 0;
  int small_count = 0, solid_count = 0, cutout_count = 0;
  for (int done = 0; done < range.count; done += LANES) {
    if (whole[done / LANES] == 0) continue;
    const i32 triangle = lane_numbers() + (range.first + done);
    const ScreenTriangle screen = load_corners(out.small, done);
    const GridTriangle snapped = snapped_triangle(grid, screen);
    const Box box = bounds(snapped, image_box(grid));
    mask live = from_lane_bits(whole[done / LANES]) && has_pixels(box);
    // Whatever draws a triangle looks at its winding again.
    if (culls) live = live && is_drawn(p->rules, winding(snapped));
    if constexpr (tests_faces) {
      const i32 flags = face_flags(p, triangle, live);
      live = live && !is_turned_away(p, image, flags, turn_on_screen(p, winding(snapped)));
      const mask cutout = live && is_cutout(p, flags);
      if (any_lane(cutout)) append(out.cutouts, cutout_count, triangle, box, cutout);
      live = live && !cutout;
    }
    if constexpr (has_keys) {
      const mask small = live && is_small(snapped);
      store_corners(out.small, small_count, screen, small);
      append(out.small, small_count, triangle, box, small);
      live = live && !small;
      if (!any_lane(live)) continue;
    } else {
      // Where triangles are smaller than pixels, most miss the one centre in their bounds.
      const mask single = live && first_pixel(box) == last_pixel(box) && is_small(snapped);
      if (any_lane(single) && !any_lane(live && !single)) {
        live = live && covers(small_coverage_at(p->rules, snapped, small_winding(snapped), box.left, box.top));
      }
    }
    append(out.solid, solid_count, triangle, box, live);
  }
  out.small.count = small_count;
  out.solid.count = solid_count;
  out.cutouts.count = cutout_count;
  find_extent(out.small);
}

void cull_triangles(const RasterParams& params, int image, Range range, bool has_keys, Survivors& out) {
  unsigned whole[cpu_batch / LANES];
  project_batch(&params, image, range, whole, out);
  if (params.faces.materials != nullptr) {
    (has_keys ? cull<true, true> : cull<true, false>)(&params, image, range, whole, out);
  } else {
    (has_keys ? cull<false, true> : cull<false, false>)(&params, image, range, whole, out);
  }
}

void clip_pieces(const RasterParams& params, int image, int triangle, ClippedTriangle& out) {
  const CornerValues v = binned_positions(&params, image, triangle, true);
  out.count = 0;
  out.cutout = false;
  if (params.faces.materials != nullptr) {
    const i32 flags = face_flags(&params, triangle, true);
    if (any_lane(is_turned_away(&params, image, flags, turn_before_clipping(v)))) return;
    out.cutout = any_lane(is_cutout(&params, flags));
  }
  Polygon polygon;
  clip_triangle(params.rules, v, &polygon);
  for (int piece = 0; piece < piece_count(&polygon); ++piece) {
    const ScreenTriangle screen = polygon_piece(&params, &polygon, piece);
    const Candidate candidate = candidate_within(&params, screen, image_box(params.grid), true);
    if (!any_lane(candidate.live)) continue;
    store_piece(out.piece[out.count], screen, triangle);
    out.first_pixel[out.count] = lane_of(first_pixel(candidate.box), 0);
    out.last_pixel[out.count++] = lane_of(last_pixel(candidate.box), 0);
  }
}

KERNELS_END
