#pragma once

#include "kernels/prelude/params.h"

PARAMS_BEGIN

enum { FILTER_NEAREST, FILTER_LINEAR, FILTER_MIPMAP_NEAREST, FILTER_MIPMAP_LINEAR };
// Each of these stands for both axes. `mixed_boundary` makes the others, which lie below BOUNDARY_CUBE.
enum { BOUNDARY_WRAP, BOUNDARY_CLAMP, BOUNDARY_MIRROR, BOUNDARY_ZERO, BOUNDARY_CUBE = 16 };
enum { CUBE_FACES = 6 };

HOST_DEVICE int mixed_boundary(int along_u, int along_v) { return along_u | (along_u ^ along_v) << 2; }
HOST_DEVICE int boundary_along_u(int boundary) { return boundary & (BOUNDARY_CUBE | 3); }
HOST_DEVICE int boundary_along_v(int boundary) { return boundary_along_u(boundary) ^ (boundary >> 2 & 3); }

HOST_DEVICE int mip_side(int side, int level) { return side >> level > 1 ? side >> level : 1; }

HOST_DEVICE i64 mip_texels(int width, int height, int level) {
  return (i64)mip_side(width, level) * mip_side(height, level);
}

// The texels that one plane has in levels 1 up to, but not including, `level`.
HOST_DEVICE i64 mip_texels_before(int width, int height, int level) {
  i64 texels = 0;
  NO_UNROLL
  for (int finer = 1; finer < level; ++finer) texels += mip_texels(width, height, finer);
  return texels;
}

typedef struct {
  GLOBAL const float* texels;
  GLOBAL const float* mips;
  GLOBAL const float* uv;
  GLOBAL const float* derivatives;
  GLOBAL const float* bias;
  GLOBAL const float* origin_value;  // Optional: each texture's sample at (0, 0) on level 0.
  GLOBAL float* value;
  GLOBAL const float* grad_value;
  GLOBAL float* grad_texels;
  GLOBAL float* grad_mips;
  GLOBAL float* grad_uv;
  GLOBAL float* grad_derivatives;
  GLOBAL float* grad_bias;
  Grid grid;
  int width, height, channels;
  int planes;            // Textures in the batch, times faces.
  int planes_per_image;  // Zero if all images share the texture.
  int filter, boundary;
  int last_level;
  int anisotropy;
} TextureParams;

// The pictures of a mesh's materials. A record says where one lies, and how it is looked up.
typedef struct {
  GLOBAL const int* records;
  GLOBAL const int* bytes;  // 8-bit pictures and their mips.
  GLOBAL const float* texels;
  GLOBAL const float* mips;
  GLOBAL float* grad_texels;
  GLOBAL float* grad_mips;
} MapPools;

enum { ANY_MAPS, BYTE_MAPS, RGB_MAPS };

typedef struct {
  int mipmaps;
  int anisotropy;  // The most samples along a footprint.
  // What all maps have in common. A GPU's variant fixes these, and then need not read them in each record.
  int kind;
  int plain;  // They wrap, and are neither transformed nor pixelated.
} MapFilter;

// The words of a map's record, which python/anyrast/ops/maps.py writes.
enum {
  MAP_WIDTH,
  MAP_HEIGHT,
  MAP_CHANNELS,    // 1 for grey, 3 or 4; or 0 for an 8-bit picture, whose texels are words of RGBA.
  MAP_LAST_LEVEL,  // Of the mips that it has.
  MAP_START,       // In words of `bytes` or floats of `texels`.
  MAP_MIPS_START,  // In words of `bytes` or floats of `mips`.
  MAP_BOUNDARY,
  MAP_FLAGS,
  MAP_TRANSFORM,  // The bits of a 2 x 3 matrix, by rows.
  MAP_WORDS = MAP_TRANSFORM + 6,
};
enum { MAP_IS_COLOR = 1, MAP_PIXELATED = 2, MAP_SECOND_UV = 4, MAP_TRANSFORMED = 8 };

typedef struct {
  MapPools maps;
  GLOBAL const float* uv;
  GLOBAL const float* derivatives;
  GLOBAL float* value;
  GLOBAL float* alpha;
  GLOBAL const float* grad_value;
  GLOBAL float* grad_uv;
  GLOBAL float* grad_derivatives;
  Grid grid;
  MapFilter filter;
  int map;
} MapParams;

// One level of an 8-bit picture, which is the grid, from the picture as given or from the level before.
typedef struct {
  GLOBAL const unsigned char* picture;
  GLOBAL int* levels;
  Grid grid;
  i64 fine_start, coarse_start;
  int width, height;  // Of the fine level.
  int picture_channels, is_color;
} ByteMipParams;

// A GPU's group has a thread for each texel of a square tile, and so can make this many levels.
enum { TILE_LEVELS = 5, MIP_TILE = 1 << (TILE_LEVELS - 1) };

// One level, and the next `levels` below it. These are several only where each halves both sides exactly.
typedef struct {
  GLOBAL float* fine;
  GLOBAL float* coarse;
  Grid grid;
  i64 fine_start, coarse_start;
  int width, height;  // Of the fine level.
  int channels, planes, levels;
} MipParams;

PARAMS_END
