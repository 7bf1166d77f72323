#include "device/opencl/api.h"

#include "anyrast/error.h"

namespace anyrast::opencl {

void check(int status, const std::string& what) {
  if (status == 0) return;
  const bool exhausted =
      status == mem_object_allocation_failure || status == out_of_resources || status == out_of_host_memory;
  throw BackendError(what + " failed with OpenCL error " + std::to_string(status) +
                     (exhausted ? ": out of memory or other resources" : ""));
}

}  // namespace anyrast::opencl
