#include <algorithm>

#include "ops/rasterize_plans.h"

namespace anyrast {

DECLARE_GROUP_KERNEL("rasterize/gpu_kernels.h", sort_triangles, RasterParams)
DECLARE_GROUP_KERNEL("rasterize/gpu_kernels.h", draw_tiles, RasterParams)
DECLARE_GROUP_KERNEL("rasterize/gpu_face_kernels.h", sort_faces, RasterParams)
DECLARE_GROUP_KERNEL("rasterize/gpu_cutout_kernels.h", sort_cutouts, RasterParams)
DECLARE_GROUP_KERNEL("rasterize/gpu_cutout_kernels.h", draw_cutout_tiles, RasterParams)

namespace {

using kernels::GpuBins;
using kernels::Grid;

// Clearing and reading a key for every pixel pays only where there are this few pixels to a triangle.
constexpr std::int64_t dense_pixels_per_triangle = 16;

// This affects only speed: a triangle whose pieces do not fit is clipped again in each of its tiles.
std::int64_t room_for_pieces(std::int64_t triangles, int images) {
  constexpr std::int64_t least = 256, for_the_batch = 1 << 14, triangles_per_piece = 8;
  return std::min(triangles * kernels::MOST_PIECES,
                  std::max(least, for_the_batch / images) + triangles / triangles_per_piece);
}

void plan_cells(GpuBins& bins, const Grid& grid) {
  bins.tiles_across = cells_along(grid.width, kernels::GPU_TILE_SHIFT);
  bins.tiles_down = cells_along(grid.height, kernels::GPU_TILE_SHIFT);
  for (int side = INT32_MAX; side > 2; ++bins.levels) {
    const int across = cells_along(bins.tiles_across, bins.levels), down = cells_along(bins.tiles_down, bins.levels);
    bins.cells += across * down;
    side = std::max(across, down);
  }
  bins.box_shift = kernels::GPU_TILE_SHIFT;
  while (cells_along(std::max(grid.width, grid.height), bins.box_shift) > UINT8_MAX + 1) ++bins.box_shift;
}

/// Lays out the scratch, from sizes alone. Returns the number of words.
std::int64_t plan_bins(GpuBins& bins, const Grid& grid, std::int64_t triangles, bool wide_atomics) {
  constexpr std::int64_t page = kernels::PAGE_ENTRIES, entry_words = 2;
  plan_cells(bins, grid);
  bins.has_keys = wide_atomics && triangles * dense_pixels_per_triangle >= grid.elements ? 1 : 0;
  bins.piece_capacity = static_cast<int>(room_for_pieces(triangles, grid.images));
  const std::int64_t most_entries = triangles + bins.piece_capacity;
  bins.first_page_entries = static_cast<int>(std::min(most_entries, page));
  // A cell fills its own page before it takes a spare one, so no more than most_entries / page are ever taken.
  bins.spare_pages = static_cast<int>(divide_up(most_entries / page * 3, 2));
  bins.counts_per_image = bins.cells + bins.spare_pages + 1;
  bins.entries_per_image = std::int64_t{bins.cells} * bins.first_page_entries + bins.spare_pages * page;
  // Entries and pieces are read in vectors.
  const auto aligned = [](std::int64_t words) { return divide_up(words, 4) * 4; };
  bins.counts = bins.has_keys != 0 ? 2 * grid.images * grid.elements : 0;
  bins.entries = aligned(bins.counts + std::int64_t{grid.images} * bins.counts_per_image);
  bins.pieces = aligned(bins.entries + grid.images * bins.entries_per_image * entry_words);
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

  const auto& sorter = tests_alpha(params)   ? kernels::sort_cutouts
                       : tests_faces(params) ? kernels::sort_faces
                                             : kernels::sort_triangles;
  const auto sort = [&](std::span<const kernels::Range> some, std::int64_t images) {
    std::ranges::copy(some, params.ranges);
    params.groups_per_image = static_cast<int>(divide_up(longest(some), kernels::GROUP_SIZE));
    job.launch(sorter, params, images * params.groups_per_image);
  };
  if (ranges.empty()) sort(std::array{kernels::Range{0, triangles}}, grid.images);
  // Ranges travel in the parameters: a copy from the host would wait, and could not be captured in a graph.
  for (std::size_t first = 0; first < ranges.size(); first += kernels::RANGES_PER_LAUNCH) {
    const auto some = ranges.subspan(first, std::min<std::size_t>(kernels::RANGES_PER_LAUNCH, ranges.size() - first));
    params.has_ranges = 1;
    params.first_image = static_cast<int>(first);
    sort(some, std::ssize(some));
  }
  job.launch(tests_alpha(params) ? kernels::draw_cutout_tiles : kernels::draw_tiles, params,
             std::int64_t{grid.images} * params.bins.tiles_across * params.bins.tiles_down);
}

}  // namespace anyrast
