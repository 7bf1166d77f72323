#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace anyrast {

/// Items grouped by an integer key with a counting sort, so each bucket keeps its items in the order given.
template <class Item>
class Buckets {
 public:
  Buckets() = default;

  template <class Produce>
  Buckets(std::int64_t keys, const Produce& produce) {
    assign(keys, produce);
  }

  /// `produce(add)` calls `add(key, item)` for every item. It runs twice and must do the same both times.
  template <class Produce>
  void assign(std::int64_t keys, const Produce& produce) {
    starts_.assign(keys + 2, 0);
    produce([&](std::int64_t key, const Item&) { ++starts_[key + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    items_.resize(starts_.back());
    produce([&](std::int64_t key, const Item& item) { items_[starts_[key + 1]++] = item; });
    starts_.pop_back();
  }

  /// Adds a bucket with the next key.
  void append(std::span<const Item> items) {
    items_.insert(items_.end(), items.begin(), items.end());
    starts_.push_back(static_cast<std::uint32_t>(items_.size()));
  }

  std::span<const Item> operator[](std::int64_t key) const {
    return {items_.data() + starts_[key], items_.data() + starts_[key + 1]};
  }
  std::span<Item> operator[](std::int64_t key) {
    return {items_.data() + starts_[key], items_.data() + starts_[key + 1]};
  }

  /// The buckets one after another, and where one begins among them.
  [[nodiscard]] std::span<const Item> items() const { return items_; }
  [[nodiscard]] std::size_t start(std::int64_t key) const { return starts_[key]; }

 private:
  std::vector<std::uint32_t> starts_{0};
  std::vector<Item> items_;
};

}  // namespace anyrast
