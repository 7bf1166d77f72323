#pragma once

#include <memory>

#include "device/cuda/runtime.h"

namespace anyrast::cuda {

/// Opens a card of CUDA's or HIP's. Safe while a stream is being captured into a graph.
OpenCard open_card(const std::shared_ptr<const Runtime>& runtime, int device, const GpuInfo& info);

}  // namespace anyrast::cuda
