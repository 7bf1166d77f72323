// `scatter_add` on a GPU. Many pixels add to the same few rows, so terms are combined down each thread's column
// and then across the warp before any atomic is spent.
#pragma once

#include "kernels/prelude/gpu_warps.h"

typedef struct {
  GLOBAL float* target;  // Null when the slot is free.
  real4 value;
  int count;
} RunningSum;

typedef struct {
  RunningSum running[SUM_SLOTS];
  int pass;
} Sums;

// Terms keep this many bits below the largest one, which leaves room for 2^32 of them in 64 bits.
#define FIXED_POINT_BITS 30

DEVICE int fixed_point_shift(int largest_bits) { return FIXED_POINT_BITS - ((largest_bits >> 23) - 127); }

// Integer sums do not depend on their order. Two 32-bit words, as not every device has 64-bit atomics.
OUT_OF_LINE void add_exactly(GLOBAL int* words, float term, int pass) {
  if (term == 0.0f) return;
  if (!is_finite(term)) {
    // One bit for each sign; NaN sets both.
    atomic_set_bits(words + EXACT_INFINITIES, (term < 0.0f ? 0 : 1) | (term > 0.0f ? 0 : 2));
  } else if (pass == SUM_FIND_SCALE) {
    atomic_raise(words + EXACT_SCALE, to_bits(fabs(term)));
  } else {
    const int fixed = (int)rint(ldexp(term, fixed_point_shift(words[EXACT_SCALE])));
    const u32 before = atomic_add_u32((GLOBAL u32*)words + EXACT_LOW, fixed);
    const int carry = (before + fixed < before ? 1 : 0) - (fixed < 0 ? 1 : 0);
    if (carry != 0) atomic_add_u32((GLOBAL u32*)words + EXACT_HIGH, carry);
  }
}

DEVICE void flush_sum(RunningSum sum, int pass) {
  if (sum.target == 0) return;
  if (pass != SUM_FLOATS) {
    GLOBAL int* words = (GLOBAL int*)sum.target;
    add_exactly(words, sum.value.x, pass);
    if (sum.count > 1) add_exactly(words + EXACT_WORDS, sum.value.y, pass);
    if (sum.count > 2) add_exactly(words + 2 * EXACT_WORDS, sum.value.z, pass);
    if (sum.count > 3) add_exactly(words + 3 * EXACT_WORDS, sum.value.w, pass);
    return;
  }
#ifdef ANYRAST_WARPS
  // The threads of a warp may differ in their counts, even for one target. No address reaches these bits.
  const u64 key = (u64)sum.target ^ (u64)sum.count << 60;
  if (!(sum.count > 3 ? sum_runs(key, &sum.value, true) : sum_runs(key, &sum.value, false))) return;
#endif
#ifdef ANYRAST_VECTOR_ATOMICS
  if (atomic_add_vector(sum.target, sum.count, sum.value.x, sum.value.y, sum.value.z, sum.value.w)) return;
#endif
  atomic_add_real(sum.target, sum.value.x);
  if (sum.count > 1) atomic_add_real(sum.target + 1, sum.value.y);
  // The gradient of a clip-space z is usually zero.
  if (sum.count > 2 && (sum.count == 3 || sum.value.z != 0.0f)) atomic_add_real(sum.target + 2, sum.value.z);
  if (sum.count > 3) atomic_add_real(sum.target + 3, sum.value.w);
}

DEVICE Sums empty_sums(int pass) {
  Sums sums;
  sums.pass = pass;
  // The other fields are left unset, so that a count that is always the same needs no register.
  UNROLL
  for (int slot = 0; slot < SUM_SLOTS; ++slot) sums.running[slot].target = 0;
  return sums;
}

DEVICE void flush_sums(const Sums* sums) {
  UNROLL
  for (int slot = 0; slot < SUM_SLOTS; ++slot) flush_sum(sums->running[slot], sums->pass);
}

// Adds `count` values to the row at sum + offset + row * stride. `slot` is a constant, which calls may share.
DEVICE void scatter_add(Sums* sums, int slot, GLOBAL float* sum, i64 offset, int stride, int count, i32 row,
                        real4 value, mask live) {
  if (!live) return;
  GLOBAL float* target = sum + (offset + (i64)row * stride) * (sums->pass == SUM_FLOATS ? 1 : EXACT_WORDS);
  RunningSum* running = &sums->running[slot];
  if (running->target == target && running->count == count) {
    running->value = add4(running->value, value);
  } else {
    flush_sum(*running, sums->pass);
    running->target = target;
    running->value = value;
    running->count = count;
  }
}

// `scatter_add` of `value` to each row of a quad, times that row's weight. It uses slots 0 to 3.
DEVICE void scatter_add_texels(Sums* sums, Tables tables, int stride, int count, const TexelQuad* quad,
                               const real* weight, real4 value) {
  UNROLL
  for (int index = 0; index < 4; ++index) {
    scatter_add(sums, index, (GLOBAL float*)tables.buffer, tables.start, stride, count, quad->row[index],
                scale4(value, weight[index]), quad->live[index]);
  }
}
