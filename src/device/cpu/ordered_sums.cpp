#include "device/cpu/ordered_sums.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace anyrast::cpu {
namespace {

// The reorder window, in chunks. It bounds the logs that wait for a slow chunk.
constexpr int window_per_worker = 16;

}  // namespace

// Adding is at most half of a kernel's work, so half as many stripes as workers keep them all busy.
OrderedSums::OrderedSums(int workers)
    : turns_(std::bit_floor<unsigned>(std::clamp(workers / 2, 1, most_stripes))),
      window_(static_cast<std::size_t>(window_per_worker) * workers) {}

SumLog* OrderedSums::open(std::int64_t chunk) {
  std::unique_lock lock(mutex_);
  advanced_.wait(lock, [&] { return abandoned_ || chunk < oldest_ + std::ssize(window_); });
  if (spare_.empty()) return &logs_.emplace_back();
  StripedLog* log = spare_.back();
  spare_.pop_back();
  log->size = log->quads.size = 0;
  return log;
}

void OrderedSums::close(std::int64_t chunk, SumLog* log) {
  auto* striped = static_cast<StripedLog*>(log);
  striped->split(static_cast<int>(turns_.size()));
  std::unique_lock lock(mutex_);
  if (abandoned_) return;
  closed(chunk) = {striped, static_cast<int>(turns_.size())};
  for (std::size_t stripe = 0; stripe < turns_.size(); ++stripe) {
    Turn& turn = turns_[stripe];
    if (turn.taken) continue;
    turn.taken = true;
    for (; turn.chunk < oldest_ + std::ssize(window_) && closed(turn.chunk).log != nullptr; ++turn.chunk) {
      Closed& next = closed(turn.chunk);
      lock.unlock();
      next.log->add(static_cast<int>(stripe));
      lock.lock();
      if (--next.stripes_left == 0) {
        spare_.push_back(std::exchange(next.log, nullptr));
        ++oldest_;
        advanced_.notify_all();
      }
    }
    turn.taken = false;
  }
}

void OrderedSums::abandon() {
  const std::scoped_lock lock(mutex_);
  abandoned_ = true;
  advanced_.notify_all();
}

}  // namespace anyrast::cpu
