// The smooth edge, for drawing and for fitting. This file is also valid GLSL.
#pragma once

// Coverage falls linearly in the squared distance, from 1 at r^2 - r to 0 at r^2 + r. That is a ramp about one pixel
// wide which needs no square root, and whose integral is exactly the circle's area.
#define EDGE_SLOPE(radius) (0.5f / (radius))
#define EDGE_PEAK(radius) (0.5f * (radius) + 0.5f)
#define SMOOTH_COVERAGE(dx, dy, slope, peak) clamped((peak) - (slope) * ((dx) * (dx) + (dy) * (dy)), 0.0f, 1.0f)
// The derivative of coverage by radius, on the ramp.
#define COVERAGE_GROWTH(coverage, slope) (1.0f + (slope) - 2.0f * (slope) * (coverage))
