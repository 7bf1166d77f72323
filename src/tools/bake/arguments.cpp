#include "tools/bake/arguments.h"

#include <algorithm>
#include <cmath>

namespace anyrast::baking {
namespace {

bool all_finite(const auto& values) {
  return std::ranges::all_of(values, [](auto value) { return std::isfinite(value); });
}

void check_rows(const HostChecks& checks, const std::string& name, const Array& values, const BakeMesh& mesh,
                int columns) {
  if (!values) return;
  checks.array(name, values, Type::float32, {mesh.vertices.shape[0], columns});
  checks.coordinates(name, values, columns);
}

void check_image(const HostChecks& checks, const std::string& name, const Array& image) {
  checks.array(name, image, Type::uint8, {any, any, any});
  const Shape& shape = image.shape;
  if (shape.elements() == 0 || std::max(shape[0], shape[1]) > max_picture_side || shape[2] < 3 || shape[2] > 4) {
    checks.fail(name, " has shape ", shape, ", but needs 3 or 4 channels and sides from 1 to ", max_picture_side);
  }
}

void check_correction(const HostChecks& checks, const std::string& name, const ViewCorrection& correction) {
  if (!std::ranges::all_of(correction.gain, [](float gain) { return gain >= 0 && gain <= 255; })) {
    checks.fail(name, ".gain must be from 0 to 255");
  }
  const Array& warp = correction.warp;
  if (!warp) return;
  checks.array(name + ".warp", warp, Type::float32, {any, any, 2});
  if (warp.shape.elements() == 0 || std::max(warp.shape[0], warp.shape[1]) > max_picture_side ||
      !all_finite(std::span(warp.as<float>(), warp.shape.elements()))) {
    checks.fail(name, ".warp must be finite, with sides from 1 to ", max_picture_side);
  }
}

}  // namespace

void check_lookup(const HostChecks& checks, const std::string& name, const MapLookup& lookup) {
  if (!all_finite(lookup.factor) || !all_finite(lookup.uv_transform))
    checks.fail(name, " has a number that is not finite");
  if (!lookup.texture) return;
  checks.array(name, lookup.texture, Type::uint8, {any, any, any});
  const Shape& shape = lookup.texture.shape;
  if (shape.elements() == 0 || std::max(shape[0], shape[1]) > max_picture_side || shape[2] == 2 || shape[2] > 4) {
    checks.fail(name, " has shape ", shape, ", but needs 1, 3 or 4 channels and sides from 1 to ", max_picture_side);
  }
}

void check_mesh(const HostChecks& checks, const BakeMesh& mesh, const std::string& prefix) {
  checks.coordinates(prefix + "vertices", mesh.vertices, 3);
  check_rows(checks, prefix + "uv", mesh.uv, mesh, 2);
  check_rows(checks, prefix + "normals", mesh.normals, mesh, 3);
  checks.faces(prefix + "faces", mesh.faces, any, prefix + "vertices", mesh.vertices);
}

void check_pictures(const HostChecks& checks, std::span<const BakeView> views) {
  for (std::size_t i = 0; i < views.size(); ++i) {
    const BakeView& view = views[i];
    const std::string name = "pictures[" + std::to_string(i) + "]";
    check_image(checks, name + ".image", view.image);
    if (!all_finite(view.matrix)) checks.fail(name, ".matrix is not finite");
    if (!std::isfinite(view.weight) || view.weight <= 0) checks.fail(name, ".weight must be a positive number");
    check_correction(checks, name, view.correction);
    if (bool{view.material} != bool{views[0].material}) {
      checks.fail("either all pictures must have a metallic-roughness view, or none");
    }
    if (!view.material) continue;
    check_image(checks, name + ".material", view.material);
    checks.array(name + ".material", view.material, Type::uint8, {view.image.shape[0], view.image.shape[1], any});
  }
}

void check_source(const HostChecks& checks, const BakeSource& source, const BakeMesh& mesh) {
  if (!mesh.normals) checks.fail("baking from a source needs the mesh's normals");
  check_mesh(checks, source.mesh, "source.");
  const std::int64_t faces = source.mesh.faces.shape[0];
  if (faces == 0) checks.fail("the source has no face");
  if (source.same_faces && faces != mesh.faces.shape[0]) checks.fail("the source does not have the mesh's faces");
  std::int32_t last_material = 0;
  if (source.face_materials) {
    checks.array("source.face_materials", source.face_materials, Type::int32, {faces});
    const auto [first, last] = std::ranges::minmax(std::span(source.face_materials.as<std::int32_t>(), faces));
    if (first < 0) checks.fail("source.face_materials names material ", first);
    last_material = last;
  }
  for (std::size_t i = 0; i < source.maps.size(); ++i) {
    const SourceMap& map = source.maps[i];
    const std::string name = "source.maps[" + std::to_string(i) + "]";
    if (last_material >= std::ssize(map.materials)) checks.fail(name, " lacks material ", last_material);
    check_rows(checks, name + ".vertex_factors", map.vertex_factors, source.mesh, 3);
    for (const MapLookup& lookup : map.materials) {
      check_lookup(checks, name, lookup);
      if (lookup.texture && !source.mesh.uv) checks.fail(name, " has a texture, but the source has no UVs");
      if (lookup.texture && map.is_normal_map && !source.mesh.normals) checks.fail(name, " needs the source's normals");
    }
  }
}

}  // namespace anyrast::baking
