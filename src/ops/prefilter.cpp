#include "anyrast/prefilter.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numbers>

#include "kernels/light/prefilter_params.h"
#include "ops/light.h"

namespace anyrast {

DECLARE_LANE_KERNEL("light/prefilter_kernels.h", spread_on_cube, SpreadParams)
DECLARE_LANE_KERNEL("light/prefilter_kernels.h", spread_on_cube_backward, SpreadParams)
DECLARE_LANE_KERNEL("light/prefilter_kernels.h", face_directions, BandParams)
DECLARE_LANE_KERNEL("light/prefilter_kernels.h", filter_band, BandParams)
DECLARE_LANE_KERNEL("light/prefilter_kernels.h", finish_cube, FinishParams)
DECLARE_LANE_KERNEL("light/prefilter_kernels.h", finish_cube_backward, FinishParams)

namespace {

using kernels::CUBE_FACES;

constexpr const char* lobe_names[] = {"diffuse", "ggx", "all"};
constexpr int largest_cube = 4096;
constexpr std::int64_t largest_lat_long = std::int64_t{4} * largest_cube;
// In texels at a face's centre.
constexpr float band_radius = 5;
// The reciprocal of a band's variance in texels squared has these parts from its two edges. They are the values that
// leave the least error around a point of light.
constexpr float from_inner_edge = 0.75F, from_outer_edge = 0.1F;
// From this side down, one band holds the rest of a lobe.
constexpr int coarsest_side = 8;
// A wider lobe is mostly its cosine, whose kink needs the finer of the last two cubes.
constexpr float widest_in_bands = 0.6F;
// A narrower one is far within a texel of the largest cube.
constexpr float least_alpha = 1e-5F;

/// One filtered cube.
struct Level {
  int side;
  float alpha;  ///< Zero leaves the light as it is.
  bool is_shadowed;
  int start;
};

kernels::Grid cube_grid(int side) { return Job::image_grid(CUBE_FACES, side, side); }
std::int64_t cube_floats(int side) { return std::int64_t{4} * CUBE_FACES * side * side; }
int halved(int side) { return (side + 1) / 2; }

/// A weighted cube at each of its sides.
using Pyramid = std::map<int, const float*>;

/// The filter is symmetric, so the same launches serve the backward pass.
class LobeFilter {
 public:
  LobeFilter(Job& job, int largest_side)
      : job_(job),
        largest_side_(largest_side),
        smallest_side_(1 << kernels::smallest_exponent(std::bit_width(unsigned(largest_side)) - 1)) {}

  /// The filtered cube, plus `addend` unless that is null.
  const float* apply(Pyramid& source, const Level& level, const float* addend = nullptr) {
    if (level.alpha > 0) return bands_from(source, level, level.side, 0, addend);
    return launch({.source = source.at(level.side), .addend = addend}, level.side);
  }

  const float* enlarged(const float* coarser, int side) { return launch({.coarser = coarser}, side); }

 private:
  const float* launch(kernels::BandParams band, int side) {
    band.target = job_.scratch<float>(cube_floats(side));
    band.grid = cube_grid(side);
    job_.launch(kernels::filter_band, band);
    return band.target;
  }

  const float* bands_from(Pyramid& source, const Level& level, int side, float inner, const float* addend) {
    const float alpha = level.alpha, alpha2 = alpha * alpha;
    const int coarser = halved(side);
    if (coarser >= smallest_side_ && static_cast<float>(coarser) * alpha >= (1 << kernels::LEVEL_OVERSAMPLING)) {
      return launch({.coarser = bands_from(source, level, coarser, inner, nullptr), .addend = addend}, side);
    }
    // Hammon's approximation of the visibility term ("PBR Diffuse Lighting for GGX+Smith Microsurfaces", 2017).
    kernels::BandParams band{.source = at_side(source, side),
                             .addend = addend,
                             .directions = directions(side),
                             .alpha2 = alpha2,
                             .per_chord2 = (1 - alpha2) / 4,
                             .shadowing = level.is_shadowed ? 2 - alpha : 0,
                             .unshadowed = level.is_shadowed ? alpha : 1,
                             .inner = inner,

                             .reach_sine = 2};
    float radius = std::numbers::pi_v<float> / 2;
    if (coarser >= coarsest_side && alpha <= widest_in_bands) {
      radius = 2 * band_radius / static_cast<float>(side);
      band.reach_sine = std::sin(radius);
      const float outer = alpha2 + (1 - alpha2) * std::pow(std::sin(radius / 2), 2.0F);
      band.per_outer = 1 / outer;
      band.coarser = bands_from(source, level, coarser, outer, nullptr);
    }
    // The lobe's own core has a deviation of alpha. Where that is under a texel, no blur can be undone.
    const float core = std::max(alpha * static_cast<float>(side) / 2, 1.0F);
    band.sharpening = blur(level, side) * ((inner > 0 ? from_inner_edge : 1 / (core * core)) +
                                           (band.coarser != nullptr ? from_outer_edge : 0));
    band.least_cosine = std::cos(radius + std::atan(std::numbers::sqrt2_v<float>));
    return launch(band, side);
  }

