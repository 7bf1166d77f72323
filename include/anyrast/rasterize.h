#pragma once

#include "anyrast/context.h"
#include "anyrast/fragments.h"

namespace anyrast {

struct RasterizeOptions {
  std::int64_t height = 0;
  std::int64_t width = 0;
  /// int32 [N, 2] on the host: each image's first triangle and count. Parts outside `tri` are skipped.
  Array ranges;
  /// A depth image. Only what lies deeper than it, plus `margin`, is drawn.
  Array behind;
  float margin = 0;
  /// Leaves out triangles that run clockwise in clip space.
  bool cull = false;

  /// Which images to make.
  bool triangle = true;
  bool barycentrics = true;
  bool depth = true;
  bool derivatives = false;
  bool packed = false;
};

/// Finds the nearest triangle at each pixel centre. `pos` is float32 [V, 4] or [N, V, 4] in clip space, and `tri` is
/// int32 [T, 3]. The images have a batch axis if `pos` has one or `ranges` is given.
Fragments rasterize(const Array& pos, const Array& tri, const RasterizeOptions& options, const Context& context = {},
                    const Convention& convention = {});

/// The gradient of `pos`, given the image `triangle` and the gradients of the others. In `gradients.packed`, only
/// the barycentrics count.
Array rasterize_backward(const Array& pos, const Array& tri, const Array& triangle, const Fragments& gradients,
                         const Context& context = {}, const Convention& convention = {});

/// Throws ArgumentError if `tri`, on the host, names a vertex outside [0, vertices).
void validate(const Array& tri, std::int64_t vertices);

}  // namespace anyrast
