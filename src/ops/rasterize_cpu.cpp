#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "core/host_memory.h"
#include "device/cpu/launch.h"
#include "device/cpu/thread_pool.h"
#include "kernels/rasterize/cpu_tile.h"
#include "ops/rasterize_plans.h"

namespace anyrast {

DECLARE_CPU_KERNEL(cull_triangles, kernels::CullTriangles)
DECLARE_CPU_KERNEL(clip_pieces, kernels::ClipPieces)
DECLARE_CPU_KERNEL(draw_entries, kernels::DrawEntries)
DECLARE_CPU_KERNEL(draw_cutouts, kernels::DrawEntries)
DECLARE_CPU_KERNEL(draw_into_keys, kernels::DrawIntoKeys)
DECLARE_CPU_KERNEL(resolve_tile, kernels::ResolveTile)
DECLARE_CPU_KERNEL(resolve_empty, kernels::ResolveEmpty)

namespace {

using kernels::Range;
using kernels::RasterParams;

// Each level of bins has cells four times as wide as the level before.
constexpr int level_shift = 2;
// A triangle goes to the first level at which it spans no more cells than this each way.
constexpr int widest_span = 4;

/// Levels of ever larger cells. A large triangle goes into a few large cells rather than many tiles, so the bins
/// grow with the number of triangles and not with their area.
struct Cells {
  struct Level {
    int shift, across, first;
    [[nodiscard]] int at(int column, int row) const { return first + (row >> shift) * across + (column >> shift); }
  };

  explicit Cells(const kernels::Grid& grid) {
    for (int shift = kernels::cpu_tile_shift, side = INT32_MAX; side > widest_span; shift += level_shift) {
      const int across = cells_along(grid.width, shift), down = cells_along(grid.height, shift);
      levels.push_back({shift, across, count});
      count += across * down;
      side = std::max(across, down);
    }
  }

  std::vector<Level> levels;
  int count = 0;
};

/// One thread's entries for each cell, as unrolled linked lists whose nodes share one array.
class alignas(64) Bins {
 public:
  void reset(const Cells& cells, int expected_entries) {
    next_.assign(cells.count, 0);
    nodes_.clear();
    nodes_.reserve(expected_entries / node_capacity + cells.count);
  }

  void add(const Cells& cells, const kernels::TriangleList& found) {
    constexpr int shift = kernels::cpu_tile_shift, within_tile = (kernels::cpu_tile_side - 1) * 0x10001;
    const int across = cells.levels[0].across;
    for (int index = 0; index < found.count; ++index) {
      const int first = found.first_pixel[index], last = found.last_pixel[index];
      if (((first ^ last) & ~within_tile) == 0) {
        add_to((first >> 16 >> shift) * across + ((first & 0xffff) >> shift), found.entry[index]);
      } else {
        add(cells, found.entry[index], first, last);
      }
    }
  }

  void add(const Cells& cells, int entry, int first_pixel, int last_pixel) {
    const int left = first_pixel & 0xffff, top = first_pixel >> 16, right = last_pixel & 0xffff,
              bottom = last_pixel >> 16;
    for (const Cells::Level& level : cells.levels) {
      const int first = level.at(left, top);
      const int columns = (right >> level.shift) - (left >> level.shift),
                rows = (bottom >> level.shift) - (top >> level.shift);

      if (std::max(columns, rows) >= widest_span) continue;
      for (int row = 0; row <= rows; ++row) {
        for (int column = 0; column <= columns; ++column) add_to(first + row * level.across + column, entry);
      }
      return;
    }
  }

  [[nodiscard]] bool is_empty(int cell) const { return next_[cell] == 0; }

  /// Calls `visit(entries, count)` for each node of a cell.
  template <class Visit>
  void each_node(int cell, const Visit& visit) const {
    for (std::size_t end = next_[cell]; end != 0;) {
      const Node& node = nodes_[(end - 1) / node_capacity];
      visit(node.entries, static_cast<int>((end - 1) % node_capacity + 1));
      end = node.previous_end;
    }
  }

