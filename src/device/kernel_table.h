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
  /// `load_program(path, kept)` and `find_entry(program, entry)` are called only for what is new. `kept` is a string
  /// that lasts as long as the program, for a binary that the driver goes on reading.
  template <class LoadProgram, class FindEntry>
  void* get(const KernelName* name, const LoadProgram& load_program, const FindEntry& find_entry) {
    if (void* kernel = known(name)) return kernel;
    Program& program = program_at(name->program);
    const std::scoped_lock loading(program.loading);
    if (void* kernel = known(name)) return kernel;
    if (program.handle == nullptr) program.handle = load_program(name->program, program.binary);
    void* kernel = find_entry(program.handle, name->entry);
    const std::scoped_lock lock(lookup_);
    return kernels_[name] = kernel;
  }

 private:
  struct Program {
    // A compilation holds up only the threads that need the same program.
    std::mutex loading;
    void* handle = nullptr;
    std::string binary;
  };

  void* known(const KernelName* name) {
    const std::scoped_lock lock(lookup_);
    const auto found = kernels_.find(name);
    return found == kernels_.end() ? nullptr : found->second;
  }

  Program& program_at(const char* path) {
    const std::scoped_lock lock(lookup_);
    return programs_[path];
  }

  std::mutex lookup_;
  std::unordered_map<const KernelName*, void*> kernels_;
  std::map<std::string, Program> programs_;
};

}  // namespace anyrast
