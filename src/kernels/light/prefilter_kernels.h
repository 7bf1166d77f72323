// Filtering a cube map with a round lobe, by multilevel summation (Skeel, Tezcan and Hardy, "Multiple Grid Methods for
// Classical Molecular Dynamics", 2002). The lobe is a sum of bands, each twice as wide and as smooth as the one before,
// and so applied to a cube of half the side. Nothing is sampled at random, and no tail is cut off.
#pragma once

#include "kernels/light/prefilter_params.h"
#include "kernels/light/tables.h"

KERNELS_BEGIN

// sin(pi x) from -1 to 1, by Taylor's series.
DEVICE real sine_of_half_turns(real x) {
  const real angle = 3.14159265f * where(fabs(x) > 0.5f, sign_of(x) - x, x), square = angle * angle;
  real sum = 1.0f;
  for (int power = 11; power > 1; power -= 2) sum = mad(sum, square * (-1.0f / (float)(power * (power - 1))), 1.0f);
  return angle * sum;
}

// For a point of a face, with u and v from -1 to 1: the unit vector in the face's frame, and the density of solid
// angle.
DEVICE real4 face_point(real u, real v) {
  const real z = 1.0f / sqrt(mad(u, u, mad(v, v, 1.0f)));
  return make4(u * z, v * z, z, z * z * z);
}

DEVICE real across(i32 pixel, float offset, int side) {
  return (to_real(pixel) + offset) * (2.0f / (float)side) - 1.0f;
}

DEVICE real4 texel_centre(Lanes lanes, int side) {
  return face_point(across(lanes.column, 0.5f, side), across(broadcast(lanes.row), 0.5f, side));
}

// For the lanes' own texels on a cube of another side.
DEVICE void own_face_taps(Lanes lanes, int own_side, int side, Taps* taps) {
  const Spot spot = {mad(across(lanes.column, 0.5f, own_side), 0.5f, 0.5f),
                     mad(across(broadcast(lanes.row), 0.5f, own_side), 0.5f, 0.5f), broadcast(lanes.image)};
  find_taps(spot, side, side, BOUNDARY_CUBE, lanes.live, taps);
}

DEVICE real4 sample_across_edges(GLOBAL const float* cube, const Taps* taps) {
  TexelAddresses at;
  real4 texel[4];
  locate_texels(whole_table(cube), 4, &taps->quad, &at);
  read_taps(&at, 4, 0, 4, taps, true, texel);
  return bilinear(taps, texel);
}

// Its transpose.
DEVICE void spread_across_edges(GLOBAL float* cube, const Taps* taps, real4 value, Sums* sums) {
  real weight[4];
  tap_weights(taps, true, weight);
  scatter_add_texels(sums, whole_table(cube), 4, 4, &taps->quad, weight, value);
}

// Finds where a part of each pixel falls on the cube, and returns its weight.
DEVICE real subsample_taps(const SpreadParams* p, Lanes lanes, int subsample, Taps* taps) {
  const int row = subsample / p->columns, column = subsample - row * p->columns;
  const real u = across(lanes.column, ((float)column + 0.5f) / (float)p->columns, p->grid.width);
  const real v = across(broadcast(lanes.row), ((float)row + 0.5f) / (float)p->rows, p->grid.height);
  real4 d;
  real weight;
  if (p->is_lat_long) {
    weight = sine_of_half_turns(0.5f - 0.5f * fabs(v));
    d = make4(weight * sine_of_half_turns(0.5f - fabs(u)), sine_of_half_turns(-0.5f * v),
              weight * sine_of_half_turns(u), 0.0f);
  } else {
    const real4 in_face = face_point(u, v);
    weight = in_face.w;
    d = from_face(broadcast(lanes.image), in_face);
  }
  const real4 turned = make4(p->cosine * d.x + p->sine * d.z, d.y, p->cosine * d.z - p->sine * d.x, 0.0f);
  find_taps(cube_point(turned).spot, p->side, p->side, BOUNDARY_CUBE, lanes.live, taps);
  return weight;
}

