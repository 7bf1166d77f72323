#include "ops/outlines.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include "anyrast/antialias.h"

namespace anyrast {

DECLARE_LANE_KERNEL("outlines/topology_kernels.h", hash_places, TopologyParams)
DECLARE_LANE_KERNEL("outlines/topology_kernels.h", balance_edges, TopologyParams)
DECLARE_LANE_KERNEL("outlines/topology_kernels.h", mark_suspects, TopologyParams)
DECLARE_LANE_KERNEL("outlines/topology_kernels.h", insert_edges, TopologyParams)
DECLARE_LANE_KERNEL("outlines/topology_kernels.h", match_edges, TopologyParams)
DECLARE_LANE_KERNEL("outlines/kernels.h", list_silhouettes, OutlineParams)
DECLARE_LANE_KERNEL("outlines/kernels.h", survey_pixels, OutlineParams)
DECLARE_LANE_KERNEL("outlines/kernels.h", trace_silhouettes, OutlineParams)
DECLARE_LANE_KERNEL("edge_gradients/kernels.h", mark_borders, EdgeGradientParams)
DECLARE_LANE_KERNEL("edge_gradients/kernels.h", edge_gradients, EdgeGradientParams)
DECLARE_LANE_KERNEL("antialias/kernels.h", copy_image, CopyParams)

namespace {

/// Fills `table.topology`, only at the suspects if it has those.
void match_edges(Job& job, kernels::TopologyParams table) {
  const std::int64_t words = std::int64_t{table.mesh.triangles} * kernels::WORDS_PER_TRIANGLE;
  table.edges = job.scratch<int>(words, table.suspects != nullptr ? 0 : words);
  table.grid = job.flat_grid(1, table.mesh.triangles);
  if (table.suspects != nullptr) {
    const std::int64_t balances = std::int64_t{table.mesh.vertices} + 1;
    table.balances = job.scratch<int>(balances, balances);
    job.launch(kernels::balance_edges, table);
    job.launch(kernels::mark_suspects, table);
  }
  job.launch(kernels::insert_edges, table);
  job.launch(kernels::match_edges, table);
}

/// Sets `params.topology` for the edges that may be silhouettes.
void find_neighbours(Job& job, kernels::OutlineParams& params) {
  const std::int64_t triangles = params.mesh.triangles;
  kernels::TopologyParams table{.pos = params.pos,
                                .tri = params.tri,
                                .topology = job.scratch<int>(3 * triangles),
                                .mesh = params.mesh,
                                .poses = params.poses};
  if (params.like_nvdiffrast == 0) {
    table.places = job.scratch<int>(params.mesh.vertices);
    table.grid = job.flat_grid(1, params.mesh.vertices);
    job.launch(kernels::hash_places, table);
  }
  // In a small mesh, or in many poses, too many edges are suspects to pay for two more launches.
  constexpr std::int64_t fewest_triangles = 2048, most_poses = 4;
  if (triangles >= fewest_triangles && params.poses <= std::min(most_poses, kernels::poses_in_reach(params.mesh)))
    table.suspects = job.scratch<std::uint8_t>(triangles);
  match_edges(job, table);
  params.topology = table.topology;
  params.suspects = table.suspects;
}

/// Only the device knows how long the silhouettes are, so they get a lane for every few pixels.
kernels::Grid tracing_grid(const Images& images, std::int64_t partitions) {
  constexpr std::int64_t pixels_per_lane = 8, most_warps = 128, warp = kernels::GROUP_WIDTH;
  const std::int64_t warps = images.height() * images.width() / (pixels_per_lane * warp * partitions);
  return Job::image_grid(images.count(), partitions, warp * std::clamp<std::int64_t>(warps, 1, most_warps));
}

/// Fills in `params` for a survey of the pixels, which is needed if it gets `shown`. False if there can be no outline.
bool start_search(Job& job, const Images& images, const Convention& convention, kernels::OutlineParams& params) {
  params.layout = crossing_layout(images, params.mesh);
  const std::int64_t triangles = params.mesh.triangles;
  if (params.layout.pixels == 0 || triangles == 0 || params.mesh.vertices == 0) return false;
  params.grid = images.grid();
  params.viewport = viewport_of(images, convention);
  params.images = static_cast<int>(images.count());
  params.partitions = static_cast<int>(divide_up(triangles, kernels::PARTITION_TRIANGLES));
  params.long_edge_bits = job.gpu() != nullptr ? 5 : 3;
  params.near_limit = convention.near_limit;
  params.far_limit = convention.far_limit;
  params.poses = params.mesh.vertices_per_image != 0 ? params.images : 1;
  const std::int64_t poses = params.poses;
  find_neighbours(job, params);

  // In a soup every edge is a silhouette. With enough triangles, most are hidden.
  params.is_soup = params.mesh.vertices > 2 * triangles && triangles >= 64 ? 1 : 0;
  if (params.like_nvdiffrast == 0 || params.is_soup != 0 || poses < images.count()) {
    const std::int64_t words = images.count() * kernels::SHOWN_WORDS + divide_up(params.is_soup * poses * triangles, 4);
    params.shown = job.scratch<int>(words, words);
  }
  return true;
}

void finish_search(Job& job, const Images& images, kernels::OutlineParams params) {
  const std::int64_t poses = params.poses, triangles = params.mesh.triangles;
  const std::int64_t counts = poses * params.partitions * kernels::EDGE_LENGTHS;
  params.list = job.scratch<int>(3 * poses * triangles);
  params.counts = job.scratch<int>(counts, counts);
  // A CPU locates each vertex once for several poses.
  const std::int64_t at_once = job.gpu() == nullptr ? 8 : 1;
  params.poses_at_once = static_cast<int>(std::min(at_once, kernels::poses_in_reach(params.mesh)));
  params.grid = job.flat_grid(divide_up(poses, params.poses_at_once), triangles);
  job.launch(kernels::list_silhouettes, params, {{"like_nvdiffrast", params.like_nvdiffrast}, {"poses_at_once", 1}});
  params.grid = tracing_grid(images, params.partitions);
  job.launch(kernels::trace_silhouettes, params, {{"like_nvdiffrast", params.like_nvdiffrast}});
}

struct Topology final : Operation {
  Input<int> tri{this, "tri"};
  Output<int> topology{this, "topology"};

