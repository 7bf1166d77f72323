// Bakes pictures of a mesh into its texture. All arrays are on the host.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "anyrast/array.h"
#include "anyrast/context.h"
#include "anyrast/limits.h"

namespace anyrast {

constexpr std::int64_t max_bake_faces = limits::host_faces;
constexpr int max_bake_size = 8192;
constexpr int max_picture_side = 16384;
/// How many times over the UVs may cover the texture.
constexpr int max_uv_layers = 16;
/// How many repeats of the texture one face may touch along u or v.
constexpr int max_uv_repeats = 4;
/// The most that all faces' areas in the texture, and all charts' borders, may add up to, in texels.
constexpr std::int64_t max_uv_texels = 1 << 28;

struct BakeMesh {
  Array vertices;  ///< float32 [V,3]. Vertices at the same position are one point of the surface.
  Array uv;        ///< float32 [V,2]. v = 0 is texture row 0, and the texture repeats outside [0,1].
  Array faces;     ///< int32 [F,3]
};

struct BakeView {
  Array image;                    ///< uint8 [H,W,3], or [H,W,4] where alpha below 128 is background; row 0 is the top
  std::array<double, 16> matrix;  ///< row-major, from the mesh's coordinates to OpenGL clip space
  float weight = 1;               ///< how much this view counts where several see the surface equally well
};

struct BakeOptions {
  int size = 2048;
  /// Pixels this near an outline are not used. By default, each picture's own blur decides.
  std::optional<float> margin;
  /// Called before each step and after the last. An exception from it stops the bake.
  std::function<void(const char* step, int done, int total)> progress;
};

struct Baked {
  Array texture;          ///< uint8 [size,size,3]
  Array seen;             ///< uint8 [size,size]: 1 where the colour comes from the views
  double seen_share;      ///< of the surface's area
  double conflict_share;  ///< of the area: what shares its texels with faces of another colour, and got their mean
};

/// `context` chooses the back end that rasterizes. The rest runs on the CPU.
Baked bake(const BakeMesh& mesh, std::span<const BakeView> views, const BakeOptions& options = {},
           const Context& context = {});

/// Spreads the colours (float32 [V,3]) of the vertices marked in `seen` (uint8 [V]) smoothly along the surface to all
/// others, in time linear in the mesh. A part with no seen vertex takes the colours that are near it in space.
Array fill_vertex_colors(const Array& vertices, const Array& faces, const Array& colors, const Array& seen);

}  // namespace anyrast
