#include "ops/geometry.h"

#include <utility>

#include "anyrast/limits.h"
#include "ops/mesh.h"

namespace anyrast {

DECLARE_LANE_KERNEL("geometry/frame_kernels.h", sum_normals, GeometryParams)
DECLARE_LANE_KERNEL("geometry/frame_kernels.h", finish_normals, GeometryParams)
DECLARE_LANE_KERNEL("geometry/frame_kernels.h", finish_normals_backward, GeometryParams)
DECLARE_LANE_KERNEL("geometry/frame_kernels.h", sum_normals_backward, GeometryParams)
DECLARE_LANE_KERNEL("geometry/frame_kernels.h", sum_tangents, GeometryParams)
DECLARE_LANE_KERNEL("geometry/frame_kernels.h", finish_tangents, GeometryParams)
DECLARE_LANE_KERNEL("geometry/frame_kernels.h", finish_tangents_backward, GeometryParams)
DECLARE_LANE_KERNEL("geometry/frame_kernels.h", sum_tangents_backward, GeometryParams)
DECLARE_LANE_KERNEL("geometry/loss_kernels.h", sum_umbrellas, GeometryParams)
DECLARE_LANE_KERNEL("geometry/loss_kernels.h", square_umbrellas, GeometryParams)
DECLARE_LANE_KERNEL("geometry/loss_kernels.h", square_umbrellas_backward, GeometryParams)
DECLARE_LANE_KERNEL("geometry/loss_kernels.h", sum_umbrellas_backward, GeometryParams)
DECLARE_LANE_KERNEL("geometry/loss_kernels.h", sum_bends, GeometryParams)
DECLARE_LANE_KERNEL("geometry/loss_kernels.h", sum_bends_backward, GeometryParams)
DECLARE_LANE_KERNEL("geometry/weld_kernels.h", enter_positions, WeldParams)
DECLARE_LANE_KERNEL("geometry/weld_kernels.h", read_positions, WeldParams)
DECLARE_LANE_KERNEL("geometry/smoothing_kernels.h", collect_forces, SmoothingParams)
DECLARE_LANE_KERNEL("geometry/smoothing_kernels.h", sweep_nodes, SmoothingParams)
DECLARE_LANE_KERNEL("geometry/smoothing_kernels.h", spread_nodes, SmoothingParams)

namespace geometry {
namespace {

// Vertices are a grid's elements here, and `weld` numbers two slots for each in an int32.
constexpr std::int64_t most_vertices = limits::image_elements - 1;

void require_rows(const ArrayField& array, std::int64_t columns, const char* rows) {
  if (array.shape.rank() != 2 || array.shape[1] != columns) {
    array.operation.refuse(array.name, " must have shape [", rows, ", ", columns, "], not ", array.shape);
  }
}

const Registration<VertexNormals> vertex_normals;
const Registration<VertexTangents> vertex_tangents;
const Registration<LaplacianLoss> laplacian_loss;
const Registration<NormalConsistencyLoss> normal_consistency_loss;
const Registration<Weld> weld;
const Registration<UniqueEdges> unique_edges;
const Registration<LargeSteps> large_steps;

}  // namespace

void OnFaces::check_mesh() {
  const int rank = vertices.shape.rank();
  if ((rank != 2 && rank != 3) || vertices.shape[-1] != 3) {
    refuse("vertices must have shape [V, 3] or [N, V, 3], not ", vertices.shape);
  }
  require_rows(faces, 3, "F");
  if (rank == 3) check_limit("poses", vertices.shape[0], limits::images);
  check_limit("vertices", vertices.shape[-2], most_vertices);
  check_limit("triangles", faces.shape[0], limits::triangles);
  params_ = {.mesh = {vertices.shape[-2], static_cast<int>(vertices.shape[-2]), static_cast<int>(faces.shape[0])}};
}

Sizes OnFaces::in_each_pose(std::initializer_list<Size> sides) const {
  Sizes sizes;
  if (vertices.shape.rank() == 3) sizes.append(vertices.side(0));
  for (const Size& side : sides) sizes.append(side);
  return sizes;
}

void OnFaces::read_mesh(Job& job) {
  params_.vertices = vertices.read(job);
  params_.faces = faces.read(job);
}

void OnFaces::on_faces(Job& job, const Kernel& kernel) {
  params_.grid = job.flat_grid(in_each_pose({}).elements(), params_.mesh.triangles);
  job.launch(kernel, params_);
}

void OnFaces::on_vertices(Job& job, const Kernel& kernel) {
  params_.grid = job.flat_grid(in_each_pose({}).elements(), params_.mesh.vertices);
  job.launch(kernel, params_);
}

void ThroughTotals::plan_totals() {
  check_mesh();
  totals.plan(in_each_pose({vertices.side(-2), 4}));
}

void ThroughTotals::run(Job& job) {
  read_mesh(job);
  check_indices(faces, vertices.name, params_.mesh.vertices);
  read_others(job);
  params_.totals = params_.new_totals = totals.sum(job);
  on_faces(job, kernels_.sum);
  params_.result = result.write(job);
  on_vertices(job, kernels_.finish);
}

void ThroughTotals::run_backward(Job& job) {
  if (!result.grad) return;
  read_mesh(job);
  params_.totals = totals.read(job);
  params_.grad_result = result.read_grad(job);
  read_others(job);
  const std::int64_t floats = totals.shape.elements();
  params_.grad_totals = params_.welded != nullptr ? job.scratch_sum(floats) : job.scratch<float>(floats);
  on_vertices(job, kernels_.finish_backward);
  params_.grad_vertices = vertices.sum_grad(job);
  sum_other_grads(job);
  on_faces(job, kernels_.sum_backward);
}

VertexNormals::VertexNormals()
    : ThroughTotals("vertex_normals", {kernels::sum_normals, kernels::finish_normals, kernels::finish_normals_backward,
                                       kernels::sum_normals_backward}) {}

void VertexNormals::plan() {
  plan_totals();
  if (welded) welded.require_shape({vertices.shape[-2]});
  result.plan(in_each_pose({vertices.side(-2), 3}));
}

void VertexNormals::read_others(Job& job) {
  params_.welded = welded.read(job);
  if (welded && !result.grad) check_indices(welded, vertices.name, params_.mesh.vertices);
}

VertexTangents::VertexTangents()
    : ThroughTotals("vertex_tangents", {kernels::sum_tangents, kernels::finish_tangents,
                                        kernels::finish_tangents_backward, kernels::sum_tangents_backward}) {}

void VertexTangents::plan() {
  plan_totals();
  uv.require_shape({vertices.shape[-2], 2});
  normals.require_shape(vertices.shape);
  result.plan(in_each_pose({vertices.side(-2), 4}));
}

void VertexTangents::read_others(Job& job) {
  params_.uv = uv.read(job);
  params_.normals = normals.read(job);
  if (result.grad) params_.grad_normals = normals.write_grad(job);
}

void VertexTangents::sum_other_grads(Job& job) {
  if (uv.needs_grad) params_.grad_uv = uv.sum_grad(job);
}

LaplacianLoss::LaplacianLoss()
    : ThroughTotals("laplacian_loss", {kernels::sum_umbrellas, kernels::square_umbrellas,
                                       kernels::square_umbrellas_backward, kernels::sum_umbrellas_backward}) {}

void LaplacianLoss::plan() {
  plan_totals();
  result.plan(in_each_pose({vertices.side(-2)}));
}

void NormalConsistencyLoss::plan() {
  check_mesh();
  topology.require_shape(faces.shape);
  result.plan(in_each_pose({faces.side(0)}));
  hinges.plan(in_each_pose({faces.side(0)}));
}

void NormalConsistencyLoss::run(Job& job) {
  read_mesh(job);
  check_indices(faces, vertices.name, params_.mesh.vertices);
  params_.topology = topology.read(job);
  params_.result = result.write(job);
  params_.hinges = hinges.write(job);
  on_faces(job, kernels::sum_bends);
}

void NormalConsistencyLoss::run_backward(Job& job) {
  read_mesh(job);
  params_.topology = topology.read(job);
  params_.grad_result = result.read_grad(job);
  params_.grad_vertices = vertices.sum_grad(job);
  on_faces(job, kernels::sum_bends_backward);
}

void Weld::plan() {
  require_rows(vertices, 3, "V");
  check_limit("vertices", vertices.shape[0], most_vertices);
  welded.plan({vertices.side(0)});
}

void Weld::run(Job& job) {
  const int count = static_cast<int>(vertices.shape[0]), slots = 2 * count;
  const kernels::WeldParams params{reinterpret_cast<const int*>(vertices.read(job)),
                                   job.scratch<int>(slots, slots),
                                   welded.write(job),
                                   job.flat_grid(1, count),
                                   count,
                                   slots};
  job.launch(kernels::enter_positions, params);
  job.launch(kernels::read_positions, params);
}

void LargeSteps::plan() {
  if (nodes.shape.rank() != 1) refuse("nodes must have shape [V], not ", nodes.shape);
  if (values.shape.rank() != 2 || values.shape[0] != nodes.shape[0] || values.shape[1] < 1 || values.shape[1] > 4) {
    refuse("values must have shape [", nodes.shape[0], ", 1 to 4], not ", values.shape);
  }
  require_rows(spans, 3, "N");
  require_rows(neighbours, 3, "R");
  check_limit("vertices", std::max(values.shape[0], spans.shape[0]), most_vertices);
  check_limit("rows of neighbours", neighbours.shape[0], limits::triangles);
  result.plan({values.side(0), values.side(1)});
}

// Chebyshev's acceleration of Jacobi's iteration (Golub and Varga, 1961). Unlike conjugate gradients it needs no dot
// product and no test, so nothing is read back, and the result is a fixed symmetric matrix times what is given.
void LargeSteps::solve(Job& job, const float* given, Array& solution) {
  const std::int64_t floats = 4 * (spans.shape[0] + 1);
  kernels::SmoothingParams params{.values = given,
                                  .nodes = nodes.read(job),
                                  .spans = spans.read(job),
                                  .neighbours = neighbours.read(job),
                                  .forces = job.scratch_sum(floats),
                                  .current = job.scratch<float>(floats, floats),
                                  .previous = job.scratch<float>(floats, floats),
                                  .grid = job.flat_grid(1, nodes.shape[0]),
                                  .node_count = static_cast<int>(spans.shape[0]),
                                  .neighbour_rows = static_cast<int>(neighbours.shape[0]),
                                  .columns = static_cast<int>(values.shape[1]),
                                  .stiffness = *stiffness};
  job.launch(kernels::collect_forces, params);
  params.grid = job.flat_grid(1, params.node_count);
  const double radius = *spectral_radius;
  double weight = 1;
  for (std::int64_t sweep = 0; sweep < (*sweeps).value; ++sweep) {
    params.weight = static_cast<float>(weight);
    job.launch(kernels::sweep_nodes, params);
    std::swap(params.current, params.previous);
    weight = 1 / (1 - radius * radius * (sweep == 0 ? 2 : weight) / 4);
  }
  params.result = job.output<float>(solution, values.shape);
  params.grid = job.flat_grid(1, nodes.shape[0]);
  job.launch(kernels::spread_nodes, params);
}

void LargeSteps::run(Job& job) { solve(job, values.read(job), result); }

void LargeSteps::run_backward(Job& job) { solve(job, result.read_grad(job), values.grad); }

}  // namespace geometry
}  // namespace anyrast
