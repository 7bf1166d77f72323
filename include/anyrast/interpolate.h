#pragma once

#include "anyrast/context.h"
#include "anyrast/fragments.h"

namespace anyrast {

struct Interpolated {
  Array value;        ///< [..., C]. Zero where empty.
  Array derivatives;  ///< [..., 2C]: each channel's change per column and per row.
};

/// Blends `attr`, float32 [V, C] or [1 or N, V, C], over each pixel's triangle.
/// The result has derivatives if `fragments` has.
Interpolated interpolate(const Array& attr, const Array& tri, const Fragments& fragments, const Context& context = {},
                         const Convention& convention = {});

struct InterpolateGradients {
  Array attr;
  Fragments fragments;
};

struct InterpolateWanted {
  bool attr = true;
  bool fragments = true;
};

InterpolateGradients interpolate_backward(const Array& attr, const Array& tri, const Fragments& fragments,
                                          const Interpolated& gradients, InterpolateWanted wanted = {},
                                          const Context& context = {}, const Convention& convention = {});

}  // namespace anyrast