  Topology() : Operation("topology") {}

  void plan() override {
    check_triangles(tri);
    topology.plan({tri.side(0), 3});
  }
  void run(Job& job) override {
    const kernels::MeshSizes mesh{.triangles = static_cast<int>(tri.shape[0])};
    match_edges(job, {.tri = tri.read(job), .topology = topology.write(job), .mesh = mesh});
  }
};

const Registration<Topology> registration;

}  // namespace

kernels::CrossingLayout crossing_layout(const Images& images, const kernels::MeshSizes& mesh) {
  return {images.shape().elements(), static_cast<int>(images.width()), static_cast<int>(images.height()),
          static_cast<int>(std::bit_width(3U * static_cast<unsigned>(mesh.triangles)))};
}

kernels::Grid grid_of_marks(const Job& job, const Images& images) {
  if (job.gpu() == nullptr) return images.grid();
  const std::int64_t groups = divide_up(images.shape().elements(), kernels::MARKS_PER_GROUP);
  return Job::image_grid(groups, kernels::GROUP_SIZE / kernels::GROUP_WIDTH, kernels::GROUP_WIDTH);
}

void find_outlines(Job& job, const Images& images, const Convention& convention, kernels::OutlineParams params) {
  if (!start_search(job, images, convention, params)) return;
  if (params.shown != nullptr) job.launch(kernels::survey_pixels, params);
  finish_search(job, images, params);
}

void add_edge_gradients(Job& job, const Images& images, const Convention& convention,
                        kernels::EdgeGradientParams params) {
  kernels::OutlineParams search{
      .pos = params.pos, .tri = params.tri, .triangle = params.triangle, .mesh = params.mesh, .both_axes = 1};
  if (!start_search(job, images, convention, search)) return;
  const std::int64_t marks = kernels::mark_words(search.layout);
  params.crossings = search.crossings = job.scratch<int>(marks + 2 * search.layout.pixels, marks);
  std::tie(params.shown, params.images, params.is_soup) = std::tie(search.shown, search.images, search.is_soup);
  std::tie(params.grid, params.layout, params.viewport) = std::tie(search.grid, search.layout, search.viewport);
  std::tie(params.near_limit, params.far_limit) = std::tie(search.near_limit, search.far_limit);
  job.launch(kernels::mark_borders, params, {{"channels", params.channels}, {"shading", params.shading}});
  finish_search(job, images, search);

  params.grid = grid_of_marks(job, images);
  params.face_materials = nullptr;
  job.resume_sum(params.grad_pos);
  job.launch(kernels::edge_gradients, params, {{"channels", params.channels}});
}

void copy_image(Job& job, kernels::CopyParams params) {
  const std::int64_t quads = divide_up(std::max(params.count, params.cleared_count), 4), warp = kernels::GROUP_WIDTH;
  const std::int64_t lanes = job.gpu() != nullptr ? warp * divide_up(quads, warp * kernels::GPU_QUADS_PER_LANE) : quads;
  // A grid counts the elements of one image in 32 bits.
  constexpr std::int64_t most_lanes = 1 << 20;
  const std::int64_t images = divide_up(lanes, most_lanes);
  params.grid = job.flat_grid(images, images > 1 ? most_lanes : lanes);
  job.launch(kernels::copy_image, params);
}

Array topology(const Array& tri, const Context& context) {
  Topology call;
  call.tri = tri;
  call.forward(context);
  return call.topology;
}

}  // namespace anyrast
