#include "inputs.h"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cfloat>
#include <climits>
#include <cmath>

namespace anyrast::testing {

Inputs::Inputs(std::uint32_t seed)
    : Random(seed), hostility_(std::array{2, 10, 100, INT_MAX}[below(4)]), on_a_lattice_(one_in(4)) {}

int Inputs::size(int most) {
  if (one_in(40)) return 0;
  return std::min(most, one_in(4) ? (8 << below(5)) - 1 + below(3) : 1 + below(one_in(4) ? most : 12));
}

float Inputs::real(float reach) {
  if (!one_in(hostility_)) return on_a_lattice_ ? reach * static_cast<float>(below(9) - 4) / 3 : between(-reach, reach);
  if (one_in(4)) return std::bit_cast<float>(bits());
  constexpr float special[] = {0,      1,     NAN,     INFINITY, FLT_MAX, FLT_MIN, FLT_TRUE_MIN,
                               1e-20F, 1e-7F, 0x1p15F, 0x1p24F,  0x1p31F, 0x1p32F, 1e19F};
  const float value = special[below(std::size(special))];
  return flag() ? value : -value;
}

int Inputs::index(std::int64_t count) {
  const int end = static_cast<int>(count);
  if (end > 0 && !one_in(hostility_)) return below(end);
  return std::array{-1, -2, end, end + 1, INT_MIN, INT_MAX, INT_MAX / 3 + 1, static_cast<int>(bits())}[below(8)];
}

Array Inputs::guarded(Type type, const Shape& wanted) {
  Array array{nullptr, type, wanted, {}, nullptr};
  if (one_in(60)) {
    array.shape = {};
    const int rank = std::max(0, wanted.rank() - 1 + below(3));
    for (int axis = 0; axis < rank; ++axis)
      array.shape.append(axis < wanted.rank() && !one_in(3) ? wanted[axis] : below(5));
  }
  const std::size_t page = sysconf(_SC_PAGESIZE), usable = (array.bytes() + page - 1) / page * page;
  const std::size_t mapped = usable + 2 * page;
  void* memory = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  array.owner = {memory, [mapped](void* start) { munmap(start, mapped); }};
  char* first = static_cast<char*>(memory) + page;
  mprotect(first, usable, PROT_READ | PROT_WRITE);
  array.data = one_in(4) ? first : first + usable - array.bytes();
  return array;
}

Array Inputs::reals(const Shape& shape, float reach) {
  Array array = guarded(Type::float32, shape);
  for (float& value : values_of(array)) value = real(reach);
  return array;
}

Array Inputs::indices(const Shape& shape, std::int64_t count) {
  Array array = guarded(Type::int32, shape);
  for (int& value : values_of<int>(array)) value = index(count);
  return array;
}

Array Inputs::bytes(const Shape& shape) {
  Array array = guarded(Type::uint8, shape);
  for (std::uint8_t& value : values_of<std::uint8_t>(array)) value = static_cast<std::uint8_t>(bits());
  return array;
}

Convention Inputs::convention() {
  const float reach = one_in(4) ? 2 : 1;
  return {.top_down = flag(),
          .corners_on_centres = one_in(4),
          .closed_edges = one_in(4),
          .later_wins = flag(),
          .behind_includes_equal = flag(),
          .skip_bad_indices = !one_in(8),
          .one_sided_midpoint = flag(),
          .first_id = below(2),
          .near_limit = -reach,
          .far_limit = reach,
          .barycentric_damping = flag() ? 1e-6F : 0,
          .crossing_damping = flag() ? 1e-3F : 0};
}

}  // namespace anyrast::testing
