#include "bake/atlas.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "anyrast/bake.h"
#include "anyrast/rasterize.h"
#include "bake/buckets.h"
#include "core/message.h"
#include "device/cpu/thread_pool.h"

namespace anyrast::baking {
namespace {

/// Bilinear filtering reads texels up to the square root of 2 away.
constexpr double rim_width = 1.5;
constexpr double most_area_without_uvs = 0.05;
/// Beyond this, a float no longer tells one texel from the next.
constexpr double farthest_texel = 1 << 24;

template <class... Parts>
[[noreturn]] void refuse_uvs(const Parts&... parts) {
  refuse("bake", parts..., "; unwrap the mesh anew (--unwrap)");
}

/// The repeats of the texture that a face touches, as the half-open range [first, end) along u and v.
struct Tiles {
  Double2 first, end;
};

Tiles tiles_of(const UvMap& map, std::int32_t face) {
  Tiles tiles{};
  for (int axis = 0; axis < 2; ++axis) {
    const auto [low, high] =
        std::minmax({map.corner(3 * face)[axis], map.corner(3 * face + 1)[axis], map.corner(3 * face + 2)[axis]});
    if (std::max(-low, high) > farthest_texel) refuse_uvs("the UVs of face ", face, " are out of range");
    tiles.first[axis] = std::floor(low / map.size());
    tiles.end[axis] = std::ceil(high / map.size());
  }
  return tiles;
}

void check_uvs(const UvMap& map) {
  double area = 0;
  double area_without_uvs = 0;
  double layers = 0;
  for (std::int32_t face = 0; face < map.surface().face_count(); ++face) {
    const auto [first, end] = tiles_of(map, face);
    if (std::max(end[0] - first[0], end[1] - first[1]) > max_uv_repeats) {
      refuse_uvs("the UVs of face ", face, " are out of range: they span more than ", max_uv_repeats,
                 " repeats of the texture");
    }
    const double face_area = length3(map.surface().area_vector(face));
    area += face_area;
    if (map.signed_area(face) == 0) area_without_uvs += face_area;
    layers += std::abs(map.signed_area(face)) / 2 / map.size() / map.size();
  }
  if (area == 0) refuse("bake", "the mesh has no face with an area");
  if (area_without_uvs > most_area_without_uvs * area) {
    refuse_uvs("the UVs give ", std::lround(100 * area_without_uvs / area), "% of the surface no room in the texture");
  }
  if (layers > max_uv_layers || layers * map.size() * map.size() > max_uv_texels) {
    refuse_uvs("the UVs overlap, and cover the texture ", std::lround(layers), " times over");
  }
}

/// For each vertex, the first one with the same position and the same UV.
std::vector<std::int32_t> weld_with_uvs(const UvMap& map) {
  const auto bits = [&](std::int64_t i) { return std::bit_cast<std::uint32_t>(map.uv().as<float>()[i]); };
  std::vector<WeldKey> keys(map.uv().shape[0]);
  for (std::int32_t vertex = 0; vertex < std::ssize(keys); ++vertex) {
    keys[vertex] = {static_cast<std::uint32_t>(map.surface().welded(vertex)), bits(2LL * vertex),
                    bits(2LL * vertex + 1)};
  }
  return weld(keys);
}

/// Faces that share a position with the same UV are in one chart.
std::vector<std::int32_t> find_charts(const Surface& surface, const std::vector<std::int32_t>& uv_vertices) {
  std::vector<std::int32_t> parents = uv_vertices;
  const auto root = [&](std::int32_t vertex) {
    while (parents[vertex] != vertex) vertex = parents[vertex] = parents[parents[vertex]];
    return vertex;
  };
  for (std::int32_t corner = 0; corner < 3 * surface.face_count(); ++corner) {
    const std::int32_t a = root(surface.vertex(corner));
    const std::int32_t b = root(surface.vertex(next_corner(corner)));
    parents[std::max(a, b)] = std::min(a, b);
  }
  std::vector<std::int32_t> charts(surface.face_count());
  for (std::int32_t face = 0; face < surface.face_count(); ++face) charts[face] = root(surface.vertex(3 * face));
  return charts;
}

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

void sample_interiors(const UvMap& map, const std::vector<std::int32_t>& charts, const Context& context, Atlas& atlas) {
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
          if (layer == 0) atlas.charts[texel] = charts[face];
        }
      }
    });
    link_across_borders(triangles, flat, size, atlas);
    atlas.overlaps = layer > 0;
    behind = fragments.depth;
  }
}

/// A face's edge, from the end with the lower welded number to the other.
struct Edge {
  std::int32_t from, to;  ///< corners
};

