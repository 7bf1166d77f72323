#include "device/cpu/instruction_set.h"

#include <algorithm>
#include <atomic>

#include "core/message.h"

namespace anyrast::cpu {
namespace {

InstructionSet widest() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2")) {
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    return avx512 ? InstructionSet::avx512 : InstructionSet::avx2;
  }
#endif
  return InstructionSet::baseline;
}

std::atomic<InstructionSet>& current() {
  static std::atomic<InstructionSet> set = widest();
  return set;
}

}  // namespace

InstructionSet instruction_set() { return current().load(std::memory_order_relaxed); }

std::string to_string(InstructionSet set) {
#if defined(__x86_64__)
  constexpr const char* baseline = "sse2";
#elif defined(__aarch64__)
  constexpr const char* baseline = "neon";
#else
  constexpr const char* baseline = "generic";
#endif
  constexpr const char* names[] = {baseline, "avx2", "avx512"};
  return names[static_cast<int>(set)];
}

std::vector<std::string> supported_instruction_sets() {
  std::vector<std::string> names;
  for (int set = 0; set <= static_cast<int>(widest()); ++set) names.push_back(to_string(InstructionSet(set)));
  return names;
}

void use_instruction_set(std::string_view name) {
  const std::vector<std::string> names = supported_instruction_sets();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) refuse("use_instruction_set", "this processor has no ", name);
  current() = InstructionSet(found - names.begin());
}

}  // namespace anyrast::cpu
