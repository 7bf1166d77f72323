#include "device/opencl/card.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <utility>

#include "anyrast/error.h"
#include "device/buffer_pool.h"
#include "device/kernel_cache.h"
#include "device/kernel_table.h"
#include "device/process.h"
#include "device/program_text.h"

namespace anyrast::opencl {
namespace {

constexpr std::uint32_t blocking = 1;

void* create_context(const Api& api, const void* platform, void* device) {
  const std::intptr_t properties[] = {context_platform, reinterpret_cast<std::intptr_t>(platform), 0};
  return create(api.create_context, properties, 1U, &device, nullptr, nullptr);
}

// What prelude/opencl_extensions.h may use. Processors emulate subgroups with barriers, which all threads must reach.
std::string extension_options(const Api& api, void* device) {
  if (!read_text(api.device_info, device, device_version).starts_with("OpenCL 3")) return {};
  const bool subgroups = is_gpu(api, device) && has_extension(api, device, "cl_khr_subgroup_ballot") &&
                         has_extension(api, device, "cl_khr_subgroup_shuffle");
  return std::string(subgroups ? " -DANYRAST_SUBGROUPS" : "") +
         (has_extension(api, device, "cl_ext_float_atomics") ? " -DANYRAST_FLOAT_ATOMICS" : "");
}

std::string build_options(const GpuInfo& info, const std::string& extensions) {
  // Without -w, some drivers print a count of warnings on the user's terminal.
  return (extensions.empty() ? "-cl-std=CL1.2 -w" : "-cl-std=CL3.0 -w") + extensions +
         (info.wide_atomics ? " -DANYRAST_WIDE_ATOMICS" : "");
}

class CardGpu final : public RawGpu {
 public:
  CardGpu(const Api& api, void* platform, void* device, GpuInfo info)
      : api_(api),
        info_(std::move(info)),
        device_(device),
        context_(create_context(api, platform, device)),
        queue_(create(api.create_queue, context_, device, std::uint64_t{0})),
        max_buffer_bytes_(read<std::uint64_t>(api.device_info, device, device_max_mem_alloc_size)),
        options_(build_options(info_, "")),
        variant_options_(build_options(info_, extension_options(api, device))),
        identity_(info_.name + " " + read_text(api.device_info, device, device_version) + " " +
                  read_text(api.device_info, device, driver_version)),
        // PoCL has a cache of its own, and asking it for a binary compiles every kernel once more, used or not.
        uses_cache_(read_text(api.platform_info, platform, platform_name) != "Portable Computing Language"),
        pool_([this](std::size_t bytes) { return create_buffer(bytes); },
              [this](void* buffer) { api_.release_buffer(buffer); }),
        kernels_(std::to_string(info_.index) + " " + identity_) {}

  [[nodiscard]] const GpuInfo& info() const override { return info_; }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    refuse_after_fork(info_.backend, generation_);
    return pool_.take(bytes);
  }

  void upload(void* buffer, const void* host, std::size_t bytes, void* /*stream*/) override {
    refuse_after_fork(info_.backend, generation_);
    if (bytes > 0) call(api_.write_buffer, queue_, buffer, blocking, 0U, bytes, host, 0U, nullptr, nullptr);
  }

  void download(void* host, const void* buffer, std::size_t bytes, void* /*stream*/) override {
    refuse_after_fork(info_.backend, generation_);
    if (bytes > 0) call(api_.read_buffer, queue_, buffer, blocking, 0U, bytes, host, 0U, nullptr, nullptr);
  }

  void zero(void* buffer, std::size_t bytes, void* /*stream*/) override {
    refuse_after_fork(info_.backend, generation_);
    static constexpr std::uint32_t pattern = 0;
    const std::size_t step = bytes % sizeof pattern == 0 ? sizeof pattern : 1;
    if (bytes > 0) call(api_.fill_buffer, queue_, buffer, &pattern, step, 0U, bytes, 0U, nullptr, nullptr);
  }

