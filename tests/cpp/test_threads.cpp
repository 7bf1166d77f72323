// The pool and the ordered sums, with many more threads than cores.
#include <atomic>
#include <cfenv>
#include <thread>

#include "check.h"
#include "device/cpu/launch.h"
#include "device/cpu/thread_pool.h"
#include "scenes.h"

namespace anyrast::testing {
namespace {

constexpr int many = 24;

TEST(each_task_runs_once_and_workers_never_overlap) {
  for (int round = 0; round < 100; ++round) {
    const int workers = 1 + round % many;
    std::vector<int> runs(static_cast<std::size_t>(round) * 7);
    std::vector<std::atomic<bool>> busy(workers);
    cpu::parallel_for(std::ssize(runs), workers, [&](std::int64_t task, int worker) {
      CHECK(worker < workers && !busy[worker].exchange(true));
      if (task % 64 == 0) std::this_thread::yield();
      ++runs[task];
      busy[worker] = false;
    });
    CHECK(std::ranges::count(runs, 1) == std::ssize(runs));
  }
}

TEST(calls_nest_and_come_from_several_threads) {
  cpu::set_thread_count(many);
  std::atomic<int> total = 0;
  std::vector<std::thread> callers(4);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int round = 0; round < 50; ++round) {
        cpu::parallel_for(10, [&](std::int64_t) { cpu::parallel_for(10, [&](std::int64_t) { ++total; }); });
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
  CHECK(total == 4 * 50 * 10 * 10);
}

TEST(an_exception_reaches_the_caller_after_the_running_tasks) {
  cpu::set_thread_count(many);
  for (int round = 0; round < 20; ++round) {
    std::atomic<int> running = 0;
    CHECK_THROWS(std::range_error, "late", cpu::parallel_for(200, [&](std::int64_t task) {
                   if (task >= 30) throw std::range_error("late");
                   ++running;
                   std::this_thread::sleep_for(std::chrono::microseconds(50));
                   --running;
                 }));
    CHECK(running == 0);
  }
}

TEST(workers_round_as_the_caller_does) {
  cpu::set_thread_count(many);
  std::atomic<int> upward = 0;
  std::fesetround(FE_UPWARD);
  cpu::parallel_for(50, [&](std::int64_t) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    if (std::fegetround() == FE_UPWARD) ++upward;
  });
  std::fesetround(FE_TONEAREST);
  CHECK(upward == 50);
}

struct Terms {
  float* sums;
  bool whole = false;
  std::int64_t failing_row = -1;
};
constexpr int sum_count = 8192, term_rows = 600;

/// Terms of every length that overlap, and lie across stripes. Their sizes differ so much that a sum depends on their
/// order, unless they are `whole`.
template <class Add>
void for_each_term(std::int64_t row, bool whole, const Add& add) {
  Random random(row);
  for (int number = 0; number < 200; ++number) {
    cpu::Term term{};
    for (float& value : term.values) {
      value = whole ? static_cast<float>(random.below(100)) : std::ldexp(random.between(-1, 1), random.below(30));
    }
    const int count = 1 + random.below(std::size(term.values));
    add(random.below(sum_count - count + 1), count, term);
  }
}

void log_terms(const void* params, const cpu::Chunk& chunk) {
  const Terms& terms = *static_cast<const Terms*>(params);
  for (std::int64_t row = chunk.first_row; row < chunk.end_row; ++row) {
    if (row % 97 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    if (row == terms.failing_row) throw std::range_error("no room");
    for_each_term(row, terms.whole, [&](int index, std::uint64_t count, cpu::Term term) {
      cpu::SumLog& log = *chunk.log;
      if (log.size == log.capacity) cpu::grow(log);
      term.target = reinterpret_cast<std::uintptr_t>(terms.sums + index) | count << cpu::Term::count_shift;
      log.terms[log.size++] = term;
    });
  }
}

void add_on_the_pool(const Terms& terms) {
  cpu::launch(log_terms, &terms, {.width = 4096, .height = term_rows, .images = 1}, true, false);
}

std::vector<float> sums_on(int threads, bool whole) {
  cpu::set_thread_count(threads);
  std::vector<float> sums(sum_count);
  add_on_the_pool({sums.data(), whole});
  return sums;
}

TEST(ordered_sums_add_every_term_once) {
  std::vector<float> expected(sum_count);
  for (int row = 0; row < term_rows; ++row) {
    for_each_term(row, true, [&](int index, int count, const cpu::Term& term) {
      for (int one = 0; one < count; ++one) expected[index + one] += term.values[one];
    });
  }
  for (const int threads : {1, 2, 5, many, 64}) CHECK(sums_on(threads, true) == expected);
}

TEST(ordered_sums_have_the_same_bits_on_any_number_of_threads) {
  const std::vector<float> expected = sums_on(1, false);
  for (const int threads : {2, 5, many, 64}) CHECK(sums_on(threads, false) == expected);
}

TEST(a_failed_chunk_leaves_nobody_waiting) {
  for (const int threads : {2, many}) {
    cpu::set_thread_count(threads);
    std::vector<float> sums(sum_count);
    CHECK_THROWS(std::range_error, "no room", add_on_the_pool({.sums = sums.data(), .failing_row = 97}));
  }
}

}  // namespace
}  // namespace anyrast::testing
