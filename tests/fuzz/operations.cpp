#include <algorithm>
#include <bit>
#include <cmath>

#include "anyrast/anyrast.h"
#include "check.h"
#include "device/cpu/instruction_set.h"
#include "ops/maps.h"
#include "targets.h"

namespace anyrast::testing {
namespace {

/// A batch of images, or one without a batch axis.
struct Frame {
  explicit Frame(Inputs& in) : batch(in.flag() ? in.size(3) : -1), height(in.size(70)), width(in.size(140)) {}

  [[nodiscard]] Shape with(const Shape& sides) const {
    Shape shape = batch < 0 ? Shape{} : Shape{batch};
    for (const std::int64_t side : sides) shape.append(side);
    return shape;
  }
  [[nodiscard]] Shape image() const { return with({height, width}); }
  [[nodiscard]] Shape image(std::int64_t channels) const { return with({height, width, channels}); }

  int batch, height, width;
};

struct Scene : Frame {
  explicit Scene(Inputs& in)
      : Frame(in),
        vertices(in.size(200)),
        triangles(in.size(300)),
        pos(in.reals(with({vertices, 4}))),
        tri(in.indices({triangles, 3}, vertices)),
        convention(in.convention()) {
    // Random corners make large triangles and long clipped ones. Pull some scenes together, in front of the camera.
    const float scale = std::array{1.0F, 1.0F, 0.1F, 0.01F}[in.below(4)];
    if (in.one_in(4)) return;
    for (std::size_t i = 0; i < values_of(pos).size(); ++i) {
      values_of(pos)[i] = values_of(pos)[i] * scale + (i % 4 == 3 ? 1.5F : 0);
    }
  }

  /// Either what the rasterizer draws, or noise.
  Fragments fragments(Inputs& in, bool packed) const {
    if (in.flag()) {
      return rasterize(pos, tri, {.height = height, .width = width, .derivatives = in.flag(), .packed = packed}, {},
                       convention);
    }
    return {in.indices(image(), triangles), in.reals(image(3)), in.reals(image()), in.maybe(in.reals(image(4))),
            packed ? in.reals(image(4), static_cast<float>(triangles)) : Array()};
  }

