// How the CPU rasterizer's lists hold a box.
#pragma once

#include "kernels/rasterize/cpu_tile.h"
#include "kernels/rasterize/stages.h"

KERNELS_BEGIN

DEVICE i32 load_ints(const int* from) { return to_bits(load_vector(from)); }
DEVICE i32 first_pixel(Box box) { return box.left | box.top << 16; }
DEVICE i32 last_pixel(Box box) { return box.right | box.bottom << 16; }
DEVICE Box box_between(i32 first, i32 last) { return make_box(first & 0xffff, first >> 16, last & 0xffff, last >> 16); }

KERNELS_END
