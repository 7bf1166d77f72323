#include "ops/pyramid.h"

#include <algorithm>
#include <bit>

#include "anyrast/limits.h"
#include "anyrast/texture.h"
#include "kernels/texture/params.h"

namespace anyrast {

DECLARE_LANE_KERNEL("texture/mip_kernels.h", halve, MipParams)
DECLARE_LANE_KERNEL("texture/mip_kernels.h", halve_backward, MipParams)
DECLARE_LANE_KERNEL("texture/mip_kernels.h", downsample, MipParams)
DECLARE_LANE_KERNEL("texture/mip_kernels.h", downsample_backward, MipParams)
DECLARE_GROUP_KERNEL("texture/gpu_kernels.h", halve_tiles, MipParams)

namespace {

using kernels::mip_side;

int exact_halvings(int width, int height) { return std::countr_zero(static_cast<unsigned>(width | height)); }

bool halves_exactly(const kernels::MipParams& step) { return exact_halvings(step.width, step.height) > 0; }

/// Splits the levels into launches, finest first, each with its first coarse level as the grid. On a GPU, a small
/// level's launch would cost more than its work.
std::vector<kernels::MipParams> steps_of(const Job& job, const Pyramid& pyramid, float* texels, float* mips) {
  const int most_levels = job.gpu() != nullptr ? kernels::TILE_LEVELS : 1, planes = pyramid.batch * pyramid.faces;
  std::vector<kernels::MipParams> steps;
  for (int fine = 0; fine < pyramid.levels; fine += steps.back().levels) {
    const int width = mip_side(pyramid.width, fine), height = mip_side(pyramid.height, fine);
    const int levels = std::clamp(exact_halvings(width, height), 1, std::min(most_levels, pyramid.levels - fine));
    steps.push_back({.fine = fine == 0 ? texels : mips,
                     .coarse = mips,
                     .grid = Job::image_grid(planes, mip_side(height, 1), mip_side(width, 1)),
                     .fine_start = fine == 0 ? pyramid.texels_start : pyramid.mips_start + pyramid.level_start(fine),
                     .coarse_start = pyramid.mips_start + pyramid.level_start(fine + 1),
                     .width = width,
                     .height = height,
                     .channels = pyramid.channels,
                     .planes = planes,
                     .levels = levels});
  }
  return steps;
}

struct BuildMips final : Operation {
  Input<float> tex{this, "tex"};
  Option<Size> max_level{this, "max_level"};
  Option<bool> cube{this, "cube"};
  Output<float> mips{this, "mips"};
  Pyramid pyramid{};

  BuildMips() : Operation("build_mips") {}

  void plan() override {
    pyramid = {tex, (*max_level).value, *cube};
    mips.plan({traced_mips_size(tex, *max_level)});
  }

  void run(Job& job) override {
    const float* texels = tex.read(job);
    pyramid.build(job, texels, mips.write(job));
  }
};

const Registration<BuildMips> registration;

}  // namespace

int mip_levels(std::int64_t height, std::int64_t width) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(std::max({height, width, std::int64_t{1}})))) - 1;
}

Pyramid::Pyramid(const ArrayField& tex, std::int64_t max_level, bool cube) : faces(cube ? kernels::CUBE_FACES : 1) {
  const Operation& operation = tex.operation;
  const Shape& shape = tex.shape;
  const int plain_rank = cube ? 4 : 3;
  if ((shape.rank() != plain_rank && shape.rank() != plain_rank + 1) ||
      (cube && (shape[-4] != faces || shape[-3] != shape[-2]))) {
    operation.refuse("tex must have shape ", cube ? "[6, w, w, C] or [N, 6, w, w, C]" : "[h, w, C] or [N, h, w, C]",
                     ", not ", shape);
  }
  if (shape[-3] == 0 || shape[-2] == 0) operation.refuse("tex has no texels: its shape is ", shape);
  operation.check_limit("texels along a side of tex", std::max(shape[-3], shape[-2]), limits::texture_side);
  operation.check_limit("texels in tex", faces * shape[-3] * shape[-2], limits::texels);
  operation.check_limit("channels", shape[-1], limits::channels);
  const std::int64_t count = shape.rank() > plain_rank ? shape[0] : 1;
  operation.check_limit("textures", count, limits::images);
  batch = static_cast<int>(count);
  height = static_cast<int>(shape[-3]);
  width = static_cast<int>(shape[-2]);
  channels = static_cast<int>(shape[-1]);
  levels = static_cast<int>(std::clamp<std::int64_t>(max_level, 0, mip_levels(height, width)));
}

void check_anisotropy(const Operation& operation, std::int64_t anisotropy) {
  if (anisotropy >= 1 && anisotropy <= limits::anisotropy) return;
  operation.refuse("anisotropy must be from 1 to ", limits::anisotropy, ", not ", anisotropy);
}

void check_levels(const ArrayField& tex, int levels, bool cube) {
  const int most = Pyramid(tex, INT32_MAX, cube).levels;
  if (levels >= 0 && levels <= most) return;
  tex.operation.refuse("tex of shape ", tex.shape, " has ", most, " mip levels below it, not ", levels);
}

std::int64_t Pyramid::level_start(int level) const {
  return kernels::mip_texels_before(width, height, level) * batch * faces * channels;
}

Size traced_mips_size(const ArrayField& tex, const Size& max_level) {
  Size size, height = tex.side(-3), width = tex.side(-2);
  for (int level = 0; max_level > level && (height > 1 || width > 1); ++level) {
    if (height > 1) height = height / 2;
    if (width > 1) width = width / 2;
    size = size + height * width;
  }
  for (int axis = 0; axis < tex.shape.rank() - 3; ++axis) size = size * tex.side(axis);
  return size * tex.side(-1);
}

float* Pyramid::build(Job& job, const float* texels, float* mips) const {
  // Building only reads the fine level: the field is writable for folding.
  for (const kernels::MipParams& step : steps_of(job, *this, const_cast<float*>(texels), mips)) {
    if (step.levels > 1) {
      const auto tiles = [](int side) { return divide_up<std::int64_t>(side, kernels::MIP_TILE); };
      const std::int64_t layers = step.planes * divide_up<std::int64_t>(step.channels, 4);
      job.launch(kernels::halve_tiles, step, layers * tiles(step.grid.height) * tiles(step.grid.width));
    } else {
      job.launch(halves_exactly(step) ? kernels::halve : kernels::downsample, step, {{"channels", step.channels}});
    }
  }
  return mips;
}

void Pyramid::fold(Job& job, float* grad_texels, float* grad_mips) const {
  std::vector<kernels::MipParams> steps = steps_of(job, *this, grad_texels, grad_mips);
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    const bool exact = halves_exactly(*step);
    if (!exact) step->grid = Job::image_grid(step->planes, step->height, step->width);
    job.launch(exact ? kernels::halve_backward : kernels::downsample_backward, *step, {{"channels", step->channels}});
  }
}

Array build_mips(const Array& texels, int levels, bool cube, const Context& context) {
  BuildMips call;
  std::tie(call.tex, call.max_level, call.cube) = std::tie(texels, levels, cube);
  check_levels(call.tex, levels, cube);
  call.forward(context);
  return call.mips;
}

}  // namespace anyrast
