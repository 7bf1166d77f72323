// A trial calls one operation on a small scene. Run on a card and on the CPU, it checks the kernels that it launches.
//
// A trial knows no kernel. It leaves the operation's options open as choices, and search.cpp looks for the
// choices under which the operation launches the very kernel, or variant, that is to be checked.
#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "anyrast/context.h"
#include "trials/trial_inputs.h"

namespace anyrast {

/// One way through a trial's choices. The first option of each should be the one that runs the most code.
class Choices {
 public:
  explicit Choices(int channels) : channels_(channels) {}

  template <class T>
  T among(std::initializer_list<T> options) {
    return options.begin()[pick(options.size())];
  }
  /// True first.
  bool flag() { return pick(2) == 0; }
  [[nodiscard]] int channels() const { return channels_; }

  /// Starts the same way again.
  void rewind() { asked_ = 0; }
  /// Starts the next way. False after the last.
  bool advance() {
    rewind();
    while (!made_.empty() && ++made_.back().taken == made_.back().options) made_.pop_back();
    return !made_.empty();
  }

 private:
  struct Choice {
    std::size_t taken, options;
  };

  std::size_t pick(std::size_t options) {
    if (asked_ == made_.size()) made_.push_back({0, options});
    return made_[asked_++].taken;
  }

  int channels_;
  std::vector<Choice> made_;
  std::size_t asked_ = 0;
};

struct TrialResult {
  const char* name;
  /// It may be left out.
  Array array;
  /// Whether floats must have the same bits. Integers always must.
  bool exact = false;
};

using TrialResults = std::vector<TrialResult>;
using Trial = TrialResults(const Context& context, Choices& choose, TrialInputs& inputs);

Trial try_geometry;
Trial try_face_tests;

/// Between them they launch every kernel. The first is the rasterizer's, which a card must pass to be opened.
std::span<Trial* const> trials();

}  // namespace anyrast
