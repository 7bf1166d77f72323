#include "ops/geometry.h"

#include "targets.h"

namespace anyrast::testing {
namespace {

template <class Call>
void both_passes(Call& call, Inputs& in) {
  // As on a GPU, where nothing checks the indices first.
  call.convention.skip_bad_indices = in.flag();
  call.forward({});
  call.result.grad = in.reals(call.result.shape);
  call.backward({.repeatable = in.flag()});
}

}  // namespace

void fuzz_geometry(Inputs& in) {
  const int count = in.size(70), triangles = in.size(90), rows = in.size(40);
  const Array vertices = in.reals(in.flag() ? Shape{in.size(3), count, 3} : Shape{count, 3});
  const Array faces = in.indices({triangles, 3}, count);
  const auto on_faces = [&](auto& call) {
    std::tie(call.vertices, call.faces) = std::tie(vertices, faces);
    both_passes(call, in);
  };
  const int choice = in.below(7);
  if (geometry::VertexNormals call; choice == 0) {
    call.welded = in.maybe(in.indices({count}, count));
    on_faces(call);
  }
  if (geometry::VertexTangents call; choice == 1) {
    call.uv = in.reals({count, 2});
    call.normals = in.reals(vertices.shape);
    on_faces(call);
  }
  if (geometry::LaplacianLoss call; choice == 2) on_faces(call);
  if (geometry::NormalConsistencyLoss call; choice == 3) {
    call.topology = in.indices({triangles, 3}, count);
    on_faces(call);
  }
  if (geometry::Weld call; choice == 4) {
    call.vertices = vertices;
    call.forward({});
  }
  if (geometry::UniqueEdges call; choice == 5) {
    call.faces = in.flag() ? faces : in.indices({triangles, 2}, count);
    call.forward({});
  }
  if (geometry::LargeSteps call; choice == 6) {
    call.values = in.reals({count, in.size(5)});
    call.nodes = in.indices({count}, triangles);
    call.spans = in.indices({triangles, 3}, rows);
    call.neighbours = in.indices({rows, 3}, triangles);
    call.stiffness = in.real();
    call.sweeps = in.size(4);
    both_passes(call, in);
  }
}

}  // namespace anyrast::testing
