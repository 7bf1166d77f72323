#include "device/buffer_pool.h"

#include <algorithm>
#include <utility>

#include "anyrast/error.h"
#include "device/process.h"

namespace anyrast {

BufferPool::BufferPool(std::function<void*(std::size_t)> create, std::function<void(void*)> destroy)
    : create_(std::move(create)), destroy_(std::move(destroy)), generation_(process_generation()) {}

std::shared_ptr<void> BufferPool::take(std::size_t bytes) {
  // No driver makes an empty buffer.
  bytes = std::max<std::size_t>(bytes, 1);
  return {reuse_or_create(bytes), [this, bytes](void* buffer) { give_back(buffer, bytes); }};
}

void* BufferPool::reuse_or_create(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = std::ranges::find(idle_, bytes, &Idle::bytes); found != idle_.end()) {
    void* buffer = found->buffer;
    idle_bytes_ -= bytes;
    idle_.erase(found);
    return buffer;
  }
  try {
    return create_(bytes);
  } catch (const BackendError&) {
    while (!idle_.empty()) destroy_oldest();
    return create_(bytes);
  }
}

void BufferPool::give_back(void* buffer, std::size_t bytes) {
  if (generation_ != process_generation()) return;
  if (bytes > max_idle_bytes) {
    destroy_(buffer);
    return;
  }
  const std::scoped_lock lock(mutex_);
  idle_.push_back({buffer, bytes});
  idle_bytes_ += bytes;
  while (idle_bytes_ > max_idle_bytes || idle_.size() > max_idle_buffers) destroy_oldest();
}

void BufferPool::destroy_oldest() {
  destroy_(idle_.front().buffer);
  idle_bytes_ -= idle_.front().bytes;
  idle_.pop_front();
}

}  // namespace anyrast
