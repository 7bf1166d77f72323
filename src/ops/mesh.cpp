#include "ops/mesh.h"

#include <atomic>
#include <bit>

#include "anyrast/limits.h"
#include "anyrast/rasterize.h"
#include "device/cpu/thread_pool.h"

namespace anyrast {
namespace {

bool is_checked(const ArrayField& array) {
  return array.place.is_host() && array.type == array.declared_type && !array.operation.convention.skip_bad_indices;
}

/// The place of the first bad number among the last of each `stride`, or -1.
template <int stride, class Predicate>
std::int64_t find_bad(const Array& array, Predicate is_bad) {
  const std::int32_t* numbers = array.as<std::int32_t>();
  const auto is_bad_at = [=](std::int64_t place) { return is_bad(numbers[place * stride + stride - 1]); };
  std::atomic<bool> found = false;
  cpu::parallel_ranges(array.shape.elements() / stride, 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    // In batches of a fixed size and without a branch, which is what compilers vectorise.
    constexpr int batch = 64;
    int count = 0;
    for (; begin + batch <= end; begin += batch) {
      // The processor's own prefetcher stops at each page's end.
      constexpr int page = 4096 / sizeof(int), cache_line = 64 / sizeof(int);
      for (int offset = 0; offset < batch * stride; offset += cache_line) {
        __builtin_prefetch(numbers + std::min(begin * stride + page + offset, end * stride - 1));
      }
#pragma GCC unroll 16
      for (int offset = 0; offset < batch; ++offset) count += is_bad_at(begin + offset);
    }
    for (; begin < end; ++begin) count += is_bad_at(begin);
    if (count > 0) found = true;
  });
  std::int64_t place = found ? 0 : -1;
  while (found && place + 1 < array.shape.elements() / stride && !is_bad_at(place)) ++place;
  return place;
}

struct Validate final : Operation {
  Input<int> tri{this, "tri", on_host};
  Option<Size> vertex_count{this, "vertex_count"};

  Validate() : Operation("validate") {}
  void plan() override { check_triangles(tri); }
  void run(Job& /*job*/) override { check_indices(tri, "the mesh", (*vertex_count).value); }
};

const Registration<Validate> registration;

}  // namespace

void check_triangles(const ArrayField& tri) {
  const Operation& operation = tri.operation;
  if (tri.shape.rank() != 2 || tri.shape[1] != 3)
    operation.refuse(tri.name, " must have shape [T, 3], not ", tri.shape);
  if (tri.type != Type::int32) operation.refuse(tri.name, " must be int32, but is ", tri.type);
  operation.check_limit("triangles", tri.shape[0], limits::triangles);
}

kernels::MeshSizes mesh_sizes(const ArrayField& table, const ArrayField& tri, const Images& images) {
  const Operation& operation = table.operation;
  const int rank = table.shape.rank();
  if (rank != 2 && rank != 3) operation.refuse(table.name, " must have shape [V, C] or [N, V, C], not ", table.shape);
  const bool shared = rank == 2 || table.shape[0] == 1;
  if (!shared && table.shape[0] != images.count()) {
    operation.refuse(table.name, " is a batch of ", table.shape[0], ", but the images are a batch of ", images.count());
  }
  const std::int64_t vertices = table.shape[-2];
  operation.check_limit("vertices", vertices, limits::vertices);
  operation.check_limit("channels", table.shape[-1], limits::channels);
  check_triangles(tri);
  const int first_id = operation.convention.first_id;
  return {shared ? 0 : vertices, static_cast<int>(vertices), static_cast<int>(tri.shape[0]), first_id};
}

kernels::MeshSizes position_sizes(const ArrayField& pos, const ArrayField& tri, const Images& images) {
  const int rank = pos.shape.rank();
  if ((rank != 2 && rank != 3) || pos.shape[-1] != 4) {
    pos.operation.refuse("pos must have shape [V, 4] or [N, V, 4], not ", pos.shape);
  }
  return mesh_sizes(pos, tri, images);
}

void check_indices(const ArrayField& tri, const char* table, std::int64_t vertices) {
  if (!is_checked(tri)) return;
  const auto limit = static_cast<std::uint32_t>(std::clamp<std::int64_t>(vertices, 0, limits::vertices));
  const std::int64_t bad = find_bad<1>(tri, [=](std::uint32_t index) { return index >= limit; });
  if (bad < 0) return;
  const std::int64_t row = tri.shape.rank() == 2 ? bad / 3 : bad;
  tri.operation.refuse(tri.name, "[", row, "] names vertex ", tri.as<int>()[bad], ", but ", table, " has ", vertices);
}

void check_material_indices(const ArrayField& face_materials, int materials) {
  if (!is_checked(face_materials)) return;
  const std::int64_t bad = find_bad<1>(face_materials, [=](int index) { return index < 0 || index >= materials; });
  if (bad < 0) return;
  face_materials.operation.refuse(face_materials.name, "[", bad, "] names material ", face_materials.as<int>()[bad],
                                  ", but there are ", materials);
}

void check_ids(const ArrayField& ids, const ArrayField& tri) {
  if (!is_checked(ids)) return;
  const bool packed = ids.type == Type::float32;
  // Positive floats are ordered as their bits are. Past 2^24, `packed_id` gives each id the next float.
  const int count = static_cast<int>(tri.shape[0]), whole = std::min(count, 1 << 24);
  const int last = packed ? std::bit_cast<int>(static_cast<float>(whole)) + (count - whole)
                          : count - 1 + ids.operation.convention.first_id;
  const auto is_past = [=](int id) { return id > last; };
  const std::int64_t bad = packed ? find_bad<4>(ids, is_past) : find_bad<1>(ids, is_past);
  if (bad < 0) return;
  const std::string id = packed ? message(ids.as<float>()[4 * bad + 3]) : message(ids.as<int>()[bad]);
  ids.operation.refuse(ids.name, " holds the id ", id, ", but tri has ", count,
                       " rows: it needs one for each face drawn");
}

void validate(const Array& tri, std::int64_t vertices) {
  if (!tri.place.is_host()) refuse("validate", "tri must be on the host, not on ", tri.place);
  Validate call;
  std::tie(call.tri, call.vertex_count) = std::tie(tri, vertices);
  call.forward({Backend::cpu});
}

kernels::Viewport viewport_of(const Images& images, const Convention& convention) {
  const auto centre = [](std::int64_t side) { return static_cast<float>(side - 1) / 2; };
  const auto half = [&](std::int64_t side) { return centre(side) + (convention.corners_on_centres ? 0.0F : 0.5F); };
  const float columns = half(images.width()), rows = (convention.top_down ? -1.0F : 1.0F) * half(images.height());
  return {columns, rows, 1 / columns, 1 / rows, centre(images.width()), centre(images.height())};
}

}  // namespace anyrast