DEVICE void spread_pixels(const SpreadParams* p, Lanes lanes, Sums* sums) {
  real4 value = p->is_weighted ? load4(p->source, 4, 4, lanes) : load4(p->source, 3, 3, lanes);
  if (!p->is_weighted) value.w = 1.0f;
  NO_UNROLL
  for (int subsample = 0; subsample < p->columns * p->rows; ++subsample) {
    Taps taps;
    const real weight = subsample_taps(p, lanes, subsample, &taps);
    spread_across_edges(p->target, &taps, p->is_weighted ? value : scale4(value, weight), sums);
  }
}

DEVICE void collect_pixels(const SpreadParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  real4 sum = zero4();
  NO_UNROLL
  for (int subsample = 0; subsample < p->columns * p->rows; ++subsample) {
    Taps taps;
    const real weight = subsample_taps(p, lanes, subsample, &taps);
    sum = add_scaled4(sum, sample_across_edges(p->source, &taps), weight);
  }
  store4(p->target, 3, 3, lanes, sum);
}

DEVICE void store_directions(const BandParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  store4(p->target, 4, 4, lanes, texel_centre(lanes, p->grid.width));
}

// 1 / q^2, continued below 1 / `inverse` by its Taylor polynomial.
DEVICE real softened(real q, real inverse) {
  const real rest = mad(q, -inverse, 1.0f);
  return inverse * inverse * mad(rest, mad(rest, 3.0f, 2.0f), 1.0f);
}

// The first two are the third in fewer steps: the whole lobe where GGX is constant, and a band with no finer one.
enum { COSINE_BAND, FIRST_BAND, LATER_BAND };

// For two unit vectors whose distance is the root of `chord2`. With n = v, GGX is 1 / q^2. The band is made narrower
// and taller by the factor `squeeze`.
DEVICE real band_weight(const BandParams* p, int kind, real chord2, real squeeze) {
  const real cosine = fmax(mad(chord2, -0.5f, 1.0f), 0.0f), shadowing = mad(cosine, p->shadowing, p->unshadowed);
  if (kind == COSINE_BAND) return cosine / shadowing;
  const real q = mad(chord2 * squeeze, p->per_chord2, p->alpha2), rest = fmax(mad(q, -p->per_outer, 1.0f), 0.0f);
  if (kind == FIRST_BAND)
    return rest * rest * (rest * mad(rest, -3.0f, 4.0f)) * (squeeze * cosine) / (q * q * shadowing);
  const real band = softened(q, 1.0f / fmax(q, p->inner)) - softened(q, p->per_outer);
  return where(rest > 0.0f, band * (squeeze * cosine / shadowing), 0.0f);
}

typedef struct {
  int first, end;
} Span;

// The columns of a face that the band around some lane's unit vector (x, y, z) reaches.
DEVICE Span reached_span(const BandParams* p, real x, real z, mask live) {
  const real sine = p->reach_sine, square = x * x + z * z - sine * sine, cosine = sqrt(fmax(square, 0.0f));
  const real low = where(square > 0.0f, (x * cosine - z * sine) / fmax(z * cosine + x * sine, 1e-6f), -1.0f);
  const real high = where(square > 0.0f, (x * cosine + z * sine) / fmax(z * cosine - x * sine, 1e-6f), 1.0f);
  const float half_side = 0.5f * (float)p->grid.width;
  const i32 first = to_int(mad(clamped(low, -1.0f, 1.0f), half_side, half_side + 0.5f));
  const i32 end = to_int(mad(clamped(high, -1.0f, 1.0f), half_side, half_side + 0.5f));
  Span span = {p->grid.width, 0};
  FOR_EACH_LANE(lane, live) {
    span.first = min(span.first, lane_of(first, lane));
    span.end = max(span.end, lane_of(end, lane));
  }
  return span;
}

