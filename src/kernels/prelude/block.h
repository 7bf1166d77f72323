#pragma once

KERNELS_BEGIN

// Four rows of a table that are used together, as the texels around a point are. A CPU is quickest where the second
// follows the first, and the fourth the third.
typedef struct {
  i32 row[4];
  mask live[4];
} Block;

KERNELS_END
