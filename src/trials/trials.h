// A trial calls one operation on a small scene. Run on a card and on the CPU, it checks the kernels that it launches.
//
// A trial knows no kernel. It leaves the operation's options open as choices, and search.cpp looks for the
// choices under which the operation launches the very kernel, or variant, that is to be checked.
#pragma once

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "anyrast/context.h"
#include "runtime/trial.h"
#include "trials/trial_inputs.h"

namespace anyrast {

/// One way through a trial's choices. The first option of each should be the one that runs the most code.
class Choices {
 public:
  explicit Choices(int channels, Kernels wanted = {}) : channels_(channels), wanted_(std::move(wanted)) {}

  template <class T>
  T among(std::initializer_list<T> options) {
    return options.begin()[pick(options.size())];
  }
  /// True first.
  bool flag() { return pick(2) == 0; }
  [[nodiscard]] int channels() const { return channels_; }
  /// For a trial with too many choices to search: a variant to be checked whose entry point starts so, or null.
  [[nodiscard]] const KernelName* wanted_variant(std::string_view entry) const {
    for (const KernelName* kernel : wanted_) {
      if (kernel->generic != nullptr && std::string_view(kernel->entry).starts_with(entry)) return kernel;
    }
    return nullptr;
  }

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
  Kernels wanted_;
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
Trial try_render;

/// Between them they launch every kernel. The first is the rasterizer's, which a card must pass to be opened.
std::span<Trial* const> trials();

}  // namespace anyrast
