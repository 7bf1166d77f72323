// What fitting computes from a mesh at each step. These are declared here so that their trials can fill the fields.
#pragma once

#include "kernels/geometry/params.h"
#include "ops/operation.h"

namespace anyrast::geometry {

/// An operation on `faces`, [F, 3], in one pose of their `vertices`, [V, 3], or in several, [N, V, 3].
struct OnFaces : Operation {
  using Operation::Operation;

  Input<float> vertices{this, "vertices", differentiable};
  Input<int> faces{this, "faces", saved};

 protected:
  using Kernel = LaneKernel<kernels::GeometryParams>;

  void check_mesh();
  /// `sides`, after the axis of poses if there is one.
  [[nodiscard]] Sizes in_each_pose(std::initializer_list<Size> sides) const;
  void read_mesh(Job& job);
  void on_faces(Job& job, const Kernel& kernel);
  void on_vertices(Job& job, const Kernel& kernel);

  kernels::GeometryParams params_{};
};

/// Faces add to four `totals` at each of their vertices, which then makes its `result` of them.
struct ThroughTotals : OnFaces {
  struct Kernels {
    const Kernel &sum, &finish, &finish_backward, &sum_backward;
  };
  ThroughTotals(const char* name, const Kernels& kernels) : OnFaces(name), kernels_(kernels) {}

  Output<float> result{this, "result", differentiable};
  Output<float> totals{this, "totals", saved};

  void run(Job& job) override;
  void run_backward(Job& job) override;

 protected:
  void plan_totals();
  virtual void read_others(Job& /*job*/) {}
  /// Before the last kernel of the backward pass.
  virtual void sum_other_grads(Job& /*job*/) {}

 private:
  Kernels kernels_;
};

struct VertexNormals final : ThroughTotals {
  Input<int> welded{this, "welded", optional | saved};

  VertexNormals();
  void plan() override;
  void read_others(Job& job) override;
};

struct VertexTangents final : ThroughTotals {
  Input<float> uv{this, "uv", differentiable};
  Input<float> normals{this, "normals", differentiable};

  VertexTangents();
  void plan() override;
  void read_others(Job& job) override;
  void sum_other_grads(Job& job) override;
};

/// The result is each vertex's squared distance from the mean of its neighbours.
struct LaplacianLoss final : ThroughTotals {
  LaplacianLoss();
  void plan() override;
};

/// The result is each face's sum of one less the cosines to the faces across its edges.
struct NormalConsistencyLoss final : OnFaces {
  Input<int> topology{this, "topology", saved};
  Output<float> result{this, "result", differentiable};
  Output<float> hinges{this, "hinges"};  ///< How many terms each sum has.

  NormalConsistencyLoss() : OnFaces("normal_consistency_loss") {}
  void plan() override;
  void run(Job& job) override;
  void run_backward(Job& job) override;
};

struct Weld final : Operation {
  Input<float> vertices{this, "vertices"};
  Output<int> welded{this, "welded"};

  Weld() : Operation("weld") {}
  void plan() override;
  void run(Job& job) override;
};

/// On the host alone. The first `count` rows of `edges` are written, in sorted order.
struct UniqueEdges final : Operation {
  Input<int> faces{this, "faces", on_host};
  Output<int> edges{this, "edges"}, inverse{this, "inverse"}, count{this, "count"};

  UniqueEdges() : Operation("unique_edges") {}
  void plan() override;
  void run(Job& job) override;
};

/// Multiplies `values` by the inverse of I + stiffness L. See `SmoothingParams` for the graph, which must be symmetric.
struct LargeSteps final : Operation {
  Input<float> values{this, "values", differentiable};
  Input<int> nodes{this, "nodes", saved}, spans{this, "spans", saved}, neighbours{this, "neighbours", saved};
  Option<float> stiffness{this, "stiffness"};
  /// That of Jacobi's iteration on this system.
  Option<float> spectral_radius{this, "spectral_radius"};
  Option<Size> sweeps{this, "sweeps"};
  Output<float> result{this, "result", differentiable};

  LargeSteps() : Operation("large_steps") {}
  void plan() override;
  void run(Job& job) override;
  void run_backward(Job& job) override;

 private:
  void solve(Job& job, const float* given, Array& solution);
};

}  // namespace anyrast::geometry
