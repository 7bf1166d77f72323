#include "device/kernel_variants.h"

#include <array>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "device/program_text.h"

namespace anyrast {
namespace {

constexpr std::size_t most_settings = 4;

struct Variant {
  std::string program;
  KernelName name{};
};

unsigned present_buffers(const Launch& launch) {
  unsigned bits = 0;
  for (std::size_t index = 0; index < launch.buffer_count; ++index) {
    const void* buffer = nullptr;
    std::memcpy(static_cast<void*>(&buffer), static_cast<const char*>(launch.params) + index * sizeof buffer,
                sizeof buffer);
    if (buffer != nullptr) bits |= 1U << index;
  }
  return bits;
}

}  // namespace

const KernelName* variant_of(const Launch& launch, int sum_pass, std::span<const Setting> settings) {
  using Key = std::tuple<const KernelName*, unsigned, int, std::array<int, most_settings>>;
  static std::mutex mutex;
  static auto& variants = *new std::map<Key, Variant>;

  const unsigned present = present_buffers(launch);
  std::array<int, most_settings> values{};
  for (std::size_t index = 0; index < settings.size(); ++index) values.at(index) = settings[index].value;
  const std::scoped_lock lock(mutex);
  Variant& variant = variants[{launch.kernel, present, sum_pass, values}];
  if (variant.name.entry == nullptr) {
    std::string constants = "FIX(grid.sum_pass, " + std::to_string(sum_pass) + ")";
    for (const Setting& setting : settings) {
      constants += std::string(" FIX(") + setting.field + ", " + std::to_string(setting.value) + ")";
    }
    for (std::size_t index = 0; index < launch.buffer_count; ++index) {
      constants += ((present >> index & 1) != 0 ? " PRESENT(" : " ABSENT(") + std::to_string(index) + ")";
    }
    variant.program = variant_program(launch.kernel->program, launch.kernel->entry, constants);
    variant.name = {variant.program.c_str(), launch.kernel->entry};
  }
  return &variant.name;
}

}  // namespace anyrast
