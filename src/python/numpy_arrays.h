// Handing memory to NumPy without a copy.
#pragma once

#include <nanobind/ndarray.h>

#include <initializer_list>
#include <utility>
#include <vector>

#include "python/binding.h"

namespace anyrast::python {

/// Keeps `object` alive for as long as the capsule.
template <class Object>
nb::capsule owner_of(Object object) {
  return {new Object(std::move(object)), [](void* held) noexcept { delete static_cast<Object*>(held); }};
}

/// Without a `shape`, the array has one axis.
template <class T>
nb::object to_numpy(std::vector<T> values, std::initializer_list<std::size_t> shape = {}) {
  // NumPy takes a null pointer to mean that it should allocate.
  values.reserve(1);
  T* data = values.data();
  const std::size_t size = values.size();
  const nb::capsule owner = owner_of(std::move(values));
  using NumpyArray = nb::ndarray<nb::numpy, T>;
  return (shape.size() == 0 ? NumpyArray(data, {size}, owner) : NumpyArray(data, shape, owner)).cast();
}

}  // namespace anyrast::python
