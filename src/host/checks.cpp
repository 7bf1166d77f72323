#include "host/checks.h"

#include <algorithm>
#include <cmath>

#include "anyrast/limits.h"

namespace anyrast {

void HostChecks::array(const std::string& name, const Array& array, Type type,
                       std::initializer_list<std::int64_t> shape) const {
  if (!array.place.is_host()) fail(name, " must be on the host, but is on ", array.place);
  if (array.type != type) fail(name, " must be ", type, ", but is ", array.type);
  const auto fits = [](std::int64_t expected, std::int64_t side) { return expected == any || expected == side; };
  if (!std::ranges::equal(shape, array.shape, fits)) {
    std::string sides;
    for (const std::int64_t side : shape) sides += ", " + (side == any ? "*" : std::to_string(side));
    fail(name, " must have shape [", sides.substr(2), "], but has ", array.shape);
  }
}

void HostChecks::coordinates(const std::string& name, const Array& array, std::int64_t columns) const {
  this->array(name, array, Type::float32, {any, columns});
  if (array.shape[0] > 3 * limits::host_faces) {
    fail(name, " has ", array.shape[0], " rows, but the limit is ", 3 * limits::host_faces);
  }
  for (std::int64_t i = 0, count = array.shape.elements(); i < count; ++i) {
    if (!std::isfinite(array.as<float>()[i])) fail(name, "[", i / columns, "] is not finite");
  }
}

void HostChecks::faces(const std::string& name, const Array& faces, std::int64_t rows, const std::string& target_name,
                       const Array& target) const {
  array(name, faces, Type::int32, {rows, 3});
  if (faces.shape[0] > limits::host_faces) {
    fail(name, " has ", faces.shape[0], " rows, but the limit is ", limits::host_faces);
  }
  for (std::int64_t i = 0; i < 3 * faces.shape[0]; ++i) {
    const std::int32_t vertex = faces.as<std::int32_t>()[i];
    if (vertex < 0 || vertex >= target.shape[0]) {
      fail(name, "[", i / 3, "] names vertex ", vertex, ", but ", target_name, " has ", target.shape[0]);
    }
  }
}

}  // namespace anyrast
