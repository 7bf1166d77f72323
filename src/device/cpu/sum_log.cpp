#include "device/cpu/sum_log.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "core/host_memory.h"

namespace anyrast::cpu {
namespace {

constexpr std::uint64_t one_float = std::uint64_t{1} << Term::count_shift, stripe_bytes = 1024;
// Prefetch distances, in terms. A log has that much room beyond its capacity.
constexpr int sums_ahead = 8, quads_ahead = 4, terms_ahead = 24;

std::size_t bytes_for(std::int64_t capacity) { return (capacity + terms_ahead) * sizeof(Term); }

std::uint64_t address_of(const Term& term) { return term.target % one_float; }
unsigned count_of(const Term& term) { return term.target / one_float; }
float* floats_at(std::uint64_t address) {
  return reinterpret_cast<float*>(address);  // NOLINT(performance-no-int-to-ptr)
}
float* sum_of(const Term& term) { return floats_at(address_of(term)); }

template <int count>
[[gnu::always_inline]] inline void add_floats(float* sum, const void* values) {
  using Floats [[gnu::vector_size(count * sizeof(float))]] = float;
  Floats total, term;
  std::memcpy(&total, sum, sizeof total);
  std::memcpy(&term, values, sizeof term);
  total += term;
  std::memcpy(sum, &total, sizeof total);
}

// No wider than the term, as that would race with the thread that adds the next stripe.
[[gnu::always_inline]] inline void add_term(const Term& term) {
  float* sum = sum_of(term);
  const unsigned count = count_of(term);
  if (count == 6) {
    add_floats<4>(sum, term.values);
    add_floats<2>(sum + 4, term.values + 4);
  } else if (count == 4) {
    add_floats<4>(sum, term.values);
  } else {
    if (count > 1) add_floats<2>(sum, term.values);
    if (count > 4) add_floats<2>(sum + 2, term.values + 2);
    if (count != 2) sum[count - 1] += term.values[count - 1];
  }
}

using Float4 [[gnu::vector_size(4 * sizeof(float))]] = float;

// What a quad adds to its two rows: four floats of each, and then two.
struct QuadRows {
  Float4 upper, lower, ends;
};

std::uint64_t lower_address(const Term& quad) {
  return quad.target + std::bit_cast<std::int32_t>(quad.values[5]) * std::int64_t{sizeof(float)};
}

[[gnu::always_inline]] inline QuadRows rows_of(const Term& quad) {
  Float4 first;
  std::memcpy(&first, quad.values, sizeof first);
  const Float4 across = __builtin_shufflevector(first, first, 3, 3, 3, 3), down = quad.values[4] - Float4{},
               up = 1 - down;
  const Float4 front =
      __builtin_shufflevector(first, first, 0, 1, 2, 0) * (Float4{1, 1, 1, 0} + Float4{-1, -1, -1, 1} * across);
  const Float4 back = __builtin_shufflevector(first, first, 1, 2, 1, 2) * across;
  return {front * up, front * down, back * __builtin_shufflevector(up, down, 0, 1, 4, 5)};
}

[[gnu::always_inline]] inline void add_quad(const Term& quad) {
  const QuadRows rows = rows_of(quad);
  float *upper = floats_at(quad.target), *lower = floats_at(lower_address(quad));
  const Float4 lower_end = __builtin_shufflevector(rows.ends, rows.ends, 2, 3, 2, 3);
  add_floats<4>(upper, &rows.upper);
  add_floats<2>(upper + 4, &rows.ends);
  add_floats<4>(lower, &rows.lower);
  add_floats<2>(lower + 4, &lower_end);
}

// The same as two plain terms.
template <class Visit>
void for_each_row(const Term& quad, const Visit& visit) {
  const auto [upper, lower, ends] = rows_of(quad);
  visit(Term{{upper[0], upper[1], upper[2], upper[3], ends[0], ends[1]}, quad.target + 6 * one_float});
  visit(Term{{lower[0], lower[1], lower[2], lower[3], ends[2], ends[3]}, lower_address(quad) + 6 * one_float});
}

// Consecutive terms often overlap, or lie a power of two apart, and either makes a load wait for the store before it.
// So several streams of the log are interleaved.
template <class Visit>
[[gnu::always_inline]] inline void in_adding_order(const SumLog& log, const Visit& visit) {
  constexpr int streams = 7;
  const std::int64_t length = log.size / streams;
  const Term *next = log.terms, *end = next + log.size;
  for (const Term* first_end = next + length; next < first_end; ++next) {
#pragma GCC unroll 7
    for (int stream = 0; stream < streams; ++stream) visit(next[stream * length]);
  }
  for (next += (streams - 1) * length; next < end; ++next) visit(*next);
}

// Calls `visit(stripe, part)` for the term, or for both its parts if it lies across two stripes.
template <class Visit>
void for_each_part(const Term& term, int stripes, const Visit& visit) {
  const std::uint64_t address = address_of(term), stripe = address / stripe_bytes;
  const std::uint64_t room = (stripe_bytes - address % stripe_bytes) / sizeof(float), count = count_of(term);
  if (count <= room) return visit(stripe & (stripes - 1), term);
  Term part = term;
  part.target = address + room * one_float;
  visit(stripe & (stripes - 1), part);
  std::copy(term.values + room, term.values + count, part.values);
  part.target = address + room * sizeof(float) + (count - room) * one_float;
  visit((stripe + 1) & (stripes - 1), part);
}

void release(const SumLog& log) {
  if (log.terms != nullptr) return_host_memory(log.terms, bytes_for(log.capacity));
}

}  // namespace

void grow(SumLog& log) {
  const std::int64_t capacity = std::max<std::int64_t>(2 * log.capacity, 8192);
  auto* terms = static_cast<Term*>(take_host_memory(bytes_for(capacity)));
  std::copy_n(log.terms, log.size, terms);
  release(log);
  log = {terms, log.size, capacity};
}

StripedLog::~StripedLog() {
  release(*this);
  release(quads);
  release(sorted_);
}

void StripedLog::split(int stripes) {
  stripes_ = stripes;
  if (stripes == 1) return;
  std::int64_t next[most_stripes + 1]{};
  const auto for_each_term = [&](const auto& visit) {
    in_adding_order(quads, [&](const Term& quad) { for_each_row(quad, visit); });
    in_adding_order(*this, visit);
  };
  for_each_term([&](const Term& term) {
    for_each_part(term, stripes, [&](std::uint64_t stripe, const Term&) { ++next[stripe + 1]; });
  });
  std::partial_sum(std::begin(next), std::end(next), next);
  std::ranges::copy(next, stripe_start_);
  while (sorted_.capacity < next[most_stripes]) grow(sorted_);
  for_each_term([&](const Term& term) {
    for_each_part(term, stripes, [&](std::uint64_t stripe, const Term& part) { sorted_.terms[next[stripe]++] = part; });
  });
}

void StripedLog::add(int stripe) const {
  const auto add_one = [](const Term& term) __attribute__((always_inline)) {
    // The log may be in another core's cache, and the sums in none.
    __builtin_prefetch(&term + terms_ahead);
    __builtin_prefetch(sum_of((&term)[sums_ahead]), 1);
    add_term(term);
  };
  if (stripes_ > 1) {
    std::for_each(sorted_.terms + stripe_start_[stripe], sorted_.terms + stripe_start_[stripe + 1], add_one);
    return;
  }
  in_adding_order(quads, [](const Term& quad) __attribute__((always_inline)) {
    const Term& later = (&quad)[quads_ahead];
    __builtin_prefetch(&quad + terms_ahead);
    for (const std::uint64_t row : {later.target, lower_address(later)}) {
      __builtin_prefetch(floats_at(row), 1);
      __builtin_prefetch(floats_at(row + 5 * sizeof(float)), 1);
    }
    add_quad(quad);
  });
  in_adding_order(*this, add_one);
}

}  // namespace anyrast::cpu
