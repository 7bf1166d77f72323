#include "ops/pyramid.h"

#include <algorithm>
#include <bit>

#include "anyrast/limits.h"
#include "anyrast/texture.h"
#include "kernels/texture/params.h"

namespace anyrast {

DECLARE_LANE_KERNEL("texture/mip_kernels.h", build_mips, MipParams)
DECLARE_LANE_KERNEL("texture/mip_kernels.h", fold_mips, MipParams)

namespace {

using kernels::mip_side;

/// Splits the levels into steps, finest first. On a GPU a launch costs more than reading a level several times.
std::vector<kernels::MipParams> steps_of(const Pyramid& pyramid, int most_levels, float* texels, float* mips) {
  const auto halves_exactly = [&](int level) {
    const auto exact = [&](int side) { return mip_side(side, level) == 1 || mip_side(side, level) % 2 == 0; };
    return exact(pyramid.width) && exact(pyramid.height);
  };
  std::vector<kernels::MipParams> steps;
  for (int fine = 0; fine < pyramid.levels; fine += steps.back().levels) {
    int levels = 1;
    while (levels < std::min(most_levels, pyramid.levels - fine) && halves_exactly(fine) &&
           halves_exactly(fine + levels)) {
      ++levels;
    }
    steps.push_back({.fine = fine == 0 ? texels : mips,
                     .coarse = mips,
                     .fine_start = fine == 0 ? 0 : pyramid.level_start(fine),
                     .coarse_start = pyramid.level_start(fine + 1),
                     .width = mip_side(pyramid.width, fine),
                     .height = mip_side(pyramid.height, fine),
                     .channels = pyramid.channels,
                     .planes = pyramid.batch * pyramid.faces,
                     .levels = levels});
  }
  return steps;
}

}  // namespace

int mip_levels(std::int64_t height, std::int64_t width) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(std::max({height, width, std::int64_t{1}})))) - 1;
}

Pyramid::Pyramid(const Job& job, const Array& texels, int levels, bool cube)
    : faces(cube ? kernels::CUBE_FACES : 1), levels(levels) {
  const Shape& shape = texels.shape;
  const int plain_rank = cube ? 4 : 3;
  if ((shape.rank() != plain_rank && shape.rank() != plain_rank + 1) ||
      (cube && (shape[-4] != faces || shape[-3] != shape[-2]))) {
    job.refuse("tex must have shape ", cube ? "[6, w, w, C] or [N, 6, w, w, C]" : "[h, w, C] or [N, h, w, C]", ", not ",
               shape);
  }
  if (shape[-3] == 0 || shape[-2] == 0) job.refuse("tex has no texels: its shape is ", shape);
  job.check_limit("texels along a side of tex", std::max(shape[-3], shape[-2]), limits::texture_side);
  job.check_limit("texels in tex", faces * shape[-3] * shape[-2], limits::texels);
  job.check_limit("channels", shape[-1], limits::channels);
  const std::int64_t count = shape.rank() > plain_rank ? shape[0] : 1;
  job.check_limit("textures", count, limits::images);
  batch = static_cast<int>(count);
  height = static_cast<int>(shape[-3]);
  width = static_cast<int>(shape[-2]);
  channels = static_cast<int>(shape[-1]);
  if (levels < 0 || levels > mip_levels(height, width)) {
    job.refuse("tex of shape ", shape, " has ", mip_levels(height, width), " mip levels below it, not ", levels);
  }
}

std::int64_t Pyramid::level_start(int level) const {
  return kernels::mip_texels_before(width, height, level) * batch * faces * channels;
}

void Pyramid::fold(Job& job, float* grad_texels, float* grad_mips) const {
  std::vector<kernels::MipParams> steps = steps_of(*this, job.gpu() != nullptr ? 5 : 1, grad_texels, grad_mips);
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    step->grid = Job::image_grid(step->planes, step->height, step->width);
    job.launch(kernels::fold_mips, *step, {{"channels", step->channels}});
  }
}

Array build_mips(const Array& texels, int levels, bool cube, const Context& context) {
  Job job(context, "build_mips", texels.place);
  const Pyramid pyramid(job, texels, levels, cube);
  // Building only reads the fine level: the field is writable for folding.
  auto* fine = const_cast<float*>(job.input<float>(texels, "tex"));
  Array mips;
  auto* coarse = job.output<float>(mips, {pyramid.mips_size()});
  for (kernels::MipParams& step : steps_of(pyramid, job.gpu() != nullptr ? 3 : 1, fine, coarse)) {
    step.grid =
        Job::image_grid(std::int64_t{step.planes} * step.levels, mip_side(step.height, 1), mip_side(step.width, 1));
    job.launch(kernels::build_mips, step, {{"channels", step.channels}});
  }
  job.finish();
  return mips;
}

}  // namespace anyrast
