#include "anyrast/bake.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>

#include <vector>

#include "python/call.h"

namespace anyrast::python {
namespace {

/// Each of `pictures` is (image, 16 numbers, weight).
nb::tuple bake_texture(const Route& route, nb::handle vertices, nb::handle uv, nb::handle faces,
                       const nb::list& pictures, int size, std::optional<float> margin, nb::handle progress) {
  Call call(route, "bake");
  const BakeMesh mesh{call.floats(vertices, "vertices"), call.floats(uv, "uv"), call.ints(faces, "faces")};
  std::vector<BakeView> views;
  for (const nb::handle picture : pictures) {
    views.push_back(
        {call.bytes(picture[0], "image"), nb::cast<std::array<double, 16>>(picture[1]), nb::cast<float>(picture[2])});
  }
  const auto report = [&](const char* step, int done, int total) {
    const nb::gil_scoped_acquire acquired;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress.is_none()) progress(step, done, total);
  };
  const Baked baked =
      call.run([&](const Context& context) { return bake(mesh, views, {size, margin, report}, context); });
  return nb::make_tuple(call.result(baked.texture), call.result(baked.seen), baked.seen_share, baked.conflict_share);
}

nb::object fill(const Route& route, nb::handle vertices, nb::handle faces, nb::handle colors, nb::handle seen) {
  Call call(route, "fill_vertex_colors");
  const Array positions = call.floats(vertices, "vertices");
  const Array corners = call.ints(faces, "faces");
  const Array known = call.floats(colors, "colors");
  const Array flags = call.bytes(seen, "seen");
  return call.result(call.run([&](const Context&) { return fill_vertex_colors(positions, corners, known, flags); }));
}

void bind_baking(nb::module_& module) {
  module.attr("max_bake_size") = max_bake_size;
  define(module, "bake", &bake_texture);
  define(module, "fill_vertex_colors", &fill);
}

const Binding binding(bind_baking);

}  // namespace
}  // namespace anyrast::python
