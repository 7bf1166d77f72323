// Finding and running the trial that checks some kernels against the CPU.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <sstream>
#include <string_view>
#include <utility>

#include "runtime/trial.h"
#include "trials/trials.h"

namespace anyrast {
namespace {

// As a share of an array's largest value. Sums differ by their order, and a GPU fuses some products.
constexpr float tolerance = 1e-3F;
// A whole group of four, and a part of one.
constexpr int usual_channels = 5;
constexpr int most_channels = 256;
constexpr int many_rows = 8;

struct Setup {
  Trial* trial;
  Choices choices;
  bool repeatable = false;
  int rows = many_rows;
};

bool contains(const Kernels& kernels, const KernelName* kernel) {
  return std::ranges::find(kernels, kernel) != kernels.end();
}

/// Notes the kernels of the operations that it takes. Without a card it runs nothing.
class TrialGpu final : public Gpu {
 public:
  using Filter = std::function<bool(const KernelName*)>;

  TrialGpu(GpuInfo info, int rows, Gpu* card, Filter keeps_variant)
      : info_(std::move(info)), card_(card), keeps_variant_(std::move(keeps_variant)) {
    info_.trial_rows = rows;
  }

  [[nodiscard]] const GpuInfo& info() const override { return info_; }
  std::shared_ptr<void> allocate(std::size_t bytes) override {
    return card_ != nullptr ? card_->allocate(bytes) : std::make_shared<char>();
  }
  void upload(void* buffer, const void* host, std::size_t bytes, void* stream) override {
    if (card_ != nullptr) card_->upload(buffer, host, bytes, stream);
  }
  void download(void* host, const void* buffer, std::size_t bytes, void* stream) override {
    if (card_ != nullptr) card_->download(host, buffer, bytes, stream);
  }
  void zero(void* buffer, std::size_t bytes, void* stream) override {
    if (card_ != nullptr) card_->zero(buffer, bytes, stream);
  }
  void launch(const Launch& launch, void* stream) override {
    Launch chosen = launch;
    if (launch.kernel->generic != nullptr && !keeps_variant_(launch.kernel)) chosen.kernel = launch.kernel->generic;
    if (!contains(launched_, chosen.kernel)) launched_.push_back(chosen.kernel);
    if (card_ != nullptr) card_->launch(chosen, stream);
  }

  Kernels take_launched() { return std::exchange(launched_, {}); }

 private:
  GpuInfo info_;
  Gpu* card_;
  Filter keeps_variant_;
  Kernels launched_;
};

// Without `gpu`, on the CPU.
TrialResults results_of(Setup setup, Gpu* gpu, TrialInputs& inputs) {
  setup.choices.rewind();
  return setup.trial({.backend = Backend::cpu, .repeatable = setup.repeatable, .gpu = gpu}, setup.choices, inputs);
}

template <class T>
std::string first_difference(const TrialResult& found, const Array& expected) {
  const std::span<const T> wanted(expected.as<T>(), expected.shape.elements());
  const bool exact = found.exact || std::is_integral_v<T>;
  double allowed = 0;
  for (const T value : wanted) allowed = std::max(allowed, tolerance * std::abs(static_cast<double>(value)));
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    const T& value = found.array.as<T>()[index];
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison)
    if (std::memcmp(&value, &wanted[index], sizeof value) == 0) continue;
    if (!exact && std::abs(static_cast<double>(value) - wanted[index]) <= allowed) continue;
    std::ostringstream text;
    text.precision(9);
    text << found.name << "[" << index << "] is " << +value << " instead of " << +wanted[index];
    return text.str();
  }
  return {};
}

struct Difference {
  std::string text;
  /// Whether it is in an array that must match exactly.
  bool certain = false;
};

Difference compare(Gpu& gpu, const Setup& setup, const Kernels& kernels, std::uint32_t seed) {
  TrialInputs inputs(seed);
  const TrialResults expected = results_of(setup, nullptr, inputs);
  TrialGpu card(gpu.info(), setup.rows, &gpu, [&](const KernelName* variant) { return contains(kernels, variant); });
  const TrialResults found = results_of(setup, &card, inputs);
  Difference first;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    const Array& wanted = expected[index].array;
    if (!wanted) continue;
    const auto difference_in = wanted.type == Type::float32 ? first_difference<float>
                               : wanted.type == Type::int32 ? first_difference<std::int32_t>
                                                            : first_difference<std::uint8_t>;
    const Difference each{difference_in(found[index], wanted), found[index].exact || wanted.type != Type::float32};
    if (!each.text.empty() && each.certain) return each;
    if (first.text.empty() && !each.text.empty()) first = each;
  }
  return first;
}

// Gradients jump where a lookup crosses into the next texel or level, so a sound card can differ there by one rounding.
// That is rare, and so does not happen in two scenes.
std::string run(Gpu& gpu, const Setup& setup, const Kernels& kernels) {
  const Difference first = compare(gpu, setup, kernels, 0);
  return first.text.empty() || first.certain ? first.text : compare(gpu, setup, kernels, 1).text;
}

int setting_of(const Kernels& kernels, std::string_view wanted, int otherwise) {
  for (const KernelName* kernel : kernels) {
    for (const auto& [field, value] : kernel->settings) {
      if (field == wanted) return value;
    }
  }
  return otherwise;
}

}  // namespace

std::optional<PlannedTrial> plan_trial(const GpuInfo& card, const Kernels& wanted,
                                       const std::function<bool(const KernelName*)>& has_passed) {
  const auto is_wanted = [&](const KernelName* kernel) { return contains(wanted, kernel); };
  const auto is_free = [&](const KernelName* kernel) { return is_wanted(kernel) || has_passed(kernel); };
  const int rows = setting_of(wanted, "grid.rows_per_thread", many_rows);
  const int channels = setting_of(wanted, "channels", usual_channels);
  // A variant that has passed must not hide its generic kernel from the trial.
  TrialGpu dry(card, rows, nullptr, [&](const KernelName* variant) {
    return is_wanted(variant) || (has_passed(variant) && !is_wanted(variant->generic));
  });
  TrialInputs inputs(0);
  using Merit = std::pair<std::ptrdiff_t, std::ptrdiff_t>;
  Merit best_merit{0, 0};
  std::optional<PlannedTrial> best;
  for (Trial* trial : trials()) {
    for (const bool repeatable : {false, true}) {
      Choices choices(channels <= most_channels ? channels : usual_channels, wanted);
      do {
        trial({.repeatable = repeatable, .gpu = &dry}, choices, inputs);
        const Kernels kernels = dry.take_launched();
        const Merit merit{std::ranges::count_if(kernels, is_wanted),
                          std::ranges::count_if(kernels, is_free) - std::ssize(kernels)};
        if (merit <= best_merit) continue;
        best_merit = merit;
        best = {kernels, [setup = Setup{trial, choices, repeatable, rows}, kernels](Gpu& gpu) {
                  return run(gpu, setup, kernels);
                }};
        if (merit == Merit{std::ssize(wanted), 0}) return best;
      } while (choices.advance());
    }
  }
  return best;
}

Kernels rasterizer_kernels(const GpuInfo& card) {
  TrialGpu dry(card, many_rows, nullptr, [](const KernelName* /*variant*/) { return false; });
  TrialInputs inputs(0);
  results_of({trials().front(), Choices(usual_channels)}, &dry, inputs);
  return dry.take_launched();
}

}  // namespace anyrast
