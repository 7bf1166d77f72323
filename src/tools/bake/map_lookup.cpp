#include "tools/bake/map_lookup.h"

#include <algorithm>
#include <cmath>

#include "tools/bake/engine_formulas.h"

namespace anyrast::baking {
namespace {

float place_of(double coordinate, int count, TextureWrap wrap, bool pixelated) {
  if (wrap == TextureWrap::repeat) coordinate -= std::floor(coordinate);
  if (wrap == TextureWrap::mirror) coordinate = 1 - std::abs(coordinate - 2 * std::floor(coordinate / 2) - 1);
  coordinate = std::clamp(coordinate, 0.0, 1.0) * count;
  // A coordinate just below zero repeats to exactly one, past the last texel.
  return static_cast<float>(pixelated ? std::min(std::floor(coordinate), count - 1.0) : coordinate - 0.5);
}

}  // namespace

Float4 texel_of(const MapLookup& lookup, Double2 uv) {
  const Shape& shape = lookup.texture.shape;
  const std::array sides{static_cast<int>(shape[1]), static_cast<int>(shape[0])};
  const auto place = [&](int axis) {
    const float* row = &lookup.uv_transform[3 * axis];
    return place_of(row[0] * uv[0] + row[1] * uv[1] + row[2], sides[axis], lookup.wrap[axis], lookup.pixelated);
  };
  const std::array repeats{lookup.wrap[0] == TextureWrap::repeat, lookup.wrap[1] == TextureWrap::repeat};
  const std::int64_t channels = shape[2];
  return footprint_at(place(0), place(1), sides[0], sides[1], repeats).blend([&](std::int64_t index) {
    const std::uint8_t* texel = lookup.texture.as<std::uint8_t>() + channels * index;
    return channels == 1 ? Float4{} + static_cast<float>(*texel) : load3(texel, 0);
  });
}

double texel_density(const MapLookup& lookup) {
  if (!lookup.texture) return 0;
  const auto& matrix = lookup.uv_transform;
  return static_cast<double>(lookup.texture.shape[0] * lookup.texture.shape[1]) *
         std::abs(double{matrix[0]} * matrix[4] - double{matrix[1]} * matrix[3]);
}

}  // namespace anyrast::baking
