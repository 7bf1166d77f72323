#include "trials/trials.h"

#include "anyrast/antialias.h"
#include "anyrast/blocks.h"
#include "anyrast/circles.h"
#include "anyrast/edge_gradients.h"
#include "anyrast/interpolate.h"
#include "anyrast/prefilter.h"
#include "anyrast/rasterize.h"
#include "anyrast/texture.h"
#include "kernels/texture/params.h"
#include "ops/maps.h"
#include "tools/circles/painter.h"

namespace anyrast {
namespace {

constexpr auto image = TrialInputs::image;
constexpr std::int64_t images = TrialInputs::images, height = TrialInputs::height, width = TrialInputs::width;
constexpr int few_cells = 4;

Array maybe(Choices& choose, const Array& array) { return choose.flag() ? array : Array{}; }

Fragments separate_or_packed(Choices& choose, const Fragments& all) {
  return choose.flag() ? Fragments{all.triangle, all.barycentrics, all.depth} : Fragments{.packed = all.packed};
}

// In a mesh of many triangles, only suspect edges are matched.
const TrialInputs::Drawn& any_sheet(Choices& choose, TrialInputs& inputs) {
  return inputs.sheet(choose.among({few_cells, 32}));
}

// Few triangles and many take different ways within one kernel, so this makes no choice but draws both.
TrialResults try_rasterize(const Context& context, Choices& /*choose*/, TrialInputs& inputs) {
  TrialResults results;
  const auto draw = [&](const TrialInputs::Mesh& mesh, RasterizeOptions options) {
    options.height = 56;
    options.width = 72;
    Fragments out = rasterize(mesh.pos, mesh.tri, options, context);
    results.insert(results.end(), {{"triangle", out.triangle},
                                   {"depth", out.depth, true},
                                   {"barycentrics", out.barycentrics},
                                   {"derivatives", out.derivatives},
                                   {"rast", out.packed}});
    return out;
  };
  draw(inputs.rivals(1800), {.barycentrics = false});
  static constexpr std::int32_t ranges[] = {0, 450, 40, 55};
  RasterizeOptions layer{.ranges = Array::view(ranges, {2, 2}), .barycentrics = false};
  layer.behind = draw(inputs.rivals(450), layer).depth;
  draw(inputs.rivals(450), layer);
  draw(inputs.sheet(few_cells), {.derivatives = true, .packed = true});
  return results;
}

TrialResults try_rasterize_backward(const Context& context, Choices& choose, TrialInputs& inputs) {
  const auto& mesh = inputs.sheet(few_cells);
  const Fragments gradients{.barycentrics = maybe(choose, inputs.gradient(image(3))),
                            .depth = maybe(choose, inputs.gradient({images, height, width})),
                            .derivatives = maybe(choose, inputs.gradient(image(4))),
                            .packed = maybe(choose, inputs.gradient(image(4), 1))};
  return {{"the gradient of pos", rasterize_backward(mesh.pos, mesh.tri, mesh.fragments.triangle, gradients, context)}};
}

TrialResults try_interpolate(const Context& context, Choices& choose, TrialInputs& inputs) {
  const auto& mesh = inputs.sheet(few_cells);
  const std::int64_t channels = choose.channels();
  const Array attr = inputs.noise({mesh.pos.shape[1], channels});
  Fragments fragments = separate_or_packed(choose, mesh.fragments);
  fragments.derivatives = maybe(choose, mesh.fragments.derivatives);
  if (choose.flag()) {
    const Interpolated out = interpolate(attr, mesh.tri, fragments, context);
    return {{"the interpolated value", out.value}, {"its derivatives", out.derivatives}};
  }
  Interpolated gradients{maybe(choose, inputs.gradient(image(channels)))};
  if (fragments.derivatives) gradients.derivatives = maybe(choose, inputs.gradient(image(2 * channels)));
  const auto out = interpolate_backward(attr, mesh.tri, fragments, gradients, {choose.flag(), choose.flag()}, context);
  return {{"the gradient of attr", out.attr},
          {"the gradient of barycentrics", out.fragments.barycentrics},
          {"the gradient of derivatives", out.fragments.derivatives},
          {"the gradient of rast", out.fragments.packed}};
}

TrialResults try_topology(const Context& context, Choices& /*choose*/, TrialInputs& inputs) {
  return {{"topology", topology(inputs.sheet(12).tri, context)}};
}

TrialResults try_antialias(const Context& context, Choices& choose, TrialInputs& inputs) {
  const auto& mesh = any_sheet(choose, inputs);
  const Array color = inputs.noise(image(choose.channels()));
  const Fragments fragments = separate_or_packed(choose, mesh.fragments);
  const auto rule = choose.among({AntialiasRule::anyrast, AntialiasRule::nvdiffrast});
  // Images that share one pose are taken to have been drawn in ranges.
  const Array pos = choose.flag() ? mesh.pos : Array::view(mesh.pos.as<const float>(), {mesh.pos.shape[1], 4});
  const auto forward = [&](const Context& on) { return antialias(color, pos, mesh.tri, fragments, {}, on, {}, rule); };
  if (choose.flag()) return {{"the antialiased color", forward(context).color}};
  const auto out = antialias_backward(color, pos, mesh.tri, {}, forward({.backend = Backend::cpu}).crossings,
                                      inputs.gradient(color.shape), {choose.flag(), choose.flag()}, context, {}, rule);
  return {{"the gradient of color", out.color}, {"the gradient of pos", out.pos}};
}

TrialResults try_edge_gradients(const Context& context, Choices& choose, TrialInputs& inputs) {
  const auto& mesh = any_sheet(choose, inputs);
  const Array color = inputs.noise(image(choose.channels()));
  const Shading shading = choose.among({Shading::any, Shading::smooth, Shading::flat});
  return {{"the gradient of pos", edge_gradients(color, mesh.pos, mesh.tri, mesh.fragments.triangle,
                                                 inputs.gradient(color.shape), context, {}, shading)}};
}

// Sides that halve unevenly from the fourth level on, evenly, and unevenly from the first.
Texture any_texture(Choices& choose, TrialInputs& inputs, bool cube) {
  const std::int64_t side = choose.among({24, 32, 21, 128}), rows = cube || side % 3 != 0 ? side : side * 2 / 3;
  const std::int64_t channels = choose.channels(), faces = cube ? kernels::CUBE_FACES : 1;
  const int levels = choose.among({mip_levels(rows, side), 1, 0});
  const std::int64_t texels = kernels::mip_texels_before(static_cast<int>(side), static_cast<int>(rows), levels + 1);
  return {inputs.noise(cube ? Shape{faces, rows, side, channels} : Shape{rows, side, channels}),
          inputs.noise({texels * faces * channels}, 1), levels};
}

TrialResults try_build_mips(const Context& context, Choices& choose, TrialInputs& inputs) {
  const bool cube = !choose.flag();
  const Texture tex = any_texture(choose, inputs, cube);
  return {{"mips", build_mips(tex.texels, tex.levels, cube, context)}};
}

Filter any_filter(Choices& choose) {
  return choose.among({Filter::linear_mipmap_linear, Filter::linear, Filter::linear_mipmap_nearest, Filter::nearest});
}

TrialResults try_sampler(Sampler sampler, const Context& context, Choices& choose, TrialInputs& inputs) {
  const bool cube = sampler.boundary == Boundary::cube;
  const Texture tex = any_texture(choose, inputs, cube);
  Lookups lookups{cube ? inputs.ramps(3, -1, 1) : inputs.ramps(2, -0.2F, 1.1F)};
  const bool anisotropic = sampler.anisotropy > 1;
  if (anisotropic || (sampler.filter > Filter::linear && tex.levels > 0)) {
    const Array derivatives = inputs.ramps(cube ? 6 : 4, -0.1F, 0.3F);
    lookups.derivatives = anisotropic ? derivatives : maybe(choose, derivatives);
    lookups.bias = maybe(choose, inputs.gradient({images, height, width}, 1));
  }
  if (choose.flag()) return {{"the sampled value", texture(tex, lookups, sampler, context)}};
  const auto out = texture_backward(tex, lookups, sampler, inputs.gradient(image(tex.texels.shape[-1])),
                                    {choose.flag(), choose.flag(), choose.flag()}, context);
  return {{"the gradient of tex", out.texels},
          {"the gradient of mips", out.mips},
          {"the gradient of uv", out.lookups.uv},
          {"the gradient of derivatives", out.lookups.derivatives},
          {"the gradient of bias", out.lookups.bias}};
}

TrialResults try_texture(const Context& context, Choices& choose, TrialInputs& inputs) {
  const Sampler sampler{any_filter(choose),
                        choose.among({Boundary::wrap, Boundary::clamp, Boundary::zero, Boundary::cube})};
  return try_sampler(sampler, context, choose, inputs);
}

// These are many, so a search for a usual sampler should not have to pass them.
TrialResults try_rare_samplers(const Context& context, Choices& choose, TrialInputs& inputs) {
  const auto any_boundary = [&] {
    return choose.among({Boundary::wrap, Boundary::clamp, Boundary::mirror, Boundary::zero});
  };
  Sampler sampler{.boundary = any_boundary(), .boundary_v = any_boundary(), .anisotropy = choose.among({4, 1})};
  sampler.filter = sampler.anisotropy > 1 ? choose.among({Filter::linear_mipmap_linear, Filter::linear_mipmap_nearest})
                                          : any_filter(choose);
  return try_sampler(sampler, context, choose, inputs);
}

// The GGX lobe has a side that halves unevenly, and the diffuse one is filtered at half its side.
TrialResults try_prefilter(const Context& context, Choices& choose, TrialInputs& inputs) {
  const PrefilterOptions options{choose.among({Lobe::all, Lobe::ggx, Lobe::diffuse}), 0.4F, 16, 20};
  const std::int64_t side = options.lobe == Lobe::ggx ? 17 : 31;
  const Array picture = inputs.noise(options.lobe == Lobe::all ? Shape{12, 24, 3} : Shape{6, side, side, 3});
  const Prefiltered out = prefilter(picture, options, context);
  if (choose.flag()) return {{"the prefiltered light", out.filtered}, {"its weights", out.weights}};
  return {{"the gradient of light",
           prefilter_backward(picture, options, out.weights, inputs.gradient(out.filtered.shape), context)}};
}

constexpr int map_width = 22, map_height = 12;

Array byte_picture(TrialInputs& inputs, std::int64_t channels) {
  const Array words = inputs.noise({map_height, map_width});
  return Array::view(words.as<std::uint8_t>(), {map_height, map_width, channels});
}

TrialResults try_pack_picture(const Context& context, Choices& /*choose*/, TrialInputs& inputs) {
  TrialResults results;
  for (int channels = 1; channels <= 4; ++channels) {
    results.push_back(
        {"the packed picture", pack_picture(byte_picture(inputs, channels), channels > 2, INT32_MAX, context)});
  }
  return results;
}

// What kind of map it is lies in its record, which no variant fixes. So this makes no choice of it, but tries each.
TrialResults try_sample_map(const Context& context, Choices& choose, TrialInputs& inputs) {
  using namespace kernels;  // NOLINT(google-build-using-namespace): for the words of a record
  MapCall call{.uv = inputs.ramps(2, -0.2F, 1.1F), .derivatives = maybe(choose, inputs.ramps(4, -0.1F, 0.3F))};
  const int levels = choose.flag() ? mip_levels(map_height, map_width) : 0, texels = map_height * map_width;
  const bool has_floats = choose.flag(), has_bytes = !has_floats || choose.flag();
  if (has_floats) call.texels = inputs.noise({texels, 4});
  if (has_bytes) call.bytes = pack_picture(byte_picture(inputs, 4), true, levels, {.backend = Backend::cpu});
  if (choose.flag()) {
    call.with_alpha = choose.flag();
  } else {
    call.gradient = inputs.gradient(image(4));
    std::tie(call.to_texels, call.to_lookups) = std::tuple{choose.flag(), choose.flag()};
  }
  TrialResults results;
  for (const int channels : {0, 1, 3, 4}) {
    if (channels == 0 ? !has_bytes : !has_floats) continue;
    const int record[MAP_WORDS] = {map_width,
                                   map_height,
                                   channels,
                                   levels,
                                   0,
                                   channels == 0 ? texels : 0,
                                   mixed_boundary(channels % 3, BOUNDARY_MIRROR),
                                   channels == 1 ? MAP_PIXELATED : MAP_IS_COLOR};
    call.record = Array::view(record, {1, MAP_WORDS});
    call.mips_size = mip_texels_before(map_width, map_height, levels + 1) * 4;
    call.anisotropy = channels == 3 ? 4 : 1;
    const MapResults out = sample_map(call, context);
    results.insert(results.end(), {{"the map's value", out.value},
                                   {"its alpha", out.alpha, true},
                                   {"the gradient of the map", out.grad_texels},
                                   {"the gradient of uv", out.grad_uv},
                                   {"the gradient of derivatives", out.grad_derivatives}});
  }
  return results;
}

TrialResults try_paint(const Context& context, Choices& choose, TrialInputs& inputs) {
  constexpr int faces = 9;
  const std::int64_t channels = choose.channels();
  const Array values = inputs.noise({faces + 1, channels});
  const Array triangle = inputs.integers({images, height, width}, -1, 2 * faces);
  if (choose.flag()) return {{"the painted image", blocks::paint(values, triangle, context)}};
  return {{"the gradient of values",
           blocks::paint_backward(values, triangle, inputs.gradient({images, channels, height, width}), context)}};
}

// Slanting rays through a grid of 3 x 3 x 3 cells.
Array block_rays() {
  static constexpr float rays[images][4][4] = {
      {{0.131F, 0.173F, -1, 1}, {0.617F, 0.419F, 4, 1}, {0.1073F, 0, 0, 0}, {0, 0.1531F, 0, 0}},
      {{4, 0.311F, 0.257F, 1}, {-1, -0.139F, 0.523F, 1}, {0, 0, 0.1109F, 0}, {0, 0.1637F, 0, 0}}};
  return Array::view(&rays[0][0][0], {images, 4, 4});
}

TrialResults try_march(const Context& context, Choices& choose, TrialInputs& inputs) {
  const Array cells = inputs.noise({3, 3, 3, 6, 4});
  if (choose.flag()) return {{"the marched image", blocks::march(cells, block_rays(), height, width, context)}};
  return {{"the gradient of cells",
           blocks::march_backward(cells, block_rays(), inputs.gradient({images, 4, height, width}), context)}};
}

TrialResults try_evidence(const Context& context, Choices& /*choose*/, TrialInputs& inputs) {
  constexpr int states = 8;
  const Shape pixels{images, height, width};
  const blocks::Observations seen{block_rays(), inputs.integers(pixels, 0, 4), inputs.noise(pixels),
                                  inputs.noise({6, states, 3}), 3};
  const blocks::Evidence out = blocks::count_evidence(inputs.noise({3, 3, 3, states}), seen, context);
  return {{"counts", out.counts}, {"likelihoods", out.likelihoods}, {"starts", out.starts}};
}

TrialResults try_circles(const Context& context, Choices& /*choose*/, TrialInputs& inputs) {
  constexpr int side = 40, count = 12, values = circles::circle_values;
  const circles::Bounds bounds = circles::bounds(side, side);
  const auto* shares = inputs.noise({count, values}).as<float>();
  std::vector<double> params(std::size_t{count} * values);
  for (std::size_t index = 0; index < params.size(); ++index) {
    const double lower = bounds.lower[index % values], upper = bounds.upper[index % values];
    params[index] = lower + shares[index] * (upper - lower);
  }
  const Array reference = Array::view(inputs.integers({side, side}, 0, 1 << 24).as<std::uint8_t>(), {side, side, 4});
  TrialResults results;
  for (const bool smooth : {false, true}) {
    const circles::Renderer renderer(circles::painter_for(context, reference, {}, smooth));
    const Array cost = Array::allocate(Type::float32, {1});
    *cost.as<float>() = static_cast<float>(renderer.cost(params));
    results.insert(results.end(), {{"the picture of circles", renderer.render(params)}, {"its cost", cost, true}});
  }
  return results;
}

}  // namespace

std::span<Trial* const> trials() {
  // A search goes through them in order, so those with the most choices come last.
  static constexpr Trial* all[] = {try_rasterize,    try_rasterize_backward,
                                   try_face_tests,   try_topology,
                                   try_paint,        try_march,
                                   try_evidence,     try_circles,
                                   try_prefilter,    try_edge_gradients,
                                   try_geometry,     try_pack_picture,
                                   try_build_mips,   try_sample_map,
                                   try_interpolate,  try_antialias,
                                   try_render,       try_texture,
                                   try_rare_samplers};
  return all;
}

}  // namespace anyrast
