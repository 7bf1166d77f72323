#pragma once

#include <sstream>
#include <string>

#include "anyrast/array.h"
#include "anyrast/error.h"

namespace anyrast {

/// Its arguments written one after another.
template <class... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream text;
  const auto write = [&]<class Part>(const Part& part) {
    if constexpr (requires { anyrast::to_string(part); }) {
      text << anyrast::to_string(part);
    } else {
      text << part;
    }
  };
  (write(parts), ...);
  return text.str();
}

template <class... Parts>
[[noreturn]] void refuse(const char* operation, const Parts&... parts) {
  throw ArgumentError(message(operation, ": ", parts...));
}

}  // namespace anyrast
