// A CPU's pipeline for kernels that shade. A short loop passes over the vectors that show nothing, so that the stages
// see only the others, and always have a full step of them.
#pragma once

#include "kernels/render/pixel_kinds.h"
#include "kernels/render/shading_params.h"

KERNELS_BEGIN

// Walks through a chunk. Skipped vectors get zeros if `clears`.
template <bool clears>
class CoveredVectors {
 public:
  ALWAYS_INLINE CoveredVectors(const ShadingParams* p, const cpu::Chunk& chunk)
      : p_(p), chunk_(chunk), at_(first_place(p->grid, chunk)), rows_left_(chunk.end_row - chunk.first_row) {}

  // Gives the next vectors that may show something, and their number: `most`, until the chunk ends.
  ALWAYS_INLINE int take(Place* places, int most) {
    int count = 0;
    while (count < most && rows_left_ > 0) {
      const int first = at_.column;
      at_.column = p_->pixel_kinds != nullptr ? past_unmixed_pixels() : past_empty_samples();
      if (clears && !p_->skips_empty && at_.column > first) clear(first);
      if (at_.column < chunk_.end_column) {
        places[count++] = at_;
        at_.column += LANES;
      } else {
        at_ = next_row(p_->grid, chunk_, at_);
        --rows_left_;
      }
    }
    return count;
  }

 private:
  [[nodiscard]] ALWAYS_INLINE i64 row_start() const {
    return (static_cast<i64>(at_.image) * p_->grid.height + at_.row) * p_->grid.width;
  }

  [[nodiscard]] ALWAYS_INLINE int past_empty_samples() const {
    const int* ids = p_->triangle + row_start();
    int column = at_.column;
    for (; column + LANES <= chunk_.end_column && all_lanes(to_bits(load_vector(ids + column)) < 0); column += LANES) {
      prefetch_line(ids + column + p_->grid.width);
    }
    return column;
  }

  [[nodiscard]] ALWAYS_INLINE int past_unmixed_pixels() const {
    const int side = p_->side, width = p_->grid.width / side;
    const int* kinds =
        p_->pixel_kinds + (static_cast<i64>(at_.image) * (p_->grid.height / side) + at_.row / side) * width;
    const int end = min(width, (chunk_.end_column + side - 1) / side);
    int pixel = at_.column / side;
    while (pixel + LANES <= end && !any_lane(to_bits(load_vector(kinds + pixel)) == MIXED_PIXEL)) pixel += LANES;
    while (pixel < end && kinds[pixel] != MIXED_PIXEL) ++pixel;
    return at_.column + max(min(pixel * side, chunk_.end_column) - at_.column, 0) / LANES * LANES;
  }

  // From a column up to the current one.
  ALWAYS_INLINE void clear(int first) const {
    float* to = p_->image + (row_start() + first) * p_->floats;
    const float* end = to + static_cast<i64>(at_.column - first) * p_->floats;
    if (p_->floats != 4) return static_cast<void>(__builtin_memset(to, 0, (end - to) * sizeof(float)));
    for (; to < end; to += 4 * LANES) store_dense(to, 4, zero4(), chunk_.streaming);
  }

  const ShadingParams* p_;
  const cpu::Chunk& chunk_;
  Place at_;
  i64 rows_left_;
};

// As `visit_chunk`, for a grid of whole rows.
template <bool clears, class Stages, int... stage>
OUT_OF_LINE void visit_covered(const ShadingParams& shared, const cpu::Chunk& shared_chunk,
                               std::integer_sequence<int, stage...> /*stages*/) {
  const ShadingParams params = shared;
  const cpu::Chunk chunk = shared_chunk;
  Sums sums{{}, chunk.log};
  const int ahead = chunk.end_column - chunk.first_column < params.grid.width ? params.grid.width : AHEAD_IN_A_ROW;
  constexpr unsigned stages = sizeof...(stage);
  constexpr int vectors = LANES == 16 ? 1 : 32 / LANES;
  Stages states[stages][vectors];
  Place places[stages][vectors];
  int counts[stages]{};
  CoveredVectors<clears> covered(&params, chunk);
  for (unsigned newest = 0, idle_steps = 0; idle_steps + 1 < stages; newest = newest + 1 < stages ? newest + 1 : 0) {
    counts[newest] = covered.take(places[newest], vectors);
    if (counts[newest] == 0) ++idle_steps;
    const auto advance = [&]<unsigned index>() ALWAYS_INLINE {
      const unsigned slot = newest >= index ? newest - index : newest + stages - index;
      _Pragma("GCC unroll 1") for (int vector = 0; vector < counts[slot]; ++vector) {
        const Place at = places[slot][vector];
        const Lanes lanes = lanes_at(params.grid, at.image, at.row, at.column, chunk.streaming, ahead);
        states[slot][vector].run(index, &params, lanes, &sums);
      }
    };
    (advance.template operator()<stage>(), ...);
  }
  finish_sums(&sums);
  finish_streaming();
}

KERNELS_END

#define SHADING_KERNEL_OF_STAGES(name, clears, ...)                                  \
  void name(const void* params, const cpu::Chunk& chunk) {                           \
    using Stages = __VA_ARGS__;                                                      \
    visit_covered<clears, Stages>(*static_cast<const ShadingParams*>(params), chunk, \
                                  std::make_integer_sequence<int, Stages::count>{}); \
  }
#define SHADING_KERNEL_2(name, clears, A, first, last) SHADING_KERNEL_OF_STAGES(name, clears, TwoStages<A, first, last>)
#define SHADING_KERNEL_3(name, clears, A, first, B, second, last) \
  SHADING_KERNEL_OF_STAGES(name, clears, ThreeStages<A, first, B, second, last>)
