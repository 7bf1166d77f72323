#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

namespace anyrast {

/// Keeps a card's recently freed staging buffers, as asking the driver costs more than a small call does.
/// All work on them must go through one in-order queue, and the pool must outlive them.
class BufferPool {
 public:
  static constexpr std::size_t max_idle_bytes = std::size_t{128} << 20U;
  static constexpr std::size_t max_idle_buffers = 64;

  /// `create` throws BackendError, and `destroy` never throws.
  BufferPool(std::function<void*(std::size_t)> create, std::function<void(void*)> destroy);

  std::shared_ptr<void> take(std::size_t bytes);

 private:
  struct Idle {
    void* buffer;
    std::size_t bytes;
  };

  void* reuse_or_create(std::size_t bytes);
  void give_back(void* buffer, std::size_t bytes);
  void destroy_oldest();

  std::function<void*(std::size_t)> create_;
  std::function<void(void*)> destroy_;
  unsigned generation_;
  std::mutex mutex_;
  std::deque<Idle> idle_;
  std::size_t idle_bytes_ = 0;
};

}  // namespace anyrast
