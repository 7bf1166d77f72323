#include "device/cpu/ordered_sums.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>
#include <utility>

#include "core/host_memory.h"

namespace anyrast::cpu {
namespace {

constexpr int window_per_worker = 16;

float* address_of(const SumTerm& term) {
  return reinterpret_cast<float*>(term.target & ~std::uintptr_t{3});  // NOLINT(performance-no-int-to-ptr)
}

void add_terms(const SumTerm* begin, const SumTerm* end) {
  constexpr int ahead = 48;
  for (const SumTerm* term = begin; term != end; ++term) {
    if (end - term > ahead) __builtin_prefetch(address_of(term[ahead]), 1);
    const std::uintptr_t last = term->target & 3;
    float* sum = address_of(*term);
    sum[0] += term->values[0];
    if (last >= 1) sum[1] += term->values[1];
    if (last >= 2) sum[2] += term->values[2];
    if (last >= 3) sum[3] += term->values[3];
  }
}

void release(const SumLog& log) {
  if (log.begin != nullptr) HostAllocator<SumTerm>().deallocate(log.begin, log.end - log.begin);
}

}  // namespace

void grow(SumLog& log) {
  const std::ptrdiff_t size = log.next - log.begin,
                       capacity = std::max<std::ptrdiff_t>(2 * (log.end - log.begin), 8192);
  SumTerm* terms = HostAllocator<SumTerm>().allocate(capacity);
  std::copy_n(log.begin, size, terms);
  release(log);
  log = {terms, terms + size, terms + capacity};
}

// Adding is at most half of a kernel's work, so half as many stripes as workers keep them all busy.
OrderedSums::OrderedSums(int workers)
    : turns_(std::bit_floor<unsigned>(std::clamp(workers / 2, 1, most_stripes))),
      window_(static_cast<std::size_t>(window_per_worker) * workers) {}

OrderedSums::~OrderedSums() {
  for (const StripedLog& log : logs_) {
    release(log);
    release(log.sorted);
  }
}

SumLog* OrderedSums::open(std::int64_t chunk) {
  std::unique_lock lock(mutex_);
  advanced_.wait(lock, [&] { return abandoned_ || chunk < oldest_ + std::ssize(window_); });
  if (spare_.empty()) return &logs_.emplace_back();
  SumLog* log = spare_.back();
  spare_.pop_back();
  log->next = log->begin;
  return log;
}

// Stable, so the terms of one address keep their order.
void OrderedSums::sort_by_stripe(StripedLog& log) const {
  const std::ptrdiff_t size = log.next - log.begin;
  log.stripe_start[1] = size;
  if (turns_.size() == 1) return;
  const auto stripe_of = [mask = turns_.size() - 1](const SumTerm& term) { return term.target >> 10 & mask; };
  const std::span terms(log.begin, log.next);
  std::ptrdiff_t next[most_stripes + 1]{};
  for (const SumTerm& term : terms) ++next[stripe_of(term) + 1];
  std::partial_sum(std::begin(next), std::end(next), next);
  std::ranges::copy(next, log.stripe_start);
  log.sorted.next = log.sorted.begin;
  while (log.sorted.end - log.sorted.begin < size) grow(log.sorted);
  for (const SumTerm& term : terms) log.sorted.begin[next[stripe_of(term)]++] = term;
  std::swap<SumLog>(log, log.sorted);
}

void OrderedSums::close(std::int64_t chunk, SumLog* log) {
  auto* striped = static_cast<StripedLog*>(log);
  sort_by_stripe(*striped);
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
      add_terms(next.log->begin + next.log->stripe_start[stripe], next.log->begin + next.log->stripe_start[stripe + 1]);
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
