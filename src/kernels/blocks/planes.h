// Images laid out [N, C, H, W], as PyTorch's models take them.
#pragma once

KERNELS_BEGIN

DEVICE i64 plane_offset(Grid grid, int channels, int channel, Lanes lanes) {
  return ((i64)lanes.image * (channels - 1) + channel) * grid.elements;
}

// The group of channels that starts at `first`.
DEVICE real4 load_planes(GLOBAL const float* image, Grid grid, int channels, int first, Lanes lanes) {
  GLOBAL const float* plane = image + plane_offset(grid, channels, first, lanes);
  real4 value = zero4();
  value.x = load_real(plane, lanes);
  if (first + 1 < channels) value.y = load_real(plane + grid.elements, lanes);
  if (first + 2 < channels) value.z = load_real(plane + 2 * grid.elements, lanes);
  if (first + 3 < channels) value.w = load_real(plane + 3 * grid.elements, lanes);
  return value;
}

DEVICE void store_planes(GLOBAL float* image, Grid grid, int channels, int first, Lanes lanes, real4 value) {
  GLOBAL float* plane = image + plane_offset(grid, channels, first, lanes);
  store_real(plane, lanes, value.x);
  if (first + 1 < channels) store_real(plane + grid.elements, lanes, value.y);
  if (first + 2 < channels) store_real(plane + 2 * grid.elements, lanes, value.z);
  if (first + 3 < channels) store_real(plane + 3 * grid.elements, lanes, value.w);
}

KERNELS_END
