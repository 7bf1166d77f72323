#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace anyrast::cpu {

enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };

/// The widest that this processor has, unless `use_instruction_set` chose another.
InstructionSet instruction_set();
/// "sse2", "avx2", "avx512", "neon" or "generic".
std::string to_string(InstructionSet set);
/// The names of those that this processor has, narrowest first.
std::vector<std::string> supported_instruction_sets();
void use_instruction_set(std::string_view name);

/// One function compiled for each instruction set.
template <class Function>
struct Variants {
  Function* functions[3];
  [[nodiscard]] Function* chosen() const { return functions[static_cast<int>(instruction_set())]; }
};

}  // namespace anyrast::cpu

/// Declares `kernels::name`, the variants of a function defined in a kernel file. Use it in namespace anyrast.
#define CPU_VARIANT(set, name, ...)       \
  namespace kernels::set {                \
  std::type_identity_t<__VA_ARGS__> name; \
  }
#ifdef __x86_64__
#define CPU_VARIANTS(name, ...)            \
  CPU_VARIANT(baseline, name, __VA_ARGS__) \
  CPU_VARIANT(avx2, name, __VA_ARGS__)     \
  CPU_VARIANT(avx512, name, __VA_ARGS__)
#define CPU_VARIANT_LIST(name) {baseline::name, avx2::name, avx512::name}
#else
#define CPU_VARIANTS(name, ...) CPU_VARIANT(baseline, name, __VA_ARGS__)
#define CPU_VARIANT_LIST(name) {baseline::name}
#endif
#define DECLARE_CPU_KERNEL(name, ...)                                \
  CPU_VARIANTS(name, __VA_ARGS__)                                    \
  namespace kernels {                                                \
  constexpr cpu::Variants<__VA_ARGS__> name{CPU_VARIANT_LIST(name)}; \
  }