 private:
  static constexpr int node_capacity = 32;
  struct Node {
    explicit Node(std::size_t previous) : previous_end(previous) {}
    std::size_t previous_end;
    int entries[node_capacity];
  };

  void add_to(int cell, int entry) {
    std::size_t next = next_[cell];
    if (next % node_capacity == 0) {
      nodes_.emplace_back(next);
      next = (nodes_.size() - 1) * node_capacity;
    }
    nodes_[next / node_capacity].entries[next % node_capacity] = entry;
    next_[cell] = next + 1;
  }

  HostVector<std::size_t> next_;
  HostVector<Node> nodes_;
};

/// The keys of one image. A tile's are cleared when they are first needed, so empty tiles have none to write or read.
class Keys {
 public:
  /// A tile's keys cost about as much as this many small triangles save by skipping the bins.
  static constexpr int triangles_per_tile = 160;
  /// With fewer to each tile of the image, a mesh can still be dense where it is. This many are worth looking.
  static constexpr int least_triangles_per_tile = 64;

  Keys(const kernels::Grid& grid, bool shared)
      : height_(grid.height),
        across_(cells_along(grid.width, shift)),
        states_(static_cast<std::size_t>(across_) * cells_along(grid.height, shift)) {
    // Rows a power of two apart would compete for one set of the cache.
    constexpr int padding = 8;
    const int pitch = across_ * side + padding;
    memory_ = allocate_host(sizeof(kernels::Key) * pitch * height_);
    image_ = {static_cast<kernels::Key*>(memory_.get()), pitch, shared};
  }

  [[nodiscard]] const kernels::KeyImage& image() const { return image_; }

  void reset() {
    for (std::atomic<State>& state : states_) state.store(State::unused, std::memory_order_relaxed);
  }

  void prepare(int first_pixel, int last_pixel) {
    for (int row = first_pixel >> 16 >> shift; row <= last_pixel >> 16 >> shift; ++row) {
      for (int column = (first_pixel & 0xffff) >> shift; column <= (last_pixel & 0xffff) >> shift; ++column) {
        prepare_tile(column * side, row * side);
      }
    }
  }

  /// The key at a tile's corner, or null if the tile has none.
  [[nodiscard]] const kernels::Key* of_tile(int left, int top) const {
    return states_[tile_at(left, top)].load(std::memory_order_relaxed) == State::ready ? at(left, top) : nullptr;
  }

 private:
  static constexpr int shift = kernels::cpu_tile_shift, side = kernels::cpu_tile_side;
  enum class State : std::uint8_t { unused, clearing, ready };

  [[nodiscard]] int tile_at(int left, int top) const { return (top >> shift) * across_ + (left >> shift); }
  [[nodiscard]] kernels::Key* at(int left, int top) const {
    return image_.keys + std::int64_t{top} * image_.pitch + left;
  }

  void prepare_tile(int left, int top) {
    std::atomic<State>& state = states_[tile_at(left, top)];
    State seen = state.load(std::memory_order_acquire);
    if (seen == State::unused && state.compare_exchange_strong(seen, State::clearing)) {
      for (int row = top; row < std::min(top + side, height_); ++row)
        std::memset(at(left, row), 0, side * sizeof(kernels::Key));
      state.store(State::ready, std::memory_order_release);
    }
    while (state.load(std::memory_order_acquire) != State::ready) std::this_thread::yield();
  }

  int height_, across_;
  std::vector<std::atomic<State>> states_;
  std::shared_ptr<void> memory_;
  kernels::KeyImage image_{};
};

/// Draws one image after another, each on `workers` threads.
class Drawing {
 public:
  Drawing(const RasterParams& params, const Cells& cells, int workers, bool streaming)
      : params_(params),
        cells_(cells),
        streaming_(streaming),
        solid_(workers),
        cutouts_(tests_alpha(params) ? workers : 0) {}