// All lanes read the same texel, which spares the gathers.
DEVICE real4 band_sum(const BandParams* p, int kind, Lanes lanes) {
  const int side = p->grid.width;
  const real4 centre = texel_centre(lanes, side), direction = from_face(broadcast(lanes.image), centre);
  // Both texels' sizes count alike, which keeps the filter symmetric.
  const real own_squeeze = mad(centre.w, 0.5f * p->sharpening, 1.0f);
  real4 sum = zero4();
  NO_UNROLL
  for (int face = 0; face < CUBE_FACES; ++face) {
    const real4 d = to_face(broadcast(face), direction);
    const mask reaches = lanes.live && d.z > p->least_cosine;
    if (!any_lane(reaches)) continue;
    const Span columns = reached_span(p, d.x, d.z, reaches), rows = reached_span(p, d.y, d.z, reaches);
    NO_UNROLL
    for (int row = rows.first; row < rows.end; ++row) {
      for (int column = columns.first; column < columns.end; ++column) {
        const real4 s = shared_row(p->directions, row * side + column);
        const real x = d.x - s.x, y = d.y - s.y, z = d.z - s.z;
        sum =
            add_scaled4(sum, shared_row(p->source, (face * side + row) * side + column),
                        band_weight(p, kind, mad(x, x, mad(y, y, z * z)), mad(s.w, 0.5f * p->sharpening, own_squeeze)));
      }
    }
  }
  return sum;
}

DEVICE void add_up_band(const BandParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  real4 sum = zero4();
  if (p->source && !p->directions) {
    sum = load4(p->source, 4, 4, lanes);
  } else if (p->source) {
    sum = p->per_chord2 == 0.0f ? band_sum(p, COSINE_BAND, lanes)
          : p->inner == 0.0f    ? band_sum(p, FIRST_BAND, lanes)
                                : band_sum(p, LATER_BAND, lanes);
  }
  if (p->addend) sum = add4(sum, load4(p->addend, 4, 4, lanes));
  if (p->coarser) {
    Taps taps;
    own_face_taps(lanes, p->grid.width, (p->grid.width + 1) / 2, &taps);
    sum = add4(sum, sample_across_edges(p->coarser, &taps));
  }
  store4(p->target, 4, 4, lanes, sum);
}

// A border's texel is the one around the edge, and a corner is the mean of the three that meet there.
DEVICE void bordered_taps(const FinishParams* p, Lanes lanes, Taps* taps) {
  const int side = p->grid.width - 2 * p->border;
  const i32 column = lanes.column - p->border, row = broadcast(lanes.row - p->border);
  const AxisTaps u = {column, min(max(column, 0), side - 1), 0.0f, 0.0f};
  const AxisTaps v = {row, min(max(row, 0), side - 1), 0.0f, 0.0f};
  set_fractions(taps, u, v);
  UNROLL
  for (int index = 0; index < 4; ++index) {
    const Tap tap = tap_at(broadcast(lanes.image), index & 1 ? u.high : u.low, index & 2 ? v.high : v.low, side, side,
                           BOUNDARY_CUBE, lanes.live);
    set_tap(taps, index, tap, BOUNDARY_CUBE);
  }
}

DEVICE void divide_by_weights(const FinishParams* p, Lanes lanes, Sums* sums) {
  (void)sums;
  Taps taps;
  bordered_taps(p, lanes, &taps);
  const real4 sum = sample_across_edges(p->source, &taps);
  store4(p->target + (i64)p->start * p->stride, p->stride, p->stride, lanes,
         make4(sum.x / sum.w, sum.y / sum.w, sum.z / sum.w, 0.0f));
  store_real(p->weights + p->start, lanes, sum.w);
}

DEVICE void divide_gradients(const FinishParams* p, Lanes lanes, Sums* sums) {
  Taps taps;
  bordered_taps(p, lanes, &taps);
  const real4 grad = load4(p->source + (i64)p->start * p->stride, p->stride, 3, lanes);
  spread_across_edges(p->target, &taps, scale4(grad, 1.0f / load_real(p->weights + p->start, lanes)), sums);
}

LANE_KERNEL(spread_on_cube, SpreadParams, spread_pixels)
LANE_KERNEL(spread_on_cube_backward, SpreadParams, collect_pixels)
LANE_KERNEL(face_directions, BandParams, store_directions)
LANE_KERNEL(filter_band, BandParams, add_up_band)
LANE_KERNEL(finish_cube, FinishParams, divide_by_weights)
LANE_KERNEL(finish_cube_backward, FinishParams, divide_gradients)

KERNELS_END
