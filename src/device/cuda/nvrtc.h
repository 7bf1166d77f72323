#pragma once

#include "device/cuda/compiler.h"

namespace anyrast::cuda {

/// The first NVRTC among `candidates` (or on the system, if there are none) that suits a card and its driver.
/// `architecture` is 86 for sm_86, and `driver_major` is the newest major version of CUDA that the driver runs.
Compiler nvrtc_for(const Paths& candidates, int architecture, int driver_major);

}  // namespace anyrast::cuda
