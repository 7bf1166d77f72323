#include "ops/recent_meshes.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>

#include "anyrast/antialias.h"
#include "device/cpu/thread_pool.h"

namespace anyrast {
namespace {

constexpr std::size_t most_meshes = 4;
constexpr std::int64_t most_triangles = 1 << 24, indices_per_task = 1 << 16;

struct Mesh {
  Array tri;  ///< A copy: nothing but its contents can tell that the caller's is unchanged.
  Array topology;
  int calls = 0;
};

struct Recent {
  /// Nobody waits for it, as in a forked child its holder may be gone.
  std::mutex mutex;
  std::list<Mesh> meshes;  ///< Latest first.
};

// Never destroyed: another thread may be in a call at exit.
Recent& recent() {
  static auto* all = new Recent;
  return *all;
}

bool same_indices(const Array& a, const Array& b) {
  if (a.shape != b.shape) return false;
  std::atomic<bool> same = true;
  cpu::parallel_ranges(a.shape.elements(), indices_per_task, [&](std::int64_t begin, std::int64_t end) {
    if (same && !std::equal(a.as<int>() + begin, a.as<int>() + end, b.as<int>() + begin)) same = false;
  });
  return same;
}

Array copy_of(const Array& tri) {
  Array copy = Array::allocate(tri.type, tri.shape);
  cpu::parallel_ranges(tri.shape.elements(), indices_per_task, [&](std::int64_t begin, std::int64_t end) {
    std::copy(tri.as<int>() + begin, tri.as<int>() + end, copy.as<int>() + begin);
  });
  return copy;
}

void make_room(std::list<Mesh>& meshes, std::int64_t triangles) {
  std::size_t kept = 0;
  for (const Mesh& mesh : meshes) {
    triangles += mesh.tri.shape[0];
    if (kept + 1 == most_meshes || triangles > most_triangles) break;
    ++kept;
  }
  meshes.resize(kept);
}

}  // namespace

Array remembered_topology(const Array& tri, int calls_to_wait) {
  auto& [mutex, meshes] = recent();
  const std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock || tri.shape[0] > most_triangles) return {};
  const auto found = std::ranges::find_if(meshes, [&](const Mesh& mesh) { return same_indices(mesh.tri, tri); });
  if (found != meshes.end()) {
    meshes.splice(meshes.begin(), meshes, found);
  } else {
    make_room(meshes, tri.shape[0]);
    meshes.push_front({copy_of(tri)});
  }
  Mesh& mesh = meshes.front();
  if (!mesh.topology && mesh.calls++ >= calls_to_wait) mesh.topology = topology(mesh.tri, {Backend::cpu});
  return mesh.topology;
}

void forget_meshes() {
  auto& [mutex, meshes] = recent();
  if (const std::unique_lock lock(mutex, std::try_to_lock); lock) meshes.clear();
}

}  // namespace anyrast
