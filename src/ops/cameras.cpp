// The first step of `render`: cameras, and a mesh's vertices in their clip spaces.
#include "ops/cameras.h"

#include "anyrast/limits.h"

namespace anyrast {

DECLARE_LANE_KERNEL("render/camera_kernels.h", make_cameras, CameraParams)
DECLARE_LANE_KERNEL("render/camera_kernels.h", make_cameras_backward, CameraParams)
DECLARE_LANE_KERNEL("render/camera_kernels.h", project_vertices, ProjectionParams)
DECLARE_LANE_KERNEL("render/camera_kernels.h", project_to_matrices, ProjectionParams)
DECLARE_LANE_KERNEL("render/camera_kernels.h", project_to_vertices, ProjectionParams)

namespace {

// What the user called.
constexpr const char* called = "render";

Size count_of_matrices(const ArrayField& matrices) {
  const int rank = matrices.shape.rank();
  if ((rank != 2 && rank != 3) || matrices.shape[-1] != 4 || matrices.shape[-2] != 4) {
    refuse(called, matrices.name, " must have shape [4, 4] or [N, 4, 4], not ", matrices.shape);
  }
  return rank == 3 ? matrices.side(0) : 1;
}

const Registration<ProjectMesh> registration;

}  // namespace

void ProjectMesh::plan() {
  if (vertices.shape.rank() != 2 || vertices.shape[1] != 3) {
    anyrast::refuse(called, "vertices must have shape [V, 3], not ", vertices.shape);
  }
  const Size views = count_of_matrices(view), projections = count_of_matrices(projection);
  if (views.value != 1 && projections.value != 1 && views.value != projections.value) {
    anyrast::refuse(called, "view is a batch of ", views.value, ", but projection is a batch of ", projections.value);
  }
  const Size count = views.value != 1 ? views : projections;
  check_limit("images", count.value, limits::images);
  check_limit("vertices", vertices.shape[0], limits::vertices);
  count_ = count.value;
  pos.plan({count, vertices.side(0), 4});
  cameras.plan({count, kernels::CAMERA_FLOATS});
}

kernels::CameraParams ProjectMesh::read_matrices(Job& job) const {
  return {.view = view.read(job),
          .projection = projection.read(job),
          .grid = job.flat_grid(1, count_),
          .view_step = view.shape.elements() > 16 ? 1 : 0,
          .projection_step = projection.shape.elements() > 16 ? 1 : 0,
          .rays_in_camera_space = *rays_in_camera_space ? 1 : 0};
}

void ProjectMesh::run(Job& job) {
  kernels::CameraParams params = read_matrices(job);
  params.cameras = cameras.write(job);
  job.launch(kernels::make_cameras, params);
  job.launch(kernels::project_vertices, {.vertices = vertices.read(job),
                                         .cameras = params.cameras,
                                         .pos = pos.write(job),
                                         .grid = job.flat_grid(count_, vertices.shape[0])});
}

void ProjectMesh::run_backward(Job& job) {
  const float* grad_pos = pos.read_optional_grad(job);
  if (vertices.needs_grad && grad_pos != nullptr) {
    job.launch(kernels::project_to_vertices, {.cameras = cameras.read(job),
                                              .grad_pos = grad_pos,
                                              .grad_vertices = vertices.write_grad(job),
                                              .grid = job.flat_grid(1, vertices.shape[0]),
                                              .images = static_cast<int>(count_)});
  }
  if (!view.needs_grad && !projection.needs_grad) return;
  kernels::CameraParams params = read_matrices(job);
  float* grad_matrices = job.scratch_sum(16 * count_);
  job.launch(kernels::project_to_matrices,
             {.vertices = vertices.read(job),
              .grad_pos = grad_pos,
              .grad_matrices = grad_matrices,
              .grid = job.flat_grid(grad_pos != nullptr ? count_ : 0, vertices.shape[0])});
  params.grad_matrices = grad_matrices;
  params.grad_cameras = cameras.read_optional_grad(job);
  params.grad_view = view.sum_grad(job);
  params.grad_projection = projection.sum_grad(job);
  job.launch(kernels::make_cameras_backward, params);
}

}  // namespace anyrast
