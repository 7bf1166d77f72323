// The warp-level sums of the cuda and hip kernels, on a pretend warp of 32 or 64 threads.
#include <array>
#include <cstdint>
#include <map>
#include <random>

#include "check.h"

namespace anyrast::testing {
namespace {

using u64 = std::uint64_t;
struct real4 {
  float x, y, z, w;
};

// Threads run one after another, over and over. Each round settles at least one more of their exchanges.
template <class WarpBits>
struct Warp {
  static constexpr int size = 8 * sizeof(WarpBits), most_exchanges = 32;
  static inline WarpBits present;
  static inline int thread, exchange;
  static inline std::array<std::array<double, size>, most_exchanges> offered;

  static WarpBits active_threads() { return present; }
  static int warp_position() { return thread; }
  static real4 add4(real4 a, real4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

  // As the vendors document it: one's own value below the first thread, and anything from an absent one.
  template <class T>
  static T from_earlier_thread(WarpBits /*active*/, T value, int distance) {
    auto& row = offered.at(exchange++);
    row[thread] = static_cast<double>(value);
    if (thread < distance) return value;
    return (present >> (thread - distance) & 1) != 0 ? static_cast<T>(row[thread - distance]) : value;
  }

  static WarpBits warp_vote(WarpBits /*active*/, bool vote) {
    auto& row = offered.at(exchange++);
    row[thread] = vote ? 1 : 0;
    WarpBits votes = 0;
    for (int other = 0; other < size; ++other) votes |= WarpBits{row[other] != 0} << other;
    return votes & present;
  }

#define ANYRAST_WARPS
#define DEVICE static
#include "kernels/prelude/gpu_warps.h"

  static void check_runs(std::mt19937& random, unsigned run_length, unsigned absent_in_8) {
    std::array<u64, size> keys{};
    std::map<u64, float> expected, found;
    int runs = 0, atomics = 0;
    present = 0;
    for (int index = 0; index < size; ++index) {
      keys[index] = index == 0 || random() % run_length == 0 ? random() % 5 : keys[index - 1];
      if (random() % 8 < absent_in_8) continue;
      runs += index == 0 || (present >> (index - 1) & 1) == 0 || keys[index] != keys[index - 1] ? 1 : 0;
      present |= WarpBits{1} << index;
      expected[keys[index]] += static_cast<float>(index * index + 1);
    }
    for (int round = 0; round <= most_exchanges; ++round) {
      for (thread = 0; thread < size; ++thread) {
        if ((present >> thread & 1) == 0) continue;
        exchange = 0;
        const auto term = static_cast<float>(thread * thread + 1);
        real4 value{term, 2 * term, 3 * term, 4 * term};
        if (!sum_runs(keys[thread], &value) || round < most_exchanges) continue;
        CHECK(value.y == 2 * value.x && value.z == 3 * value.x && value.w == 4 * value.x);
        found[keys[thread]] += value.x;
        ++atomics;
      }
    }
    CHECK(found == expected && atomics == runs);
  }
};

TEST(a_warp_spends_one_atomic_on_each_run_and_loses_no_term) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const unsigned run_length : {1U, 3U, 12U, 1000U}) {
    for (unsigned trial = 0; trial < 24; ++trial) {
      Warp<std::uint32_t>::check_runs(random, run_length, trial % 4);
      Warp<std::uint64_t>::check_runs(random, run_length, trial % 4);
    }
  }
}

}  // namespace
}  // namespace anyrast::testing
