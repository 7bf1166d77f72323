// The second log of a chunk. Plain data, as code for every instruction set includes it.
#pragma once

#include "kernels/prelude/cpu_chunk.h"

namespace anyrast::cpu {

/// What a chunk's `log` points to.
struct LogWithQuads : SumLog {
  /// The gradients of bilinear lookups in tables of three floats a row, one term for all four taps. Its values are the
  /// three gradients, the two fractions, and the bits of the distance in floats from the upper taps to the lower.
  /// Its target is the address of the upper left tap.
  SumLog quads;
};

}  // namespace anyrast::cpu
