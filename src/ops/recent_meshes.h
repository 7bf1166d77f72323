// Training loops antialias the same triangles step after step, and seldom pass their topology.
#pragma once

#include "anyrast/array.h"

namespace anyrast {

/// The topology of the host array `tri`, once the same indices have come `calls_to_wait` times before. It is empty
/// until then, for a mesh too large to keep, and while another thread is here.
Array remembered_topology(const Array& tri, int calls_to_wait);

void forget_meshes();

}  // namespace anyrast
