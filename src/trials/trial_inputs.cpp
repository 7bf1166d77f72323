#include "trials/trial_inputs.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "anyrast/rasterize.h"

namespace anyrast {
namespace {

enum Kind { noise_kind, gradient_kind, ramps_kind, integers_kind };

template <class T>
Array array_of(const std::vector<T>& values, const Shape& shape) {
  Array array = Array::allocate(type_of<T>, shape);
  std::ranges::copy(values, array.as<T>());
  return array;
}

void add_vertex(std::vector<float>& pos, float x, float y, float z, float w) {
  pos.insert(pos.end(), {x * w, y * w, z * w, w});
}

}  // namespace

// SplitMix64's finaliser. The standard library's distributions differ from one to the next.
float TrialInputs::random(std::int64_t index, int draw) const {
  std::uint64_t bits = (index + (std::uint64_t{seed_} << 48) + (std::uint64_t(draw) << 40) + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return static_cast<float>(bits >> 40) * 0x1p-24F;
}

template <class T, class Value>
Array TrialInputs::kept(const std::vector<double>& key, const Shape& shape, const Value& value_at) {
  std::vector<double> sized = key;
  sized.push_back(static_cast<double>(shape.elements()));
  Array& array = arrays_[sized];
  if (!array) {
    array = Array::allocate(type_of<T>, shape);
    for (std::int64_t index = 0; index < shape.elements(); ++index) array.as<T>()[index] = value_at(index);
  }
  return Array::view(array.as<T>(), shape);
}

Array TrialInputs::noise(const Shape& shape, int draw) {
  return kept<float>({noise_kind, double(draw)}, shape, [&](std::int64_t index) { return random(index, draw); });
}

Array TrialInputs::gradient(const Shape& shape, int draw) {
  constexpr int stretches = 7, first_draw = 100;
  return kept<float>({gradient_kind, double(draw)}, shape, [&](std::int64_t index) {
    return index * stretches / shape.elements() % 4 == 1 ? 0 : 2 * random(index, first_draw + draw) - 1;
  });
}

Array TrialInputs::ramps(std::int64_t channels, float low, float high) {
  return kept<float>({ramps_kind, low, high}, image(channels), [&](std::int64_t index) {
    const std::int64_t pixel = index / channels, channel = index % channels;
    const float across = static_cast<float>(pixel % width) / width;
    const float down = static_cast<float>(pixel / width) / (images * height);  // NOLINT(bugprone-integer-division)
    const float along = channel % 3 == 0 ? across : channel % 3 == 1 ? down : std::abs(across - down);
    return low + (high - low) * (0.96F * along + 0.04F * random(index, 0));
  });
}

Array TrialInputs::integers(const Shape& shape, int low, int high) {
  return kept<std::int32_t>({integers_kind, double(low), double(high)}, shape, [&](std::int64_t index) {
    return low + static_cast<int>(random(index / 3, 0) * static_cast<float>(high - low));
  });
}

const TrialInputs::Drawn& TrialInputs::sheet(int cells) {
  Drawn& drawn = sheets_[cells];
  if (drawn.pos) return drawn;
  std::vector<float> pos;
  const auto jitter = [&](int draw) { return random(std::ssize(pos), draw) - 0.5F; };
  for (std::int64_t pose = 0; pose < images; ++pose) {
    add_vertex(pos, -1.3F, -0.7F + jitter(0) / 4, 0.8F, 2.0F);
    add_vertex(pos, 0.9F, -0.8F + jitter(0) / 4, -0.3F, 1.0F);
    add_vertex(pos, -0.2F + jitter(0) / 4, 0.9F, 0.5F, 1.5F);
    add_vertex(pos, 0.1F + jitter(0) / 4, 0.7F, 0.9F, 3.0F);
    add_vertex(pos, 0.95F, 0.85F + jitter(0) / 4, 0.7F, 1.2F);
    add_vertex(pos, 0.5F + jitter(0) / 4, -1.1F, -1.6F, 0.6F);
    for (int row = 0; row <= cells; ++row) {
      for (int column = 0; column <= cells; ++column) {
        const float u = (static_cast<float>(column) + jitter(0) / 2) / static_cast<float>(cells);
        const float v = (static_cast<float>(row) + jitter(1) / 2) / static_cast<float>(cells);
        add_vertex(pos, -0.85F + 1.1F * u + 0.3F * v, -0.5F - 0.3F * u + 1.3F * v, -0.4F + 0.8F * u + jitter(2) / 8,
                   1.3F + jitter(3) / 2);
      }
    }
  }
  std::vector<std::int32_t> tri{0, 1, 2, 3, 4, 5};
  const int first = static_cast<int>(tri.size());
  for (int cell = 0; cell < cells * cells; ++cell) {
    const int above = first + cell + cell / cells, below = above + cells + 1;
    tri.insert(tri.end(), {above, above + 1, below, above + 1, below + 1, below});
  }
  drawn.pos = array_of(pos, {images, std::ssize(pos) / (4 * images), 4});
  drawn.tri = array_of(tri, {std::ssize(tri) / 3, 3});
  drawn.fragments =
      rasterize(drawn.pos, drawn.tri, {.height = height, .width = width, .derivatives = true, .packed = true},
                {.backend = Backend::cpu});
  return drawn;
}

const TrialInputs::Mesh& TrialInputs::rivals(int triangles) {
  Mesh& mesh = rivals_[triangles];
  if (mesh.pos) return mesh;
  std::vector<float> pos;
  for (int index = 0; index < triangles; ++index) {
    const bool crowded = index % 3 == 0;
    const bool is_huge = index % 50 == 1;
    const float size = is_huge ? 5000 : crowded ? 0.6F : 0.03F * static_cast<float>(1 << index % 7);
    const float spread = crowded ? 0.2F : 2;
    const float left = spread * random(index, 0) - 0.9F, top = spread * random(index, 1) - 0.9F;
    for (int corner = 3 * index; corner < 3 * index + 3; ++corner) {
      const float x = left + size * (random(corner, 2) - 0.5F), y = top + size * (random(corner, 3) - 0.5F);
      // By their larger roundings the huge ones would hide all others, so they are in front only on the right.
      const float behind = is_huge ? 0.02F * (0.5F - x) : 0;
      add_vertex(pos, x, y, 0.83F * x + 0.29F * y - 0.11F + behind, 0.5F + 2 * random(corner, 4));
    }
  }
  std::vector<std::int32_t> tri(std::size_t{3} * triangles);
  std::iota(tri.begin(), tri.end(), 0);
  mesh = {array_of(pos, {std::ssize(tri), 4}), array_of(tri, {triangles, 3})};
  return mesh;
}

}  // namespace anyrast
