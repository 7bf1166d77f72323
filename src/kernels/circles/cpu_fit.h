// The fitter's vector loops: painting a tile with soft-edged discs, and the gradient of its squared error.
#pragma once

#include "kernels/circles/cpu_tile.h"
#include "kernels/circles/edge.h"

KERNELS_BEGIN

using circles::Cell;
using circles::cell_pixels;
using circles::cell_side;
using circles::Disc;
using circles::tile_cells;
using circles::tile_side_cells;

/// Where the pixels of a cell lie within it, and the centres of a tile's cells within the tile.
struct TileLayout {
  alignas(64) float pixel_x[cell_pixels], pixel_y[cell_pixels];
  alignas(64) float cell_x[tile_cells], cell_y[tile_cells];
};

constexpr float cell_reach = (cell_side - 1) / 2.0f;
constexpr TileLayout tile_layout = [] {
  TileLayout layout{};
  for (int pixel = 0; pixel < cell_pixels; ++pixel) {
    const int row = pixel / cell_side;
    layout.pixel_x[pixel] = static_cast<float>(pixel % cell_side) - cell_reach;
    layout.pixel_y[pixel] = static_cast<float>(row) - cell_reach;
  }
  for (int cell = 0; cell < tile_cells; ++cell) {
    const int row = cell / tile_side_cells;
    layout.cell_x[cell] = static_cast<float>(cell % tile_side_cells * cell_side) + cell_reach;
    layout.cell_y[cell] = static_cast<float>(row * cell_side) + cell_reach;
  }
  return layout;
}();

DEVICE real saturate(real a) { return clamped(a, 0.0f, 1.0f); }

template <int distance = LANES / 2>
DEVICE float sum_lanes(real a) {
  if constexpr (distance == 0) {
    return lane_of(a, 0);
  } else {
    return sum_lanes<distance / 2>(a + shuffled<[](int lane) { return lane ^ distance; }>(a, a));
  }
}

/// A disc moved to its tile's origin.
DEVICE Disc local_disc(const circles::TileStack& stack, int depth) {
  Disc disc = stack.discs[stack.order[depth]];
  disc.x -= static_cast<float>(stack.left);
  disc.y -= static_cast<float>(stack.top);
  return disc;
}

DEVICE unsigned long long touched_cells(const Disc& disc) {
  unsigned long long touched = 0;
  UNROLL
  for (int cell = 0; cell < tile_cells; cell += LANES) {
    const real dx = fmax(fabs(load_vector(tile_layout.cell_x + cell) - disc.x) - cell_reach, 0.0f);
    const real dy = fmax(fabs(load_vector(tile_layout.cell_y + cell) - disc.y) - cell_reach, 0.0f);
    const mask reached = dx * dx + dy * dy < disc.radius * (disc.radius + 1.0f);
    touched |= static_cast<unsigned long long>(lane_bits(reached)) << cell;
  }
  return touched;
}

/// Calls `visit(cell, first lane's pixel, dx, dy, coverage)` for each vector of the touched cells.
template <class Visit>
DEVICE void for_covered(const Disc& disc, unsigned long long touched, Visit visit) {
  const float slope = EDGE_SLOPE(disc.radius), peak = EDGE_PEAK(disc.radius);
  for (; touched != 0; touched &= touched - 1) {
    const int cell = __builtin_ctzll(touched);
    UNROLL
    for (int pixel = 0; pixel < cell_pixels; pixel += LANES) {
      const real dx = load_vector(tile_layout.pixel_x + pixel) - disc.x + tile_layout.cell_x[cell];
      const real dy = load_vector(tile_layout.pixel_y + pixel) - disc.y + tile_layout.cell_y[cell];
      visit(cell, pixel, dx, dy, SMOOTH_COVERAGE(dx, dy, slope, peak));
    }
  }
}

/// With `Record`, leaves on `tape` the disc's colour less the colour under it, one cell for each touched cell.
template <int Channels, bool Record>
DEVICE void paint_disc(const Disc& disc, unsigned long long touched, Cell* canvas, Cell* tape) {
  const float color[4] = {disc.color[0], disc.color[1], disc.color[2], 1.0f};
  for_covered(disc, touched, [&](int cell, int pixel, real, real, real coverage) ALWAYS_INLINE {
    const real alpha = coverage * disc.opacity;
    UNROLL
    for (int channel = 0; channel < Channels; ++channel) {
      const real under = load_vector(canvas[cell].plane[channel] + pixel);
      const real contrast = color[channel] - under;
      store_vector(canvas[cell].plane[channel] + pixel, mad(alpha, contrast, under));
      if (Record) store_vector(tape->plane[channel] + pixel, contrast);
    }
    if (Record && pixel + LANES == cell_pixels) ++tape;
  });
}

/// Turns the painted `canvas` into the weighted residual, sets `through` to the weights, and returns the error.
template <int Channels>
DEVICE float take_residual(const circles::DifferentiateTile& job, Cell* canvas, float (*through)[cell_pixels]) {
  const float right = job.width - static_cast<float>(job.stack.left);
  const float bottom = job.height - static_cast<float>(job.stack.top);
  real error = 0.0f;
  for (int cell = 0; cell < tile_cells; ++cell) {
    UNROLL
    for (int pixel = 0; pixel < cell_pixels; pixel += LANES) {
      const real weight = saturate(right - tile_layout.cell_x[cell] - load_vector(tile_layout.pixel_x + pixel)) *
                          saturate(bottom - tile_layout.cell_y[cell] - load_vector(tile_layout.pixel_y + pixel));
      real squares = 0.0f;
      UNROLL
      for (int channel = 0; channel < Channels; ++channel) {
        float* const plane = canvas[cell].plane[channel] + pixel;
        const real residual = load_vector(job.target->cells[cell].plane[channel] + pixel) - load_vector(plane);
        store_vector(plane, residual * weight);
        squares = mad(residual, residual, squares);
      }
      error = mad(squares, weight, error);
      store_vector(through[cell] + pixel, weight);
    }
  }
  return sum_lanes(error);
}

