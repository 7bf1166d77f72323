#include "cards.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <utility>

namespace cards {
namespace {

struct Buffer {
  int card;
  std::size_t bytes;
};

struct Stream {
  int card;
  bool blocking;
};

struct Module {
  int card;
  std::string stem;
  cl_program twin;
};

struct Function {
  int card;
  std::string name;
  std::size_t argument_bytes;
  cl_kernel twin;
};

std::recursive_mutex mutex;
pid_t owner = 0;
cl_device_id device;
cl_context context;
cl_command_queue queue;
std::map<void*, Buffer> buffers;
void* captured_stream = nullptr;
thread_local bool is_relaxed = false;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string read_file(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void log(const std::string& line) { std::ofstream(setting("TEST_DRIVER_LOG"), std::ios::app) << line + "\n"; }

void succeed(cl_int status) { require(status == CL_SUCCESS, "OpenCL error " + std::to_string(status)); }

void require_card(int card) {
  require(current() != none, "a context is current");
  require(card == current(), "a handle is used on its own card");
}

void require_capture_safe() {
  require(captured_stream == nullptr || is_relaxed, "only a relaxed thread allocates or waits during a capture");
}

void use_stream(const std::string& work, void* handle) {
  const auto* stream = static_cast<Stream*>(handle);
  require_card(stream != nullptr ? stream->card : current());
  const bool joins_default_stream = stream == nullptr || stream->blocking;
  require(captured_stream == nullptr || handle == captured_stream || !joins_default_stream,
          "the default stream is left alone during a capture");
  log("work " + std::to_string(current()) + " " + std::to_string(reinterpret_cast<std::uintptr_t>(handle)) + " " +
      work);
}

cl_mem use_buffer(void* buffer, std::size_t bytes) {
  const auto found = buffers.find(buffer);
  require(found != buffers.end(), "a buffer is live");
  require(bytes <= found->second.bytes, "an access stays within its buffer");
  require_card(found->second.card);
  return static_cast<cl_mem>(buffer);
}

void open_pocl() {
  std::array<cl_platform_id, 16> platforms{};
  cl_uint platform_count = 0;
  succeed(clGetPlatformIDs(platforms.size(), platforms.data(), &platform_count));
  for (cl_uint i = 0; i < platform_count; ++i) {
    std::array<char, 256> name{};
    succeed(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, name.size(), name.data(), nullptr));
    if (std::string(name.data()) != "Portable Computing Language") continue;
    succeed(clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  }
  context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  queue = clCreateCommandQueue(context, device, 0, nullptr);
  require(queue != nullptr, "PoCL is installed");
}

// Nudges what looks like a float between 1/1024 and 1024, which no triangle id does.
void spoil_floats(void* host, std::size_t bytes) {
  auto* values = static_cast<float*>(host);
  for (std::size_t i = 0; i < bytes / sizeof(float); ++i) {
    if (values[i] > 0x1p-10F && values[i] < 0x1p10F) values[i] *= 1.01F;
  }
}

}  // namespace

void require(bool holds, const std::string& rule) {
  if (holds) return;
  std::fprintf(stderr, "test driver: this does not hold: %s\n", rule.c_str());
  std::abort();
}

bool has_fault(const std::string& name) { return setting("TEST_DRIVER_FAULT") == name; }

void enter(const char* function) {
  require(owner != 0, "the driver is initialised first");
  require(owner == getpid(), "a forked child never calls the driver");
  log(std::string("call ") + function);
}

bool initialise() {
  const std::scoped_lock lock(mutex);
  if (has_fault("no_card")) return false;
  if (owner == 0) {
    owner = getpid();
    open_pocl();
  }
  enter("init");
  return true;
}

void copy_name(char* name, int capacity, int card) {
  const std::string chosen = setting("TEST_DRIVER_NAME");
  std::snprintf(name, capacity, "%s", !chosen.empty() ? chosen.c_str() : card == 0 ? "Test 3060" : "Test 4090 Ti");
}

int& current() {
  thread_local int card = none;
  return card;
}

bool exchange_relaxed(bool relaxed) { return std::exchange(is_relaxed, relaxed); }

void* create_stream(bool blocking) {
  require_card(current());
  return new Stream{current(), blocking};
}

void wait_for(void* stream) {
  require(captured_stream == nullptr || stream != captured_stream, "a captured stream is not waited for");
  require_capture_safe();
  use_stream("wait", stream);
  succeed(clFinish(queue));
}

void* allocate(std::size_t bytes) {
  const std::scoped_lock lock(mutex);
  require_card(current());
  require_capture_safe();
  require(bytes > 0, "an allocation is not empty");
  std::size_t used = bytes;
  for (const auto& entry : buffers) used += entry.second.bytes;
  if (has_fault("little_memory") && used > std::size_t{1} << 20) return nullptr;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, nullptr);
  const unsigned char garbage = 0xcd;
  succeed(clEnqueueFillBuffer(queue, buffer, &garbage, 1, 0, bytes, 0, nullptr, nullptr));
  buffers[buffer] = {current(), bytes};
  return buffer;
}

void release(void* buffer) {
  const std::scoped_lock lock(mutex);
  require_capture_safe();
  succeed(clReleaseMemObject(use_buffer(buffer, 0)));
  buffers.erase(buffer);
}

void upload(void* buffer, const void* host, std::size_t bytes, void* stream) {
  const std::scoped_lock lock(mutex);
  use_stream("upload", stream);
  succeed(clEnqueueWriteBuffer(queue, use_buffer(buffer, bytes), CL_TRUE, 0, bytes, host, 0, nullptr, nullptr));
}

void download(void* host, void* buffer, std::size_t bytes, void* stream) {
  const std::scoped_lock lock(mutex);
  use_stream("download", stream);
  succeed(clEnqueueReadBuffer(queue, use_buffer(buffer, bytes), CL_TRUE, 0, bytes, host, 0, nullptr, nullptr));
  if (has_fault("wrong_answers")) std::memset(host, 0, bytes);
  if (has_fault("wrong_floats")) spoil_floats(host, bytes);
}

void fill(void* buffer, unsigned char value, std::size_t bytes, void* stream) {
  const std::scoped_lock lock(mutex);
  use_stream("fill", stream);
  succeed(clEnqueueFillBuffer(queue, use_buffer(buffer, bytes), &value, 1, 0, bytes, 0, nullptr, nullptr));
}

void* load_module(const void* image) {
  const std::scoped_lock lock(mutex);
  require_card(current());
  require_capture_safe();
  static bool has_refused = false;
  if (has_fault("refuses_once") && !std::exchange(has_refused, true)) return nullptr;
  for (int number = 0;; ++number) {
    const std::string stem = setting("TEST_DRIVER_PROGRAMS") + "/" + std::to_string(number);
    const std::string known = read_file(stem + ".image");
    require(!known.empty(), "a module is one that was compiled for this card");
    // The image has no size: stop reading at the first difference.
    if (std::mismatch(known.begin(), known.end(), static_cast<const char*>(image)).first != known.end()) continue;
    const std::string source = read_file(stem + ".cl");
    const char* text = source.c_str();
    cl_program twin = clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
    succeed(clBuildProgram(twin, 1, &device, "-cl-std=CL1.2 -w -DANYRAST_WIDE_ATOMICS", nullptr, nullptr));
    return new Module{current(), stem, twin};
  }
}

void* find_function(void* module, const char* name) {
  const auto& loaded = *static_cast<Module*>(module);
  require_card(loaded.card);
  std::ifstream entries(loaded.stem + ".entries");
  Function function{.card = loaded.card};
  while (entries >> function.name >> function.argument_bytes) {
    if (function.name != name) continue;
    function.twin = clCreateKernel(loaded.twin, name, nullptr);
    return new Function(function);
  }
  return nullptr;
}

void launch(void* function, Dimensions grid, Dimensions block, void* stream, const void* arguments, std::size_t size) {
  const std::scoped_lock lock(mutex);
  const auto& kernel = *static_cast<Function*>(function);
  require_card(kernel.card);
  use_stream("launch " + kernel.name, stream);
  require(grid.x >= 1 && grid.y >= 1 && grid.y <= 65535 && grid.z == 1, "the grid is within its limits");
  require(block.x == 256 && block.y == 1 && block.z == 1, "a block has the 256 threads that kernels assume");
  require(size == kernel.argument_bytes, kernel.name + " gets as many bytes as it was compiled for");

  std::array<void*, 64> words{};
  require(size <= sizeof words, "the arguments suit the OpenCL twin");
  std::memcpy(static_cast<void*>(words.data()), arguments, size);
  succeed(clSetKernelArg(kernel.twin, 0, sizeof words, static_cast<void*>(words.data())));
  for (cl_uint i = 0; i < 16; ++i) {
    cl_mem buffer = buffers.contains(words[i]) ? use_buffer(words[i], 0) : nullptr;
    succeed(clSetKernelArg(kernel.twin, i + 1, sizeof(cl_mem), static_cast<void*>(&buffer)));
  }
  const std::size_t group = block.x;
  const std::size_t threads = group * grid.x * grid.y;
  succeed(clEnqueueNDRangeKernel(queue, kernel.twin, 1, nullptr, &threads, &group, 0, nullptr, nullptr));
}

}  // namespace cards

// What a test does in PyTorch's stead. Like a framework's own calls, these keep the thread's card as it was.
extern "C" {

int test_current_card() { return cards::current(); }

void test_set_current_card(int card) { cards::current() = card; }

void test_capture(void* stream) { cards::captured_stream = stream; }

void* test_create_stream(int card) { return new cards::Stream{card, false}; }

void* test_allocate(int card, std::size_t bytes) {
  const int found = std::exchange(cards::current(), card);
  const bool was_relaxed = cards::exchange_relaxed(true);
  void* buffer = cards::allocate(std::max<std::size_t>(bytes, 1));
  cards::exchange_relaxed(was_relaxed);
  cards::current() = found;
  return buffer;
}

void test_write(cl_mem buffer, const void* host, std::size_t bytes) {
  cards::succeed(clEnqueueWriteBuffer(cards::queue, buffer, CL_TRUE, 0, bytes, host, 0, nullptr, nullptr));
}

void test_read(void* host, cl_mem buffer, std::size_t bytes) {
  cards::succeed(clEnqueueReadBuffer(cards::queue, buffer, CL_TRUE, 0, bytes, host, 0, nullptr, nullptr));
}

int test_initialise() { return cards::initialise() ? 1 : 0; }
}
