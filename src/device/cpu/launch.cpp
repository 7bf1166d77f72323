#include "device/cpu/launch.h"

#include <cstring>

#include "device/cpu/ordered_sums.h"
#include "device/cpu/thread_pool.h"

namespace anyrast::cpu {

void launch(LaneFunction* kernel, const void* params, const kernels::Grid& grid, bool sums, bool streaming) {
  // Chunks fix the order of additions, so their size must not follow the thread count.
  constexpr int elements_per_chunk = 8192;
  const std::int64_t rows = std::int64_t{grid.images} * grid.height;
  const std::int64_t rows_per_chunk = std::max(1, elements_per_chunk / grid.width);
  if (!sums) {
    parallel_ranges(rows, 2 * rows_per_chunk,
                    [&](std::int64_t first, std::int64_t end) { kernel(params, {first, end, nullptr, streaming}); });
    return;
  }
  OrderedSums ordered(thread_count());
  parallel_ranges(rows, rows_per_chunk, [&](std::int64_t first, std::int64_t end) {
    try {
      SumLog* log = ordered.open(first / rows_per_chunk);
      kernel(params, {first, end, log, streaming});
      ordered.close(first / rows_per_chunk, log);
    } catch (...) {
      ordered.abandon();
      throw;
    }
  });
}

void zero(void* memory, std::size_t bytes) {
  parallel_ranges(static_cast<std::int64_t>(bytes), 1 << 20, [&](std::int64_t begin, std::int64_t end) {
    std::memset(static_cast<char*>(memory) + begin, 0, end - begin);
  });
}

}  // namespace anyrast::cpu
