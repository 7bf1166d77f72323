#pragma once

#include "anyrast/array.h"

namespace anyrast {

/// What each pixel sees. Images are [H, W] or [N, H, W]; any of them may be left out.
/// The same struct carries the gradients of these images.
struct Fragments {
  Array triangle;      ///< int32: the row of `tri` plus `Convention::first_id`, or `first_id - 1` where empty.
  Array barycentrics;  ///< [..., 3], perspective-correct. Zero where empty.
  Array depth;         ///< z/w. The far limit where empty.
  Array derivatives;   ///< [..., 4]: the first two barycentrics' change per column and per row.
  /// [..., 4]: two barycentrics, depth, and the triangle's row plus one as a float; all zero where empty.
  /// Where it is given, it stands in for the first three images.
  Array packed;
};

/// The choices in which rasterizers differ. The defaults are anyrast's own.
struct Convention {
  /// Row 0 is at y = +1 rather than y = -1.
  bool top_down = true;
  /// Coordinates of -1 and 1 fall on the outer pixels' centres rather than on the image's edges.
  bool corners_on_centres = false;
  /// A pixel centre on an edge belongs to both triangles, rather than to the one at higher columns, then rows.
  bool closed_edges = false;
  /// At equal depth the later triangle wins rather than the earlier.
  bool later_wins = false;
  /// A surface exactly at the depth of `behind` is kept.
  bool behind_includes_equal = false;
  /// A triangle of host arrays that names no vertex is skipped, as on a GPU, rather than refused.
  bool skip_bad_indices = false;
  /// An edge halfway between two pixels gets no gradient from `antialias` if its triangle is in the first of them.
  bool one_sided_midpoint = false;
  int first_id = 0;
  /// The range of z/w that is drawn.
  float near_limit = -1;
  float far_limit = 1;
  /// Added to the denominators when differentiating barycentrics and edge crossings.
  float barycentric_damping = 0;
  float crossing_damping = 0;
};

}  // namespace anyrast
