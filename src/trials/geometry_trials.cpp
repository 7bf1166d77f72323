#include "anyrast/antialias.h"
#include "ops/geometry.h"
#include "trials/trials.h"

namespace anyrast {
namespace {

// Vertices enough for a thread to walk several rows, as it does in the variants for large meshes.
constexpr int cells = 32;
constexpr std::int64_t poses = TrialInputs::images;

template <class Call>
TrialResults either_pass(Call& call, const Context& context, Choices& choose, TrialInputs& inputs) {
  if (choose.flag()) {
    call.forward(context);
    TrialResults results;
    for (const ArrayField* output : call.outputs) results.push_back({output->name, *output});
    return results;
  }
  call.forward({.backend = Backend::cpu});
  call.result.grad = inputs.gradient(call.result.shape);
  call.backward(context);
  TrialResults gradients;
  for (const ArrayField* input : call.inputs) gradients.push_back({input->name, input->grad});
  return gradients;
}

/// Returns the number of vertices.
std::int64_t give_mesh(geometry::OnFaces& call, TrialInputs& inputs) {
  const auto& sheet = inputs.sheet(cells);
  call.vertices = inputs.noise({poses, sheet.pos.shape[1], 3});
  call.faces = sheet.tri;
  return sheet.pos.shape[1];
}

TrialResults try_normals(const Context& context, Choices& choose, TrialInputs& inputs) {
  geometry::VertexNormals call;
  const std::int64_t count = give_mesh(call, inputs);
  if (choose.flag()) call.welded = inputs.integers({count}, 0, static_cast<int>(count) - 1);
  return either_pass(call, context, choose, inputs);
}

TrialResults try_tangents(const Context& context, Choices& choose, TrialInputs& inputs) {
  geometry::VertexTangents call;
  call.uv = inputs.noise({give_mesh(call, inputs), 2}, 1);
  call.normals = inputs.noise(call.vertices.shape, 2);
  call.uv.needs_grad = choose.flag();
  return either_pass(call, context, choose, inputs);
}

TrialResults try_laplacian(const Context& context, Choices& choose, TrialInputs& inputs) {
  geometry::LaplacianLoss call;
  give_mesh(call, inputs);
  return either_pass(call, context, choose, inputs);
}

TrialResults try_normal_consistency(const Context& context, Choices& choose, TrialInputs& inputs) {
  geometry::NormalConsistencyLoss call;
  give_mesh(call, inputs);
  call.topology = topology(call.faces, {.backend = Backend::cpu});
  return either_pass(call, context, choose, inputs);
}

TrialResults try_weld(const Context& context, Choices& /*choose*/, TrialInputs& inputs) {
  geometry::Weld call;
  // Only bits are compared, so small integers serve as coordinates that often coincide.
  call.vertices = Array::view(inputs.integers({600, 3}, 0, 200).as<const float>(), {600, 3});
  call.forward(context);
  return {{"welded", call.welded}};
}

TrialResults try_large_steps(const Context& context, Choices& /*choose*/, TrialInputs& inputs) {
  constexpr int vertices = 400, nodes = 300, rows = 12;
  geometry::LargeSteps call;
  call.values = inputs.noise({vertices, 3});
  call.nodes = inputs.integers({vertices}, 0, nodes);
  std::vector<int> spans;
  for (int node = 0; node < nodes; ++node)
    spans.insert(spans.end(), {node % rows, node % rows + node % 5, 3 * (node % 5)});
  call.spans = Array::view(spans.data(), {nodes, 3});
  call.neighbours = inputs.integers({rows, 3}, -1, nodes);
  call.stiffness = 2;
  call.spectral_radius = 0.9F;
  call.sweeps = 3;
  call.forward(context);
  return {{"the smoothed values", call.result}};
}

}  // namespace

TrialResults try_geometry(const Context& context, Choices& choose, TrialInputs& inputs) {
  Trial* const trial =
      choose.among({try_normals, try_tangents, try_laplacian, try_normal_consistency, try_weld, try_large_steps});
  return trial(context, choose, inputs);
}

}  // namespace anyrast
