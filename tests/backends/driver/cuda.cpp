// A CUDA driver for the pretend cards. NVIDIA's header gives each function its exported name and its types.
#include <cuda.h>

#include <array>

#include "cards.h"

struct CUctx_st {
  int card;
};

namespace {

std::array<CUctx_st, cards::count> contexts{{{0}, {1}}};

void* buffer_at(CUdeviceptr address) { return reinterpret_cast<void*>(address); }  // NOLINT(performance-no-int-to-ptr)

CUresult answer(const char* function, auto* result, auto value) {
  cards::enter(function);
  *result = value;
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuInit(unsigned flags) {
  cards::require(flags == 0, "cuInit's flags are 0");
  return cards::initialise() ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  *text = error == CUDA_ERROR_NO_DEVICE       ? "no CUDA-capable device is detected"
          : error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory"
                                              : nullptr;
  return *text != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDriverGetVersion(int* version) {
  return answer(__func__, version, cards::has_fault("old_driver") ? 10020 : CUDA_VERSION);
}

CUresult cuDeviceGetCount(int* count) { return answer(__func__, count, cards::count); }

// A CUdevice is a handle, which need not be the card's number.
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return answer(__func__, device, ordinal + 100); }

CUresult cuDeviceGetName(char* name, int capacity, CUdevice device) {
  cards::enter(__func__);
  cards::copy_name(name, capacity, contexts.at(device - 100).card);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return answer(__func__, value, 8);
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) return answer(__func__, value, 6);
  if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) return answer(__func__, value, cards::compute_units);
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return answer(__func__, context, &contexts.at(device - 100));
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return answer(__func__, context, cards::current() == cards::none ? nullptr : &contexts.at(cards::current()));
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return answer(__func__, &cards::current(), context != nullptr ? context->card : cards::none);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  const bool was_relaxed = cards::exchange_relaxed(*mode == CU_STREAM_CAPTURE_MODE_RELAXED);
  return answer(__func__, mode, was_relaxed ? CU_STREAM_CAPTURE_MODE_RELAXED : CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return answer(__func__, stream, static_cast<CUstream>(cards::create_stream(flags != CU_STREAM_NON_BLOCKING)));
}

CUresult cuStreamSynchronize(CUstream stream) {
  cards::enter(__func__);
  cards::wait_for(stream);
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  cards::enter(__func__);
  *address = reinterpret_cast<CUdeviceptr>(cards::allocate(bytes));
  return *address != 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree(CUdeviceptr address) {
  cards::enter(__func__);
  cards::release(buffer_at(address));
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  cards::enter(__func__);
  cards::upload(buffer_at(to), from, bytes, stream);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  cards::enter(__func__);
  cards::download(to, buffer_at(from), bytes, stream);
  return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t bytes, CUstream stream) {
  cards::enter(__func__);
  cards::fill(buffer_at(address), value, bytes, stream);
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  cards::enter(__func__);
  *module = static_cast<CUmodule>(cards::load_module(image));
  return *module != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  cards::enter(__func__);
  *function = static_cast<CUfunction>(cards::find_function(module, name));
  return *function != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** pointers,
                        void** extra) {
  cards::enter(__func__);
  cards::require(grid_x < 1U << 31 && shared_bytes == 0, "the launch is within CUDA's limits");
  cards::require(pointers == nullptr && extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER &&
                     extra[2] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == CU_LAUNCH_PARAM_END,
                 "the arguments come as one buffer with its size");
  cards::launch(function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, stream, extra[1],
                *static_cast<size_t*>(extra[3]));
  return CUDA_SUCCESS;
}
