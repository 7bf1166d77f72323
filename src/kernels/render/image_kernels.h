// From samples to pixels, and from sRGB vertex colours to linear ones.
#pragma once

#include "kernels/mesh/fetch.h"
#include "kernels/render/image_params.h"
#include "kernels/render/pixel_kinds.h"
#include "kernels/texture/srgb.h"

KERNELS_BEGIN

DEVICE real4 with_rgb_scaled(real4 color, real k) { return make4(color.x * k, color.y * k, color.z * k, color.w); }

// For lanes on the grid of pixels: where one of their rows of samples starts.
DEVICE i64 sample_row_start(Grid pixels, int side, Lanes lanes, int row) {
  return (((i64)lanes.image * pixels.height + lanes.row) * side + row) * pixels.width * side;
}

DEVICE i32 sample_triangle(GLOBAL const int* triangle, Grid pixels, int side, Lanes lanes, int row, int column) {
  GLOBAL const float* ids = (GLOBAL const float*)triangle + sample_row_start(pixels, side, lanes, row);
  return to_bits(gather_evenly(ids, pixels.width * side, 1, 1, lanes.column * side + column, lanes.live).x);
}

// The primes of Teschner et al.'s spatial hash (2003).
DEVICE i32 with_normal(const PixelKindParams* p, i32 vertex, i32 corner, mask live) {
  const real4 normal = gather4(p->corner_normals, 3, 3, corner, live);
  return wrapping_dot(to_bits(normal.x), 73856093, to_bits(normal.y), 19349663,
                      wrapping_dot(to_bits(normal.z), 83492791, 0, 0, vertex));
}

// A face with numbers for corners that another face shares only where the two meet smoothly.
DEVICE Face smooth_corners(const PixelKindParams* p, i32 triangle, mask live) {
  Face face = fetch_face(p->tri, p->mesh, triangle, live);
  if (!p->corner_normals) return face;
  face.corners.a = with_normal(p, face.corners.a, triangle * 3, face.live);
  face.corners.b = with_normal(p, face.corners.b, triangle * 3 + 1, face.live);
  face.corners.c = with_normal(p, face.corners.c, triangle * 3 + 2, face.live);
  return face;
}

DEVICE mask meet_smoothly(const PixelKindParams* p, i32 first, i32 second, mask live) {
  if (p->face_materials) {
    live = live && gather_int(p->face_materials, first, live) == gather_int(p->face_materials, second, live);
  }
  return share_a_vertex(smooth_corners(p, first, live), smooth_corners(p, second, live));
}

// A shortcut for the background and large triangles: a CPU compares whole runs of samples with one triangle.
DEVICE bool all_show(const PixelKindParams* p, Lanes lanes, i32 centre) {
#if ON_A_GPU
  (void)p, (void)lanes, (void)centre;
  return false;
#else
  mask same = lanes.live && same_as_first_lane(centre);
  for (int row = 0; row < p->side && all_lanes(same); ++row) {
    const int* run = p->triangle + sample_row_start(p->grid, p->side, lanes, row) + lane_of(lanes.column, 0) * p->side;
    for (int step = 0; step < p->side; ++step, run += LANES) same = same && to_bits(load_vector(run)) == centre;
  }
  return all_lanes(same);
#endif
}

// Mostly a pixel shows at most one triangle besides its centre's. So each round tests one for all lanes at once.
DEVICE void find_pixel_kinds_lanes(const PixelKindParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const i32 centre = load_int(p->centre_triangle, lanes);
  mask mixed = false;
  i32 tested = centre;
  for (mask open = lanes.live && !all_show(p, lanes, centre); any_lane(open);) {
    // The two highest triangles that are yet to be tested, or -2. The background counts as one.
    i32 highest = -2, next = -2;
    for (int row = 0; row < p->side; ++row) {
      for (int column = 0; column < p->side; ++column) {
        const i32 triangle = sample_triangle(p->triangle, p->grid, p->side, lanes, row, column);
        const i32 other = where(triangle != centre && (tested == centre || triangle < tested), triangle, -2);
        next = max(next, where(other != highest, min(other, highest), -2));
        highest = max(highest, other);
      }
    }
    open = open && highest != -2;
    if (!any_lane(open)) break;
    mixed = mixed || (open && !meet_smoothly(p, centre, highest, open && centre >= 0 && highest >= 0));
    open = open && !mixed && next != -2;
    tested = highest;
  }
  store_int(p->pixel_kinds, lanes, where(mixed, (int)MIXED_PIXEL, where(centre < 0, (int)EMPTY_PIXEL, centre)));
}

