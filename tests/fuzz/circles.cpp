#include "anyrast/circles.h"

#include <cmath>

#include "check.h"
#include "targets.h"

namespace anyrast::testing {
namespace {

constexpr std::size_t circle_values = circles::circle_values;

/// Noise is translucent throughout, and opaque pictures take other loops.
Array picture(Inputs& in, const Shape& shape) {
  Array pixels = in.bytes(shape);
  if (in.flag()) return pixels;
  const std::span bytes = values_of<std::uint8_t>(pixels);
  for (std::size_t alpha = 3; alpha < bytes.size(); alpha += 4) bytes[alpha] = 255;
  return pixels;
}

std::vector<double> random_circles(Inputs& in, std::size_t count) {
  std::vector<double> params(circle_values * count);
  for (std::size_t i = 0; i < params.size(); ++i) {
    params[i] = i % circle_values < 3 ? 40 + in.real(40) : 0.5 + in.real(0.37);
  }
  return params;
}

}  // namespace

void fuzz_circles(Inputs& in) {
  const Shape shape{in.size(70), in.size(140), 4};
  const Array reference = picture(in, shape);
  const circles::Renderer renderer(reference, {in.maybe(picture(in, shape)), in.flag()});
  const std::size_t count = in.size(in.one_in(4) ? 150 : 6);
  std::vector<double> costs(in.size(3));
  const std::vector<double> population = random_circles(in, count * costs.size());
  renderer.cost(population, costs);
  for (std::size_t member = 0; member < costs.size(); ++member) {
    const std::span params = std::span(population).subspan(member * count * circle_values, count * circle_values);
    CHECK(renderer.render(params).shape == reference.shape);
    CHECK(costs[member] == renderer.cost(params) && costs[member] >= 0 && costs[member] <= 255 * 255);
  }
}

void fuzz_circle_fit(Inputs& in) {
  const Shape shape{in.size(40), in.size(70), 4};
  const Array reference = picture(in, shape);
  circles::FitOptions options{.count = in.size(12),
                              .mode = static_cast<circles::Mode>(in.below(3)),
                              .batch_size = in.one_in(20) ? in.index(9) : in.size(5),
                              // A huge one that is allowed would only take long.
                              .effort = std::fmod(std::abs(in.real(0.004)), 0.01) + 0.0009,
                              .seed = in.bits(),
                              .canvas = in.maybe(picture(in, shape))};
  if (in.flag()) {
    options.start = {random_circles(in, in.size(6)), {0, 1, std::abs(in.real(0.7))}, std::abs(in.real(0.7))};
  }
  const int patience = in.flag() ? in.below(9) : -1;
  int reports = 0;
  options.observer = [&](const circles::Fit& /*best*/) { return reports++ != patience; };

  const circles::Fit fit = circles::fit(reference, options);
  CHECK(fit.params.size() % circle_values == 0 && fit.params.size() <= circle_values * options.count);
  CHECK(std::ranges::all_of(fit.params, [](double value) { return std::isfinite(value); }));
  CHECK(std::ranges::all_of(fit.background, [](double channel) { return channel >= 0 && channel <= 1; }));
  CHECK(fit.progress >= 0 && fit.progress <= 1 && (fit.progress == 1 || (patience >= 0 && reports > patience)));
}

}  // namespace anyrast::testing
