#include "bake/surface.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <span>

namespace anyrast::baking {
namespace {

Bounds bounds_of(const Array& vertices) {
  Bounds bounds{{}, std::numeric_limits<float>::min()};
  for (int axis = 0; axis < 3; ++axis) {
    float low = std::numeric_limits<float>::max();
    float high = std::numeric_limits<float>::lowest();
    for (std::int64_t vertex = 0; vertex < vertices.shape[0]; ++vertex) {
      low = std::min(low, vertices.as<float>()[3 * vertex + axis]);
      high = std::max(high, vertices.as<float>()[3 * vertex + axis]);
    }
    bounds.low[axis] = low;
    bounds.extent = std::max(bounds.extent, double{high} - low);
  }
  return bounds;
}

std::span<const float> row_of(const Array& table, std::int64_t row) {
  const std::int64_t columns = table ? table.shape[1] : 0;
  return {table.as<float>() + columns * row, static_cast<std::size_t>(columns)};
}

std::uint64_t hash_of(std::span<const float> values, std::uint64_t hash) {
  for (const float value : values) {
    hash = (hash ^ std::bit_cast<std::uint32_t>(value + 0.0F)) * 0x9E3779B97F4A7C15U;  // -0 + 0 is +0
    hash ^= hash >> 32U;
  }
  return hash;
}

}  // namespace

std::vector<std::int32_t> weld(const Array& table, const Array& more) {
  constexpr std::int32_t vacant = -1;
  std::vector<std::int32_t> first(table.shape[0]);
  std::vector<std::int32_t> slots(std::bit_ceil(2 * first.size()), vacant);
  const auto same = [&](std::int32_t a, std::int32_t b) {
    return std::ranges::equal(row_of(table, a), row_of(table, b)) &&
           std::ranges::equal(row_of(more, a), row_of(more, b));
  };
  for (std::int32_t row = 0; row < std::ssize(first); ++row) {
    std::uint64_t slot = hash_of(row_of(more, row), hash_of(row_of(table, row), 0)) & (slots.size() - 1);
    while (slots[slot] != vacant && !same(slots[slot], row)) slot = (slot + 1) & (slots.size() - 1);
    if (slots[slot] == vacant) slots[slot] = row;
    first[row] = slots[slot];
  }
  return first;
}

Surface::Surface(const Array& vertices, const Array& faces)
    : corners_(faces.as<std::int32_t>()),
      face_count_(static_cast<std::int32_t>(faces.shape[0])),
      bounds_(bounds_of(vertices)),
      positions_(vertices.shape[0], Float4{0, 0, 0, 1}),
      welded_(weld(vertices)) {
  for (std::int64_t vertex = 0; vertex < vertices.shape[0]; ++vertex) {
    for (int axis = 0; axis < 3; ++axis) {
      const double coordinate = vertices.as<float>()[3 * vertex + axis];
      positions_[vertex][axis] = static_cast<float>((coordinate - bounds_.low[axis]) / bounds_.extent);
    }
  }
}

}  // namespace anyrast::baking
