#include "device/cpu/launch.h"

#include <algorithm>
#include <cstring>

#include "core/divide_up.h"
#include "device/cpu/ordered_sums.h"
#include "device/cpu/thread_pool.h"

namespace anyrast::cpu {
namespace {

/// Splits a grid into chunks. They fix the order of additions, so they must not follow the thread count.
class Chunks {
 public:
  Chunks(const kernels::Grid& grid, int elements_each, bool streaming)
      : rows_(std::int64_t{grid.images} * grid.height), width_(grid.width), streaming_(streaming) {
    // The whole rows of a wide image reach more of a texture or a mesh than the caches hold.
    const bool whole_rows = grid.elements == std::int64_t{grid.width} * grid.height;
    const int strips = whole_rows ? std::max(1, width_ / narrowest_strip) : 1;
    columns_each_ = strips == 1 ? width_ : static_cast<int>(divide_up(width_, strips * widest_vector)) * widest_vector;
    rows_each_ = std::max(1, elements_each / columns_each_);
    across_ = divide_up(width_, columns_each_);
  }

  [[nodiscard]] std::int64_t count() const { return divide_up(rows_, rows_each_) * across_; }

  [[nodiscard]] Chunk at(std::int64_t index, SumLog* log) const {
    const std::int64_t row = index / across_ * rows_each_;
    const int column = static_cast<int>(index % across_) * columns_each_;
    return {row,    std::min(row + rows_each_, rows_),
            column, column + std::min(columns_each_, width_ - column),
            log,    streaming_};
  }

 private:
  std::int64_t rows_, rows_each_, across_;
  int width_, columns_each_;
  bool streaming_;
};

}  // namespace

void launch(LaneFunction* kernel, const void* params, const kernels::Grid& grid, bool sums, bool streaming) {
  // A chunk's terms should stay in the cache until they are added.
  const Chunks chunks(grid, sums ? 8192 : 16384, streaming);
  if (!sums) {
    parallel_for(chunks.count(), [&](std::int64_t index) { kernel(params, chunks.at(index, nullptr)); });
    return;
  }
  OrderedSums ordered(thread_count());
  parallel_for(chunks.count(), [&](std::int64_t index) {
    try {
      SumLog* log = ordered.open(index);
      kernel(params, chunks.at(index, log));
      ordered.close(index, log);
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
