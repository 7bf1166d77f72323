#include "anyrast/blocks.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>

#include "anyrast/voxels.h"
#include "python/call.h"
#include "python/map_lookup.h"
#include "python/progress.h"

namespace anyrast::python {
namespace {

using nb::handle;

nb::tuple build_mesh(const Route& route, blocks::Cell grid_size, handle positions, handle shapes, handle movable,
                     handle solid_sides) {
  Call call(route, "blocks");
  const blocks::Blocks in{grid_size, call.host_ints(positions, "positions"), call.host_ints(shapes, "shapes"),
                          call.host_ints(movable, "movable"), call.host_ints(solid_sides, "solid_sides")};
  const blocks::Mesh mesh = call.run([&](const Context& /*context*/) { return blocks::build_mesh(in); });
  return call.results(mesh.vertices, mesh.vertex_blocks, mesh.triangles, mesh.face_blocks, mesh.face_sides, mesh.uvs);
}

nb::tuple voxelize(const Route& route, handle vertices, handle faces, handle uv, handle uv2, handle colors,
                   handle face_materials, handle materials, int size, bool solid, handle progress) {
  Call call(route, "voxelize");
  blocks::ColoredMesh mesh{
      call.floats(vertices, "vertices"), call.ints(faces, "faces"),     call.floats(uv, "uv"),
      call.floats(uv2, "uv2"),           call.floats(colors, "colors"), call.ints(face_materials, "face_materials")};
  for (const handle given : materials) {
    mesh.materials.push_back({lookup_of(call, given.attr("color")), lookup_of(call, given.attr("alpha"))});
    read(given, "alpha_cutoff", mesh.materials.back().alpha_cutoff);
    read(given, "uses_uv2", mesh.materials.back().uses_uv2);
  }
  const Progress report = progress_callback(progress);
  const blocks::Voxels voxels =
      call.run([&](const Context& /*context*/) { return blocks::voxelize(mesh, size, solid, report); });
  return nb::make_tuple(voxels.grid_size, call.result(voxels.positions), call.result(voxels.colors),
                        call.result(voxels.open_sides));
}

void bind_blocks(nb::module_& core) {
  nb::module_ module = core.def_submodule("blocks");
  define(module, "build_mesh", build_mesh);
  define(module, "voxelize", voxelize);

  nb::list sides;
  for (const blocks::Side& side : blocks::sides) sides.append(nb::make_tuple(side.normal, side.corners, side.uvs));
  module.attr("SIDES") = sides;
  module.attr("FACE_INDICES") = blocks::face_indices;
  module.attr("CUBE") = blocks::cube;
  module.attr("MAX_GRID_SIDE") = blocks::limits::grid_side;
  module.attr("MAX_BLOCKS") = blocks::limits::blocks;
  module.attr("MAX_CELLS") = blocks::limits::cells;
  module.attr("MAX_STATES") = blocks::limits::evidence_states;
}

const Binding binding(bind_blocks);

}  // namespace
}  // namespace anyrast::python
