#include "ops/self_check.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "anyrast/error.h"
#include "anyrast/interpolate.h"
#include "anyrast/rasterize.h"

namespace anyrast {
namespace {

constexpr std::int64_t height = 24;
constexpr std::int64_t width = 40;
constexpr int small_triangles = 32;
// As a share of an array's largest value. Sums differ by their order, and a GPU fuses some products.
constexpr float tolerance = 1e-3F;

thread_local Gpu* under_check = nullptr;

struct Checking {
  explicit Checking(Gpu& gpu) { under_check = &gpu; }
  ~Checking() { under_check = nullptr; }
  Checking(const Checking&) = delete;
  Checking& operator=(const Checking&) = delete;
};

// Two large triangles that cut through each other, one of which also crosses the near plane, and rows of small ones.
// Each size takes its own way through a GPU's rasterizer.
std::vector<float> corners() {
  std::vector<float> values;
  const auto add = [&](float x, float y, float z, float w) { values.insert(values.end(), {x * w, y * w, z * w, w}); };
  add(-1.3F, -0.9F, 0.8F, 2.0F);
  add(0.9F, -0.8F, 0.1F, 1.0F);
  add(-0.2F, 1.2F, 0.5F, 1.5F);
  add(-0.9F, 0.7F, 0.9F, 3.0F);
  add(0.95F, 0.85F, 0.7F, 1.2F);
  add(0.3F, -1.1F, -1.6F, 0.6F);
  for (int i = 0; i < small_triangles; ++i) {
    const int row = i / 8;
    const float x = -0.93F + (0.23F * static_cast<float>(i % 8));
    const float y = -0.9F + (0.47F * static_cast<float>(row));
    add(x, y, -0.5F, 1.0F);
    add(x + 0.19F, y + 0.04F, 0.2F, 1.3F);
    add(x + 0.06F, y + 0.27F, 0.6F, 1.7F);
  }
  return values;
}

Array uneven_values(const Shape& shape) {
  Array array = Array::allocate(Type::float32, shape);
  for (std::int64_t i = 0; i < shape.elements(); ++i) array.as<float>()[i] = static_cast<float>(i * 7 % 13) - 4;
  return array;
}

[[noreturn]] void disagree(const std::string& what, std::size_t index, const std::string& found,
                           const std::string& expected) {
  throw BackendError("it gives wrong answers (in a test scene, " + what + "[" + std::to_string(index) + "] is " +
                     found + " instead of " + expected + "). Update its driver, or set ANYRAST_BACKEND=cpu");
}

template <class T>
void compare(const char* what, const Array& found, const Array& expected) {
  const std::span<const T> wanted(expected.as<T>(), expected.shape.elements());
  T allowed = 0;
  if constexpr (std::is_floating_point_v<T>) {
    for (const T value : wanted) allowed = std::max(allowed, tolerance * std::abs(value));
  }
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const T value = found.as<T>()[i];
    const bool agrees = value >= wanted[i] - allowed && value <= wanted[i] + allowed;
    if (!agrees) disagree(what, i, std::to_string(value), std::to_string(wanted[i]));
  }
}

}  // namespace

Gpu* gpu_under_check() { return under_check; }

void check_against_cpu(Gpu& gpu) {
  const std::vector<float> positions = corners();
  const std::int64_t vertices = std::ssize(positions) / 4;
  std::vector<std::int32_t> indices(vertices);
  std::iota(indices.begin(), indices.end(), 0);
  const Array pos = Array::view(positions.data(), {vertices, 4});
  const Array tri = Array::view(indices.data(), {vertices / 3, 3});
  const Array attr = uneven_values({vertices, 3});
  const Interpolated value_gradient{.value = uneven_values({height, width, 3})};

  const Checking checking(gpu);
  const auto on_both = [&](const auto& operation) {
    return std::pair{operation(Context{.backend = gpu.info().backend}), operation(Context{.backend = Backend::cpu})};
  };
  const auto drawn =
      on_both([&](const Context& context) { return rasterize(pos, tri, {.height = height, .width = width}, context); });
  const Fragments& fragments = drawn.second;
  compare<std::int32_t>("triangle", drawn.first.triangle, fragments.triangle);
  compare<float>("barycentrics", drawn.first.barycentrics, fragments.barycentrics);
  compare<float>("depth", drawn.first.depth, fragments.depth);

  const auto blended = on_both([&](const Context& context) { return interpolate(attr, tri, fragments, context); });
  compare<float>("the interpolated value", blended.first.value, blended.second.value);

  const auto gradients = on_both(
      [&](const Context& context) { return interpolate_backward(attr, tri, fragments, value_gradient, {}, context); });
  const Fragments& fragment_gradients = gradients.second.fragments;
  compare<float>("the gradient of attr", gradients.first.attr, gradients.second.attr);
  compare<float>("the gradient of barycentrics", gradients.first.fragments.barycentrics,
                 fragment_gradients.barycentrics);

  const auto moved = on_both([&](const Context& context) {
    return rasterize_backward(pos, tri, fragments.triangle, fragment_gradients, context);
  });
  compare<float>("the gradient of pos", moved.first, moved.second);
}

}  // namespace anyrast
