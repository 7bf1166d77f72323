#pragma once

#include "kernels/texture/params.h"
#include "ops/operation.h"

namespace anyrast {

/// The fields of an operation that looks up maps. `pack_maps` in python/anyrast/ops/maps.py gives them their values.
/// All are left out if there are no maps.
struct MapFields {
  explicit MapFields(Operation* owner);

  /// Call it from the operation's `plan`.
  void plan();
  [[nodiscard]] std::int64_t count() const { return records ? records.shape[0] : 0; }
  /// This reads the records, so it is not for `plan`.
  [[nodiscard]] kernels::MapFilter filter() const;

  /// Checks the records. In a forward pass this also builds the mips of the floats.
  kernels::MapPools read(Job& job);
  /// The same, with cleared sums for the next launch if the floats need a gradient.
  kernels::MapPools read_with_grads(Job& job);
  /// After that launch: passes the mips' gradient on to the floats.
  void fold(Job& job, const kernels::MapPools& pools) const;

  Input<int> records, host_records;  ///< [M, MAP_WORDS], both the same.
  Input<int> bytes;
  Input<float> texels;  ///< Of any shape.
  Option<Size> mips_size;
  Option<bool> mipmaps;
  Option<Size> anisotropy;
  Output<float> mips;
};

/// An 8-bit picture [h, w, 1 to 4] as int32 words of RGBA, followed by its mips.
Array pack_picture(const Array& picture, bool is_color, int max_level, const Context& context);

/// A lookup of one map by itself, on the host's arrays. With a `gradient`, it is the backward pass.
struct MapCall {
  Array uv, derivatives, gradient;
  Array record, bytes, texels;
  std::int64_t mips_size = 0;
  int anisotropy = 1;
  bool with_alpha = true, to_texels = true, to_lookups = true;
};

struct MapResults {
  Array value, alpha, grad_texels, grad_uv, grad_derivatives;
};

MapResults sample_map(const MapCall& given, const Context& context);

}  // namespace anyrast
