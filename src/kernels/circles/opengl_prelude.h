// As much of the lane language as paint.h needs, in GLSL 4.10.
#pragma once

#define ANYRAST_GLSL
#define KERNELS_BEGIN
#define KERNELS_END
#define DEVICE
#define real float
#define i32 int
#define mask bool
#define to_real float
#define to_int int
#define clamped clamp
#define where(m, a, b) ((m) ? (a) : (b))
#define quotient(a, b) ((a) / (b))
