#include "bake/atlas.h"

#include <algorithm>
#include <numeric>

#include "anyrast/bake.h"
#include "anyrast/rasterize.h"
#include "bake/charts.h"
#include "device/cpu/thread_pool.h"

namespace anyrast::baking {
namespace {

/// Bilinear filtering reads texels up to the square root of 2 away.
constexpr double rim_width = 1.5;

/// The faces as triangles in the texture, once for each repeat that they touch.
struct FlatFaces {
  std::vector<Float4> clip;
  std::vector<std::int32_t> faces;
};

FlatFaces flatten(const UvMap& map) {
  FlatFaces flat;
  for (std::int32_t face = 0; face < map.surface().face_count(); ++face) {
    const auto [first, end] = tiles_of(map, face);
    for (Double2 tile = first; tile[1] < end[1]; tile[1] += 1) {
      for (tile[0] = first[0]; tile[0] < end[0]; tile[0] += 1) {
        flat.faces.push_back(face);
        for (std::int32_t corner = 3 * face; corner < 3 * face + 3; ++corner) {
          const Double2 place = 2 * (map.corner(corner) / static_cast<double>(map.size()) - tile) - 1;
          flat.clip.push_back(Float4{static_cast<float>(place[0]), static_cast<float>(-place[1]), 0, 1});
        }
      }
    }
  }
  // A depth of its own lets peeling find each triangle that another one covers.
  for (std::size_t corner = 0; corner < flat.clip.size(); ++corner) {
    const std::size_t triangle = corner / 3;
    flat.clip[corner][2] = static_cast<float>(triangle) / static_cast<float>(flat.faces.size()) - 0.5F;
  }
  return flat;
}

/// Links the texels on opposite borders of the texture where one face runs off the first and in at the second.
void link_across_borders(const std::int32_t* triangles, const FlatFaces& flat, int size, Atlas& atlas) {
  const auto link = [&](std::int32_t a, std::int32_t b) {
    if (std::min(triangles[a], triangles[b]) < 0 || triangles[a] == triangles[b]) return;
    if (flat.faces[triangles[a]] == flat.faces[triangles[b]]) atlas.seams.push_back({a, b, 1});
  };
  for (int i = 0; i < size; ++i) {
    link(i * size, i * size + size - 1);
    link(i, (size - 1) * size + i);
  }
}

void sample_interiors(const UvMap& map, const Charts& charts, const Context& context, Atlas& atlas) {
  const FlatFaces flat = flatten(map);
  std::vector<std::int32_t> corners(flat.clip.size());
  std::iota(corners.begin(), corners.end(), 0);
  const Array pos = Array::view(reinterpret_cast<const float*>(flat.clip.data()), {std::ssize(flat.clip), 4});
  const Array tri = Array::view(corners.data(), {std::ssize(flat.faces), 3});
  const int size = map.size();
  const auto covered = [](std::int32_t triangle) { return triangle >= 0; };

  Array behind;
  for (int layer = 0; layer < max_uv_layers; ++layer) {
    const Fragments fragments = rasterize(pos, tri, {.height = size, .width = size, .behind = behind}, context);
    const auto* triangles = fragments.triangle.as<std::int32_t>();
    if (std::none_of(triangles, triangles + atlas.charts.size(), covered)) break;
    cpu::parallel_ranges(size, Atlas::band_height, [&](std::int64_t top, std::int64_t bottom) {
      std::vector<Sample>& samples = atlas.bands[top / Atlas::band_height].samples;
      const auto count = std::count_if(triangles + top * size, triangles + bottom * size, covered);
      if (count == 0) return;
      samples.reserve(samples.size() + count + size);  // with room to spare for the rims
      // Column by column, so that samples which follow each other stay close together in every picture.
      for (std::int32_t column = 0; column < size; ++column) {
        for (auto texel = static_cast<std::int32_t>(top * size + column); texel < bottom * size; texel += size) {
          if (!covered(triangles[texel])) continue;
          const std::int32_t face = flat.faces[triangles[texel]];
          const Float4 weights = load3(fragments.barycentrics.as<float>(), texel);
          samples.push_back({texel, {face, weights[1], weights[2]}});
          if (layer == 0) atlas.charts[texel] = charts.of_face[face];
        }
      }
    });
    link_across_borders(triangles, flat, size, atlas);
    atlas.overlaps = layer > 0;
    behind = fragments.depth;
  }
}

SurfacePoint point_along(const Edge& edge, double fraction) {
  std::array<float, 3> weights{};
  weights[edge.from % 3] = static_cast<float>(1 - fraction);
  weights[edge.to % 3] = static_cast<float>(fraction);
  return {edge.from / 3, weights[1], weights[2]};
}

/// Calls `visit(centre)` for the texels within `rim_width` of a segment, and for some that are farther.
template <class Visit>
void for_texels_near(Double2 from, Double2 to, const Visit& visit) {
  const int along = std::abs(to[0] - from[0]) > std::abs(to[1] - from[1]) ? 0 : 1;
  const int across = 1 - along;
  if (from[along] > to[along]) std::swap(from, to);
  const double slope = from[along] < to[along] ? (to[across] - from[across]) / (to[along] - from[along]) : 0;
  const double half_width = rim_width * std::sqrt(1 + slope * slope);
  const auto first_centre = [](double low) { return std::ceil(low - 0.5) + 0.5; };
  Double2 centre{};
  for (centre[along] = first_centre(from[along] - rim_width); centre[along] <= to[along] + rim_width;
       centre[along] += 1) {
    const double middle = from[across] + slope * (centre[along] - from[along]);
    for (centre[across] = first_centre(middle - half_width); centre[across] <= middle + half_width;
         centre[across] += 1) {
      visit(centre);
    }
  }
}

/// Gives each free texel near a chart the nearest point of that chart's border.
void sample_rims(const UvMap& map, const Charts& charts, Atlas& atlas) {
  struct Claim {
    std::int32_t texel;
    SurfacePoint point;
    double squared_distance;
  };
  std::vector<Claim> claims;
  // While the claims compete, a claimed texel holds its claim's index, counted down from here.
  constexpr std::int32_t first_claim = Atlas::unused - 1;
  for (const Edge& edge : charts.borders) {
    const Double2 from = map.corner(edge.from);
    const Double2 span = map.corner(edge.to) - from;
    for_texels_near(from, from + span, [&](Double2 centre) {
      const std::int32_t texel = map.texel_at(centre);
      std::int32_t& owner = atlas.charts[texel];
      if (owner >= 0) return;
      const double squared_length = dot2(span, span);
      const double fraction = squared_length > 0 ? std::clamp(dot2(centre - from, span) / squared_length, 0.0, 1.0) : 0;
      const Double2 offset = from + fraction * span - centre;
      const Claim claim{texel, point_along(edge, fraction), dot2(offset, offset)};
      if (claim.squared_distance > rim_width * rim_width) return;
      if (owner == Atlas::unused) {
        owner = first_claim - static_cast<std::int32_t>(claims.size());
        claims.push_back(claim);
      } else if (claim.squared_distance < claims[first_claim - owner].squared_distance) {
        claims[first_claim - owner] = claim;
      }
    });
  }
  for (const Claim& claim : claims) {
    atlas.charts[claim.texel] = charts.of_face[claim.point.face];
    atlas.bands[claim.texel / map.size() / Atlas::band_height].samples.push_back({claim.texel, claim.point});
  }
}

std::int32_t opposite_corner(const Edge& edge) {
  return next_corner(next_corner(edge.from) == edge.to ? edge.to : edge.from);
}

void link_seam(const UvMap& map, const std::array<Edge, 2>& sides, const Charts& charts, Atlas& atlas) {
  // Where charts touch, the texel under an edge can be the other chart's, so step a little into the face.
  const auto texel_beside = [&](const Edge& edge, double fraction) {
    const Double2 place = map.corner(edge.from) + fraction * (map.corner(edge.to) - map.corner(edge.from));
    const Double2 inward = map.corner(opposite_corner(edge)) - place;
    const std::int32_t texel = map.texel_at(place + inward / std::max(2 * std::sqrt(dot2(inward, inward)), 2.0));
    return atlas.charts[texel] == charts.of_face[edge.from / 3] ? texel : Atlas::unused;
  };
  const auto steps = static_cast<int>(std::max(length_of(map, sides[0]), length_of(map, sides[1]))) + 1;
  for (int step = 0; step < steps; ++step) {
    const std::int32_t first = texel_beside(sides[0], (step + 0.5) / steps);
    const std::int32_t second = texel_beside(sides[1], (step + 0.5) / steps);
    if (first != Atlas::unused && second != Atlas::unused) atlas.seams.push_back({first, second, 1});
  }
}

void link_seams(const UvMap& map, const Charts& charts, Atlas& atlas) {
  const Surface& surface = map.surface();
  const std::vector<Edge>& borders = charts.borders;
  const auto ends = [&](const Edge& edge) {
    return std::pair{surface.welded(surface.vertex(edge.from)), surface.welded(surface.vertex(edge.to))};
  };
  for (std::size_t i = 1; i < borders.size(); ++i) {
    if (ends(borders[i - 1]) == ends(borders[i])) link_seam(map, {borders[i - 1], borders[i]}, charts, atlas);
  }
}

}  // namespace

Atlas build_atlas(const UvMap& map, const Context& context) {
  check_uvs(map);
  const Charts charts = find_charts(map);
  Atlas atlas;
  atlas.bands.resize((map.size() - 1) / Atlas::band_height + 1);
  atlas.charts.assign(std::int64_t{map.size()} * map.size(), Atlas::unused);

  sample_interiors(map, charts, context, atlas);
  for (Atlas::Band& band : atlas.bands) band.interior_count = band.samples.size();
  sample_rims(map, charts, atlas);
  link_seams(map, charts, atlas);
  return atlas;
}

}  // namespace anyrast::baking
