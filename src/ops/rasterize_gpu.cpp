#include <algorithm>

#include "ops/rasterize_plans.h"

namespace anyrast {

DECLARE_GROUP_KERNEL("rasterize/gpu_kernels.h", sort_triangles, RasterParams)
DECLARE_GROUP_KERNEL("rasterize/gpu_kernels.h", draw_tiles, RasterParams)

namespace {

using kernels::GpuBins;
using kernels::Grid;

// Clearing and reading a key for every pixel pays only where there are this few pixels to a triangle.
constexpr std::int64_t dense_pixels_per_triangle = 32;

// These sizes affect only speed: what does not fit takes a slower way.
std::int64_t room_for_pieces(std::int64_t triangles) {
  constexpr std::int64_t least = 256, triangles_per_piece = 8;
  return std::min(triangles * kernels::MOST_PIECES, least + triangles / triangles_per_piece);
}

std::int64_t room_in_a_tile(std::int64_t triangles, int tiles) {
  constexpr std::int64_t least = 512, most = 2048, times_the_mean = 4;
  return std::clamp(times_the_mean * triangles / tiles, least, most);
}

/// Lays out the scratch, from sizes alone. Returns the number of words.
std::int64_t plan_bins(GpuBins& bins, const Grid& grid, std::int64_t triangles, bool wide_atomics) {
  const bool direct = wide_atomics && triangles * dense_pixels_per_triangle >= grid.elements;
  // However thin, a box of this area fits in one block.
  bins.direct_area = direct ? kernels::BLOCK_SIDE : 0;
  bins.piece_capacity = static_cast<int>(room_for_pieces(triangles));
  const std::int64_t most_entries = triangles + bins.piece_capacity;
  std::int64_t capacity = 0;
  for (int cells = 0; cells != 1; ++bins.levels) {
    const int shift = kernels::GPU_TILE_SHIFT + kernels::LEVEL_SHIFT * bins.levels;
    const int across = cells_along(grid.width, shift);
    cells = across * cells_along(grid.height, shift);
    capacity = bins.levels == 0 ? room_in_a_tile(triangles, cells) : capacity << kernels::LEVEL_SHIFT;
    capacity = cells == 1 ? most_entries : std::min(capacity, most_entries);
    bins.level[bins.levels] = {across, static_cast<int>(capacity), bins.counts_per_image, bins.entries_per_image};
    bins.counts_per_image += cells;
    bins.entries_per_image += cells * capacity;
  }
  ++bins.counts_per_image;  // For the pieces.
  bins.counts = direct ? 2 * grid.images * grid.elements : 0;
  bins.entries = bins.counts + std::int64_t{grid.images} * bins.counts_per_image;
  // Pieces are read four floats at a time.
  bins.pieces = divide_up(bins.entries + grid.images * bins.entries_per_image, 4) * 4;
  return bins.pieces + std::int64_t{grid.images} * bins.piece_capacity * kernels::PIECE_FLOATS;
}

int longest(std::span<const kernels::Range> ranges) {
  return std::ranges::max(ranges, {}, &kernels::Range::count).count;
}

}  // namespace

void rasterize_on_gpu(Job& job, kernels::RasterParams& params, std::span<const kernels::Range> ranges) {
  const Grid& grid = params.grid;
  const int triangles = ranges.empty() ? params.mesh.triangles : longest(ranges);
  const std::int64_t words = plan_bins(params.bins, grid, triangles, job.gpu()->wide_atomics);
  params.scratch = job.scratch<int>(words, params.bins.entries);

  const auto sort = [&](std::span<const kernels::Range> some, std::int64_t images) {
    std::ranges::copy(some, params.ranges);
    params.groups_per_image = static_cast<int>(divide_up(longest(some), kernels::GROUP_SIZE));
    job.launch(kernels::sort_triangles, params, images * params.groups_per_image);
  };
  if (ranges.empty()) sort(std::array{kernels::Range{0, triangles}}, grid.images);
  // Ranges travel in the parameters: a copy from the host would wait, and could not be captured in a graph.
  for (std::size_t first = 0; first < ranges.size(); first += kernels::RANGES_PER_LAUNCH) {
    const auto some = ranges.subspan(first, std::min<std::size_t>(kernels::RANGES_PER_LAUNCH, ranges.size() - first));
    params.has_ranges = 1;
    params.first_image = static_cast<int>(first);
    sort(some, std::ssize(some));
  }
  const std::int64_t tiles =
      std::int64_t{params.bins.level[0].across} * cells_along(grid.height, kernels::GPU_TILE_SHIFT);
  job.launch(kernels::draw_tiles, params, grid.images * tiles);
}

}  // namespace anyrast