  /// The variance, in texels squared, that a band at this side gets from the way down and back up. Each halving adds
  /// 3/16, and a level's own lookups add 1/6.
  [[nodiscard]] float blur(const Level& level, int side) const {
    const auto way_from = [&](int finer) {
      return (1 - std::pow(static_cast<float>(side) / static_cast<float>(finer), 2.0F)) / 4;
    };
    const float own = std::pow(static_cast<float>(side) / static_cast<float>(level.side), 2.0F);
    return way_from(largest_side_) + way_from(level.side) + (level.is_shadowed ? own / 6 : 0);
  }

  const float* at_side(Pyramid& cubes, int side) {
    while (!cubes.contains(side)) {
      const auto [finer, source] = *cubes.begin();
      float* target = job_.scratch_sum(cube_floats(halved(finer)));
      job_.launch(kernels::spread_on_cube, {.source = source,
                                            .target = target,
                                            .grid = cube_grid(finer),
                                            .side = halved(finer),
                                            .is_weighted = 1,
                                            .columns = 1,
                                            .rows = 1,
                                            .cosine = 1});
      cubes[halved(finer)] = target;
    }
    return cubes[side];
  }

  const float* directions(int side) {
    float*& table = directions_[side];
    if (table == nullptr) {
      table = job_.scratch<float>(cube_floats(side) / CUBE_FACES);
      job_.launch(kernels::face_directions, {.target = table, .grid = Job::image_grid(1, side, side)});
    }
    return table;
  }

  Job& job_;
  int largest_side_, smallest_side_;
  std::map<int, float*> directions_;
};

struct Prefilter final : Operation {
  Input<float> picture{this, "picture", differentiable};
  Option<Lobe> lobe{this, "lobe", Lobe::diffuse, lobe_names};
  Option<float> roughness{this, "roughness", 1};
  Option<Size> side{this, "side"};
  Option<float> rotation{this, "rotation"};
  Output<float> filtered{this, "filtered", differentiable};
  Output<float> weights{this, "weights", saved};
  std::vector<Level> levels;  ///< From the smallest up.

  Prefilter() : Operation("prefilter") {}

  [[nodiscard]] bool is_table() const { return *lobe == Lobe::all; }
  [[nodiscard]] bool is_lat_long() const { return is_table() && picture.shape.rank() == 3; }

  void check_picture() const {
    const Shape& shape = picture.shape;
    const bool is_cube = shape.rank() == 4 && shape[0] == CUBE_FACES && shape[1] == shape[2];
    if (!picture || !(is_cube || is_lat_long()) || shape[-1] != 3 || shape.elements() == 0) {
      refuse("the light must be a cube map [6, n, n, 3]", is_table() ? " or a lat-long picture [height, width, 3]" : "",
             ", not ", shape);
    }
    check_limit("texels along a side", std::max(shape[-3], shape[-2]), is_cube ? largest_cube : largest_lat_long);
  }

  void plan_one_lobe() {
    if (std::isnan(*roughness) || *roughness < 0 || *roughness > 1)
      refuse("roughness must be from 0 to 1, not ", *roughness);
    // At an alpha of 1, GGX is constant.
    const float alpha = *lobe == Lobe::diffuse ? 1 : *roughness * *roughness;
    levels = {{static_cast<int>(picture.shape[1]), alpha < least_alpha ? 0 : alpha, false, 0}};
    filtered.plan({CUBE_FACES, picture.side(1), picture.side(1), 3});
    weights.plan({CUBE_FACES, picture.side(1), picture.side(1)});
  }

