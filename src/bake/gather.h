#pragma once

#include <optional>
#include <vector>

#include "anyrast/bake.h"
#include "bake/atlas.h"

namespace anyrast::baking {

/// Adds what views show to the samples of an atlas.
class Gatherer {
 public:
  Gatherer(const UvMap& map, const Array& faces, std::optional<float> margin, const Context& context);

  /// `weight` is at most 1, and replaces the view's own.
  void add(const BakeView& view, float weight, Atlas& atlas) const;

 private:
  class Pass;

  struct Face {
    Float4 normal;
    float texel_area;
  };

  const UvMap& map_;
  const Array& faces_;
  std::optional<float> margin_;
  const Context& context_;
  std::vector<Face> face_data_;
  std::vector<Float4> vertex_normals_;
};

}  // namespace anyrast::baking
