#include "runtime/job.h"

#include <algorithm>
#include <cstring>

#include "core/host_memory.h"
#include "device/cpu/launch.h"
#include "kernels/sums/params.h"
#include "runtime/selection.h"

namespace anyrast {

DECLARE_GROUP_KERNEL("sums/gpu_kernels.h", finish_exact_sums, ExactSumParams)

using kernels::Grid;

Job::Job(const Context& context, const char* operation, Place place)
    : context_(context), operation_(operation), place_(place), gpu_(select_gpu(context, place)) {
  if (!place.is_host() && context.allocator == nullptr) refuse("arrays on ", place, " need Context::allocator");
}

bool Job::streaming() const { return cpu::worth_streaming(output_bytes_); }

const void* Job::staged(const Array& array, const char* name, Type type) {
  if (array.type != type) refuse(name, " must be ", type, ", but is ", array.type);
  if (array.place != place_) refuse(name, " is on ", array.place, ", but the other arrays are on ", place_);
  largest_array_ = std::max(largest_array_, array.shape.elements());
  if (!place_.is_host()) {
    if (reinterpret_cast<std::uintptr_t>(array.data) % 16 != 0) refuse(name, " must be 16-byte aligned on a GPU");
  } else if (gpu_ != nullptr) {
    void* buffer = scratch_bytes(array.bytes(), 0);
    if (array.bytes() > 0) gpu_->upload(buffer, array.data, array.bytes(), context_.stream);
    return buffer;
  }
  return array.data;
}

void* Job::output(Array& result, Type type, const Shape& shape, bool cleared) {
  result = place_.is_host() ? Array::allocate(type, shape) : context_.allocator->allocate(type, shape);
  // What is cleared is read again, and so is better kept in the cache.
  if (!cleared) output_bytes_ += result.bytes();
  largest_array_ = std::max(largest_array_, shape.elements());
  const bool is_staged = gpu_ != nullptr && place_.is_host();
  void* buffer = is_staged ? scratch_bytes(result.bytes(), 0) : result.data;
  if (is_staged && result.bytes() > 0) downloads_.push_back({result.data, {buffer, result.bytes()}});
  if (cleared) zero(buffer, result.bytes());
  return buffer;
}

void* Job::scratch_bytes(std::size_t bytes, std::size_t zero_bytes) {
  void* buffer = nullptr;
  if (place_.is_host()) {
    bytes = std::max<std::size_t>(bytes, 16);
    buffer = held_.emplace_back(gpu_ != nullptr ? gpu_->allocate(bytes) : allocate_host(bytes)).get();
  } else {
    const Array array = context_.allocator->allocate(Type::uint8, {static_cast<std::int64_t>(bytes)});
    held_.push_back(array.owner);
    buffer = array.data;
  }
  zero(buffer, zero_bytes);
  return buffer;
}

void Job::zero(void* buffer, std::size_t bytes) {
  if (gpu_ == nullptr) {
    cpu::zero(buffer, bytes);
  } else if (bytes > 0 && unready_.empty()) {
    gpu_->zero(buffer, bytes, context_.stream);
  } else if (bytes > 0) {
    deferred_.emplace_back([this, buffer, bytes] { gpu_->zero(buffer, bytes, context_.stream); });
  }
}

bool Job::may_be_set(const std::uint8_t* flag) {
  if (gpu_ == nullptr) return *flag != 0;
  if (!unready_.empty()) run_deferred();
  std::uint8_t value = 1;
  if (place_.is_host()) gpu_->download(&value, flag, 1, context_.stream);
  return value != 0;
}

float* Job::as_sum(float* buffer, std::size_t bytes) {
  if (bytes > 0) sums_.push_back(all_sums_.emplace_back(Region{buffer, bytes}));
  return buffer;
}

float* Job::resume_sum(float* sum) {
  const auto found = std::ranges::find(all_sums_, sum, &Region::buffer);
  const bool is_open = std::ranges::find(sums_, sum, &Region::buffer) != sums_.end();
  if (found != all_sums_.end() && !is_open) sums_.push_back(*found);
  return sum;
}

float* Job::sum(Array& result, const Shape& shape) {
  float* buffer = output<float>(result, shape, true);
  return as_sum(buffer, result.bytes());
}

float* Job::scratch_sum(std::int64_t count) { return as_sum(scratch<float>(count, count), count * sizeof(float)); }

Grid Job::image_grid(std::int64_t images, std::int64_t height, std::int64_t width) {
  return {static_cast<int>(width), static_cast<int>(height), static_cast<int>(images), 1,
          width * height,          kernels::SUM_FLOATS};
}

Grid Job::flat_grid(std::int64_t images, std::int64_t elements, std::int64_t pitch) const {
  // A GPU thread walks down a column, and a CPU down a strip. Neither is worth idle lanes.
  const bool on_gpu = gpu_ != nullptr;
  const bool suits =
      on_gpu ? pitch >= kernels::GROUP_WIDTH : pitch >= cpu::narrowest_strip && pitch % cpu::widest_vector == 0;
  const std::int64_t plain =
      on_gpu ? std::int64_t{kernels::GROUP_WIDTH} : std::clamp<std::int64_t>(elements, 1, cpu::narrowest_strip);
  const std::int64_t width = suits && elements >= 32 * pitch ? pitch : plain;
  Grid grid = image_grid(images, divide_up(elements, width), width);
  grid.elements = elements;
  return grid;
}

void Job::launch_lanes(const cpu::Variants<cpu::LaneFunction>& variants, Launch launch, void* params, Grid& grid,
                       std::span<const Setting> settings) {
  const std::int64_t elements = std::int64_t{grid.images} * grid.elements;
  if (elements > 0 && gpu_ == nullptr) {
    cpu::launch(variants.chosen(), params, grid, !sums_.empty(), streaming());
  } else if (elements > 0) {
    // Longer walks combine more terms before each atomic, as long as there are threads enough to fill the card.
    // An NVIDIA multiprocessor holds 2048 threads at most.
    constexpr std::int64_t threads_per_unit = 2048, warps = kernels::GROUP_SIZE / kernels::GROUP_WIDTH;
    const std::int64_t longest = std::min<std::int64_t>(sums_.empty() ? 2 : 8, divide_up(grid.height, warps));
    const std::int64_t rows =
        gpu()->trial_rows > 0 ? gpu()->trial_rows : elements / (threads_per_unit * gpu()->compute_units);
    grid.rows_per_thread = static_cast<int>(std::clamp<std::int64_t>(rows, 1, longest));
    launch.groups = grid.images * divide_up(grid.width, kernels::GROUP_WIDTH) *
                    divide_up(grid.height, warps * grid.rows_per_thread);
    if (context_.repeatable && !sums_.empty()) {
      launch_repeatably(launch, params, grid, settings);
    } else {
      launch_pass(launch, grid, settings);
    }
  }
  sums_.clear();
}

// The kernel runs twice with integer words in place of its sums. Its other outputs come out the same both times.
void Job::launch_repeatably(const Launch& launch, void* params, Grid& grid, std::span<const Setting> settings) {
  const ScratchScope scope(*this);
  std::vector<kernels::ExactSumParams> finishes;
  for (const Region& sum : sums_) {
    const auto count = static_cast<std::int64_t>(sum.bytes / sizeof(float));
    const int* words = scratch<int>(count * kernels::EXACT_WORDS, count * kernels::EXACT_WORDS);
    for (std::size_t index = 0; index < launch.buffer_count; ++index) {
      void* field = static_cast<char*>(params) + index * sizeof(void*);
      if (std::memcmp(field, static_cast<const void*>(&sum.buffer), sizeof(void*)) != 0) continue;
      std::memcpy(field, static_cast<const void*>(&words), sizeof(void*));
    }
    finishes.push_back({words, static_cast<float*>(sum.buffer), {}, count});
  }
  for (const int pass : {kernels::SUM_FIND_SCALE, kernels::SUM_FIXED_POINT}) {
    grid.sum_pass = pass;
    launch_pass(launch, grid, settings);
  }
  for (const auto& finish : finishes) {
    this->launch(kernels::finish_exact_sums, finish, divide_up(finish.count, kernels::GROUP_SIZE));
  }
}

void Job::launch_pass(Launch launch, const Grid& grid, std::span<const Setting> settings) {
  // Below this, a kernel's time is mostly its launch, and one compilation serves every call.
  constexpr std::int64_t worth_a_variant = 1 << 17;
  // The small launches of a large job, such as those for coarse mip levels, share the variant of its large ones.
  const bool shares = !settings.empty() && largest_array_ >= 4 * worth_a_variant;
  // A thread that walks one row keeps no running sums.
  const bool one_row = grid.rows_per_thread == 1 && !sums_.empty();
  if (gpu()->trial_rows > 0) {
    launch.kernel = known_variant_of(launch, grid.sum_pass, one_row, settings);
  } else if (shares || grid.images * grid.elements >= worth_a_variant) {
    launch.kernel = variant_of(launch, grid.sum_pass, one_row, settings);
  }
  launch_groups(launch);
}

void Job::launch_groups(const Launch& launch) {
  if (launch.groups > INT32_MAX) refuse(launch.groups, " work groups is over the limit of ", INT32_MAX);
  if (launch.groups == 0) return;
  if (!gpu_->is_ready(launch.kernel)) unready_.push_back(launch.kernel);
  if (unready_.empty()) return gpu_->launch(launch, context_.stream);
  const auto* first = static_cast<const char*>(launch.params);
  deferred_.emplace_back([this, later = launch, params = std::vector(first, first + launch.params_size)]() mutable {
    later.params = params.data();
    gpu_->launch(later, context_.stream);
  });
}

void Job::run_deferred() {
  const auto prepare = [&] { gpu_->prepare(unready_); };
  if (context_.allocator != nullptr) {
    context_.allocator->wait_for(prepare);
  } else {
    prepare();
  }
  for (const auto& work : deferred_) work();
  unready_.clear();
  deferred_.clear();
}

void Job::finish() {
  if (!unready_.empty()) run_deferred();
  for (const Download& download : downloads_) {
    gpu_->download(download.host, download.from.buffer, download.from.bytes, context_.stream);
  }
  downloads_.clear();
}

}  // namespace anyrast
