#include "device/hip/hiprtc.h"

#include "anyrast/error.h"

namespace anyrast::hip {
namespace {

constexpr cuda::CompilerSymbols symbols{.error_text = "hiprtcGetErrorString",
                                        .create = "hiprtcCreateProgram",
                                        .destroy = "hiprtcDestroyProgram",
                                        .compile = "hiprtcCompileProgram",
                                        .log_size = "hiprtcGetProgramLogSize",
                                        .log = "hiprtcGetProgramLog",
                                        .binary_size = "hiprtcGetCodeSize",
                                        .binary = "hiprtcGetCode"};

// Only the runtime's own release will do: hipRTC crashes on the name of a card that it does not know.
Paths system_names(int runtime_version) {
  const int major = runtime_version / 10'000'000;
#ifdef _WIN32
  const int minor = runtime_version / 100'000 % 100;
  return {"hiprtc" + std::to_string(10'000 + major * 100 + minor).substr(1) + ".dll"};
#else
  return {"libhiprtc.so." + std::to_string(major)};
#endif
}

SharedLibrary load(const Paths& candidates) {
  try {
    return load_with_companions(candidates);
  } catch (const BackendError& error) {
    throw BackendError("hipRTC was not found (" + std::string(error.what()) +
                       "). Install a ROCm build of PyTorch, which has it, or set ANYRAST_BACKEND=opencl");
  }
}

}  // namespace

SharedLibrary load_with_companions(const Paths& candidates) {
#ifdef _WIN32
  SharedLibrary::load_beside(candidates.front(), "amd_comgr");
  SharedLibrary::load_beside(candidates.front(), "hiprtc-builtins");
#endif
  return SharedLibrary::first_of(candidates);
}

cuda::Compiler hiprtc_for(const Paths& candidates, const std::string& architecture, int runtime_version) {
  // Without -munsafe-fp-atomics every float add is a compare-and-swap loop. It is unsafe only for host memory.
  return {load(candidates.empty() ? system_names(runtime_version) : candidates),
          symbols,
          {"--gpu-architecture=" + architecture, "-std=c++17", "-O3", "-ffp-contract=off",
           "-fhip-fp32-correctly-rounded-divide-sqrt", "-fno-gpu-flush-denormals-to-zero", "-munsafe-fp-atomics",
           "-DANYRAST_HIP"},
          std::to_string(runtime_version)};
}

}  // namespace anyrast::hip