  // A kernel's arguments are the struct's last bytes, and then its pointers, which OpenCL 1.2 forbids in a struct.
  void launch(const Launch& launch, void* /*stream*/) override {
    refuse_after_fork(info_.backend, generation_);
    void* kernel = kernel_of(launch.kernel);
    const auto buffer_arguments = read<std::uint32_t>(api_.kernel_info, kernel, kernel_num_args) - 1;
    if (launch.buffer_count > buffer_arguments) {
      throw BackendError(std::string(launch.kernel->entry) + " has " + std::to_string(launch.buffer_count) +
                         " pointers, so its program must define MOST_POINTERS");
    }
    std::array<char, most_value_bytes> bytes{};
    std::array<void*, most_buffers> buffers{};
    const std::size_t passed = std::min(launch.params_size, bytes.size());
    std::memcpy(bytes.data(), static_cast<const char*>(launch.params) + launch.params_size - passed, passed);
    std::memcpy(static_cast<void*>(buffers.data()), launch.params, launch.buffer_count * sizeof(void*));
    const std::size_t group_size = threads_per_group;
    const std::size_t threads = static_cast<std::size_t>(launch.groups) * group_size;

    // A kernel's arguments belong to the kernel, and so to all threads, until it is queued.
    const std::scoped_lock lock(arguments_);
    call(api_.set_argument, kernel, 0U, bytes.size(), bytes.data());
    for (std::uint32_t i = 0; i < buffer_arguments; ++i) {
      call(api_.set_argument, kernel, i + 1, sizeof(void*), static_cast<const void*>(&buffers[i]));
    }
    const int status = api_.launch(queue_, kernel, 1, nullptr, &threads, &group_size, 0, nullptr, nullptr);
    if (status != 0) check(status, std::string(api_.launch.name()) + " of " + launch.kernel->entry);
    // Windows' watchdog times a submitted batch as a whole, so each kernel goes alone.
    call(api_.flush, queue_);
  }

  bool load(const KernelName* kernel) override {
    refuse_after_fork(info_.backend, generation_);
    kernel_of(kernel);
    return kernels_.has_passed(kernel);
  }

  void record_pass(const KernelName* kernel) override { kernels_.record_pass(kernel); }

 private:
  using Program = std::unique_ptr<void, decltype(Api::release_program)>;

  void* create_buffer(std::size_t bytes) {
    if (bytes > max_buffer_bytes_) {
      throw BackendError("an array of " + std::to_string(bytes) + " bytes is too large for " + info_.name +
                         ", which takes " + std::to_string(max_buffer_bytes_) + " at most");
    }
    return create(api_.create_buffer, context_, mem_read_write, bytes, nullptr);
  }

  void* kernel_of(const KernelName* name) {
    return kernels_.get(
        name, [this, name](LoadedProgram& loaded) { load_program(*name, loaded); },
        [this](void* program, const char* entry) { return create(api_.create_kernel, program, entry); });
  }

  void load_program(const KernelName& kernel, LoadedProgram& loaded) {
    const std::string name = program_title(kernel), source = program_text("prelude/opencl.h", kernel);
    const std::string& options = kernel.generic != nullptr ? variant_options_ : options_;
    if (uses_cache_) loaded.cached = CachedProgram(identity_ + " " + options + "\n" + source);
    const auto load = [&](const std::string& binary) {
      const std::size_t size = binary.size();
      const char* data = binary.data();
      loaded.handle =
          build(name, options, create(api_.program_from_binary, context_, 1U, &device_, &size, &data, nullptr));
    };
    if (loaded.cached.load_with(load)) return;
    const char* text = source.c_str();
    loaded.handle = build(name, options, create(api_.program_from_source, context_, 1U, &text, nullptr));
    if (uses_cache_) store(loaded.handle, loaded.cached);
  }

  void* build(const std::string& name, const std::string& options, void* unbuilt) {
    Program program(unbuilt, api_.release_program);
    if (const int status = api_.build_program(unbuilt, 1, &device_, options.c_str(), nullptr, nullptr); status != 0) {
      throw BackendError(name + " did not compile for " + identity_ + " " + options + ": OpenCL error " +
                         std::to_string(status) + "\n" +
                         read_text(api_.build_info, unbuilt, device_, program_build_log));
    }
    return program.release();
  }

  // A driver need not hand out binaries.
  void store(void* program, const CachedProgram& cached) const {
    std::size_t size = 0;
    if (api_.program_info(program, program_binary_sizes, sizeof size, &size, nullptr) != 0 || size == 0) return;
    std::string binary(size, '\0');
    char* data = binary.data();
    if (api_.program_info(program, program_binaries, sizeof data, static_cast<void*>(&data), nullptr) == 0) {
      cached.store(binary);
    }
  }

  Api api_;
  GpuInfo info_;
  void* device_;
  void* context_;
  void* queue_;
  std::uint64_t max_buffer_bytes_;
  std::string options_, variant_options_;
  std::string identity_;
  bool uses_cache_;
  BufferPool pool_;
  KernelTable kernels_;
  std::mutex arguments_;
  unsigned generation_ = process_generation();
};

}  // namespace

std::shared_ptr<RawGpu> open_card(const Api& api, void* platform, void* device, const GpuInfo& info) {
  return std::make_shared<CardGpu>(api, platform, device, info);
}

}  // namespace anyrast::opencl
