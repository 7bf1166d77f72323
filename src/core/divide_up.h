#pragma once

#include <cstdint>
#include <type_traits>

namespace anyrast {

/// How many parts of `size` cover `count`.
template <class Integer = std::int64_t>
constexpr Integer divide_up(std::type_identity_t<Integer> count, std::type_identity_t<Integer> size) {
  return (count + size - 1) / size;
}

}  // namespace anyrast
