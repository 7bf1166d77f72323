#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "anyrast/array.h"

namespace anyrast {

/// "auto", "cpu", "cuda", "hip" or "opencl", in any case and with any padding. Throws ArgumentError for other names.
Backend parse_backend(std::string_view name);

/// `requested`, or for `automatic` the back end that ANYRAST_BACKEND names, which may be `automatic` too.
Backend resolve_backend(Backend requested);

struct Device {
  Backend backend = Backend::cpu;
  /// What ANYRAST_DEVICE calls it, or -1 where this stands for a back end that did not start.
  int index = 0;
  std::string name;
  /// Why it is unusable, and the cure where one is known. Empty if it is usable.
  std::string problem;
};

/// The devices of `backend`, or of all back ends for `automatic`. Starts the drivers and checks every card.
std::vector<Device> devices(Backend backend = Backend::automatic);

/// The back end and device that serve arrays at `place`, such as "cpu (avx2, 8 threads)". Throws BackendError where
/// an operation would.
std::string describe(Backend requested = Backend::automatic, Place place = {});

/// The files to try for a back end, best first. An empty list leaves the search to the system.
struct Libraries {
  /// libcuda, amdhip64 or the OpenCL loader.
  std::vector<std::filesystem::path> driver;
  /// NVRTC or hipRTC.
  std::vector<std::filesystem::path> compiler;
};

/// Sets the function that is asked for a back end's libraries just before it starts. No lock is held meanwhile.
void set_library_locator(Libraries (*locator)(Backend));

}  // namespace anyrast
