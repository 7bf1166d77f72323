#pragma once

#include <algorithm>
#include <cstring>
#include <random>
#include <span>
#include <vector>

#include "anyrast/array.h"

namespace anyrast::testing {

template <class T>
Array array_of(const std::vector<T>& values, const Shape& shape) {
  Array array = Array::allocate(type_of<T>, shape);
  std::ranges::copy(values, array.as<T>());
  return array;
}

template <class T = float>
std::span<T> values_of(const Array& array) {
  return {array.as<T>(), static_cast<std::size_t>(array.shape.elements())};
}

inline Array filled(const Shape& shape, float value) {
  return array_of(std::vector<float>(shape.elements(), value), shape);
}

inline bool same_bits(const Array& a, const Array& b) {
  return a.shape == b.shape && (a.bytes() == 0 || std::memcmp(a.data, b.data, a.bytes()) == 0);
}

/// The same numbers on every platform, which the standard's distributions do not promise.
class Random {
 public:
  explicit Random(std::uint32_t seed) : engine_(seed) {}

  std::uint32_t bits() { return engine_(); }
  int below(int limit) { return static_cast<int>(bits() % limit); }
  float between(float low, float high) { return low + (high - low) * (static_cast<float>(bits() >> 8) * 0x1p-24F); }
  Array array(const Shape& shape, float low = -1, float high = 1) {
    Array array = Array::allocate(Type::float32, shape);
    for (float& value : values_of(array)) value = between(low, high);
    return array;
  }

 private:
  std::mt19937 engine_;
};

struct Mesh {
  Array pos, tri;
};

/// Two anticlockwise triangles that fill the image, at z = x / 2.
inline Mesh quad() {
  return {array_of<float>({-1, -1, -0.5, 1, 1, -1, 0.5, 1, 1, 1, 0.5, 1, -1, 1, -0.5, 1}, {4, 4}),
          array_of<int>({0, 1, 2, 0, 2, 3}, {2, 3})};
}

/// Unconnected triangles, of which some cross the near plane or lie behind the camera.
inline Mesh soup(Random& random, int triangles) {
  std::vector<float> pos;
  std::vector<int> tri;
  for (int triangle = 0; triangle < triangles; ++triangle) {
    const float x = random.between(-1, 1), y = random.between(-1, 1), size = triangle % 50 == 0 ? 1.5F : 0.1F;
    for (int corner = 0; corner < 3; ++corner) {
      for (const float centre : {x, y, 0.0F, 1.0F}) pos.push_back(centre + random.between(-size, size));
      tri.push_back(3 * triangle + corner);
    }
  }
  return {array_of(pos, {std::ssize(tri), 4}), array_of(tri, {triangles, 3})};
}

}  // namespace anyrast::testing
