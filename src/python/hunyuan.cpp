#include "anyrast/hunyuan.h"

#include <nanobind/ndarray.h>

#include <initializer_list>
#include <utility>
#include <vector>

#include "python/call.h"

namespace anyrast::python {
namespace {

/// A NumPy array that takes over `values`.
template <class T>
nb::object to_numpy(std::vector<T>& values, std::initializer_list<std::size_t> shape) {
  auto* held = new std::vector<T>(std::move(values));
  const nb::capsule owner(held, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  return nb::ndarray<nb::numpy, T>(held->data(), shape, owner).cast();
}

nb::tuple build_hierarchy(const Route& route, const nb::list& positions, const nb::list& normals, const nb::list& feats,
                          int levels, int resolution) {
  Call call(route, "build_hierarchy");
  std::array<hunyuan::LayeredView, 3> views;
  for (std::size_t view = 0; view < views.size(); ++view) {
    views[view] = {call.floats(positions[view], "positions"), call.floats(normals[view], "normals"),
                   call.floats(feats[view], "feats")};
  }
  auto result = call.run([&](const Context&) { return hunyuan::build_hierarchy(views, levels, resolution); });
  nb::list neighbours;
  nb::list parents;
  nb::list even;
  nb::list odd;
  for (hunyuan::HierarchyLevel& level : result.levels) {
    const std::size_t points = level.even_corners.size();
    neighbours.append(to_numpy(level.neighbours, {points, 9}));
    if (&level != &result.levels.back()) parents.append(to_numpy(level.parents, {points}));
    even.append(to_numpy(level.even_corners, {points}));
    odd.append(to_numpy(level.odd_corners, {points}));
  }
  const std::size_t points = result.real.size();
  const auto channels = static_cast<std::size_t>(views[0].features ? views[0].features.shape[3] : 0);
  return nb::make_tuple(to_numpy(result.positions, {points, 3}), to_numpy(result.real, {points}),
                        to_numpy(result.features, {points, channels}), neighbours, parents, even, odd);
}

/// Runs `hunyuan::color_vertices` or `hunyuan::inpaint_vertices`.
template <auto function>
nb::tuple inpaint(const Route& route, nb::handle texture, nb::handle mask, nb::handle positions, nb::handle uv,
                  nb::handle faces, nb::handle uv_faces, bool forward) {
  Call call(route, "vertex inpainting");
  const hunyuan::MaskedTexture image{call.floats(texture, "texture"), call.bytes(mask, "mask")};
  const hunyuan::TexturedMesh mesh{call.floats(positions, "vtx_pos"), call.floats(uv, "vtx_uv"),
                                   call.ints(faces, "pos_idx"), call.ints(uv_faces, "uv_idx")};
  const auto method = forward ? hunyuan::InpaintMethod::forward : hunyuan::InpaintMethod::smooth;
  const auto [colors, flags] = call.run([&](const Context&) { return function(image, mesh, method); });
  return call.results(colors, flags);
}

void bind_hunyuan(nb::module_& module) {
  define(module, "build_hierarchy", &build_hierarchy);
  define(module, "color_vertices", &inpaint<hunyuan::color_vertices>);
  define(module, "inpaint_vertices", &inpaint<hunyuan::inpaint_vertices>);
}

const Binding binding(bind_hunyuan);

}  // namespace
}  // namespace anyrast::python
