// Turns the fixed-point words of repeatable sums back into floats.
#pragma once

#include "kernels/sums/params.h"

ENTRY_POINT(finish_exact_sums, ExactSumParams) {
  TAKE_PARAMS(ExactSumParams, p);
  const i64 index = (i64)group_index() * GROUP_SIZE + thread_index();
  if (index >= p->count) return;
  GLOBAL const int* words = p->words + index * EXACT_WORDS;
  const i64 fixed = (i64)((u64)(u32)words[EXACT_HIGH] << 32 | (u32)words[EXACT_LOW]);
  float total = ldexp((float)fixed, -fixed_point_shift(words[EXACT_SCALE]));
  if (words[EXACT_INFINITIES] & 1) total += REAL_INFINITY;
  if (words[EXACT_INFINITIES] & 2) total -= REAL_INFINITY;
  p->sum[index] += total;
}
