// A polygon is known by the sum of the hashes of its directed edges, which does not depend on where it starts.
#include "tools/mesh_files/twins.h"

#include <algorithm>
#include <bit>

#include "core/message.h"
#include "host/parallel.h"

namespace anyrast::mesh_files {
namespace {

/// The finalizer of SplitMix64.
std::uint64_t mixed(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

struct Outline {
  std::uint64_t key;  ///< The same for both sides.
  bool is_back;
};

std::vector<Outline> outlines_of(const std::vector<std::uint64_t>& places, std::span<const std::int32_t> corners,
                                 std::span<const std::int32_t> sizes, std::size_t count) {
  std::vector<Outline> outlines(count);
  for (std::size_t polygon = 0; polygon < count; ++polygon) {
    const auto size = static_cast<std::size_t>(sizes.empty() ? 3 : sizes[polygon]);
    if (size > corners.size()) refuse("find_twins", "the polygons have more corners than are given");
    std::uint64_t forwards = 0;
    std::uint64_t backwards = 0;
    for (std::size_t corner = 0; corner < size; ++corner) {
      const std::uint64_t from = places[corners[corner]];
      const std::uint64_t to = places[corners[corner + 1 == size ? 0 : corner + 1]];
      forwards += mixed(3 * from + to);
      backwards += mixed(3 * to + from);
    }
    outlines[polygon] = {std::min(forwards, backwards), backwards < forwards};
    corners = corners.subspan(size);
  }
  return outlines;
}

/// For each polygon, the first with its outline.
std::vector<std::int32_t> firsts_of(const std::vector<Outline>& outlines) {
  constexpr std::int32_t vacant = -1;
  std::vector<std::int32_t> firsts(outlines.size());
  std::vector<std::int32_t> slots(std::bit_ceil(2 * outlines.size()), vacant);
  for (std::int32_t polygon = 0; polygon < std::ssize(outlines); ++polygon) {
    const std::uint64_t key = outlines[polygon].key;
    std::uint64_t slot = key & (slots.size() - 1);
    while (slots[slot] != vacant && outlines[slots[slot]].key != key) slot = (slot + 1) & (slots.size() - 1);
    if (slots[slot] == vacant) slots[slot] = polygon;
    firsts[polygon] = slots[slot];
  }
  return firsts;
}

}  // namespace

template <class Real>
std::vector<std::uint8_t> find_twins(std::span<const Real> positions, std::span<const std::int32_t> corners,
                                     std::span<const std::int32_t> sizes, std::span<const std::int32_t> labels) {
  std::vector<std::uint64_t> places(positions.size() / 3);
  if (!sizes.empty() && sizes.size() != labels.size()) refuse("find_twins", "each polygon needs a label");
  if (std::ranges::any_of(corners, [&](std::int32_t row) { return row < 0 || row >= std::ssize(places); })) {
    refuse("find_twins", "a corner names a vertex that is not there");
  }
  for_each_index(std::ssize(places), [&](std::int32_t row) {
    for (const double coordinate : positions.subspan(3 * std::size_t(row), 3)) {
      places[row] = mixed(places[row] + std::bit_cast<std::uint64_t>(coordinate + 0.0) + 1);  // -0 becomes 0.
    }
  });
  const std::vector<Outline> outlines = outlines_of(places, corners, sizes, labels.size());
  const std::vector<std::int32_t> firsts = firsts_of(outlines);
  constexpr unsigned both_sides = 1;
  constexpr unsigned several_labels = 2;
  std::vector<std::uint8_t> found(labels.size());
  for (std::size_t polygon = 0; polygon < found.size(); ++polygon) {
    const std::int32_t first = firsts[polygon];
    if (outlines[polygon].is_back != outlines[first].is_back) found[first] |= both_sides;
    if (labels[polygon] != labels[first]) found[first] |= several_labels;
  }
  // Going backwards, the first of each outline is the last to be overwritten.
  for (std::size_t polygon = found.size(); polygon-- > 0;) {
    found[polygon] = found[firsts[polygon]] == (both_sides | several_labels) ? 1 : 0;
  }
  return found;
}

template std::vector<std::uint8_t> find_twins(std::span<const float>, std::span<const std::int32_t>,
                                              std::span<const std::int32_t>, std::span<const std::int32_t>);
template std::vector<std::uint8_t> find_twins(std::span<const double>, std::span<const std::int32_t>,
                                              std::span<const std::int32_t>, std::span<const std::int32_t>);

}  // namespace anyrast::mesh_files
