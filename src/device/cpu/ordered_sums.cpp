#include "device/cpu/ordered_sums.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/host_memory.h"

namespace anyrast::cpu {
namespace {

constexpr int window_per_worker = 16;

float* address_of(std::uint64_t target) {
  return reinterpret_cast<float*>(target & ~std::uint64_t{3});  // NOLINT(performance-no-int-to-ptr)
}

template <int count>
void add_floats(float* sum, const float* term) {
  // Three floats go as two and one, as a wider store would race with the thread that adds the next stripe.
  if constexpr (count == 3) {
    add_floats<2>(sum, term);
    add_floats<1>(sum + 2, term + 2);
  } else {
    float total[count];
    for (int index = 0; index < count; ++index) total[index] = sum[index] + term[index];
    std::memcpy(sum, total, sizeof total);
  }
}

void add_terms(const SumLog& log, std::int64_t begin, std::int64_t end) {
  constexpr void (*adders[])(float*, const float*) = {add_floats<1>, add_floats<2>, add_floats<3>, add_floats<4>};
  const auto each = [begin, end, targets = log.targets, values = log.values](const auto& add) {
    constexpr int ahead = 32;
    for (std::int64_t index = begin; index < end; ++index) {
      __builtin_prefetch(address_of(targets[std::min(index + ahead, end - 1)]), 1);
      add(targets[index], values[index].values);
    }
  };
  // Nearly every kernel adds rows of one size.
  if (log.counts == 1U << 3) {
    each([](std::uint64_t target, const float* term) { add_floats<4>(address_of(target), term); });
  } else if (log.counts == 1U << 2) {
    each([](std::uint64_t target, const float* term) { add_floats<3>(address_of(target), term); });
  } else {
    each([&](std::uint64_t target, const float* term) { adders[target & 3](address_of(target), term); });
  }
}

constexpr std::size_t bytes_per_term = sizeof(SumValues) + sizeof(std::uint64_t);

void release(const SumLog& log) {
  if (log.values != nullptr) return_host_memory(log.values, log.capacity * bytes_per_term);
}

}  // namespace

void grow(SumLog& log) {
  const std::int64_t capacity = std::max<std::int64_t>(2 * log.capacity, 8192);
  auto* values = static_cast<SumValues*>(take_host_memory(capacity * bytes_per_term));
  auto* targets = reinterpret_cast<std::uint64_t*>(values + capacity);
  std::copy_n(log.values, log.size, values);
  std::copy_n(log.targets, log.size, targets);
  release(log);
  log = {targets, values, log.size, capacity, log.counts};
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
  log->size = 0;
  log->counts = 0;
  return log;
}

// Stable, so the terms of one address keep their order.
void OrderedSums::sort_by_stripe(StripedLog& log) const {
  log.stripe_start[1] = log.size;
  if (turns_.size() == 1) return;
  const auto stripe_of = [&, mask = turns_.size() - 1](std::int64_t index) { return log.targets[index] >> 10 & mask; };
  std::ptrdiff_t next[most_stripes + 1]{};
  for (std::int64_t index = 0; index < log.size; ++index) ++next[stripe_of(index) + 1];
  std::partial_sum(std::begin(next), std::end(next), next);
  std::ranges::copy(next, log.stripe_start);
  log.sorted.size = 0;
  while (log.sorted.capacity < log.size) grow(log.sorted);
  log.sorted.counts = log.counts;
  for (std::int64_t index = 0; index < log.size; ++index) {
    const std::ptrdiff_t place = next[stripe_of(index)]++;
    log.sorted.targets[place] = log.targets[index];
    log.sorted.values[place] = log.values[index];
  }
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
      add_terms(*next.log, next.log->stripe_start[stripe], next.log->stripe_start[stripe + 1]);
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
