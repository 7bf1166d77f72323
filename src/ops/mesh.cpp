#include "ops/mesh.h"

#include <atomic>

#include "anyrast/limits.h"
#include "anyrast/rasterize.h"
#include "device/cpu/thread_pool.h"

namespace anyrast {
namespace {

// In blocks of a fixed size and without a branch, which is what compilers vectorise.
bool all_below(const std::uint32_t* indices, std::int64_t count, std::uint32_t limit) {
  constexpr int block = 64;
  std::uint32_t signs = 0;
  const auto outside = [&](std::uint32_t index) { return index | (limit - 1 - index); };
  std::int64_t done = 0;
  for (; done + block <= count; done += block) {
    for (int index = 0; index < block; ++index) signs |= outside(indices[done + index]);
  }
  for (; done < count; ++done) signs |= outside(indices[done]);
  return signs >> 31 == 0;
}

}  // namespace

void check_triangles(const Job& job, const Array& tri) {
  if (tri.shape.rank() != 2 || tri.shape[1] != 3) job.refuse("tri must have shape [T, 3], not ", tri.shape);
  if (tri.type != Type::int32) job.refuse("tri must be int32, but is ", tri.type);
  job.check_limit("triangles", tri.shape[0], limits::triangles);
}

kernels::MeshSizes mesh_sizes(const Job& job, const Array& table, const char* name, const Array& tri,
                              std::int64_t images, const Convention& convention) {
  const int rank = table.shape.rank();
  if (rank != 2 && rank != 3) job.refuse(name, " must have shape [V, C] or [N, V, C], not ", table.shape);
  const bool shared = rank == 2 || table.shape[0] == 1;
  if (!shared && table.shape[0] != images) {
    job.refuse(name, " is a batch of ", table.shape[0], ", but the images are a batch of ", images);
  }
  const std::int64_t vertices = table.shape[-2];
  job.check_limit("vertices", vertices, limits::vertices);
  job.check_limit("channels", table.shape[-1], limits::channels);
  check_triangles(job, tri);
  return {shared ? 0 : vertices, static_cast<int>(vertices), static_cast<int>(tri.shape[0]), convention.first_id};
}

kernels::MeshSizes position_sizes(const Job& job, const Array& pos, const Array& tri, std::int64_t images,
                                  const Convention& convention) {
  const int rank = pos.shape.rank();
  if ((rank != 2 && rank != 3) || pos.shape[-1] != 4) {
    job.refuse("pos must have shape [V, 4] or [N, V, 4], not ", pos.shape);
  }
  return mesh_sizes(job, pos, "pos", tri, images, convention);
}

void check_indices(const char* operation, const Array& tri, const char* table, std::int64_t vertices,
                   const Convention& convention) {
  if (convention.skip_bad_indices || !tri.place.is_host() || tri.data == nullptr) return;
  const auto* indices = tri.as<const std::uint32_t>();
  const auto limit = static_cast<std::uint32_t>(std::clamp<std::int64_t>(vertices, 0, limits::vertices));
  std::atomic<bool> valid = true;
  cpu::parallel_ranges(tri.shape.elements(), 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    if (!all_below(indices + begin, end - begin, limit)) valid = false;
  });
  if (valid) return;
  const auto* bad = std::find_if(indices, indices + tri.shape.elements(), [&](auto index) { return index >= limit; });
  refuse(operation, "tri[", (bad - indices) / 3, "] names vertex ", static_cast<std::int32_t>(*bad), ", but ", table,
         " has ", vertices);
}

void validate(const Array& tri, std::int64_t vertices) {
  if (!tri.place.is_host()) refuse("validate", "tri must be on the host, not on ", tri.place);
  const Context on_cpu{Backend::cpu};
  check_triangles(Job(on_cpu, "validate", {}), tri);
  check_indices("validate", tri, "the mesh", vertices, {});
}

kernels::Viewport viewport_of(const Images& images, const Convention& convention) {
  const auto centre = [](std::int64_t side) { return static_cast<float>(side - 1) / 2; };
  const auto half = [&](std::int64_t side) { return centre(side) + (convention.corners_on_centres ? 0.0F : 0.5F); };
  const float columns = half(images.width()), rows = (convention.top_down ? -1.0F : 1.0F) * half(images.height());
  return {columns, rows, 1 / columns, 1 / rows, centre(images.width()), centre(images.height())};
}

Images images_of(const Job& job, const Fragments& fragments) {
  if (!fragments.packed) return Images::of_values(job, fragments.triangle, "triangle");
  const Images images = Images::of_channels(job, fragments.packed, "rast");
  job.check_shape(fragments.packed, "rast", images.with_channels(4));
  return images;
}

}  // namespace anyrast