/// The edges at which a chart ends, grouped so that those at the same place on the surface follow each other.
std::vector<Edge> find_borders(const UvMap& map, const std::vector<std::int32_t>& uv_vertices) {
  const Surface& surface = map.surface();
  const auto point = [&](std::int32_t corner) { return surface.welded(surface.vertex(corner)); };
  struct Entry {
    std::array<std::int32_t, 3> key;  ///< the far point, then both UV vertices
    Edge edge;
  };
  Buckets<Edge> edges(std::ssize(uv_vertices), [&](const auto& add) {
    for (std::int32_t corner = 0; corner < 3 * surface.face_count(); ++corner) {
      const std::int32_t next = next_corner(corner);
      const Edge edge = point(corner) < point(next) ? Edge{corner, next} : Edge{next, corner};
      add(point(edge.from), edge);
    }
  });
  const auto side = [&](const Edge& edge) {
    return map.signed_area(edge.from / 3) * (next_corner(edge.from) == edge.to ? 1 : -1);
  };

  std::vector<Edge> borders;
  std::vector<Entry> entries;
  for (std::int32_t start = 0; start < std::ssize(uv_vertices); ++start) {
    entries.clear();
    for (const Edge& edge : edges[start]) {
      entries.push_back(
          {{point(edge.to), uv_vertices[surface.vertex(edge.from)], uv_vertices[surface.vertex(edge.to)]}, edge});
    }
    std::ranges::sort(entries, {}, &Entry::key);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const bool continues = i + 1 < entries.size() && entries[i].key == entries[i + 1].key &&
                             side(entries[i].edge) * side(entries[i + 1].edge) < 0;
      if (continues) {
        ++i;
      } else {
        borders.push_back(entries[i].edge);
      }
    }
  }
  return borders;
}

double length_of(const UvMap& map, const Edge& edge) {
  const Double2 span = map.corner(edge.to) - map.corner(edge.from);
  return std::sqrt(dot2(span, span));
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
void sample_rims(const UvMap& map, const std::vector<Edge>& borders, const std::vector<std::int32_t>& charts,
                 Atlas& atlas) {
  struct Claim {
    std::int32_t texel;
    SurfacePoint point;
    double squared_distance;
  };
  std::vector<Claim> claims;
  // While the claims compete, a claimed texel holds its claim's index, counted down from here.
  constexpr std::int32_t first_claim = Atlas::unused - 1;
  for (const Edge& edge : borders) {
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
    atlas.charts[claim.texel] = charts[claim.point.face];
    atlas.bands[claim.texel / map.size() / Atlas::band_height].samples.push_back({claim.texel, claim.point});
  }
}

void link_seam(const UvMap& map, const std::array<Edge, 2>& sides, const std::vector<std::int32_t>& charts,
               Atlas& atlas) {
  // Where charts touch, the texel under an edge can be the other chart's, so step a little into the face.
  const auto texel_beside = [&](const Edge& edge, double fraction) {
    const Double2 place = map.corner(edge.from) + fraction * (map.corner(edge.to) - map.corner(edge.from));
    const Double2 inward = map.corner(edge.from / 3 * 9 + 3 - edge.from - edge.to) - place;
    const std::int32_t texel = map.texel_at(place + inward / std::max(2 * std::sqrt(dot2(inward, inward)), 2.0));
    return atlas.charts[texel] == charts[edge.from / 3] ? texel : Atlas::unused;
  };
  const auto steps = static_cast<int>(std::max(length_of(map, sides[0]), length_of(map, sides[1]))) + 1;
  for (int step = 0; step < steps; ++step) {
    const std::int32_t first = texel_beside(sides[0], (step + 0.5) / steps);
    const std::int32_t second = texel_beside(sides[1], (step + 0.5) / steps);
    if (first != Atlas::unused && second != Atlas::unused) atlas.seams.push_back({first, second, 1});
  }
}

}  // namespace

Atlas build_atlas(const UvMap& map, const Context& context) {
  check_uvs(map);
  const Surface& surface = map.surface();
  const std::vector<std::int32_t> uv_vertices = weld_with_uvs(map);
  const std::vector<std::int32_t> charts = find_charts(surface, uv_vertices);
  Atlas atlas;
  atlas.bands.resize((map.size() - 1) / Atlas::band_height + 1);
  atlas.charts.assign(std::int64_t{map.size()} * map.size(), Atlas::unused);

  const std::vector<Edge> borders = find_borders(map, uv_vertices);
  double border_length = 0;
  for (const Edge& edge : borders) border_length += length_of(map, edge);
  if (border_length > max_uv_texels) refuse_uvs("the charts' borders are more than ", max_uv_texels, " texels long");
  sample_interiors(map, charts, context, atlas);
  for (Atlas::Band& band : atlas.bands) band.interior_count = band.samples.size();
  sample_rims(map, borders, charts, atlas);
  const auto ends = [&](const Edge& edge) {
    return std::pair{surface.welded(surface.vertex(edge.from)), surface.welded(surface.vertex(edge.to))};
  };
  for (std::size_t i = 1; i < borders.size(); ++i) {
    if (ends(borders[i - 1]) == ends(borders[i])) link_seam(map, {borders[i - 1], borders[i]}, charts, atlas);
  }
  return atlas;
}

}  // namespace anyrast::baking