/// Lifts the top disc off. `residual` carries, and `through` the square of, the light let through by those lifted.
template <int Channels, bool Worth>
DEVICE circles::DiscSlope lift_disc(const Disc& disc, unsigned long long touched, const Cell* tape, Cell* residual,
                                    float (*through)[cell_pixels]) {
  real x = 0.0f, y = 0.0f, radius = 0.0f, opacity = 0.0f, change = 0.0f, color[3] = {0.0f, 0.0f, 0.0f};
  const float slope = EDGE_SLOPE(disc.radius);
  for_covered(disc, touched, [&](int cell, int pixel, real dx, real dy, real coverage) ALWAYS_INLINE {
    const real clear = 1.0f - coverage * disc.opacity;
    real pull = 0.0f, contrast_squared = 0.0f;
    UNROLL
    for (int channel = 0; channel < Channels; ++channel) {
      const real wanted = load_vector(residual[cell].plane[channel] + pixel);
      const real contrast = load_vector(tape->plane[channel] + pixel);
      pull = mad(wanted, contrast, pull);
      if (channel < 3) color[channel] = mad(wanted, coverage, color[channel]);
      if (Worth) contrast_squared = mad(contrast, contrast, contrast_squared);
      store_vector(residual[cell].plane[channel] + pixel, wanted * clear);
    }
    opacity = mad(pull, coverage, opacity);
    const real edge_pull = where(fabs(coverage - 0.5f) < 0.5f, pull, 0.0f);
    x = mad(edge_pull, dx, x);
    y = mad(edge_pull, dy, y);
    radius = mad(edge_pull, COVERAGE_GROWTH(coverage, slope), radius);
    if (Worth) {
      const real seen = load_vector(through[cell] + pixel);
      change = mad(seen * coverage * coverage, contrast_squared, change);
      store_vector(through[cell] + pixel, seen * clear * clear);
    }
    if (pixel + LANES == cell_pixels) ++tape;
  });
  const float alpha = disc.opacity;
  const float by_opacity = sum_lanes(opacity);
  return {{sum_lanes(x) * alpha * 2.0f * slope,
           sum_lanes(y) * alpha * 2.0f * slope,
           sum_lanes(radius) * alpha,
           {sum_lanes(color[0]) * alpha, sum_lanes(color[1]) * alpha, sum_lanes(color[2]) * alpha},
           by_opacity},
          Worth ? alpha * (alpha * sum_lanes(change) + 2.0f * by_opacity) : 0.0f};
}

template <int Channels, bool Worth>
void differentiate(const circles::DifferentiateTile& job) {
  Cell canvas[tile_cells];
  alignas(64) float through[tile_cells][cell_pixels];
  for (int cell = 0; cell < tile_cells; ++cell) {
    UNROLL
    for (int channel = 0; channel < Channels; ++channel) {
      for (int pixel = 0; pixel < cell_pixels; pixel += LANES) {
        store_vector(canvas[cell].plane[channel] + pixel,
                     job.base ? load_vector(job.base->cells[cell].plane[channel] + pixel)
                              : real(channel < 3 ? job.background[channel] : 1.0f));
      }
    }
  }

  Cell* tape = job.tape;
  for (int depth = 0; depth < job.stack.count; ++depth) {
    const Disc disc = local_disc(job.stack, depth);
    job.touched[depth] = touched_cells(disc);
    paint_disc<Channels, true>(disc, job.touched[depth], canvas, tape);
    tape += __builtin_popcountll(job.touched[depth]);
  }
  job.total->error = take_residual<Channels>(job, canvas, through);
  for (int depth = job.stack.count - 1; depth >= 0; --depth) {
    tape -= __builtin_popcountll(job.touched[depth]);
    job.slopes[depth] =
        lift_disc<Channels, Worth>(local_disc(job.stack, depth), job.touched[depth], tape, canvas, through);
  }

  real sums[3] = {0.0f, 0.0f, 0.0f};
  for (const Cell& cell : canvas) {
    UNROLL
    for (int channel = 0; channel < 3; ++channel) {
      for (int pixel = 0; pixel < cell_pixels; pixel += LANES)
        sums[channel] = sums[channel] + load_vector(cell.plane[channel] + pixel);
    }
  }
  for (int channel = 0; channel < 3; ++channel) job.total->background_downhill[channel] = sum_lanes(sums[channel]);
}

void differentiate_tile(const circles::DifferentiateTile& job) {
  if (job.has_alpha) {
    job.measure_worth ? differentiate<4, true>(job) : differentiate<4, false>(job);
  } else {
    job.measure_worth ? differentiate<3, true>(job) : differentiate<3, false>(job);
  }
}

void paint_tile(const circles::PaintTile& job) {
  for (int depth = 0; depth < job.stack.count; ++depth) {
    const Disc disc = local_disc(job.stack, depth);
    paint_disc<4, false>(disc, touched_cells(disc), job.canvas->cells, nullptr);
  }
}

KERNELS_END
