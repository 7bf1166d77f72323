#pragma once

#include <stdexcept>

namespace anyrast {

/// An argument has the wrong shape, type, place or value. The message names the operation and the argument.
class ArgumentError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// A driver, a kernel compiler or a device is missing or has failed. The message names the call and the cause.
class BackendError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace anyrast
