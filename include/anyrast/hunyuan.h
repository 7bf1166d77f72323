// What Hunyuan3D's compiled modules compute besides rasterization. All arrays are on the host.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "anyrast/array.h"

namespace anyrast::hunyuan {

/// Three cell coordinates must fit one 64-bit key.
constexpr int max_hierarchy_resolution = 1 << 20;
/// Smooth inpainting costs a hole's size times its depth. Past this much work it fills the rest breadth-first.
constexpr std::int64_t max_smoothing_edge_visits = 20'000'000'000;

/// One axis-aligned view of a surface, peeled into L depth layers.
struct LayeredView {
  Array positions;  ///< float32 [L,H,W,4]: xyz in [-1,1), valid where the fourth value is not 0
  Array normals;    ///< float32 [L,H,W,3]
  Array features;   ///< float32 [L,H,W,C], in all views or in none
};

/// A point and the eight around it.
constexpr int neighbours_per_point = 9;

struct HierarchyLevel {
  std::vector<std::int64_t> neighbours;  ///< -1 where there is none
  std::vector<std::int64_t> parents;     ///< empty on the last level
  std::vector<std::int64_t> even_corners;
  std::vector<std::int64_t> odd_corners;
};

struct Hierarchy {
  std::vector<float> positions;  ///< three per point of level 0
  std::vector<float> real;       ///< 0 for a point that was added as padding, else 1
  std::vector<float> features;
  std::vector<HierarchyLevel> levels;
};

/// Groups the samples into the cells of a grid of `resolution` a side, halved from each level to the next.
Hierarchy build_hierarchy(const std::array<LayeredView, 3>& views, int levels, int resolution);

struct MaskedTexture {
  Array texture;  ///< float32 [H,W,C]
  Array mask;     ///< uint8 [H,W]: not 0 where the texel has a colour
};

struct TexturedMesh {
  Array positions;  ///< float32 [N,3]
  Array uv;         ///< float32 [U,2], v pointing up; values outside [0,1] are clamped
  Array faces;      ///< int32 [M,3]
  Array uv_faces;   ///< int32 [M,3]
};

enum class InpaintMethod : std::uint8_t {
  smooth,   ///< relaxes the vertices without a colour, in face order
  forward,  ///< colours each vertex once, breadth-first
};

enum class ColorSource : std::uint8_t { none, sampled, filled };

struct VertexColors {
  Array colors;   ///< float32 [N,C]
  Array sources;  ///< uint8 [N], a ColorSource each
};

/// Reads each vertex's colour from the texture, and spreads those colours along the edges to the other vertices.
VertexColors color_vertices(const MaskedTexture& image, const TexturedMesh& mesh, InpaintMethod method);

/// A copy of `image` with the colours of color_vertices() written to the texels of the faces' corners.
MaskedTexture inpaint_vertices(const MaskedTexture& image, const TexturedMesh& mesh, InpaintMethod method);

}  // namespace anyrast::hunyuan
