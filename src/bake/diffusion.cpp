// Cascadic multigrid: merge neighbouring nodes until none has a neighbour, then undo the merges one level at a time
// and relax. Every step takes a weighted mean, so no colour leaves the range of the known ones.
#include "bake/diffusion.h"

#include <algorithm>

#include "bake/buckets.h"

namespace anyrast::baking {
namespace {

constexpr std::int32_t none = -1;
constexpr int finest_sweeps = 8;
constexpr int most_sweeps = 200;

struct Neighbour {
  std::int32_t node;
  float weight;
};

/// The unknown nodes of one level.
struct Level {
  std::vector<Float4> anchors;  ///< the weighted sum of each node's known neighbours
  Buckets<Neighbour> neighbours;

  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(anchors.size()); }
};

struct Grouping {
  std::vector<std::int32_t> group_of;  ///< `none` for a node without neighbours
  std::int32_t groups = 0;
};

/// Every group has two nodes or more, so each level is at most half the one before.
Grouping group_neighbours(const Level& level) {
  Grouping grouping{std::vector<std::int32_t>(level.size(), none)};
  auto& group_of = grouping.group_of;
  for (std::int32_t node = 0; node < level.size(); ++node) {
    if (group_of[node] != none || level.neighbours[node].empty()) continue;
    const Neighbour strongest = std::ranges::max(level.neighbours[node], {}, &Neighbour::weight);
    // Merging across a weak link would flatten the very place where the colour changes most.
    const float strong = strongest.weight / 4;
    for (const auto [other, weight] : level.neighbours[node]) {
      if (group_of[other] == none && weight >= strong) group_of[other] = group_of[node] = grouping.groups;
    }
    if (group_of[node] == none) {
      group_of[node] = group_of[strongest.node];
    } else {
      ++grouping.groups;
    }
  }
  return grouping;
}

Level merge(const Level& fine, const Grouping& grouping) {
  const Buckets<std::int32_t> members(grouping.groups, [&](const auto& add) {
    for (std::int32_t node = 0; node < fine.size(); ++node) {
      if (grouping.group_of[node] != none) add(grouping.group_of[node], node);
    }
  });
  Level coarse{std::vector<Float4>(grouping.groups)};
  std::vector<float> weights(grouping.groups);
  std::vector<Neighbour> adjacent;
  for (std::int32_t group = 0; group < grouping.groups; ++group) {
    adjacent.clear();
    for (const std::int32_t node : members[group]) {
      coarse.anchors[group] += fine.anchors[node];
      for (const auto [other, weight] : fine.neighbours[node]) {
        const std::int32_t other_group = grouping.group_of[other];
        if (other_group == group) continue;
        if (weights[other_group] == 0) adjacent.push_back({other_group, 0});
        weights[other_group] += weight;
      }
    }
    for (Neighbour& neighbour : adjacent) std::swap(neighbour.weight, weights[neighbour.node]);
    coarse.neighbours.append(adjacent);
  }
  return coarse;
}

void relax(const Level& level, std::int32_t node, std::vector<Float4>& colors) {
  Float4 sum = level.anchors[node];
  for (const auto [other, weight] : level.neighbours[node]) sum += weight * colors[other];
  colors[node] = mean_of(sum);
}

std::vector<Float4> solve(const Level& level, int sweeps) {  // NOLINT(misc-no-recursion): each level halves
  std::vector<Float4> colors(level.size());
  const Grouping grouping = group_neighbours(level);
  if (grouping.groups > 0) {
    const std::vector<Float4> coarse = solve(merge(level, grouping), std::min(sweeps * 7 / 4, most_sweeps));
    for (std::int32_t node = 0; node < level.size(); ++node) {
      if (grouping.group_of[node] != none) colors[node] = coarse[grouping.group_of[node]];
    }
  }
  for (int sweep = 0; sweep < sweeps; sweep += 2) {
    for (std::int32_t node = 0; node < level.size(); ++node) relax(level, node, colors);
    for (std::int32_t node = level.size() - 1; node >= 0; --node) relax(level, node, colors);
  }
  return colors;
}

}  // namespace

void diffuse(std::span<Float4> colors, std::span<const Link> links) {
  std::vector<std::int32_t> unknown(colors.size(), none);
  std::int32_t unknowns = 0;
  for (std::size_t node = 0; node < colors.size(); ++node) {
    if (colors[node][3] == 0) unknown[node] = unknowns++;
  }

  Level level{std::vector<Float4>(unknowns)};
  for (const auto [first, second, weight] : links) {
    if (unknown[first] != none) level.anchors[unknown[first]] += weight * colors[second];
    if (unknown[second] != none) level.anchors[unknown[second]] += weight * colors[first];
  }
  level.neighbours = {unknowns, [&](const auto& add) {
                        for (const auto [first, second, weight] : links) {
                          if (unknown[first] == none || unknown[second] == none || first == second) continue;
                          add(unknown[first], Neighbour{unknown[second], weight});
                          add(unknown[second], Neighbour{unknown[first], weight});
                        }
                      }};

  const std::vector<Float4> solved = solve(level, finest_sweeps);
  for (std::size_t node = 0; node < colors.size(); ++node) {
    if (unknown[node] != none) colors[node] = solved[unknown[node]];
  }
}

}  // namespace anyrast::baking