  void draw(int image, Range range) {
    constexpr int per_task = 4 * kernels::cpu_batch;
    const auto workers = static_cast<int>(solid_.size());
    const int across = cells_.levels[0].across, down = cells_along(params_.grid.height, kernels::cpu_tile_shift);
    has_keys_ = range.count / Keys::least_triangles_per_tile >= across * down;
    is_crowded_ = range.count / Keys::triangles_per_tile >= across * down;
    if (has_keys_ && !keys_) keys_.emplace(params_.grid, workers > 1);
    if (keys_) keys_->reset();
    for (Bins& bins : solid_) bins.reset(cells_, has_keys_ ? 0 : range.count / workers);
    for (Bins& bins : cutouts_) bins.reset(cells_, 0);
    pieces_.clear();
    cpu::parallel_for(divide_up(range.count, per_task), workers, [&](std::int64_t task, int worker) {
      const auto done = static_cast<int>(task * per_task);
      sort(image, {range.first + done, std::min(per_task, range.count - done)}, worker);
    });
    cpu::parallel_for(std::int64_t{across} * down, workers, [&](std::int64_t tile, int /*worker*/) {
      const int left = static_cast<int>(tile % across) * kernels::cpu_tile_side;
      const int top = static_cast<int>(tile / across) * kernels::cpu_tile_side;
      if (is_empty(left, top)) {
        clear_run(image, left, top);
      } else {
        draw_tile(image, left, top);
      }
    });
  }

 private:
  /// A few small triangles among larger ones do not, nor do thinly scattered ones.
  [[nodiscard]] bool repays_keys(const kernels::Survivors& found) const {
    if (found.small.count <= found.solid.count) return false;
    // Other batches will reach the same tiles, so this one need repay only a part.
    constexpr int per_tile = 4;
    const int span = found.small.last_of_all - found.small.first_of_all, shift = kernels::cpu_tile_shift;
    const int tiles = (((span & 0xffff) >> shift) + 1) * ((span >> 16 >> shift) + 1);
    return is_crowded_ || found.small.count >= per_tile * tiles;
  }

  void sort(int image, Range range, int worker) {
    kernels::Survivors found;
    for (int done = 0; done < range.count; done += kernels::cpu_batch) {
      const Range batch{range.first + done, std::min(kernels::cpu_batch, range.count - done)};
      kernels::cull_triangles.chosen()(params_, image, batch, has_keys_, found);
      if (keys_ && repays_keys(found)) {
        keys_->prepare(found.small.first_of_all, found.small.last_of_all);
        kernels::draw_into_keys.chosen()(params_, image, found.small, keys_->image());
      } else {
        solid_[worker].add(cells_, found.small);
      }
      solid_[worker].add(cells_, found.solid);
      if (found.cutouts.count > 0) cutouts_[worker].add(cells_, found.cutouts);
      for (int index = 0; index < found.clip_count; ++index) sort_clipped(image, found.to_clip[index], worker);
    }
  }

  void sort_clipped(int image, int triangle, int worker) {
    kernels::ClippedTriangle clipped;
    kernels::clip_pieces.chosen()(params_, image, triangle, clipped);
    Bins& bins = (clipped.cutout ? cutouts_ : solid_)[worker];
    for (int index = 0; index < clipped.count; ++index) {
      const std::scoped_lock lock(pieces_mutex_);
      const std::size_t number = pieces_.size() / kernels::PIECE_FLOATS;
      if (number > INT32_MAX) throw std::bad_alloc();
      pieces_.insert(pieces_.end(), std::begin(clipped.piece[index]), std::end(clipped.piece[index]));
      bins.add(cells_, -1 - static_cast<int>(number), clipped.first_pixel[index], clipped.last_pixel[index]);
    }
  }

  [[nodiscard]] const kernels::Key* keys_at(int left, int top) const {
    return keys_ ? keys_->of_tile(left, top) : nullptr;
  }

