#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <vector>

#include "device/cpu/sum_log.h"

namespace anyrast::cpu {

/// Adds the chunks' logged terms in chunk order, so that every sum has the same bits whatever the thread count.
///
/// Addresses are split into stripes, which different threads can add at the same time.
/// A thread that finishes out of turn leaves its log behind and goes on: whoever adds the one before it adds it too.
class OrderedSums {
 public:
  explicit OrderedSums(int workers);

  /// An empty log. Waits if `chunk` is too far ahead of the additions.
  SumLog* open(std::int64_t chunk);
  void close(std::int64_t chunk, SumLog* log);
  /// After a failure: nobody waits for a chunk that will never close.
  void abandon();

 private:
  struct Turn {
    std::int64_t chunk = 0;
    bool taken = false;
  };
  struct Closed {
    StripedLog* log = nullptr;
    int stripes_left = 0;
  };

  Closed& closed(std::int64_t chunk) { return window_[chunk % std::ssize(window_)]; }

  std::mutex mutex_;
  std::condition_variable advanced_;
  std::vector<Turn> turns_;
  std::vector<Closed> window_;
  std::int64_t oldest_ = 0;
  bool abandoned_ = false;
  std::deque<StripedLog> logs_;
  std::vector<StripedLog*> spare_;
};

}  // namespace anyrast::cpu
