#include "anyrast/bake.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "bake/atlas.h"
#include "bake/color_volume.h"
#include "bake/diffusion.h"
#include "bake/gather.h"
#include "bake/nearest_site.h"
#include "device/cpu/thread_pool.h"
#include "host/checks.h"

namespace anyrast {
namespace baking {
namespace {

/// Faces that share a texel are in conflict when one is this many levels of 255 from their mean.
constexpr float conflict_distance = 40;

void check_view(const HostChecks& checks, const std::string& name, const BakeView& view) {
  checks.array(name + ".image", view.image, Type::uint8, {any, any, any});
  const Shape& shape = view.image.shape;
  if (shape.elements() == 0 || std::max(shape[0], shape[1]) > max_picture_side || shape[2] < 3 || shape[2] > 4) {
    checks.fail(name, ".image has shape ", shape, ", but needs 3 or 4 channels and sides from 1 to ", max_picture_side);
  }
  if (!std::ranges::all_of(view.matrix, [](double entry) { return std::isfinite(entry); })) {
    checks.fail(name, ".matrix is not finite");
  }
  if (!std::isfinite(view.weight) || view.weight <= 0) checks.fail(name, ".weight must be a positive number");
}

void check_arguments(const BakeMesh& mesh, std::span<const BakeView> views, const BakeOptions& options) {
  const HostChecks checks("bake");
  checks.coordinates("vertices", mesh.vertices, 3);
  checks.array("uv", mesh.uv, Type::float32, {mesh.vertices.shape[0], 2});
  checks.coordinates("uv", mesh.uv, 2);
  checks.faces("faces", mesh.faces, any, "vertices", mesh.vertices);
  if (options.size < 1 || options.size > max_bake_size) {
    checks.fail("size is ", options.size, ", but must be from 1 to ", max_bake_size);
  }
  if (options.margin && !(*options.margin >= 0)) checks.fail("margin must be 0 or more");
  if (views.empty()) checks.fail("there is no picture");
  for (std::size_t i = 0; i < views.size(); ++i) check_view(checks, "pictures[" + std::to_string(i) + "]", views[i]);
}

/// Each texel's colour with weight 1, or zeros where it is left for the fill.
void resolve_samples(const Atlas& atlas, int size, std::span<Float4> texels, std::uint8_t* seen) {
  const std::int64_t band_texels = std::int64_t{size} * Atlas::band_height;
  cpu::parallel_ranges(std::ssize(texels), band_texels, [&](std::int64_t begin, std::int64_t end) {
    std::ranges::fill(texels.subspan(begin, end - begin), Float4{});
    for (const Sample& sample : atlas.bands[begin / band_texels].samples) texels[sample.texel] += mean_of(sample.color);
    for (std::int64_t texel = begin; texel < end; ++texel) {
      seen[texel] = texels[texel][3] > 0 ? 1 : 0;
      texels[texel] = atlas.charts[texel] == Atlas::unused ? Float4{0, 0, 0, 1} : mean_of(texels[texel]);
    }
  });
}

void measure_shares(const UvMap& map, const Atlas& atlas, std::span<const Float4> texels, Baked& baked) {
  const Surface& surface = map.surface();
  std::vector<Float4> counts(surface.face_count());  // seen, in conflict, unused, all
  for (const Atlas::Band& band : atlas.bands) {
    for (const Sample& sample : std::span(band.samples).first(band.interior_count)) {
      const bool seen = sample.color[3] > 0;
      const bool conflict =
          seen && atlas.overlaps && length3(mean_of(sample.color) - texels[sample.texel]) > conflict_distance;
      counts[sample.point.face] += Float4{seen ? 1.0F : 0.0F, conflict ? 1.0F : 0.0F, 0, 1};
    }
  }
  double total = 0;
  for (std::int32_t face = 0; face < surface.face_count(); ++face) {
    Float4 shares = mean_of(counts[face]);
    const bool smaller_than_a_texel = counts[face][3] == 0;
    if (smaller_than_a_texel) shares[0] = baked.seen.as<std::uint8_t>()[map.texel_at(map.corner(3 * face))];
    const double area = length3(surface.area_vector(face));
    total += area;
    baked.seen_share += area * shares[0];
    baked.conflict_share += area * shares[1];
  }
  baked.seen_share /= total;
  baked.conflict_share /= total;
}

/// A texel's height over its width on the surface. Colour flows that much more easily along its row.
float aspect_of_texels(const UvMap& map, std::int32_t face) {
  constexpr float most = 16;
  const auto [across, down] = map.texel_sides(face);
  const float aspect = length3(down) / length3(across);
  return std::isnan(aspect) ? 1 : std::clamp(aspect, 1 / most, most);
}

void fill_along_surface(const UvMap& map, const Atlas& atlas, const std::uint8_t* seen, std::span<Float4> texels) {
  const int size = map.size();
  std::vector<Link> links = atlas.seams;
  for (const Atlas::Band& band : atlas.bands) {
    for (const Sample& sample : band.samples) {
      const std::int32_t texel = sample.texel;
      if (seen[texel] != 0) continue;
      const auto link = [&](std::int32_t other, float weight) {
        const bool links_back = other > texel && seen[other] == 0;
        if (atlas.charts[other] == atlas.charts[texel] && !links_back) links.push_back({texel, other, weight});
      };
      const float aspect = aspect_of_texels(map, sample.point.face);
      if (texel % size > 0) link(texel - 1, aspect);
      if (texel % size + 1 < size) link(texel + 1, aspect);
      if (texel / size > 0) link(texel - size, 1 / aspect);
      if (texel / size + 1 < size) link(texel + size, 1 / aspect);
    }
  }
  diffuse(texels, links);
}

void fill_from_space(const Surface& surface, const Atlas& atlas, std::span<Float4> texels) {
  if (std::ranges::all_of(texels, [](Float4 color) { return color[3] > 0; })) return;
  ColorVolume volume;
  for (const Atlas::Band& band : atlas.bands) {
    for (const Sample& sample : band.samples) volume.add(surface.position(sample.point), texels[sample.texel]);
  }
  volume.spread();
  cpu::parallel_for(std::ssize(atlas.bands), [&](std::int64_t band) {
    for (const Sample& sample : atlas.bands[band].samples) {
      if (texels[sample.texel][3] == 0) texels[sample.texel] = volume.at(surface.position(sample.point));
    }
  });
}

/// Every unused texel takes the colour of the nearest chart, so each mip level mixes in only what is nearby.
Array pad_and_quantize(const Atlas& atlas, int size, std::span<const Float4> texels) {
  std::vector<std::uint8_t> used(texels.size());
  std::ranges::transform(atlas.charts, used.begin(), [](std::int32_t chart) { return chart != Atlas::unused; });
  Array texture = Array::allocate(Type::uint8, {size, size, 3});
  find_nearest_sites(used, size, [&](int row, std::span<const Site> nearest) {
    std::uint8_t* out = texture.as<std::uint8_t>() + std::int64_t{3} * row * size;
    for (const Site site : nearest) {
      const Float4 color = texels[site.row * size + site.column] + 0.5F;
      for (int channel = 0; channel < 3; ++channel) *out++ = static_cast<std::uint8_t>(color[channel]);
    }
  });
  return texture;
}

}  // namespace
}  // namespace baking

Baked bake(const BakeMesh& mesh, std::span<const BakeView> views, const BakeOptions& options, const Context& context) {
  using namespace baking;  // NOLINT(google-build-using-namespace)
  check_arguments(mesh, views, options);
  const int size = options.size;
  int done = 0;
  const auto report = [&](const char* step) {
    if (options.progress) options.progress(step, done++, static_cast<int>(views.size()) + 3);
  };

  report("mapping texels");
  const Surface surface(mesh.vertices, mesh.faces);
  const UvMap map(surface, mesh.uv, size);
  Atlas atlas = build_atlas(map, context);
  const Gatherer gatherer(map, mesh.faces, options.margin, context);
  const float heaviest = std::ranges::max(views, {}, &BakeView::weight).weight;
  for (const BakeView& view : views) {
    report("gathering views");
    gatherer.add(view, view.weight / heaviest, atlas);
  }

  report("filling");
  const Array colors = Array::allocate(Type::float32, {size, size, 4});
  const std::span texels(colors.as<Float4>(), atlas.charts.size());
  Baked baked{.seen = Array::allocate(Type::uint8, {size, size})};
  resolve_samples(atlas, size, texels, baked.seen.as<std::uint8_t>());
  measure_shares(map, atlas, texels, baked);
  if (baked.seen_share == 0) {
    refuse("bake", "no picture shows the mesh: the cameras miss it, or the pictures are transparent or too small");
  }
  fill_along_surface(map, atlas, baked.seen.as<std::uint8_t>(), texels);
  fill_from_space(surface, atlas, texels);

  report("padding");
  baked.texture = pad_and_quantize(atlas, size, texels);
  report("done");
  return baked;
}

}  // namespace anyrast
