#pragma once

#include <string>

#include "anyrast/array.h"

namespace anyrast {

/// An environment variable's present value in UTF-8, or "" if it is unset.
std::string environment(const char* name);

/// A positive number that changes in the child of a `fork`. A driver's threads do not follow it there, so what was
/// made under another number must be left alone.
unsigned process_generation();

/// Throws BackendError unless this is still the process in which `backend` started, under `generation`.
void refuse_after_fork(Backend backend, unsigned generation);

}  // namespace anyrast