  void plan_table() {
    const auto sharpest = static_cast<std::uint64_t>((*side).value);
    const int mirror = std::countr_zero(sharpest);
    if (!std::has_single_bit(sharpest) || mirror < kernels::MIN_MIRROR_LEVEL || mirror > kernels::MAX_MIRROR_LEVEL) {
      refuse("side must be a power of two from ", 1 << kernels::MIN_MIRROR_LEVEL, " to ",
             1 << kernels::MAX_MIRROR_LEVEL, ", not ", (*side).value);
    }
    if (!std::isfinite(*rotation)) refuse("rotation must be finite");
    levels.clear();
    for (int level = kernels::DIFFUSE_LEVEL; level <= mirror; ++level) {
      const float alpha = level == mirror ? 0 : std::ldexp(1.0F, -std::max(level, 0));
      levels.push_back({kernels::level_side(mirror, level), alpha, level >= 0, texels_before_level(mirror, level)});
    }
    filtered.plan({texels_before_level(mirror, mirror + 1), 4});
    weights.plan({texels_before_level(mirror, mirror + 1)});
  }

  void plan() override {
    check_picture();
    is_table() ? plan_table() : plan_one_lobe();
  }

  [[nodiscard]] kernels::SpreadParams spreading(const float* source, float* target) const {
    const std::int64_t height = picture.shape[-3], width = picture.shape[-2];
    const int cube_side = levels.back().side;
    const double turn = is_table() ? std::fmod(*rotation, 360) * std::numbers::pi / 180 : 0;
    // Subsamples lie half a texel apart or less, so that every texel gets its share, unless pixels are texels.
    const bool is_same = !is_lat_long() && width == cube_side && turn == 0;
    const auto subsamples = [&](std::int64_t pixels, double half_turns) {
      const double pixel = (is_lat_long() ? half_turns * std::numbers::pi : 2) / static_cast<double>(pixels);
      return is_same ? 1 : static_cast<int>(std::ceil(pixel * cube_side));
    };
    return {source,
            target,
            Job::image_grid(is_lat_long() ? 1 : CUBE_FACES, height, width),
            cube_side,
            is_lat_long() ? 1 : 0,
            0,
            subsamples(width, 2),
            subsamples(height, 1),
            static_cast<float>(std::cos(turn)),
            static_cast<float>(std::sin(turn))};
  }

  [[nodiscard]] kernels::FinishParams finishing(const float* source, float* target, float* sums,
                                                const Level& level) const {
    const int border = is_table() ? 1 : 0;
    return {source, target, sums, cube_grid(level.side + 2 * border), level.start, border, is_table() ? 4 : 3};
  }

  void run(Job& job) override {
    const int largest = levels.back().side;
    const float* pixels = picture.read(job);
    float* cube = job.scratch_sum(cube_floats(largest));
    job.launch(kernels::spread_on_cube, spreading(pixels, cube));
    Pyramid light{{largest, cube}};
    LobeFilter filter(job, largest);
    float *target = filtered.write(job), *sums = weights.write(job);
    for (const Level& level : levels) {
      job.launch(kernels::finish_cube, finishing(filter.apply(light, level), target, sums, level));
    }
  }

  void run_backward(Job& job) override {
    const float* grad = filtered.read_grad(job);
    auto* sums = const_cast<float*>(weights.read(job));
    LobeFilter filter(job, levels.back().side);
    const float* total = nullptr;
    int total_side = levels.front().side;
    for (const Level& level : levels) {
      if (level.side > total_side) total = filter.enlarged(total, total_side = level.side);
      float* cube = job.scratch_sum(cube_floats(level.side));
      job.launch(kernels::finish_cube_backward, finishing(grad, cube, sums, level));
      Pyramid gradients{{level.side, cube}};
      total = filter.apply(gradients, level, total);
    }
    job.launch(kernels::spread_on_cube_backward, spreading(total, picture.write_grad(job)));
  }

  void assign(const Array& light, const PrefilterOptions& given) {
    std::tie(picture, lobe, roughness, rotation) = std::tie(light, given.lobe, given.roughness, given.rotation);
    side = Size(given.side);
  }
};

const Registration<Prefilter> registration;

}  // namespace

Prefiltered prefilter(const Array& picture, const PrefilterOptions& options, const Context& context) {
  Prefilter call;
  call.assign(picture, options);
  call.forward(context);
  return {call.filtered, call.weights};
}

Array prefilter_backward(const Array& picture, const PrefilterOptions& options, const Array& weights,
                         const Array& gradient, const Context& context) {
  Prefilter call;
  call.assign(picture, options);
  std::tie(call.weights, call.filtered.grad) = std::tie(weights, gradient);
  call.backward(context);
  return call.picture.grad;
}

}  // namespace anyrast
