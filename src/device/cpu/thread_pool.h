#pragma once

#include <algorithm>
#include <cstdint>

#include "core/divide_up.h"

namespace anyrast::cpu {

/// ANYRAST_THREADS, else OMP_NUM_THREADS, else the processors that this process may use.
int thread_count();
/// Zero restores the default.
void set_thread_count(int count);

using TaskFunction = void(const void* closure, std::int64_t task, int worker);
void run_tasks(std::int64_t count, int workers, TaskFunction* function, const void* closure);

/// Calls `task(index, worker)` for each index below `count`. Tasks start in order; `worker` is below `workers`, and
/// no two tasks run with the same one at a time. The caller works too, and alone if the pool is busy, so calls nest.
/// The first exception is rethrown once the running tasks have ended.
template <class Task>
void parallel_for(std::int64_t count, int workers, const Task& task) {
  const auto call = [](const void* closure, std::int64_t index, int worker) {
    (*static_cast<const Task*>(closure))(index, worker);
  };
  run_tasks(count, workers, call, &task);
}

/// Calls `task(index)` for each index below `count`.
template <class Task>
void parallel_for(std::int64_t count, const Task& task) {
  parallel_for(count, thread_count(), [&](std::int64_t index, int /*worker*/) { task(index); });
}

/// Calls `task(begin, end)` on consecutive ranges of `grain` indices.
template <class Task>
void parallel_ranges(std::int64_t count, std::int64_t grain, const Task& task) {
  parallel_for(divide_up(count, grain),
               [&](std::int64_t index) { task(index * grain, std::min(count, (index + 1) * grain)); });
}

}  // namespace anyrast::cpu
