#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "anyrast/context.h"
#include "core/divide_up.h"
#include "core/message.h"
#include "device/kernel.h"
#include "device/kernel_variants.h"
#include "kernels/prelude/params.h"

namespace anyrast {

/// One call of one operation: it picks the device, gives kernels their memory, and launches them.
///
/// Host arrays on a GPU back end are copied in as they are asked for, and out by `finish`. From the first
/// kernel that has yet to be compiled, launches wait for `finish`, which compiles side by side. The pointers that a job
/// hands out are for kernels alone.
class Job {
 public:
  /// `place` is where the call's arrays live.
  Job(const Context& context, const char* operation, Place place);

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    anyrast::refuse(operation_, parts...);
  }

  /// Null for the CPU.
  [[nodiscard]] const GpuInfo* gpu() const { return gpu_ != nullptr ? &gpu_->info() : nullptr; }
  /// Whether the outputs so far are better written past the CPU's cache.
  [[nodiscard]] bool streaming() const;

  template <class T>
  const T* input(const Array& array, const char* name) {
    return static_cast<const T*>(staged(array, name, type_of<T>));
  }
  template <class T>
  T* output(Array& result, const Shape& shape, bool cleared = false) {
    return static_cast<T*>(output(result, type_of<T>, shape, cleared));
  }
  /// Memory that lasts for the call. The first `zeros` elements are cleared.
  template <class T>
  T* scratch(std::int64_t count, std::int64_t zeros = 0) {
    return static_cast<T*>(scratch_bytes(count * sizeof(T), zeros * sizeof(T)));
  }
  /// Gives back the scratch that is taken during its life, for later launches to use again.
  class ScratchScope {
   public:
    explicit ScratchScope(Job& job) : job_(job), held_(job.held_.size()) {}
    ScratchScope(const ScratchScope&) = delete;
    ~ScratchScope() {
      if (job_.deferred_.empty()) job_.held_.resize(held_);
    }

   private:
    Job& job_;
    std::size_t held_;
  };
  /// False if a byte of scratch is known to be zero after the launches so far. A call on a GPU's own arrays never
  /// waits to find that out.
  bool may_be_set(const std::uint8_t* flag);
  /// A cleared output, or cleared scratch, for the next launch to `scatter_add` into.
  float* sum(Array& result, const Shape& shape);
  float* scratch_sum(std::int64_t count);
  /// Lets the next launch add to one of those as well. Returns `sum`, which may be null.
  float* resume_sum(float* sum);

  /// For kernels that need each pixel's row and column.
  static kernels::Grid image_grid(std::int64_t images, std::int64_t height, std::int64_t width);
  /// For kernels that need only `element`. Elements `pitch` apart are alike, as pixels of one column are.
  [[nodiscard]] kernels::Grid flat_grid(std::int64_t images, std::int64_t elements, std::int64_t pitch = 1) const;

  /// `settings` repeats the fields that are worth making constants of, when the grid is large enough to pay for that.
  template <class Params>
  void launch(const LaneKernel<Params>& kernel, Params params, std::initializer_list<Setting> settings = {}) {
    launch_lanes(kernel.variants, description(kernel.name, params, 0), &params, params.grid, settings);
  }
  template <class Params>
  void launch(const GroupKernel<Params>& kernel, const Params& params, std::int64_t groups) {
    launch_groups(description(kernel.name, params, groups));
  }

  /// Call it before returning the results.
  void finish();

 private:
  struct Region {
    void* buffer;
    std::size_t bytes;
  };
  struct Download {
    void* host;
    Region from;
  };

  template <class Params>
  static Launch description(const KernelName& name, const Params& params, std::int64_t groups) {
    constexpr std::size_t buffers = offsetof(Params, grid) / sizeof(void*);
    static_assert(buffers <= most_buffers && sizeof(Params) - offsetof(Params, grid) <= most_value_bytes,
                  "more than the OpenCL entry point takes");
    return {&name, &params, sizeof params, buffers, groups};
  }

  const void* staged(const Array& array, const char* name, Type type);
  void* output(Array& result, Type type, const Shape& shape, bool cleared);
  void* scratch_bytes(std::size_t bytes, std::size_t zero_bytes);
  float* as_sum(float* buffer, std::size_t bytes);
  void zero(void* buffer, std::size_t bytes);
  void launch_lanes(const cpu::Variants<cpu::LaneFunction>& variants, Launch launch, void* params, kernels::Grid& grid,
                    std::span<const Setting> settings);
  void launch_repeatably(const Launch& launch, void* params, kernels::Grid& grid, std::span<const Setting> settings);
  void launch_pass(Launch launch, const kernels::Grid& grid, std::span<const Setting> settings);
  void launch_groups(const Launch& launch);
  void run_deferred();

  const Context& context_;
  const char* operation_;
  Place place_;
  Gpu* gpu_;
  std::size_t output_bytes_ = 0;
  std::int64_t largest_array_ = 0;
  std::vector<const KernelName*> unready_;
  std::vector<std::function<void()>> deferred_;
  std::vector<std::shared_ptr<void>> held_;
  std::vector<Download> downloads_;
  std::vector<Region> all_sums_;
  /// Those of the next launch.
  std::vector<Region> sums_;
};

}  // namespace anyrast