// The grid is the pixels.
DEVICE void resolve_lanes(const ResolveParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const Lanes written = p->pixel_kinds ? only(lanes, load_int(p->pixel_kinds, lanes) == MIXED_PIXEL) : lanes;
  if (!any_lane(written.live)) return;
  const int side = p->side, width = p->grid.width * side;
  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    real4 total = zero4();
    for (int row = 0; row < side; ++row) {
      GLOBAL const float* samples = p->samples + sample_row_start(p->grid, side, lanes, row) * p->channels + first;
      for (int column = 0; column < side; ++column) {
        mask covered = written.live;
        if (p->triangle) covered = covered && sample_triangle(p->triangle, p->grid, side, lanes, row, column) >= 0;
        const i32 at = lanes.column * side + column;
        total = add4(total, gather_evenly(samples, width, p->channels, count, at, covered));
      }
    }
    // A division, so that the mean of ones is one.
    const real samples = (float)(side * side);
    total = make4(total.x / samples, total.y / samples, total.z / samples, total.w / samples);
    if (p->straight_alpha) total = with_rgb_scaled(total, where(total.w > 0.0f, 1.0f / total.w, 1.0f));
    store4(p->image + first, p->channels, count, written, total);
  }
}

// The grid is the samples.
DEVICE void resolve_backward_lanes(const ResolveParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const OwnPixels own = own_pixels(p->grid, p->side, lanes);
  const int side = p->side, width = own.width;
  const i64 start = own.row_start * p->channels;
  const i32 column = own.column;
  for (int first = 0; first < p->channels; first += 4) {
    const int count = group_size(p->channels, first);
    real4 grad = gather_evenly(p->grad_image + start + first, width, p->channels, count, column, lanes.live);
    if (p->straight_alpha) {
      const real4 pixel = gather_evenly(p->image + start, width, 4, 4, column, lanes.live);
      grad = with_rgb_scaled(grad, where(pixel.w > 0.0f, 1.0f / pixel.w, 1.0f));
      grad.w = grad.w - mad(grad.x, pixel.x, mad(grad.y, pixel.y, grad.z * pixel.z));
    }
    store4(p->grad_samples + first, p->channels, count, lanes, scale4(grad, 1.0f / (float)(side * side)));
  }
}

DEVICE real4 load_colors(const DecodeParams* p, Lanes lanes) {
  if (p->floats == 4) return load4(p->colors, 4, 4, lanes);
  const real4 rgb = load4(p->colors, 3, 3, lanes);
  return make4(rgb.x, rgb.y, rgb.z, 1.0f);
}

DEVICE void decode_colors_lanes(const DecodeParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  store4(p->linear, 4, 4, lanes, decoded_color(load_colors(p, lanes)));
}

DEVICE void decode_colors_backward_lanes(const DecodeParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  const real4 color = load_colors(p, lanes), grad = load4(p->grad_linear, 4, 4, lanes);
  store4(p->grad_colors, p->floats, p->floats, lanes,
         make4(grad.x * srgb_to_linear_slope(color.x), grad.y * srgb_to_linear_slope(color.y),
               grad.z * srgb_to_linear_slope(color.z), grad.w));
}

LANE_KERNEL(find_pixel_kinds, PixelKindParams, find_pixel_kinds_lanes)
LANE_KERNEL(resolve_samples, ResolveParams, resolve_lanes)
LANE_KERNEL(resolve_samples_backward, ResolveParams, resolve_backward_lanes)
LANE_KERNEL(decode_colors, DecodeParams, decode_colors_lanes)
LANE_KERNEL(decode_colors_backward, DecodeParams, decode_colors_backward_lanes)

KERNELS_END
