// The lane language on a CPU. It is compiled once per instruction set, into the namespace INSTRUCTION_SET.
//
// Code compiled with it must call no inline function from outside that namespace, the standard library's included:
// the linker could keep that copy for everyone, and run it on a processor without these instructions.
#pragma once

#include "device/cpu/chunk.h"
#include "kernels/prelude/params.h"

#define KERNELS_BEGIN namespace anyrast::kernels::INSTRUCTION_SET {
#define KERNELS_END }
#define ALWAYS_INLINE __attribute__((always_inline))
#define DEVICE inline __attribute__((always_inline))
#define OUT_OF_LINE inline __attribute__((noinline))
#define UNROLL _Pragma("GCC unroll 4")

// clang-format off
#include "kernels/prelude/cpu_vectors.h"
#include "kernels/prelude/block.h"
#include "kernels/prelude/cpu_shuffles.h"
#include "kernels/prelude/cpu_gathers.h"
#include "kernels/prelude/cpu_memory.h"
#include "kernels/prelude/common.h"
#include "kernels/prelude/cpu_sums.h"
// clang-format on

KERNELS_BEGIN

DEVICE int row_length(const Grid& grid, int row) {
  return row + 1 < grid.height ? grid.width : static_cast<int>(grid.elements - static_cast<i64>(row) * grid.width);
}

DEVICE Lanes lanes_at(const Grid& grid, int image, int row, int column, bool streaming) {
  const int element = row * grid.width + column;
  return {image,
          row,
          lane_numbers() + column,
          lane_numbers() + element,
          static_cast<i64>(image) * grid.elements + element,
          lane_numbers() < row_length(grid, row) - column,
          static_cast<i64>(grid.images) * grid.elements,
          streaming};
}

// Calls `stage(params, lanes, index, state, sums)` for each index of a sequence, on every vector of a chunk. Each stage
// does a run of vectors before the next begins: the processor overlaps the rounds of a short loop, but not those of a
// long one. `channels` is the parameters' own, or zero to leave it variable.
template <int channels, class Params, class State, auto stage, int... indices>
OUT_OF_LINE void visit_chunk(const Params& shared, const cpu::Chunk& shared_chunk,
                             std::integer_sequence<int, indices...> /*stages*/) {
  // Private copies, which the compiler knows that no store changes.
  Params params = shared;
  const cpu::Chunk chunk = shared_chunk;
  if constexpr (channels > 0) params.channels = channels;
  const Grid& grid = params.grid;
  Sums sums{{}, chunk.log};
  constexpr int run = sizeof...(indices) > 1 ? 8 : 1;
  State states[run];
  for (i64 line = chunk.first_row; line < chunk.end_row; ++line) {
    const int image = static_cast<int>(line / grid.height), row = static_cast<int>(line % grid.height);
    for (int first = 0, length = row_length(grid, row); first < length; first += run * LANES) {
      const int vectors = run == 1 ? 1 : min(run, (length - first + LANES - 1) / LANES);
      const auto run_stage = [&]<int index>() ALWAYS_INLINE {
        for (int vector = 0; vector < vectors; ++vector) {
          const Lanes lanes = lanes_at(grid, image, row, first + vector * LANES, chunk.streaming);
          stage(&params, lanes, index, &states[vector], &sums);
        }
      };
      (run_stage.template operator()<indices>(), ...);
    }
  }
  finish_sums(&sums);
  finish_streaming();
}

// The usual numbers of channels have code of their own.
template <class Params, class State, int stages, auto stage>
DEVICE void run_kernel(const void* shared, const cpu::Chunk& chunk) {
  const Params& params = *static_cast<const Params*>(shared);
  constexpr std::make_integer_sequence<int, stages> indices;
  if constexpr (requires { params.channels; }) {
    if (params.channels == 2) return visit_chunk<2, Params, State, stage>(params, chunk, indices);
    if (params.channels == 3) return visit_chunk<3, Params, State, stage>(params, chunk, indices);
    if (params.channels == 4) return visit_chunk<4, Params, State, stage>(params, chunk, indices);
  }
  visit_chunk<0, Params, State, stage>(params, chunk, indices);
}

template <class Params, auto body>
DEVICE void only_stage(const Params* params, Lanes lanes, int /*stage*/, int* /*state*/, Sums* sums) {
  body(params, lanes, sums);
}

KERNELS_END

// An entry point that runs `body` on every element of the grid.
#define LANE_KERNEL(name, Params, body) LANE_KERNEL_IN_STAGES(name, Params, int, 1, (only_stage<Params, body>))

// The same for a body that is called once for each of its stages, which share a `State`.
#define LANE_KERNEL_IN_STAGES(name, Params, State, stages, body) \
  void name(const void* params, const cpu::Chunk& chunk) { run_kernel<Params, State, stages, body>(params, chunk); }
