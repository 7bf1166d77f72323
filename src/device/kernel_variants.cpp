#include "device/kernel_variants.h"

#include <array>
#include <cstring>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

namespace anyrast {
namespace {

constexpr std::size_t most_settings = 16;

struct Variant {
  KernelName name{};
  std::vector<Setting> settings;
};

using Key = std::tuple<const KernelName*, std::uint64_t, int, bool, std::array<int, most_settings>>;

struct Variants {
  std::mutex mutex;
  std::map<Key, Variant> by_key;
};

// Never destroyed: another thread may launch while the process exits.
Variants& variants() {
  static auto* const all = new Variants;
  return *all;
}

std::uint64_t present_buffers(const Launch& launch) {
  std::uint64_t bits = 0;
  for (std::size_t index = 0; index < launch.buffer_count; ++index) {
    const void* buffer = nullptr;
    std::memcpy(static_cast<void*>(&buffer), static_cast<const char*>(launch.params) + index * sizeof buffer,
                sizeof buffer);
    if (buffer != nullptr) bits |= std::uint64_t{1} << index;
  }
  return bits;
}

Key key_of(const Launch& launch, int sum_pass, bool one_row, std::span<const Setting> settings) {
  std::array<int, most_settings> values{};
  for (std::size_t index = 0; index < settings.size(); ++index) values.at(index) = settings[index].value;
  return {launch.kernel, present_buffers(launch), sum_pass, one_row, values};
}

}  // namespace

const KernelName* variant_of(const Launch& launch, int sum_pass, bool one_row, std::span<const Setting> settings) {
  const std::scoped_lock lock(variants().mutex);
  Variant& variant = variants().by_key[key_of(launch, sum_pass, one_row, settings)];
  if (variant.settings.empty()) {
    variant.settings.push_back({"grid.sum_pass", sum_pass});
    if (one_row) variant.settings.push_back({"grid.rows_per_thread", 1});
    variant.settings.insert(variant.settings.end(), settings.begin(), settings.end());
    const std::uint64_t present = present_buffers(launch), all = (std::uint64_t{1} << launch.buffer_count) - 1;
    variant.name = {launch.kernel->program, launch.kernel->entry, launch.kernel, variant.settings, present,
                    all ^ present};
  }
  return &variant.name;
}

const KernelName* known_variant_of(const Launch& launch, int sum_pass, bool one_row,
                                   std::span<const Setting> settings) {
  const std::scoped_lock lock(variants().mutex);
  const auto found = variants().by_key.find(key_of(launch, sum_pass, one_row, settings));
  return found != variants().by_key.end() ? &found->second.name : launch.kernel;
}

}  // namespace anyrast
