#include "anyrast/bake.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>

#include <vector>

#include "python/call.h"
#include "python/map_lookup.h"
#include "python/progress.h"

namespace anyrast::python {
namespace {

// The Python objects that these read are described in anyrast/bake/_native.py.

BakeMesh mesh_of(Call& call, nb::handle mesh) {
  return {call.floats(mesh.attr("vertices"), "vertices"), call.floats(mesh.attr("uv"), "uv"),
          call.ints(mesh.attr("faces"), "faces"), call.floats(mesh.attr("normals"), "normals")};
}

std::vector<BakeView> views_of(Call& call, nb::handle pictures) {
  std::vector<BakeView> views;
  for (const nb::handle picture : pictures) {
    BakeView& view = views.emplace_back();
    view.image = call.bytes(picture.attr("image"), "image");
    view.material = call.bytes(picture.attr("material"), "metallic_roughness");
    view.correction.warp = call.floats(picture.attr("warp"), "warp");
    read(picture, "matrix", view.matrix);
    read(picture, "weight", view.weight);
    read(picture, "gain", view.correction.gain);
  }
  return views;
}

BakeSource source_of(Call& call, nb::handle given) {
  BakeSource source{mesh_of(call, given.attr("mesh")), call.ints(given.attr("face_materials"), "face_materials")};
  read(given, "occlusion", source.occlusion);
  read(given, "same_faces", source.same_faces);
  for (const nb::handle given_map : given.attr("maps")) {
    SourceMap& map = source.maps.emplace_back();
    for (const nb::handle lookup : given_map.attr("materials")) map.materials.push_back(lookup_of(call, lookup));
    map.vertex_factors = call.floats(given_map.attr("vertex_factors"), "colors");
    read(given_map, "is_normal_map", map.is_normal_map);
  }
  return source;
}

nb::tuple bake_textures(const Route& route, nb::handle given_mesh, nb::handle pictures, nb::handle given_source,
                        int size, std::optional<float> margin, nb::handle progress) {
  Call call(route, "bake");
  const BakeMesh mesh = mesh_of(call, given_mesh);
  const std::vector<BakeView> views = views_of(call, pictures);
  const BakeSource source = given_source.is_none() ? BakeSource{} : source_of(call, given_source);
  const BakeOptions options{size, margin, progress_callback(progress), given_source.is_none() ? nullptr : &source};
  const Baked baked = call.run([&](const Context& context) { return bake(mesh, views, options, context); });
  nb::list maps;
  for (const Array& map : baked.maps) maps.append(call.result(map));
  return nb::make_tuple(call.result(baked.texture), call.result(baked.material), maps, call.result(baked.occlusion),
                        call.result(baked.face_materials), call.result(baked.seen), call.result(baked.unseen),
                        baked.seen_share, baked.conflict_share);
}

/// Returns `work(mesh, views, progress, context)`.
template <class Work>
auto on_views(Call& call, nb::handle given_mesh, nb::handle pictures, nb::handle progress, const Work& work) {
  const BakeMesh mesh = mesh_of(call, given_mesh);
  const std::vector<BakeView> views = views_of(call, pictures);
  const Progress report = progress_callback(progress);
  return call.run([&](const Context& context) { return work(mesh, views, report, context); });
}

nb::list check(const Route& route, nb::handle mesh, nb::handle pictures, nb::handle progress) {
  Call call(route, "bake");
  nb::list results;
  for (const auto& [zoom, shift, fits, belongs_to] : on_views(call, mesh, pictures, progress, check_views)) {
    results.append(nb::make_tuple(zoom, shift, fits, belongs_to));
  }
  return results;
}

nb::list match(const Route& route, nb::handle mesh, nb::handle pictures, nb::handle progress) {
  Call call(route, "bake");
  nb::list results;
  for (const auto& [gain, warp] : on_views(call, mesh, pictures, progress, match_views)) {
    results.append(nb::make_tuple(gain, call.result(warp)));
  }
  return results;
}

nb::object tangents(const Route& route, nb::handle given_mesh) {
  Call call(route, "corner_tangents");
  const BakeMesh mesh = mesh_of(call, given_mesh);
  return call.result(call.run([&](const Context&) { return corner_tangents(mesh); }));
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
  define(module, "bake", &bake_textures);
  define(module, "check_views", &check);
  define(module, "match_views", &match);
  define(module, "corner_tangents", &tangents);
  define(module, "fill_vertex_colors", &fill);
}

const Binding binding(bind_baking);

}  // namespace
}  // namespace anyrast::python
