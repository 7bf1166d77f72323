#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "device/opencl/api.h"
#include "same_call.h"

using namespace anyrast::opencl;

SAME_CALL(Api::platforms, clGetPlatformIDs);
SAME_CALL(Api::platform_info, clGetPlatformInfo);
SAME_CALL(Api::devices, clGetDeviceIDs);
SAME_CALL(Api::device_info, clGetDeviceInfo);
SAME_CALL(Api::create_context, clCreateContext);
SAME_CALL(Api::create_queue, clCreateCommandQueue);
SAME_CALL(Api::create_buffer, clCreateBuffer);
SAME_CALL(Api::release_buffer, clReleaseMemObject);
SAME_CALL(Api::write_buffer, clEnqueueWriteBuffer);
SAME_CALL(Api::read_buffer, clEnqueueReadBuffer);
SAME_CALL(Api::fill_buffer, clEnqueueFillBuffer);
SAME_CALL(Api::program_from_source, clCreateProgramWithSource);
SAME_CALL(Api::program_from_binary, clCreateProgramWithBinary);
SAME_CALL(Api::build_program, clBuildProgram);
SAME_CALL(Api::release_program, clReleaseProgram);
SAME_CALL(Api::program_info, clGetProgramInfo);
SAME_CALL(Api::build_info, clGetProgramBuildInfo);
SAME_CALL(Api::create_kernel, clCreateKernel);
SAME_CALL(Api::kernel_info, clGetKernelInfo);
SAME_CALL(Api::set_argument, clSetKernelArg);
SAME_CALL(Api::launch, clEnqueueNDRangeKernel);
SAME_CALL(Api::flush, clFlush);

static_assert(platform_name == CL_PLATFORM_NAME);
static_assert(device_type == CL_DEVICE_TYPE);
static_assert(device_max_compute_units == CL_DEVICE_MAX_COMPUTE_UNITS);
static_assert(device_max_work_group_size == CL_DEVICE_MAX_WORK_GROUP_SIZE);
static_assert(device_address_bits == CL_DEVICE_ADDRESS_BITS);
static_assert(device_max_mem_alloc_size == CL_DEVICE_MAX_MEM_ALLOC_SIZE);
static_assert(device_global_mem_size == CL_DEVICE_GLOBAL_MEM_SIZE);
static_assert(device_local_mem_size == CL_DEVICE_LOCAL_MEM_SIZE);
static_assert(device_compiler_available == CL_DEVICE_COMPILER_AVAILABLE);
static_assert(device_name == CL_DEVICE_NAME);
static_assert(driver_version == CL_DRIVER_VERSION);
static_assert(device_version == CL_DEVICE_VERSION);
static_assert(device_extensions == CL_DEVICE_EXTENSIONS);
static_assert(device_host_unified_memory == CL_DEVICE_HOST_UNIFIED_MEMORY);
static_assert(context_platform == CL_CONTEXT_PLATFORM);
static_assert(program_binary_sizes == CL_PROGRAM_BINARY_SIZES);
static_assert(program_binaries == CL_PROGRAM_BINARIES);
static_assert(program_build_log == CL_PROGRAM_BUILD_LOG);
static_assert(kernel_num_args == CL_KERNEL_NUM_ARGS);
static_assert(device_type_gpu == CL_DEVICE_TYPE_GPU);
static_assert(device_type_all == CL_DEVICE_TYPE_ALL);
static_assert(mem_read_write == CL_MEM_READ_WRITE);
static_assert(mem_object_allocation_failure == CL_MEM_OBJECT_ALLOCATION_FAILURE);
static_assert(out_of_resources == CL_OUT_OF_RESOURCES);
static_assert(out_of_host_memory == CL_OUT_OF_HOST_MEMORY);
