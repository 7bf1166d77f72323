#pragma once

#include <map>
#include <mutex>
#include <string>
#include <unordered_map>

#include "device/gpu.h"

namespace anyrast {

/// A card's programs and kernels as the driver's handles, each made at its first use.
class KernelTable {
 public:
  /// `load_program(path)` and `find_entry(program, entry)` are called only for what is new.
  template <class LoadProgram, class FindEntry>
  void* get(const KernelName* name, const LoadProgram& load_program, const FindEntry& find_entry) {
    if (void* kernel = known(name)) return kernel;
    const std::lock_guard loading(loading_);
    if (void* kernel = known(name)) return kernel;
    void*& program = programs_[name->program];
    if (program == nullptr) program = load_program(name->program);
    void* kernel = find_entry(program, name->entry);
    const std::lock_guard lock(lookup_);
    return kernels_[name] = kernel;
  }

 private:
  void* known(const KernelName* name) {
    const std::lock_guard lock(lookup_);
    const auto found = kernels_.find(name);
    return found == kernels_.end() ? nullptr : found->second;
  }

  // Two locks, so that a compilation does not hold up other threads' launches.
  std::mutex lookup_;
  std::unordered_map<const KernelName*, void*> kernels_;
  std::mutex loading_;
  std::map<std::string, void*> programs_;
};

}  // namespace anyrast
