#include "anyrast/antialias.h"

#include <algorithm>
#include <utility>

#include "kernels/antialias/params.h"
#include "ops/mesh.h"

namespace anyrast {

DECLARE_LANE_KERNEL("antialias/topology_kernels.h", insert_edges, TopologyParams)
DECLARE_LANE_KERNEL("antialias/topology_kernels.h", join_edges, TopologyParams)
DECLARE_LANE_KERNEL("antialias/topology_kernels.h", match_edges, TopologyParams)
DECLARE_LANE_KERNEL("antialias/kernels.h", mark_shown, AntialiasParams)
DECLARE_LANE_KERNEL("antialias/kernels.h", find_silhouettes, AntialiasParams)
DECLARE_LANE_KERNEL("antialias/kernels.h", spread_silhouettes, AntialiasParams)
DECLARE_LANE_KERNEL("antialias/kernels.h", find_outlines, AntialiasParams)
DECLARE_LANE_KERNEL("antialias/kernels.h", antialias, AntialiasParams)
DECLARE_LANE_KERNEL("antialias/kernels.h", antialias_backward, AntialiasParams)

namespace {

/// `params` has the caller's buffers. The table gets room for the edges of `entered` triangles.
void build_topology(Job& job, kernels::TopologyParams params, std::int64_t triangles, std::int64_t entered) {
  // Unconnected triangles have three edges each.
  const std::int64_t slots = std::min<std::int64_t>(4 * entered + 1, INT32_MAX), words = slots * kernels::EDGE_WORDS;
  params.edges = job.scratch<int>(words, words);
  params.slots = static_cast<int>(slots);
  params.grid = job.flat_grid(1, triangles);
  job.launch(kernels::insert_edges, params);
  if (params.shown != nullptr) job.launch(kernels::join_edges, params);
  job.launch(kernels::match_edges, params);
}

/// Sets `params.topology` for the triangles that the images need.
void find_neighbours(Job& job, kernels::AntialiasParams& params, std::int64_t pixels) {
  const std::int64_t triangles = params.mesh.triangles;
  kernels::TopologyParams table{.tri = params.tri, .topology = job.scratch<int>(3 * triangles)};
  // Where triangles outnumber the pixels that could show them, most edges need not be looked up.
  if (3 * triangles > pixels) {
    table.shown = params.shown = job.scratch<std::uint8_t>(triangles, triangles);
    table.vertices = params.mesh.vertices;
    table.hints = job.scratch<int>(table.vertices, table.vertices);
    job.launch(kernels::mark_shown, params);
  }
  // No more triangles show than there are pixels, but a table too small for the vertices would miss the cache.
  const std::int64_t room = std::min(triangles, std::max<std::int64_t>(pixels, params.mesh.vertices));
  build_topology(job, table, triangles, room);
  params.topology = table.topology;
}

/// Fills `params.outlines`, by way of the triangles or of the pixels, whichever is less work.
void outline_pixels(Job& job, kernels::AntialiasParams params, std::int64_t pixels) {
  const std::int64_t poses = params.mesh.vertices_per_image != 0 ? params.grid.images : 1;
  if (poses * params.mesh.triangles > pixels) return job.launch(kernels::find_outlines, params);
  params.silhouettes = job.scratch<std::uint8_t>(poses * params.mesh.triangles);
  const kernels::Grid pixel_grid = std::exchange(params.grid, job.flat_grid(poses, params.mesh.triangles));
  job.launch(kernels::find_silhouettes, params);
  params.grid = pixel_grid;
  job.launch(kernels::spread_silhouettes, params);
}

kernels::AntialiasParams inputs(Job& job, const Images& images, const Array& color, const Array& pos, const Array& tri,
                                const Fragments& fragments, const Convention& convention) {
  kernels::AntialiasParams params{};
  params.mesh = position_sizes(job, pos, tri, images.count(), convention);
  params.grid = images.grid();
  params.viewport = viewport_of(images, convention);
  params.channels = static_cast<int>(color.shape[-1]);
  params.color = job.input<float>(color, "color");
  params.pos = job.input<float>(pos, "pos");
  params.tri = job.input<int>(tri, "tri");
  if (fragments.packed) {
    params.packed = job.input<float>(fragments.packed, "rast", images.with_channels(4));
  } else {
    params.triangle = job.input<int>(fragments.triangle, "triangle", images.shape());
    params.depth = job.input<float>(fragments.depth, "depth", images.shape());
  }
  return params;
}

}  // namespace

Array topology(const Array& tri, const Context& context) {
  Job job(context, "topology", tri.place);
  check_triangles(job, tri);
  const int* triangles = job.input<int>(tri, "tri");
  Array result;
  build_topology(job, {.tri = triangles, .topology = job.output<int>(result, tri.shape)}, tri.shape[0], tri.shape[0]);
  job.finish();
  return result;
}

Antialiased antialias(const Array& color, const Array& pos, const Array& tri, const Fragments& fragments,
                      const Array& topology, const Context& context, const Convention& convention) {
  Job job(context, "antialias", color.place);
  const Images images = Images::of_channels(job, color, "color");
  kernels::AntialiasParams params = inputs(job, images, color, pos, tri, fragments, convention);
  params.topology = job.optional_input<int>(topology, "topology", tri.shape);
  check_indices(job.operation(), tri, "pos", params.mesh.vertices, convention);
  const std::int64_t pixels = images.shape().elements();
  params.outlines = job.scratch<std::uint8_t>(pixels);
  if (!topology) find_neighbours(job, params, pixels);
  outline_pixels(job, params, pixels);

  Antialiased out;
  params.blended = job.output<float>(out.color, color.shape);
  params.crossings = job.output<std::uint8_t>(out.crossings, images.shape());
  job.launch(kernels::antialias, params, {{"channels", params.channels}});
  job.finish();
  return out;
}

AntialiasGradients antialias_backward(const Array& color, const Array& pos, const Array& tri,
                                      const Fragments& fragments, const Array& crossings, const Array& gradient,
                                      AntialiasWanted wanted, const Context& context, const Convention& convention) {
  Job job(context, "antialias", color.place);
  const Images images = Images::of_channels(job, color, "color");
  kernels::AntialiasParams params = inputs(job, images, color, pos, tri, fragments, convention);
  // The backward kernel only reads it: the field is writable for the forward one.
  params.crossings = const_cast<std::uint8_t*>(job.input<std::uint8_t>(crossings, "crossings", images.shape()));
  params.grad_blended = job.input<float>(gradient, "the gradient", color.shape);
  params.one_sided_midpoint = convention.one_sided_midpoint ? 1 : 0;
  params.damping = convention.crossing_damping;
  params.boost = wanted.boost;
  AntialiasGradients out;
  if (wanted.color) params.grad_color = job.output<float>(out.color, color.shape);
  if (wanted.pos) params.grad_pos = job.sum(out.pos, pos.shape);
  job.launch(kernels::antialias_backward, params, {{"channels", params.channels}});
  job.finish();
  return out;
}

}  // namespace anyrast
