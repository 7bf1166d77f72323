// What the CPU back end hands to a lane kernel. Plain data, as code for every instruction set includes it.
#pragma once

#include <cstdint>

namespace anyrast::cpu {

struct SumTerm {
  /// The address of the first float, with the number of floats, less one, in its two low bits.
  std::uintptr_t target;
  float values[4];
};

/// The terms from one chunk.
struct SumLog {
  SumTerm* begin;
  SumTerm* next;
  SumTerm* end;
};

void grow(SumLog& log);

/// Rows of a grid, counted over all its images.
struct Chunk {
  std::int64_t first_row;
  std::int64_t end_row;
  SumLog* log;
  bool streaming;
};

using LaneFunction = void(const void* params, const Chunk& chunk);

}  // namespace anyrast::cpu
