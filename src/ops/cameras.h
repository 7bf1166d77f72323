#pragma once

#include "kernels/render/camera_params.h"
#include "ops/operation.h"

namespace anyrast {

struct ProjectMesh final : Operation {
  Input<float> vertices{this, "vertices", differentiable};
  Input<float> view{this, "view", differentiable}, projection{this, "projection", differentiable};
  Option<bool> rays_in_camera_space{this, "rays_in_camera_space"};
  Output<float> pos{this, "pos", differentiable};
  Output<float> cameras{this, "cameras", differentiable | saved};

  ProjectMesh() : Operation("project_mesh") {}
  void plan() override;
  void run(Job& job) override;
  void run_backward(Job& job) override;

 private:
  kernels::CameraParams read_matrices(Job& job) const;

  std::int64_t count_ = 0;
};

}  // namespace anyrast
