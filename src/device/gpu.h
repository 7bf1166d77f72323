#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "anyrast/array.h"

namespace anyrast {

/// A parameter struct's limits: its pointers, and the bytes after them. OpenCL promises room for 1,024 bytes in all.
constexpr std::size_t most_buffers = 56, most_value_bytes = 512;

/// An int field of a parameter struct, and its value in one launch.
struct Setting {
  const char* field;
  int value;
};

/// Names one entry point. Instances are static, so a back end may key its tables by their address.
struct KernelName {
  const char* program;  ///< A file under src/kernels, such as "interpolate/kernels.h".
  const char* entry;
  /// For a variant, the kernel that it specialises, which can always run in its place.
  const KernelName* generic = nullptr;
  /// A variant's constants: fields, and a bit for each buffer that is known to be there, or to be null.
  std::span<const Setting> settings;
  std::uint64_t present = 0, absent = 0;
};

/// One kernel launch: `groups` work groups of GROUP_SIZE threads, each given a copy of one parameter struct.
struct Launch {
  const KernelName* kernel;
  const void* params;
  std::size_t params_size;
  /// The struct starts with this many pointers, each null or a value from `Gpu::allocate` or the caller.
  std::size_t buffer_count;
  /// 1 to INT32_MAX. A back end may round it up to fold it into two dimensions: kernels ignore the excess.
  std::int64_t groups;
};

struct GpuInfo {
  Backend backend = Backend::cpu;
  int index = 0;
  std::string name;
  int compute_units = 1;
  /// Whether kernels may use `atomic_max_u64`.
  bool wide_atomics = false;
  /// During a first-use check, where a small grid stands for large ones, the rows that each thread walks. Else zero.
  int trial_rows = 0;
};

/// One card, as the operations see it. Methods may be called from any thread, and throw BackendError.
///
/// `stream` is the caller's, or null for host arrays. Only `upload` and `download` may wait for it.
class Gpu {
 public:
  virtual ~Gpu() = default;

  [[nodiscard]] virtual const GpuInfo& info() const = 0;
  /// Memory for staging host arrays. The pointer is opaque (a cl_mem under OpenCL): never offset it on the host.
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  virtual void upload(void* buffer, const void* host, std::size_t bytes, void* stream) = 0;
  virtual void download(void* host, const void* buffer, std::size_t bytes, void* stream) = 0;
  virtual void zero(void* buffer, std::size_t bytes, void* stream) = 0;
  /// Prepares the kernel at its first use.
  virtual void launch(const Launch& launch, void* stream) = 0;

  /// False if `launch` would first have to compile or check it.
  virtual bool is_ready(const KernelName* /*kernel*/) { return true; }
  /// Makes several kernels ready side by side.
  virtual void prepare(std::span<const KernelName* const> /*kernels*/) {}
};

}  // namespace anyrast
