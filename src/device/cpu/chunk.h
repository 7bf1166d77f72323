// What the CPU back end hands to a lane kernel. Plain data, as code for every instruction set includes it.
#pragma once

#include <cstdint>

namespace anyrast::cpu {

struct alignas(16) SumValues {
  float values[4];
};

/// The terms from one chunk, as two arrays.
struct SumLog {
  /// The address of each term's first float, with the number of floats, less one, in the two low bits.
  std::uint64_t* targets;
  SumValues* values;
  std::int64_t size;
  std::int64_t capacity;
  /// Bit n - 1 is set if some term has n floats.
  unsigned counts;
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
