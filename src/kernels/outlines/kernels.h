// Tracing silhouette edges across the image, to note which one parts each pair of pixels. The work follows the length
// of the silhouettes, and neither the pixels nor how many triangles lie between an outline and a pixel's centre.
#pragma once

#include "kernels/outlines/rules.h"
#include "kernels/outlines/silhouettes.h"

KERNELS_BEGIN

// An edge's way across the rows of pixel centres or, for vertical pairs, across the columns.
typedef struct {
  i32 number, triangle;
  real4 from, to;   // In clip space.
  PairFrame frame;  // Its direction points away from the triangle.
  real slack;       // How far along s the edge may be from where the rasterizer snapped it.
  bool marks;       // Otherwise the edge only keeps its pairs from those that it hides.
} Trace;

DEVICE int in_word_of_marks(i64 pixel, int bits) { return (int)((unsigned)bits << 8 * (pixel & 3)); }

DEVICE void mark_pixel(const OutlineParams* p, i64 pixel, int bits) {
  atomic_set_bits(p->crossings + (pixel >> 2), in_word_of_marks(pixel, bits));
}

DEVICE void record_pair(const OutlineParams* p, int image, const Trace* trace, i32 first_pixel, Verdict verdict) {
  const i32 rank = to_int(verdict.rank * (float)(1 << min(31 - p->layout.number_bits, 20)));
  const i32 key = rank << p->layout.number_bits | (trace->number + 1), axis = where(trace->frame.vertical, 1, 0);
  const i32 backwards = where(p->like_nvdiffrast != 0 && trace->frame.direction < 0.0f, 1 << REVERSED_SHIFT, 0);
  const i32 bits = where(trace->frame.vertical, 4, 1) * (backwards + 1);
  FOR_EACH_LANE(lane, verdict.accepted) {
    const i64 pixel = first_pixel_of(p->layout, image) + lane_of(first_pixel, lane);
    GLOBAL int* word = p->crossings + first_key_of(p->layout, pixel) + lane_of(axis, lane);
#if CLAIMS_KEYS
    if (p->both_axes) {
      const int earlier_neighbour = in_word_of_marks(pixel, lane_of(bits, lane));
      raise_unset(word, lane_of(key, lane), p->crossings + (pixel >> 2), earlier_neighbour, 2 * earlier_neighbour);
      continue;
    }
#endif
    // By nvdiffrast's rule a pair has one edge at most, so its keys need no clearing.
    if (p->like_nvdiffrast) {
      *word = lane_of(key, lane);
    } else {
      atomic_raise(word, lane_of(key, lane));
    }
    if (trace->marks) mark_pixel(p, pixel, 2 * lane_of(bits, lane));
    if (trace->marks && !p->both_axes) {
      mark_pixel(p, pixel + (lane_of(axis, lane) != 0 ? p->layout.width : 1), lane_of(bits, lane));
    }
  }
}

// `line` is a row or, for vertical pairs, a column.
DEVICE void cross_line(const OutlineParams* p, Scene scene, const Trace* trace, i32 line, mask live) {
  const Viewport viewport = p->viewport;
  const mask vertical = trace->frame.vertical;
  const real direction = trace->frame.direction;
  const real across = to_real(line) - where(vertical, viewport.centre_column, viewport.centre_row);
  const PairFrame frame = {vertical, direction, where(vertical, across, 0.0f), where(vertical, 0.0f, across)};
  const PairPoint from = in_frame(viewport, frame, trace->from), to = in_frame(viewport, frame, trace->to);
  const real w = at_crossing(from, to, from.w, to.w), inverse = reciprocal_or_zero(w);
  const real centre = where(vertical, viewport.centre_row, viewport.centre_column);
  const real s = at_crossing(from, to, from.s, to.s) * inverse + direction * centre;
  live = live && (from.t < 0.0f) != (to.t < 0.0f) && inverse * sign_of(to.t) > 0.0f && fabs(s) < 0x1p20f;

  Candidate c;
  c.triangle = trace->triangle;
  c.depth = at_crossing(from, to, trace->from.z, trace->to.z) * inverse;
  c.columns = where(vertical, 0.0f, direction), c.rows = where(vertical, direction, 0.0f);
  const i32 length = where(vertical, p->layout.height, p->layout.width), pitch = where(vertical, p->layout.width, 1);
  const i32 step = to_int(direction), line_start = line * where(vertical, 1, p->layout.width);
  // A centre within the slack of the edge is first taken to be outside the triangle, and failing that inside.
  for (real inner_s = where(live, -floor(trace->slack - s) - 1.0f, 0.0f); any_lane(live); inner_s = inner_s + 1.0f) {
    const i32 inner = to_int(inner_s * direction), first = min(inner, inner + step);
    const mask in_image = live && is_index(first, length - 1);
    const real along = inner_s * direction - centre;
    c.distance = s - inner_s;
    c.column = where(vertical, across, along), c.row = where(vertical, along, across);
    const i32 first_pixel = wrapping_dot(first, pitch, 0, 0, line_start);
    const i32 inner_pixel = wrapping_dot(inner, pitch, 0, 0, line_start);
    c.inner = gather_surface(p, scene.image, inner_pixel, in_image);
    c.live = in_image && (p->like_nvdiffrast ? c.inner.triangle == c.triangle : c.inner.triangle >= 0);
    if (any_lane(c.live)) {
      c.outer = gather_surface(p, scene.image, wrapping_dot(step, pitch, 0, 0, inner_pixel), c.live);
      c.live = c.live && c.inner.triangle != c.outer.triangle;
      FOR_EACH_LANE(lane, c.live) {
        prefetch_line(p->crossings +
                      first_key_of(p->layout, first_pixel_of(p->layout, scene.image) + lane_of(first_pixel, lane)));
      }
      const Verdict verdict = p->like_nvdiffrast ? judge_like_nvdiffrast(&c) : judge(p, scene, &c);
      if (any_lane(verdict.accepted)) record_pair(p, scene.image, trace, first_pixel, verdict);
      live = live && !verdict.accepted;
    }
    live = live && c.distance > 1.0f - trace->slack;
  }
}

