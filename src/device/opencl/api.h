#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "device/shared_library.h"

namespace anyrast::opencl {

// The part of OpenCL 1.2 that is used. Each constant is its CL_ name in lower case.
constexpr std::uint32_t platform_name = 0x0902;
constexpr std::uint32_t device_type = 0x1000;
constexpr std::uint32_t device_max_compute_units = 0x1002;
constexpr std::uint32_t device_max_work_group_size = 0x1004;
constexpr std::uint32_t device_address_bits = 0x100D;
constexpr std::uint32_t device_max_mem_alloc_size = 0x1010;
constexpr std::uint32_t device_global_mem_size = 0x101F;
constexpr std::uint32_t device_local_mem_size = 0x1023;
constexpr std::uint32_t device_compiler_available = 0x1028;
constexpr std::uint32_t device_name = 0x102B;
constexpr std::uint32_t driver_version = 0x102D;
constexpr std::uint32_t device_version = 0x102F;
constexpr std::uint32_t device_extensions = 0x1030;
constexpr std::uint32_t device_host_unified_memory = 0x1035;
constexpr std::uint32_t context_platform = 0x1084;
constexpr std::uint32_t program_binary_sizes = 0x1165;
constexpr std::uint32_t program_binaries = 0x1166;
constexpr std::uint32_t program_build_log = 0x1183;
constexpr std::uint32_t kernel_num_args = 0x1191;
constexpr std::uint64_t device_type_gpu = 4;
constexpr std::uint64_t device_type_all = 0xFFFFFFFF;
constexpr std::uint64_t mem_read_write = 1;
constexpr int mem_object_allocation_failure = -4;
constexpr int out_of_resources = -5;
constexpr int out_of_host_memory = -6;

/// Throws BackendError unless `status` is 0.
void check(int status, const std::string& what);

/// Calls a function that returns a status.
template <class Signature, class... Arguments>
void call(const Function<Signature>& function, Arguments... arguments) {
  if (const int status = function(arguments...); status != 0) check(status, function.name());
}

/// Calls a function that returns a handle, and writes a status through its last argument.
template <class Signature, class... Arguments>
void* create(const Function<Signature>& function, Arguments... arguments) {
  int status = 0;
  void* handle = function(arguments..., &status);
  check(status, function.name());
  return handle;
}

/// Reads text from one of the clGet...Info functions.
template <class Signature, class... Arguments>
std::string read_text(const Function<Signature>& function, Arguments... arguments) {
  std::size_t size = 0;
  call(function, arguments..., std::size_t{0}, nullptr, &size);
  std::string text(size, '\0');
  call(function, arguments..., size, text.data(), nullptr);
  text.erase(text.find_last_not_of(std::string(" \0", 2)) + 1);
  return text;
}

template <class Value, class Signature>
Value read(const Function<Signature>& function, void* object, std::uint32_t name) {
  Value value{};
  call(function, object, name, sizeof value, &value, nullptr);
  return value;
}

struct Api {
  using Info = int(void*, std::uint32_t, std::size_t, void*, std::size_t*);
  using Size = std::size_t;
  using Count = std::uint32_t;

  SharedLibrary library;
  Function<int(Count, void**, Count*)> platforms{library, "clGetPlatformIDs"};
  Function<Info> platform_info{library, "clGetPlatformInfo"};
  Function<int(void*, std::uint64_t, Count, void**, Count*)> devices{library, "clGetDeviceIDs"};
  Function<Info> device_info{library, "clGetDeviceInfo"};
  Function<void*(const std::intptr_t*, Count, void* const*, void*, void*, int*)> create_context{library,
                                                                                                "clCreateContext"};
  Function<void*(void*, void*, std::uint64_t, int*)> create_queue{library, "clCreateCommandQueue"};
  Function<void*(void*, std::uint64_t, Size, void*, int*)> create_buffer{library, "clCreateBuffer"};
  Function<int(void*)> release_buffer{library, "clReleaseMemObject"};
  Function<int(void*, void*, std::uint32_t, Size, Size, const void*, Count, const void*, void*)> write_buffer{
      library, "clEnqueueWriteBuffer"};
  Function<int(void*, const void*, std::uint32_t, Size, Size, void*, Count, const void*, void*)> read_buffer{
      library, "clEnqueueReadBuffer"};
  Function<int(void*, void*, const void*, Size, Size, Size, Count, const void*, void*)> fill_buffer{
      library, "clEnqueueFillBuffer"};
  Function<void*(void*, Count, const char**, const Size*, int*)> program_from_source{library,
                                                                                     "clCreateProgramWithSource"};
  Function<void*(void*, Count, void* const*, const Size*, const char**, int*, int*)> program_from_binary{
      library, "clCreateProgramWithBinary"};
  Function<int(void*, Count, void* const*, const char*, void*, void*)> build_program{library, "clBuildProgram"};
  Function<int(void*)> release_program{library, "clReleaseProgram"};
  Function<Info> program_info{library, "clGetProgramInfo"};
  Function<int(void*, void*, std::uint32_t, Size, void*, Size*)> build_info{library, "clGetProgramBuildInfo"};
  Function<void*(void*, const char*, int*)> create_kernel{library, "clCreateKernel"};
  Function<Info> kernel_info{library, "clGetKernelInfo"};
  Function<int(void*, std::uint32_t, Size, const void*)> set_argument{library, "clSetKernelArg"};
  Function<int(void*, void*, Count, const Size*, const Size*, const Size*, Count, const void*, void*)> launch{
      library, "clEnqueueNDRangeKernel"};
  Function<int(void*)> flush{library, "clFlush"};
};

bool is_gpu(const Api& api, void* device);
bool has_extension(const Api& api, void* device, const std::string& name);

}  // namespace anyrast::opencl
