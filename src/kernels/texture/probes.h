// Anisotropic filtering: the mean of several trilinear probes along the major axis of a pixel's footprint.
//
// A probe is as wide as the minor axis, but no narrower than a texel, nor so narrow that more than the most probes are
// needed. Their number is a real one: they are laid in pairs from both ends of the axis, and the innermost share what
// is left. So the result is continuous in the derivatives, and shows no bands where another probe sets in.
#pragma once

#include "kernels/texture/levels.h"
#include "kernels/texture/mip_chain.h"

KERNELS_BEGIN

// A footprint's axes, in texels of level 0.
typedef struct {
  Footprint transposed;  // Its `half_difference` and `product` give the major axis's angle on the texture.
  real determinant, major, minor;
  real width;  // Of a probe.
  real unit_u, unit_v;
} Ellipse;

// Rows and columns change places.
DEVICE real4 transposed_2x2(real4 a) { return make4(a.x, a.z, a.y, a.w); }

DEVICE Ellipse ellipse_of(real4 axes, int most) {
  const Footprint f = footprint_of(transposed_2x2(axes));
  Ellipse e;
  e.transposed = f;
  e.determinant = axes.x * axes.w - axes.y * axes.z;
  e.major = sqrt(f.major_squared);
  e.minor = fabs(e.determinant) / e.major;
  e.width = fmin(fmax(e.minor, fmax(e.major * (1.0f / (float)most), 1.0f)), fmax(e.major, 0.0f));
  // Of an eigenvector's two forms, the one without cancellation.
  const real along = f.radius + fabs(f.half_difference), scale = 1.0f / sqrt(2.0f * f.radius * along);
  e.unit_u = where(f.half_difference < 0.0f, f.product, along) * scale;
  e.unit_v = where(f.half_difference < 0.0f, along, f.product) * scale;
  return e;
}

typedef struct {
  real count;
  real step_u, step_v;  // A probe's width along the major axis, in texture coordinates.
  real level;
} Probes;

DEVICE Probes one_probe(real level) {
  const Probes probes = {1.0f, 0.0f, 0.0f, level};
  return probes;
}

DEVICE mask is_stretched(const Ellipse* e) {
  return e->width < e->major && is_finite(e->unit_u + e->unit_v + e->major);
}

DEVICE Probes probes_of(real4 derivatives, int width, int height, int most) {
  const Ellipse e = ellipse_of(in_texels(derivatives, width, height), most);
  const mask stretched = is_stretched(&e);
  const Probes probes = {where(stretched, fmin(e.major / e.width, (float)most), 1.0f),
                         where(stretched, e.unit_u * e.width * (1.0f / (float)width), 0.0f),
                         where(stretched, e.unit_v * e.width * (1.0f / (float)height), 0.0f),
                         0.5f * log2_of(where(stretched, e.width * e.width, e.transposed.major_squared))};
  return probes;
}

typedef struct {
  Spot spot;
  mask live;
  real offset, weight;  // In probes' widths. The weights add up to the count.
  real offset_per_count, weight_per_count;
} Probe;

// The first is live wherever `live` is, and a lane has no probe after one that is not.
DEVICE Probe probe_at(Probes probes, int index, Spot centre, mask live) {
  const real left = probes.count - (float)(index & ~1);
  const mask paired = left > 1.0f;
  Probe probe;
  probe.live = live && probes.count > (float)index;
  probe.offset_per_count = where(paired, index & 1 ? 0.5f : -0.5f, 0.0f);
  probe.offset = probe.offset_per_count * (left - 1.0f);
  probe.weight = where(paired, fmin(0.5f * left, 1.0f), left);
  probe.weight_per_count = where(paired, where(left < 2.0f, 0.5f, 0.0f), 1.0f);
  probe.spot = centre;
  probe.spot.u = mad(probe.offset, probes.step_u, centre.u);
  probe.spot.v = mad(probe.offset, probes.step_v, centre.v);
  return probe;
}

DEVICE bool has_probe(Probes probes, int index, mask live) { return any_lane(live && probes.count > (float)index); }

// A running mean, which is exact where all probes agree.
typedef struct {
  real4 value;
  real weight;
} ProbeMean;

DEVICE void add_probe(const Probe* probe, int index, real4 value, ProbeMean* mean) {
  mean->weight = index == 0 ? probe->weight : mean->weight + probe->weight;
  if (index > 0) value = where4(probe->live, mixed(mean->value, value, probe->weight / mean->weight), mean->value);
  mean->value = value;
}

DEVICE real probe_share(Probes probes, const Probe* probe) { return probe->weight / probes.count; }

typedef struct {
  real u, v;
  Probes probes;
} ProbesGradient;

DEVICE ProbesGradient no_probes_gradient(void) {
  const ProbesGradient none = {0.0f, 0.0f, {0.0f, 0.0f, 0.0f, 0.0f}};
  return none;
}

// `grad` is that of the probe's lookup as if it were the only one, and zero where the probe is not live.
DEVICE void add_probe_gradient(Probes probes, const Probe* probe, LookupGradient grad, ProbesGradient* total) {
  const real share = probe_share(probes, probe), to_u = share * grad.u, to_v = share * grad.v;
  total->u = total->u + to_u;
  total->v = total->v + to_v;
  Probes* to = &total->probes;
  to->level = mad(share, grad.level, to->level);
  to->step_u = mad(to_u, probe->offset, to->step_u);
  to->step_v = mad(to_v, probe->offset, to->step_v);
  to->count = to->count + (to_u * probes.step_u + to_v * probes.step_v) * probe->offset_per_count +
              grad.weight * (probe->weight_per_count - share) / probes.count;
}

// The gradient of the derivatives.
DEVICE real4 probes_backward(real4 derivatives, int width, int height, int most, Probes grad) {
  const real4 axes = in_texels(derivatives, width, height);
  const Ellipse e = ellipse_of(axes, most);
  const Footprint f = e.transposed;
  const mask stretched = is_stretched(&e), capped = e.width == e.major * (1.0f / (float)most);
  const real to_u = grad.step_u * (1.0f / (float)width), to_v = grad.step_v * (1.0f / (float)height);
  // These are the gradients of the lengths' natural logarithms.
  const real of_count = where(capped, 0.0f, grad.count * e.major / e.width);
  const real of_width = (to_u * e.unit_u + to_v * e.unit_v) * e.width + LOG2_OF_E * grad.level - of_count;
  const mask follows_minor = !capped && e.width == e.minor;
  const real of_major = of_count + where(capped, of_width, where(follows_minor, -of_width, 0.0f));
  const real to_determinant = where(follows_minor, of_width / e.determinant, 0.0f);
  // Twice the major axis's angle is that of the point (half_difference, product).
  const real to_angle = 0.5f * (to_v * e.unit_u - to_u * e.unit_v) * e.width / f.radius;
  const real to_difference = -to_angle * (f.product / f.radius), to_product = to_angle * (f.half_difference / f.radius);
  real4 shape = scale4(make4(axes.w, -axes.z, -axes.y, axes.x), to_determinant);
  shape = add_scaled4(shape, make4(axes.x, axes.y, -axes.z, -axes.w), to_difference);
  shape = add_scaled4(shape, make4(axes.z, axes.w, axes.x, axes.y), to_product);
  const real4 size = footprint_level_backward(f, where(stretched, of_major * (1.0f / LOG2_OF_E), grad.level));
  return in_texels(add4(transposed_2x2(size), where4(stretched, shape, zero4())), width, height);
}

KERNELS_END
