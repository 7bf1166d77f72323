#include "ops/self_check.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "anyrast/error.h"
#include "anyrast/interpolate.h"
#include "anyrast/rasterize.h"
#include "device/cpu/thread_pool.h"

namespace anyrast {
namespace {

constexpr std::int64_t height = 24;
constexpr std::int64_t width = 40;
constexpr int small_triangles = 32;
constexpr std::int64_t vertices = std::int64_t{3} * (2 + small_triangles);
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

struct Results {
  Fragments drawn;
  Interpolated blended;
  InterpolateGradients gradients;
  Array pos_gradient;
};

class Scene {
 public:
  // A stage is the work of one GPU program.
  static constexpr int stages = 3;

  Scene() { std::iota(indices_.begin(), indices_.end(), 0); }

  // Fills in one stage's part of `out`, from the earlier stages' results in `given`.
  void run(std::int64_t stage, const Context& context, const Results& given, Results& out) const {
    const Array pos = Array::view(positions_.data(), {vertices, 4});
    const Array tri = Array::view(indices_.data(), {vertices / 3, 3});
    if (stage == 0) {
      out.drawn = rasterize(pos, tri, {.height = height, .width = width}, context);
    } else if (stage == 1) {
      out.blended = interpolate(attr_, tri, given.drawn, context);
      out.gradients = interpolate_backward(attr_, tri, given.drawn, {.value = value_gradient_}, {}, context);
    } else {
      out.pos_gradient = rasterize_backward(pos, tri, given.drawn.triangle, given.gradients.fragments, context);
    }
  }

 private:
  std::vector<float> positions_ = corners();
  std::vector<std::int32_t> indices_ = std::vector<std::int32_t>(vertices);
  Array attr_ = uneven_values({vertices, 3});
  Array value_gradient_ = uneven_values({height, width, 3});
};

}  // namespace

Gpu* gpu_under_check() { return under_check; }

void check_against_cpu(Gpu& gpu) {
  const Scene scene;
  Results expected;
  for (int stage = 0; stage < Scene::stages; ++stage) scene.run(stage, {.backend = Backend::cpu}, expected, expected);

  // Compiling is most of a first call's time, and NVRTC does it side by side. hipRTC takes turns.
  const Backend backend = gpu.info().backend;
  Results found;
  cpu::parallel_for(Scene::stages, backend == Backend::cuda ? cpu::thread_count() : 1,
                    [&](std::int64_t stage, int /*worker*/) {
                      const Checking checking(gpu);
                      scene.run(stage, {.backend = backend}, expected, found);
                    });

  compare<std::int32_t>("triangle", found.drawn.triangle, expected.drawn.triangle);
  compare<float>("barycentrics", found.drawn.barycentrics, expected.drawn.barycentrics);
  compare<float>("depth", found.drawn.depth, expected.drawn.depth);
  compare<float>("the interpolated value", found.blended.value, expected.blended.value);
  compare<float>("the gradient of attr", found.gradients.attr, expected.gradients.attr);
  compare<float>("the gradient of barycentrics", found.gradients.fragments.barycentrics,
                 expected.gradients.fragments.barycentrics);
  compare<float>("the gradient of pos", found.pos_gradient, expected.pos_gradient);
}

}  // namespace anyrast
