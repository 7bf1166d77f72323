#pragma once

#include "anyrast/context.h"
#include "anyrast/fragments.h"

namespace anyrast {

enum class Shading {
  /// Colours get gradients through the barycentrics. Within a surface, only a jump between level colours is a border.
  any,
  /// They get none, as with a colour for each face or the nearest texel, so every change of colour is a border.
  flat,
  /// They are continuous between triangles that share a vertex, so no border is sought there. This is the fastest.
  smooth,
};

/// The gradient of `pos` that comes from moving the outlines, intersections and creases in the image `color`, given the
/// image's gradient (Pidhorskyi et al., "Rasterized Edge Gradients", 2024). There is no forward pass.
Array edge_gradients(const Array& color, const Array& pos, const Array& tri, const Array& triangle,
                     const Array& gradient, const Context& context = {}, const Convention& convention = {},
                     Shading shading = Shading::any);

/// Throws what `edge_gradients` would for these shapes and indices, so that a caller can find out early.
void check_edge_gradients(const Array& color, const Array& pos, const Array& tri, const Array& triangle,
                          const Context& context = {}, const Convention& convention = {});

}  // namespace anyrast
