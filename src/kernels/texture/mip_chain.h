// Bilinear and trilinear filtering (Williams, "Pyramidal Parametrics", 1983), and their gradients.
#pragma once

#include "kernels/texture/taps.h"

KERNELS_BEGIN

// A batch of textures with their mips. It is the same in every lane.
typedef struct {
  GLOBAL const float* texels;
  GLOBAL const float* mips;
  GLOBAL float* grad_texels;
  GLOBAL float* grad_mips;
  int start, mips_start;  // In floats. They stay apart from the pointers, as repeatable sums scale them.
  int width, height, channels;
  int planes, planes_per_image;
  int boundary;
} MipChain;

enum { FINER, COARSER };

typedef struct {
  i32 finer;  // The level, rounded down.
  real coarser_share;
} LevelBlend;

DEVICE LevelBlend blend_at(real level, int last_level, bool smooth) {
  level = clamped(level, 0.0f, (float)last_level);
  LevelBlend blend = {to_int(level), 0.0f};
  if (smooth) blend.coarser_share = level - to_real(blend.finer);
  return blend;
}

DEVICE mask blends_levels(LevelBlend blend) { return blend.coarser_share > 0.0f; }
DEVICE mask is_finest_alone(LevelBlend blend) { return blend.finer == 0 && !blends_levels(blend); }
DEVICE real share_of(LevelBlend blend, int index) {
  return index == FINER ? 1.0f - blend.coarser_share : blend.coarser_share;
}

typedef struct {
  i32 level;
  i32 texels_before;  // In one plane of the mips.
} MipLevel;

DEVICE i32 side_at(int side, MipLevel mip) { return max(broadcast(side) >> mip.level, 1); }

DEVICE i32 texels_at(MipChain chain, MipLevel mip) {
  return wrapping_dot(side_at(chain.width, mip), side_at(chain.height, mip), 0, 0, 0);
}

DEVICE MipLevel finer_level(MipChain chain, LevelBlend blend) {
  MipLevel mip = {blend.finer, 0};
  NO_UNROLL
  for (int finer = 1; any_lane(mip.level > finer); ++finer) {
    mip.texels_before =
        mip.texels_before + where(mip.level > finer, (int)mip_texels(chain.width, chain.height, finer), 0);
  }
  return mip;
}

// Lanes that do not blend stay where they are.
DEVICE MipLevel coarser_level(MipChain chain, LevelBlend blend, MipLevel finer) {
  const mask blends = blends_levels(blend);
  const MipLevel mip = {finer.level + where(blends, 1, 0),
                        finer.texels_before + where(blends && finer.level > 0, texels_at(chain, finer), 0)};
  return mip;
}

// A bilinear sample of one level.
typedef struct {
  mask is_finest;  // Level 0, which is an array of its own.
  Offsets start;
  Taps taps;
  TexelAddresses texels;  // Set only if they will be read.
} MipSample;

DEVICE void find_mip_sample(MipChain chain, int image, Spot spot, MipLevel mip, mask live, bool reads,
                            MipSample* sample) {
  sample->is_finest = mip.level == 0;
  sample->start = wide_product(mip.texels_before, (i64)chain.planes * chain.channels);
  if (chain.planes_per_image != 0) {
    sample->start =
        sample->start + wide_product(texels_at(chain, mip), (i64)image * chain.planes_per_image * chain.channels);
  }
  if ((chain.start | chain.mips_start) != 0) {
    sample->start = sample->start + wide_product(where(sample->is_finest, chain.start, chain.mips_start), 1);
  }
  find_taps(spot, side_at(chain.width, mip), side_at(chain.height, mip), chain.boundary, live, &sample->taps);
  if (!reads) return;
  locate_texels(tables_in(sample->is_finest, chain.texels, chain.mips, sample->start, 0), chain.channels,
                &sample->taps.quad, &sample->texels);
}

typedef struct {
  MipLevel finer;
  int count;  // How many of the samples some lane uses.
  MipSample sample[2];
} MipSamples;

DEVICE int count_samples(LevelBlend blend) { return any_lane(blends_levels(blend)) ? 2 : 1; }

DEVICE void find_mip_samples(MipChain chain, int image, Spot spot, LevelBlend blend, mask live, bool reads,
                             MipSamples* found) {
  found->count = count_samples(blend);
  const MipLevel finer = found->finer = finer_level(chain, blend);
  find_mip_sample(chain, image, spot, finer, live, reads, &found->sample[FINER]);
  if (found->count == 1) return;
  find_mip_sample(chain, image, spot, coarser_level(chain, blend, finer), live, reads, &found->sample[COARSER]);
}

// Of the group of channels that starts at `first`.
DEVICE void read_texels(MipChain chain, const MipSample* sample, int first, real4* texel) {
  read_taps(&sample->texels, chain.channels, first, group_size(chain.channels, first), &sample->taps,
            chain.boundary == BOUNDARY_CUBE, texel);
}

DEVICE real4 sample_level(MipChain chain, const MipSample* sample, int first) {
  real4 texel[4];
  read_texels(chain, sample, first, texel);
  return bilinear(&sample->taps, texel);
}

DEVICE real4 between_levels(LevelBlend blend, real4 finer, real4 coarser) {
  return where4(blends_levels(blend), mixed(finer, coarser, blend.coarser_share), finer);
}

DEVICE real4 trilinear(MipChain chain, LevelBlend blend, const MipSamples* found, int first) {
  const real4 finer = sample_level(chain, &found->sample[FINER], first);
  if (found->count == 1) return finer;
  return between_levels(blend, finer, sample_level(chain, &found->sample[COARSER], first));
}

// The lanes that pass `grad` on through the finer or the coarser sample.
DEVICE mask passes_through(LevelBlend blend, int index, real4 grad, mask live) {
  return live && nonzero4(grad) && (index == FINER || blends_levels(blend));
}

// `weight` is from `tap_weights`.
DEVICE void add_to_level(MipChain chain, const MipSample* sample, const real* weight, int first, real4 grad, mask live,
                         Sums* sums) {
  TexelQuad quad = sample->taps.quad;
  UNROLL
  for (int tap = 0; tap < 4; ++tap) quad.live[tap] = quad.live[tap] && live;
  scatter_add_texels(sums, tables_in(sample->is_finest, chain.grad_texels, chain.grad_mips, sample->start, first),
                     chain.channels, group_size(chain.channels, first), &quad, weight, grad);
}

typedef struct {
  real u, v, level;
  real weight;  // Of a factor of one on the sample.
} LookupGradient;

DEVICE LookupGradient no_lookup_gradient(void) {
  const LookupGradient none = {0.0f, 0.0f, 0.0f, 0.0f};
  return none;
}

DEVICE void add_projection(Projection along, LevelBlend blend, int index, mask live, LookupGradient* total) {
  const real share = share_of(blend, index);
  total->u = where(live, mad(along.per_u, share, total->u), total->u);
  total->v = where(live, mad(along.per_v, share, total->v), total->v);
  total->weight = where(live, mad(along.value, share, total->weight), total->weight);
  total->level = total->level + where(live && blends_levels(blend), index == FINER ? -along.value : along.value, 0.0f);
}

DEVICE LookupGradient unmirrored_gradient(LookupGradient total, Spot spot, int boundary) {
  total.u = unmirrored(total.u, spot.u, boundary_along_u(boundary));
  total.v = unmirrored(total.v, spot.v, boundary_along_v(boundary));
  return total;
}

KERNELS_END
