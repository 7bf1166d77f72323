// What becomes of one chunk's terms.
#pragma once

#include <cstdint>

#include "kernels/prelude/cpu_quad_log.h"

namespace anyrast::cpu {

constexpr int most_stripes = 16;

/// A log whose terms can be added stripe by stripe, each by another thread. A stripe is every nth kilobyte of memory.
/// Each float gets its terms in the same order whatever the number of stripes.
class StripedLog : public LogWithQuads {
 public:
  StripedLog() : LogWithQuads{} {}
  ~StripedLog();
  StripedLog(const StripedLog&) = delete;
  StripedLog& operator=(const StripedLog&) = delete;

  /// `stripes` is a power of two.
  void split(int stripes);
  void add(int stripe) const;

 private:
  int stripes_ = 1;
  SumLog sorted_{};
  std::int64_t stripe_start_[most_stripes + 1]{};
};

}  // namespace anyrast::cpu
