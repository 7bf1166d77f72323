#pragma once

#include <array>
#include <cstdint>

#include "anyrast/context.h"

/// Worlds of blocks on a grid. Lengths are in cells: cell (x, y, z) spans one unit from that point.
namespace anyrast::blocks {

namespace limits {
constexpr int grid_side = 1 << 16;
constexpr std::int64_t blocks = 1 << 24;
/// Of a dense grid, which rays march through.
constexpr std::int64_t cells = 1 << 26;
/// In `count_evidence`, empty space included.
constexpr int evidence_states = 64;
}  // namespace limits

using Cell = std::array<int, 3>;

struct Side {
  Cell normal;
  std::array<Cell, 4> corners;  ///< Counter-clockwise from outside.
  std::array<std::array<int, 2>, 4> uvs;
};

/// A cube's sides, in the order +x, -x, +y, -y, +z, -z.
constexpr std::array<Side, 6> sides{{
    {{1, 0, 0}, {{{1, 0, 0}, {1, 1, 0}, {1, 1, 1}, {1, 0, 1}}}, {{{0, 1}, {0, 0}, {1, 0}, {1, 1}}}},
    {{-1, 0, 0}, {{{0, 0, 0}, {0, 0, 1}, {0, 1, 1}, {0, 1, 0}}}, {{{1, 1}, {0, 1}, {0, 0}, {1, 0}}}},
    {{0, 1, 0}, {{{0, 1, 0}, {0, 1, 1}, {1, 1, 1}, {1, 1, 0}}}, {{{0, 1}, {0, 0}, {1, 0}, {1, 1}}}},
    {{0, -1, 0}, {{{0, 0, 0}, {1, 0, 0}, {1, 0, 1}, {0, 0, 1}}}, {{{0, 0}, {1, 0}, {1, 1}, {0, 1}}}},
    {{0, 0, 1}, {{{0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}}}, {{{0, 1}, {1, 1}, {1, 0}, {0, 0}}}},
    {{0, 0, -1}, {{{0, 0, 0}, {0, 1, 0}, {1, 1, 0}, {1, 0, 0}}}, {{{1, 1}, {1, 0}, {0, 0}, {0, 1}}}},
}};

/// The corners of a face's two triangles.
constexpr std::array<int, 6> face_indices{0, 1, 2, 0, 2, 3};

/// A shape is a set of a cell's eight octants: bit x + 2y + 4z.
constexpr int cube = 0xff;

/// int32 arrays on the host. All but `positions` may be left out.
struct Blocks {
  Cell grid_size{};
  Array positions;  ///< [N, 3]
  Array shapes;     ///< [N]. Zero is not drawn; the default is `cube`.
  Array movable;    ///< [N]. Nonzero for a block that hides no face and has vertices of its own.
  /// [N]: a bit for each side whose next cell is solid. A solid cell that holds none of the blocks is a cube.
  /// The default is that exactly the blocks' cells are solid.
  Array solid_sides;
};

/// The faces that can be seen, block by block. Face f is triangles 2f and 2f + 1.
struct Mesh {
  Array vertices;       ///< float32 [V, 3], shared between all faces that meet there.
  Array vertex_blocks;  ///< int32 [V]: the movable block that owns the vertex, or -1.
  Array triangles;      ///< int32 [2F, 3]
  Array face_blocks;    ///< int32 [F]
  Array face_sides;     ///< int32 [F]: an index into `sides`.
  Array uvs;            ///< float32 [F, 4, 2]
};

/// If any block is not a cube, every face is a quarter of a side, so that no vertex lies inside another face's edge.
Mesh build_mesh(const Blocks& blocks);

/// Gives each pixel of `triangle`, int32 [N, H, W], its face's row of `values`, float32 [F + 1, C].
/// The last row is the background. The result is [N, C, H, W].
Array paint(const Array& values, const Array& triangle, const Context& context = {});
Array paint_backward(const Array& values, const Array& triangle, const Array& gradient, const Context& context = {});

/// Composites, front to back, the side by which each pixel's ray enters each cell. The result is [N, 4, H, W]:
/// premultiplied colour and opacity. A ray that starts in cells over half opaque passes them unseen.
///
/// `cells` is float32 [X, Y, Z, 6, 4]: each side's colour and its opacity, from 0 to 1.
/// `rays` is float32 [N, 4, 4], four homogeneous points for each image: where the ray of pixel (0, 0) starts, where
/// it ends, and the change of both per column and per row.
Array march(const Array& cells, const Array& rays, std::int64_t height, std::int64_t width,
            const Context& context = {});
Array march_backward(const Array& cells, const Array& rays, const Array& gradient, const Context& context = {});

struct Observations {
  Array rays;    ///< As for `march`.
  Array pixels;  ///< int32 [N, H, W]: red, green and blue in the low three bytes.
  Array starts;  ///< float32 [N, H, W]: how far each ray is known to meet only empty cells.
  /// float32 [6, S, 3], from 0 to 255: each state's colour on each side. State 0 is empty space, and has the sky's.
  Array colors;
  float tolerance = 1;  ///< The distance between colours at which a match begins to fade.
};

struct Evidence {
  /// [X, Y, Z, S]: how many rays, given their pixels, are expected to have found each cell in each state.
  /// Nothing is counted in a cell that is certainly empty.
  Array counts;
  Array likelihoods;  ///< [N, H, W]: near 1 for a pixel that the world explains.
  Array starts;       ///< Valid for as long as the certainly empty cells stay so.
};

/// The expectation step of fitting a world to pictures. `beliefs` is float32 [X, Y, Z, S]: the probability of each
/// state of each cell. S is a multiple of four.
Evidence count_evidence(const Array& beliefs, const Observations& observations, const Context& context = {});

}  // namespace anyrast::blocks