// Visits every `stride`th line that the edge crosses, from its `offset`th.
DEVICE void cross_lines(const OutlineParams* p, Scene scene, const Trace* trace, i32 offset, i32 stride, mask live) {
  const Viewport viewport = p->viewport;
  const mask vertical = trace->frame.vertical;
  const PairPoint from = in_frame(viewport, trace->frame, trace->from),
                  to = in_frame(viewport, trace->frame, trace->to);
  const real centre = where(vertical, viewport.centre_column, viewport.centre_row), last = centre + centre;
  // Only bounds, as `cross_line` decides. An edge that reaches behind the camera can cross any line.
  const mask bounded = from.w > 0.0f && to.w > 0.0f;
  const real one = from.t / from.w + centre, other = to.t / to.w + centre, rounding = 0x1p-20f * (last + 1.0f);
  const real low = where(bounded, fmin(one, other) - rounding, 0.0f),
             high = where(bounded, fmax(one, other) + rounding, last);
  const i32 end = to_int(floor(fmin(fmax(high, -1.0f), last))) + 1;
  i32 line = offset - to_int(floor(-fmin(fmax(low, 0.0f), last + 1.0f)));
  for (; any_lane(live && line < end); line = line + stride) cross_line(p, scene, trace, line, live && line < end);
}

// Where images share one pose, each has its own range of `tri`.
DEVICE bool has_ranges(const OutlineParams* p) { return p->mesh.vertices_per_image == 0 && p->images > 1; }

DEVICE void trace_edge(const OutlineParams* p, Scene scene, i32 number, i32 offset, i32 stride, mask live) {
  const MeshEdge edge = fetch_edge(scene, number, live);
  const CornerValues v = fetch_positions(p->pos, p->mesh, scene.image, edge.face);
  live = edge.face.live && (v.a.w > 0.0f || v.b.w > 0.0f);
  const Extent extent = extent_of(p->viewport, v.a, v.b);
  const real side = sign_of(winding_of(v.a, v.b, v.c)) * p->viewport.rows_per_y;
  // An edge shorter than a pixel that lies nearly along a pair is taken for the flank of a bump. It leaves the pair to
  // the other edges of a rough outline, unless those may be of another range. nvdiffrast gives only an exact diagonal
  // to both axes.
  const real run = fabs(extent.columns), rise = fabs(extent.rows);
  const mask is_flank = !is_longer(extent, v.a, v.b, 1.0f) && fmax(run, rise) > 2.0f * fmin(run, rise);
  const mask has_second_axis = p->like_nvdiffrast ? run == rise : (p->both_axes || has_ranges(p)) || !is_flank;

  Trace trace = {number, edge.triangle, v.a, v.b, {is_flat(extent), 1.0f, 0.0f, 0.0f}, 0.0625f, true};
  NO_UNROLL
  for (int pass = 0; pass < 2 && any_lane(live); ++pass) {
    const mask vertical = trace.frame.vertical;
    const real across = where(vertical, -extent.columns, extent.rows),
               along = where(vertical, extent.rows, extent.columns);
    trace.frame.direction = sign_of(across * side);
    if (!p->like_nvdiffrast) trace.slack = fmin(0x1p-8f + 0x1p-8f * fabs(along * reciprocal_or_zero(across)), 0.25f);
    cross_lines(p, scene, &trace, offset, stride, live);
    trace.frame.vertical = !vertical;
    trace.marks = p->both_axes || p->like_nvdiffrast;
    live = live && has_second_axis;
  }
}

// Tracing the other images' ranges would take quadratic time. The range is widened, as its first and last triangles
// may be hidden.
DEVICE bool may_be_drawn(const OutlineParams* p, int image, int partition) {
  if (!has_ranges(p)) return true;
  const ShownRange range = shown_range(p, image);
  const int spare = p->like_nvdiffrast ? 0 : range.end - range.first, first = partition * PARTITION_TRIANGLES;
  return range.end > 0 && first < range.end + spare && first + PARTITION_TRIANGLES > range.first - spare;
}

// Each row of the grid shares out one partition: a lane for each short edge, then several for each long one.
DEVICE void trace_silhouettes_lanes(const OutlineParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  if (!may_be_drawn(p, lanes.image, lanes.row)) return;
  const ListPartition part = list_partition(p, lanes.image, lanes.row);
  const Scene scene = SCENE_OF(p, lanes);
  const int sharers = 1 << p->long_edge_bits, shorts = part.counts[SHORT_EDGES];
  const int first_long = (shorts + sharers - 1) & -sharers, end = first_long + part.counts[LONG_EDGES] * sharers;
  for (i32 task = lanes.column; any_lane(task < end); task = task + p->grid.width) {
    const mask shared = task >= first_long, live = lanes.live && task < end && (shared || task < shorts);
    const i32 index = where(shared, part.capacity - 1 - ((task - first_long) >> p->long_edge_bits), task);
    trace_edge(p, scene, gather_int(part.edges, index, live), where(shared, task & (sharers - 1), 0),
               where(shared, sharers, 1), live);
  }
}

LANE_KERNEL_ON_CHOSEN(list_silhouettes, OutlineParams, suspect_edges, prefetch_faces, list_chosen)
LANE_KERNEL(survey_pixels, OutlineParams, survey_pixels_lanes)
LANE_KERNEL(trace_silhouettes, OutlineParams, trace_silhouettes_lanes)

KERNELS_END
