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

template <class Params, void (*body)(const Params*, Lanes, Sums*)>
DEVICE void visit_chunk(const void* shared_params, const cpu::Chunk& chunk) {
  // A private copy, which the compiler knows that no store changes.
  const Params params = *static_cast<const Params*>(shared_params);
  const Grid& grid = params.grid;
  Sums sums{{}, chunk.log};
  for (i64 line = chunk.first_row; line < chunk.end_row; ++line) {
    const int image = static_cast<int>(line / grid.height), row = static_cast<int>(line % grid.height);
    for (int column = 0; column < row_length(grid, row); column += LANES) {
      body(&params, lanes_at(grid, image, row, column, chunk.streaming), &sums);
    }
  }
  for (const RunningSum& running : sums.running) log_running(chunk.log, running);
  finish_streaming();
}

KERNELS_END

// An entry point that runs `body` on every element of the grid.
#define LANE_KERNEL(name, Params, body) \
  void name(const void* params, const cpu::Chunk& chunk) { visit_chunk<Params, body>(params, chunk); }