  int vertices, triangles;
  Array pos, tri;
  Convention convention;
};

/// Often with what could trap a search for neighbours: many triangles on one edge, repeated and degenerate ones, a
/// soup, and vertices in one place. Some are large enough for only suspect edges to be matched.
Scene tangled_scene(Inputs& in) {
  Scene scene(in);
  if (scene.vertices == 0 || in.flag()) return scene;
  const bool soup = in.one_in(4);
  scene.triangles = soup ? scene.vertices / 3 : in.one_in(8) ? 2048 + in.below(300) : scene.triangles;
  scene.tri = in.indices({scene.triangles, 3}, scene.vertices);
  const auto corners = values_of<int>(scene.tri);
  const int hubs = std::min(1 + in.below(4), scene.vertices);
  for (std::size_t i = 0; i < corners.size(); ++i) {
    corners[i] = soup ? static_cast<int>(i) : in.below(i % 3 == 2 ? scene.vertices : hubs);
  }
  const auto coordinates = values_of(scene.pos);
  const std::size_t period = std::size_t{4} * (1 + in.below(scene.vertices));
  for (std::size_t i = period; i < coordinates.size(); ++i) coordinates[i] = coordinates[i - period];
  return scene;
}

}  // namespace

void fuzz_rasterize(Inputs& in) {
  const Scene scene(in);
  if (in.one_in(8)) validate(scene.tri, scene.vertices);
  const RasterizeOptions options{
      .height = scene.height,
      .width = scene.width,
      .ranges = scene.batch >= 0 ? in.maybe(in.indices({scene.batch, 2}, scene.triangles)) : Array(),
      .behind = in.maybe(in.reals(scene.image())),
      .margin = in.real(0.01),
      .cull = in.flag(),
      .barycentrics = in.flag(),
      .depth = in.flag(),
      .derivatives = in.flag(),
      .packed = in.flag()};
  const Fragments image = rasterize(scene.pos, scene.tri, options, {}, scene.convention);
  const int first = scene.convention.first_id;
  for (const int id : values_of<int>(image.triangle)) CHECK(id >= first - 1 && id < first + scene.tri.shape[0]);
  if (image.barycentrics) {
    for (const float weight : values_of(image.barycentrics)) CHECK(weight >= 0 && weight <= 1);
  }
  const Fragments gradients{{},
                            in.maybe(in.reals(scene.image(3))),
                            in.maybe(in.reals(scene.image())),
                            in.maybe(in.reals(scene.image(4))),
                            in.maybe(in.reals(scene.image(4)))};
  const Array ids = in.flag() ? image.triangle : in.indices(scene.image(), scene.triangles);

  const std::string set = cpu::to_string(cpu::instruction_set());
  cpu::use_instruction_set(cpu::supported_instruction_sets().front());
  CHECK(same_bits(rasterize(scene.pos, scene.tri, options, {Backend::cpu}, scene.convention).triangle, image.triangle));
  cpu::use_instruction_set(set);
  rasterize_backward(scene.pos, scene.tri, ids, gradients, {.repeatable = in.flag()}, scene.convention);
}

void fuzz_interpolate(Inputs& in) {
  const Scene scene(in);
  const int channels = in.size(9);
  const Array attr = in.reals(in.flag() ? scene.with({scene.vertices, channels}) : Shape{scene.vertices, channels});
  const Fragments fragments = scene.fragments(in, in.flag());
  const Interpolated out = interpolate(attr, scene.tri, fragments, {}, scene.convention);
  const Interpolated gradients{in.maybe(in.reals(out.value.shape)),
                               out.derivatives ? in.maybe(in.reals(out.derivatives.shape)) : Array()};
  interpolate_backward(attr, scene.tri, fragments, gradients, {in.flag(), in.flag()}, {.repeatable = in.flag()},
                       scene.convention);
}

void fuzz_texture(Inputs& in) {
  const Frame frame(in);
  Sampler sampler{static_cast<Filter>(in.below(4)), static_cast<Boundary>(in.below(5))};
  if (in.one_in(3)) sampler.boundary_v = static_cast<Boundary>(in.below(5));
  if (in.one_in(3)) sampler.anisotropy = in.size(20);
  const bool cube = sampler.boundary == Boundary::cube;
  const int height = in.size(40), width = cube ? height : in.size(70), channels = in.size(6), axes = cube ? 3 : 2;
  const Shape shape = cube ? Shape{6, height, width, channels} : Shape{height, width, channels};
  Texture levels{in.reals(in.flag() ? frame.with(shape) : shape), {}, in.below(mip_levels(height, width) + 1)};
  levels.mips = in.reals(build_mips(levels.texels, levels.levels, cube).shape);
  const Lookups lookups{in.reals(frame.image(axes)), in.maybe(in.reals(frame.image(axes + axes), 0.2)),
                        in.maybe(in.reals(frame.image(), 4))};
  const Array value = texture(levels, lookups, sampler);
  texture_backward(levels, lookups, sampler, in.reals(value.shape), {in.flag(), in.flag(), in.flag()},
                   {.repeatable = in.flag()});
}

void fuzz_prefilter(Inputs& in) {
  const int side = in.size(20);
  const Array picture = in.reals(in.one_in(4) ? Shape{side, in.size(40), 3} : Shape{6, side, side, 3});
  const PrefilterOptions options{static_cast<Lobe>(in.below(3)), std::abs(in.real(1)), 8 * in.below(4), in.real(400)};
  const Prefiltered out = prefilter(picture, options);
  prefilter_backward(picture, options, in.reals(out.weights.shape), in.reals(out.filtered.shape));
}

void fuzz_maps(Inputs& in) {
  using namespace kernels;  // NOLINT(google-build-using-namespace): for the words of a record
  const Frame frame(in);
  const int height = in.size(40), width = in.size(70), channels = in.below(5);
  const int levels = in.below(mip_levels(height, width) + 1);
  MapCall call{.uv = in.reals(frame.image(2)), .derivatives = in.maybe(in.reals(frame.image(4), 0.2))};
  if (channels == 0) {
    call.bytes = pack_picture(in.bytes({height, width, in.size(4)}), in.flag(), levels, {});
  } else {
    call.texels = in.reals({height, width, channels});
  }
  int record[MAP_WORDS] = {width,
                           height,
                           channels,
                           levels,
                           0,
                           channels == 0 ? width * height : 0,
                           mixed_boundary(in.below(3), in.below(3)),
                           in.below(16)};
  for (int word = MAP_TRANSFORM; word < MAP_WORDS; ++word) record[word] = std::bit_cast<int>(in.real());
  if (in.one_in(8)) record[in.below(MAP_TRANSFORM)] = in.below(200) - 20;
  call.record = Array::view(record, {1, MAP_WORDS});
  call.mips_size = mip_texels_before(width, height, levels + 1) * channels;
  call.anisotropy = in.flag() ? 1 : in.size(20);
  call.gradient = in.reals(sample_map(call, {}).value.shape);
  std::tie(call.to_texels, call.to_lookups) = std::tuple{in.flag(), in.flag()};
  sample_map(call, {.repeatable = in.flag()});
}

void fuzz_antialias(Inputs& in) {
  const Scene scene = tangled_scene(in);
  const Fragments fragments = scene.fragments(in, in.flag());
  const Array color = in.reals(scene.image(in.size(6)));
  const Array edges = in.maybe(in.flag() ? topology(scene.tri) : in.indices({scene.triangles, 3}, scene.vertices));
  const auto rule = in.flag() ? AntialiasRule::anyrast : AntialiasRule::nvdiffrast;
  const Antialiased out = antialias(color, scene.pos, scene.tri, fragments, edges, {}, scene.convention, rule);
  const Array crossings = in.flag() ? out.crossings : in.bytes(out.crossings.shape);
  antialias_backward(color, scene.pos, scene.tri, fragments, crossings, in.reals(color.shape),
                     {in.flag(), in.flag(), in.real()}, {.repeatable = in.flag()}, scene.convention, rule);
}

void fuzz_edge_gradients(Inputs& in) {
  const Scene scene = tangled_scene(in);
  const Array triangle = scene.fragments(in, false).triangle, color = in.reals(scene.image(in.size(6)));
  if (in.flag()) check_edge_gradients(color, scene.pos, scene.tri, triangle, {}, scene.convention);
  edge_gradients(color, scene.pos, scene.tri, triangle, in.reals(color.shape), {.repeatable = in.flag()},
                 scene.convention, in.flag() ? Shading::flat : Shading::any);
}

}  // namespace anyrast::testing
