#include "anyrast/blocks.h"

#include <nanobind/stl/array.h>

#include "python/call.h"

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

nb::tuple paint(const Route& route, handle values, handle triangle) {
  Call call(route, "paint");
  const Array table = call.floats(values, "values"), ids = call.ints(triangle, "triangle");
  return call.results(call.run([&](const Context& context) { return blocks::paint(table, ids, context); }));
}

nb::tuple paint_gradients(const Route& route, handle values, handle triangle, handle grad, int /*needs*/) {
  Call call(route, "paint");
  const Array table = call.floats(values, "values"), ids = call.ints(triangle, "triangle"),
              gradient = call.floats(grad, "gradient");
  return call.results(
      call.run([&](const Context& context) { return blocks::paint_backward(table, ids, gradient, context); }), Array{});
}

nb::tuple march(const Route& route, handle cells, handle rays, std::int64_t height, std::int64_t width) {
  Call call(route, "march");
  const Array grid = call.floats(cells, "cells"), cameras = call.floats(rays, "rays");
  return call.results(
      call.run([&](const Context& context) { return blocks::march(grid, cameras, height, width, context); }));
}

nb::tuple march_gradients(const Route& route, handle cells, handle rays, handle grad, handle /*height*/,
                          handle /*width*/, int /*needs*/) {
  Call call(route, "march");
  const Array grid = call.floats(cells, "cells"), cameras = call.floats(rays, "rays"),
              gradient = call.floats(grad, "gradient");
  return call.results(
      call.run([&](const Context& context) { return blocks::march_backward(grid, cameras, gradient, context); }),
      Array{});
}

nb::tuple count_evidence(const Route& route, handle beliefs, handle rays, handle pixels, handle starts, handle colors,
                         float tolerance) {
  Call call(route, "count_evidence");
  const Array grid = call.floats(beliefs, "beliefs");
  const blocks::Observations seen{call.floats(rays, "rays"), call.ints(pixels, "pixels"), call.floats(starts, "starts"),
                                  call.floats(colors, "colors"), tolerance};
  const blocks::Evidence out =
      call.run([&](const Context& context) { return blocks::count_evidence(grid, seen, context); });
  return call.results(out.counts, out.likelihoods, out.starts);
}

void bind_blocks(nb::module_& core) {
  nb::module_ module = core.def_submodule("blocks");
  define(module, "build_mesh", build_mesh);
  define(module, "paint", paint);
  define(module, "paint_backward", paint_gradients);
  define(module, "march", march);
  define(module, "march_backward", march_gradients);
  define(module, "count_evidence", count_evidence);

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
