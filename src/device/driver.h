#pragma once

#include <memory>
#include <string>
#include <vector>

#include "anyrast/backends.h"
#include "device/gpu.h"

namespace anyrast {

/// Threads in every work group: the kernels' GROUP_SIZE.
constexpr unsigned threads_per_group = 256;

/// A card's two faces. They are separate because a null stream is also a caller's default stream.
struct OpenCard {
  /// Works on a queue of its own.
  std::shared_ptr<Gpu> for_host_arrays;
  /// Works on the caller's stream. Null where callers cannot own the card's memory.
  std::shared_ptr<Gpu> for_card_arrays;
};

/// A started back end. Methods throw BackendError, with the cause and, where one is known, the cure.
class Driver {
 public:
  virtual ~Driver() = default;

  /// The names of its cards, at least one. The first is the default.
  [[nodiscard]] virtual std::vector<std::string> card_names() const = 0;
  virtual OpenCard open(int index) = 0;
};

std::unique_ptr<Driver> start_cuda(const Libraries& libraries);
std::unique_ptr<Driver> start_hip(const Libraries& libraries);
std::unique_ptr<Driver> start_opencl(const Libraries& libraries);

}  // namespace anyrast
