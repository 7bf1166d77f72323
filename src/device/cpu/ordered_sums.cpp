#include "device/cpu/ordered_sums.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/host_memory.h"

namespace anyrast::cpu {
namespace {

constexpr int window_per_worker = 16;

void add_terms(const SumLog::Stripe& stripe) {
  for (const SumTerm* term = stripe.begin; term != stripe.next; ++term) {
    const std::uintptr_t last = term->target & 3;
    auto* sum = reinterpret_cast<float*>(term->target - last);  // NOLINT(performance-no-int-to-ptr)
    sum[0] += term->values[0];
    if (last >= 1) sum[1] += term->values[1];
    if (last >= 2) sum[2] += term->values[2];
    if (last >= 3) sum[3] += term->values[3];
  }
}

void release(const SumLog::Stripe& stripe) {
  if (stripe.begin != nullptr) HostAllocator<SumTerm>().deallocate(stripe.begin, stripe.end - stripe.begin);
}

}  // namespace

void grow(SumLog::Stripe& stripe) {
  const std::ptrdiff_t size = stripe.next - stripe.begin, capacity = std::max<std::ptrdiff_t>(4 * size, 4096);
  SumTerm* terms = HostAllocator<SumTerm>().allocate(capacity);
  std::copy_n(stripe.begin, size, terms);
  release(stripe);
  stripe = {terms, terms + size, terms + capacity};
}

// Adding is at most half of a kernel's work, so half as many stripes as workers keep them all busy.
OrderedSums::OrderedSums(int workers)
    : turns_(std::bit_floor<unsigned>(std::clamp(workers / 2, 1, SumLog::most_stripes))),
      window_(static_cast<std::size_t>(window_per_worker) * workers) {}

OrderedSums::~OrderedSums() {
  for (const SumLog& log : logs_) std::ranges::for_each(log.stripes, release);
}

SumLog* OrderedSums::open(std::int64_t chunk) {
  std::unique_lock lock(mutex_);
  advanced_.wait(lock, [&] { return abandoned_ || chunk < oldest_ + std::ssize(window_); });
  if (spare_.empty()) return &logs_.emplace_back(SumLog{{}, static_cast<unsigned>(turns_.size() - 1)});
  SumLog* log = spare_.back();
  spare_.pop_back();
  for (SumLog::Stripe& stripe : log->stripes) stripe.next = stripe.begin;
  return log;
}

void OrderedSums::close(std::int64_t chunk, SumLog* log) {
  std::unique_lock lock(mutex_);
  if (abandoned_) return;
  closed(chunk) = {log, static_cast<int>(turns_.size())};
  for (std::size_t stripe = 0; stripe < turns_.size(); ++stripe) {
    Turn& turn = turns_[stripe];
    if (turn.taken) continue;
    turn.taken = true;
    for (; turn.chunk < oldest_ + std::ssize(window_) && closed(turn.chunk).log != nullptr; ++turn.chunk) {
      Closed& next = closed(turn.chunk);
      lock.unlock();
      add_terms(next.log->stripes[stripe]);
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
