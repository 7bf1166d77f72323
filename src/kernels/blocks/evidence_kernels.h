// A ray stops at each cell with the probability that the cell is solid, and its pixel should then have that side's
// colour. Given the pixel, Bayes' rule says where the ray stopped and on what. Unlike a loss on blended colours, this
// gives no credit to a haze of wrong blocks whose average looks right.
#pragma once

#include "kernels/blocks/walk.h"

KERNELS_BEGIN

// The likelihood of a pixel that resembles nothing, such as one blended across an edge.
#define STRAY_LIKELIHOOD 0x1p-20f
// A walk ends when what is left of it can change the likelihood by no more than this share.
#define NEGLIGIBLE_SHARE 0x1p-10f

// How well each state matches a pixel, on the side that its ray meets along each axis.
typedef struct {
  real4 along[MOST_STATE_GROUPS][3];
  real sky;
} Matches;

// Student's t: its long tails let a noisy pixel still prefer the nearer of two colours.
DEVICE real match(const EvidenceParams* p, real4 pixel, i32 side, int state, mask live) {
  const real4 error = sub4(pixel, gather4(p->colors, 3, 3, side * p->states + state, live));
  const real root = 1.0f / mad(dot4(error, error), p->sharpness, 1.0f), square = root * root;
  return mad(square, square, STRAY_LIKELIHOOD);
}

DEVICE void find_matches(const EvidenceParams* p, Lanes lanes, const Ray* ray, mask meets_cells, Matches* matches) {
  const i32 bytes = load_int(p->pixels, lanes);
  const real4 pixel = make4(to_real(bytes & 255), to_real(bytes >> 8 & 255), to_real(bytes >> 16 & 255), 0.0f);
  matches->sky = match(p, pixel, 0, 0, lanes.live);
  for (int first = 0; first < p->states && any_lane(meets_cells); first += 4) {
    UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const i32 side = side_met(ray, axis);
      real4 group = make4(0.0f, match(p, pixel, side, first + 1, meets_cells),
                          match(p, pixel, side, first + 2, meets_cells), match(p, pixel, side, first + 3, meets_cells));
      if (first > 0) group.x = match(p, pixel, side, first, meets_cells);
      matches->along[first / 4][axis] = group;
    }
  }
}

DEVICE real4 beliefs_in(const EvidenceParams* p, int first, i32 cell, mask live) {
  return gather4(p->beliefs + first, p->states, 4, cell, live);
}

// For four states, the probability that the cell is in that state and gives the pixel.
DEVICE real4 explanations(const Matches* matches, int first, i32 axis, real4 beliefs) {
  const real4* along = matches->along[first / 4];
  const real4 fit = where4(axis == 0, along[0], where4(axis == 1, along[1], along[2]));
  return make4(beliefs.x * fit.x, beliefs.y * fit.y, beliefs.z * fit.z, beliefs.w * fit.w);
}

DEVICE real total4(real4 a) { return (a.x + a.y) + (a.z + a.w); }

// Returns the pixel's likelihood. Given that as `known`, it also counts.
DEVICE real follow_ray(const EvidenceParams* p, const Ray* ray, Walk walk, const Matches* matches, Sums* sums,
                       bool counting, real known) {
  real light = 1.0f, likelihood = 0.0f;
  const real per_known = 1.0f / known;
  for (; any_lane(walk.live); advance(&walk, ray, p->size, walk.live)) {
    const i32 cell = cell_index(&walk, p->size);
    const real4 leading = beliefs_in(p, 0, cell, walk.live);
    const mask open = walk.live && leading.x < 1.0f;
    if (!any_lane(open)) continue;
    const real4 leading_terms = scale4(explanations(matches, 0, walk.axis, leading), light);
    likelihood = likelihood + total4(leading_terms);
    for (int first = 4; first < p->states; first += 4) {
      const real4 terms = scale4(explanations(matches, first, walk.axis, beliefs_in(p, first, cell, open)), light);
      likelihood = likelihood + total4(terms);
      if (counting) scatter_add(sums, 1, p->counts, first, p->states, 4, cell, scale4(terms, per_known), open);
    }
    if (counting) {
      const real4 terms = make4(fmax(known - likelihood, 0.0f), leading_terms.y, leading_terms.z, leading_terms.w);
      scatter_add(sums, 0, p->counts, 0, p->states, 4, cell, scale4(terms, per_known), open);
    }
    light = where(open, light * leading.x, light);
    walk.live = walk.live && light > likelihood * NEGLIGIBLE_SHARE;
  }
  return mad(light, matches->sky, likelihood);
}

DEVICE void count_evidence_lanes(const EvidenceParams* p, Lanes lanes, Sums* sums) {
  const Ray ray = pixel_ray(p->rays, lanes);
  Walk walk = begin_walk(&ray, p->size, load_real(p->starts, lanes));
  advance(&walk, &ray, p->size, walk.began_inside);
  for (mask empty = walk.live; any_lane(empty); advance(&walk, &ray, p->size, empty)) {
    empty = empty && walk.live && beliefs_in(p, 0, cell_index(&walk, p->size), empty && walk.live).x >= 1.0f;
  }
  // Half a cell early, so that rounding cannot begin the next walk inside the cell.
  store_real(p->new_starts, lanes, where(walk.live, fmax(walk.distance - 0.5f, 0.0f), REAL_MAX));

  Matches matches;
  find_matches(p, lanes, &ray, walk.live, &matches);
  const real likelihood = follow_ray(p, &ray, walk, &matches, sums, false, 1.0f);
  follow_ray(p, &ray, walk, &matches, sums, true, likelihood);
  store_real(p->likelihoods, lanes, likelihood);
}

LANE_KERNEL(count_evidence, EvidenceParams, count_evidence_lanes)

KERNELS_END
