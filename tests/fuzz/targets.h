#pragma once

#include <span>

#include "inputs.h"

namespace anyrast::testing {

/// Calls one operation, forward and backward. It may throw ArgumentError, and nothing else.
struct Target {
  const char* name;
  void (*run)(Inputs&);
};

std::span<const Target> targets();

}  // namespace anyrast::testing
