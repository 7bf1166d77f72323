#pragma once

#include "device/gpu.h"

namespace anyrast {

/// Runs a tiny scene, gradients too, on `gpu` and on the CPU. Throws BackendError if they disagree.
void check_against_cpu(Gpu& gpu);

/// The GPU that this thread is checking, or null. The check's own operations go to it, unchecked.
Gpu* gpu_under_check();

}  // namespace anyrast
