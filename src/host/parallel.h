#pragma once

#include <cstdint>

#include "device/cpu/thread_pool.h"

namespace anyrast {

/// Calls `task(index)` for each index below `count`, handing threads `grain` consecutive ones at a time.
template <class Task>
void for_each_index(std::int64_t count, const Task& task, std::int64_t grain = 4096) {
  cpu::parallel_ranges(count, grain, [&](std::int64_t begin, std::int64_t end) {
    for (auto index = static_cast<std::int32_t>(begin); index < end; ++index) task(index);
  });
}

template <class Task>
void for_rows(int height, const Task& task) {
  for_each_index(height, task, 8);
}

}  // namespace anyrast
