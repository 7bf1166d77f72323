// What the CPU back end hands to a lane kernel. Plain data, as code for every instruction set includes it.
#pragma once

#include <cstdint>

namespace anyrast::cpu {

struct SumTerm {
  /// The address of the first float, with the number of floats, less one, in its two low bits.
  std::uintptr_t target;
  float values[4];
};

/// The terms from one chunk, split by address so that several threads can add them.
struct SumLog {
  struct Stripe {
    SumTerm* begin;
    SumTerm* next;
    SumTerm* end;
  };
  static constexpr int most_stripes = 16;
  static constexpr int stripe_shift = 10;

  Stripe stripes[most_stripes];
  unsigned stripe_mask;
};

void grow(SumLog::Stripe& stripe);

/// Rows of a grid, counted over all its images.
struct Chunk {
  std::int64_t first_row;
  std::int64_t end_row;
  SumLog* log;
  bool streaming;
};

using LaneFunction = void(const void* params, const Chunk& chunk);

}  // namespace anyrast::cpu
