#pragma once

#include <cstdint>

/// Past these, a call is refused before it allocates anything.
namespace anyrast::limits {

/// Snapped coordinates must fit in 23 bits.
constexpr std::int64_t image_side = 32768;
/// Pixels, or texture lookups, in one image of a batch.
constexpr std::int64_t image_elements = 1 << 30;
constexpr std::int64_t images = 1 << 24;
/// Three times this still fits in an int32.
constexpr std::int64_t triangles = 1 << 29;
/// Of a mesh that is baked or inpainted, on the host. It may have three times as many vertices.
constexpr std::int64_t host_faces = 50'000'000;
constexpr std::int64_t vertices = (1LL << 31) - 1;
constexpr std::int64_t channels = 1 << 16;
/// See-through surfaces that `render` blends in one sample.
constexpr std::int64_t layers = 1024;
constexpr std::int64_t texture_side = 1 << 20;
/// Texels in one texture of a batch, all six faces of a cube together. Channels multiply this.
constexpr std::int64_t texels = 1LL << 31;
/// The most samples of an anisotropic lookup.
constexpr std::int64_t anisotropy = 64;
/// The texels of all of a mesh's 8-bit maps and their mips, or the floats of its other maps: 8 GiB either way.
constexpr std::int64_t map_pool = (1LL << 31) - 1;

}  // namespace anyrast::limits
