#include "anyrast/hunyuan.h"

#include <utility>

#include "python/call.h"
#include "python/numpy_arrays.h"

namespace anyrast::python {
namespace {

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
    neighbours.append(to_numpy(std::move(level.neighbours), {points, hunyuan::neighbours_per_point}));
    if (&level != &result.levels.back()) parents.append(to_numpy(std::move(level.parents)));
    even.append(to_numpy(std::move(level.even_corners)));
    odd.append(to_numpy(std::move(level.odd_corners)));
  }
  const std::size_t points = result.real.size();
  const auto channels = static_cast<std::size_t>(views[0].features ? views[0].features.shape[3] : 0);
  return nb::make_tuple(to_numpy(std::move(result.positions), {points, 3}), to_numpy(std::move(result.real)),
                        to_numpy(std::move(result.features), {points, channels}), neighbours, parents, even, odd);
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
