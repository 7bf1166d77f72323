#pragma once

#include "anyrast/context.h"
#include "anyrast/fragments.h"

namespace anyrast {

/// int32 [T, 3]: for each corner, the vertex that faces it from the other side of the opposite edge, or -1.
/// Of three or more triangles on an edge, those with the lowest and the highest such vertex are paired.
Array topology(const Array& tri, const Context& context = {});

struct Antialiased {
  Array color;
  /// uint8: which of each pixel's four neighbours lie across a silhouette. The backward pass needs it.
  Array crossings;
};

/// Blends `color`, float32 [..., C], across silhouette edges by how much of each pixel they cover.
/// `fragments` needs `triangle` and `depth`, or `packed`. A `topology` that is left out is built for this call.
Antialiased antialias(const Array& color, const Array& pos, const Array& tri, const Fragments& fragments,
                      const Array& topology = {}, const Context& context = {}, const Convention& convention = {});

struct AntialiasGradients {
  Array color;
  Array pos;
};

struct AntialiasWanted {
  bool color = true;
  bool pos = true;
  /// Multiplies the gradient of `pos`.
  float boost = 1;
};

AntialiasGradients antialias_backward(const Array& color, const Array& pos, const Array& tri,
                                      const Fragments& fragments, const Array& crossings, const Array& gradient,
                                      AntialiasWanted wanted = {}, const Context& context = {},
                                      const Convention& convention = {});

}  // namespace anyrast
