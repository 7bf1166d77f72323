#pragma once

#include "kernels/prelude/params.h"

PARAMS_BEGIN

typedef struct {
  GLOBAL const int* words;
  GLOBAL float* sum;
  Grid grid;
  i64 count;
} ExactSumParams;

PARAMS_END
