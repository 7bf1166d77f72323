#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "anyrast/array.h"
#include "bake/depth_view.h"
#include "host/vectors.h"

namespace anyrast::baking {

/// A view's pixels, and how far each is from the nearest outline, where other things' colours may have crept in.
class Picture {
 public:
  Picture(const Array& image, const DepthView& view);

  /// The clearance that this picture's blur calls for.
  [[nodiscard]] float margin() const { return margin_; }
  /// Both take a place that the view contains, and filter bilinearly.
  [[nodiscard]] Float4 color(Float4 place) const {
    return filter(place, [&](std::int64_t pixel) { return color_at(pixel); });
  }
  [[nodiscard]] float clearance(Float4 place) const {
    return filter(place, [&](std::int64_t pixel) { return clearances_.as<float>()[pixel]; });
  }

 private:
  /// The depths, in pixels from an outline, at which the plain background ends and at which its blur does.
  struct Intrusion {
    int plain, blurred;
  };

  [[nodiscard]] Float4 color_at(std::int64_t pixel) const { return load3(pixels_ + channels_ * pixel, 0); }
  [[nodiscard]] bool shows_surface(std::int64_t pixel) const;
  [[nodiscard]] std::vector<std::uint8_t> find_outlines() const;
  [[nodiscard]] std::optional<Intrusion> follow_background(int column, int row, int column_step, int row_step) const;
  int mark_intruding_background(std::vector<std::uint8_t>& outlines) const;

  template <class Read>
  [[nodiscard]] auto filter(Float4 place, const Read& read) const -> decltype(read(0)) {
    const float x = std::clamp(place[0], 0.0F, static_cast<float>(view_.width() - 1));
    const float y = std::clamp(place[1], 0.0F, static_cast<float>(view_.height() - 1));
    const auto left = static_cast<int>(x);
    const auto top = static_cast<int>(y);
    const auto along_row = [&](int row) {
      const auto first = read(view_.pixel(left, row));
      const auto second = read(view_.pixel(std::min(left + 1, view_.width() - 1), row));
      return first + (x - static_cast<float>(left)) * (second - first);
    };
    const auto upper = along_row(top);
    return upper + (y - static_cast<float>(top)) * (along_row(std::min(top + 1, view_.height() - 1)) - upper);
  }

  const DepthView& view_;
  const std::uint8_t* pixels_;
  std::int64_t channels_;
  Array clearances_;
  float margin_ = 0;
};

}  // namespace anyrast::baking