  [[nodiscard]] bool is_empty(int left, int top) const {
    return keys_at(left, top) == nullptr && std::ranges::all_of(cells_.levels, [&](const Cells::Level& level) {
             const auto lacks_cell = [cell = level.at(left, top)](const Bins& bins) { return bins.is_empty(cell); };
             return std::ranges::all_of(solid_, lacks_cell) && std::ranges::all_of(cutouts_, lacks_cell);
           });
  }

  /// Memory is written faster in long runs, so the first of several empty tiles side by side clears them all.
  void clear_run(int image, int left, int top) const {
    constexpr int side = kernels::cpu_tile_side, longest = 16 * side;
    const auto continues = [&](int at) { return at % longest != 0 && at < params_.grid.width; };
    if (continues(left) && is_empty(left - side, top)) return;
    int tiles = 1;
    while (continues(left + tiles * side) && is_empty(left + tiles * side, top)) ++tiles;
    kernels::resolve_empty.chosen()(params_, image, left, top, tiles, streaming_);
  }

  void draw_bins(std::span<const Bins> all_bins, kernels::DrawEntries* draw_entries, kernels::CpuTile& tile) const {
    constexpr int batch = 512;
    int entries[2 * batch], count = 0;
    const auto flush = [&] {
      std::fill_n(entries + count, kernels::widest_vector, 0);
      draw_entries(params_, entries, std::exchange(count, 0), pieces_.data(), tile);
    };
    for (const Cells::Level& level : cells_.levels) {
      for (const Bins& bins : all_bins) {
        bins.each_node(level.at(tile.left, tile.top), [&](const int* listed, int size) {
          std::copy_n(listed, size, entries + count);
          count += size;
          if (count >= batch) flush();
        });
      }
    }
    if (count > 0) flush();
  }

  void draw_tile(int image, int left, int top) const {
    kernels::CpuTile tile;
    tile.image = image;
    tile.left = left;
    tile.top = top;
    tile.untouched = true;
    tile.keys = keys_at(left, top);
    tile.key_pitch = keys_ ? keys_->image().pitch : 0;
    draw_bins(solid_, kernels::draw_entries.chosen(), tile);
    draw_bins(cutouts_, kernels::draw_cutouts.chosen(), tile);
    if (tile.untouched && tile.keys == nullptr) {
      kernels::resolve_empty.chosen()(params_, image, left, top, 1, streaming_);
    } else {
      kernels::resolve_tile.chosen()(params_, tile, streaming_);
    }
  }

  const RasterParams& params_;
  const Cells& cells_;
  bool streaming_;
  std::vector<Bins> solid_, cutouts_;  ///< One for each worker.
  std::optional<Keys> keys_;
  bool has_keys_ = false, is_crowded_ = false;
  HostVector<float> pieces_;
  std::mutex pieces_mutex_;
};

std::size_t output_bytes(const RasterParams& params) {
  const auto words = [](const void* output, std::size_t channels) { return output != nullptr ? channels : 0; };
  return sizeof(float) * params.grid.images * params.grid.elements *
         (words(params.triangle, 1) + words(params.barycentrics, 3) + words(params.depth, 1) +
          words(params.derivatives, 4) + words(params.packed, 4));
}

}  // namespace

void rasterize_on_cpu(const RasterParams& params, std::span<const Range> ranges) {
  const Cells cells(params.grid);
  const int threads = cpu::thread_count();
  const bool streaming = cpu::worth_streaming(output_bytes(params));
  // With images enough, each thread takes whole ones, and what it sorts is still in its cache when it draws.
  const int at_once = params.grid.images >= 4 * threads ? threads : 1;
  std::vector<std::unique_ptr<Drawing>> drawings(at_once);
  cpu::parallel_for(params.grid.images, at_once, [&](std::int64_t image, int worker) {
    if (!drawings[worker]) drawings[worker] = std::make_unique<Drawing>(params, cells, threads / at_once, streaming);
    drawings[worker]->draw(static_cast<int>(image), ranges.empty() ? Range{0, params.mesh.triangles} : ranges[image]);
  });
}

}  // namespace anyrast
