#include "ops/maps.h"

#include <set>

#include "anyrast/limits.h"
#include "anyrast/texture.h"
#include "ops/images.h"
#include "ops/pyramid.h"

namespace anyrast {

DECLARE_LANE_KERNEL("texture/byte_kernels.h", widen_bytes, ByteMipParams)
DECLARE_LANE_KERNEL("texture/byte_kernels.h", downsample_bytes, ByteMipParams)
DECLARE_LANE_KERNEL("texture/map_kernels.h", look_up_map, MapParams)
DECLARE_LANE_KERNEL("texture/map_kernels.h", look_up_map_backward, MapParams)

namespace {

using namespace kernels;  // NOLINT(google-build-using-namespace): for the words of a record

const int* record_of(const MapFields& maps, std::int64_t map) { return maps.host_records.as<int>() + map * MAP_WORDS; }

Pyramid pyramid_of(const int* record) {
  Pyramid pyramid{};
  pyramid.batch = pyramid.faces = 1;
  pyramid.height = record[MAP_HEIGHT];
  pyramid.width = record[MAP_WIDTH];
  pyramid.channels = std::max(record[MAP_CHANNELS], 1);
  pyramid.levels = record[MAP_LAST_LEVEL];
  pyramid.texels_start = record[MAP_START];
  pyramid.mips_start = record[MAP_MIPS_START];
  return pyramid;
}

std::int64_t size_of(const Array& pool) { return pool ? pool.shape.elements() : 0; }

bool is_valid(const MapFields& maps, const int* record) {
  const Pyramid pyramid = pyramid_of(record);
  const int channels = record[MAP_CHANNELS];
  const int boundary = record[MAP_BOUNDARY];
  if (std::max(boundary_along_u(boundary), boundary_along_v(boundary)) > BOUNDARY_MIRROR) return false;
  if (channels < 0 || channels == 2 || channels > 4 || std::min(pyramid.width, pyramid.height) < 1 ||
      std::max(pyramid.width, pyramid.height) > limits::texture_side || pyramid.levels < 0 ||
      pyramid.levels > mip_levels(pyramid.height, pyramid.width)) {
    return false;
  }
  // A GPU loads four channels at once.
  const auto fits = [&](std::int64_t start, std::int64_t size, std::int64_t pool) {
    return start >= 0 && start + size <= pool && (channels != 4 || start % 4 == 0);
  };
  return fits(pyramid.texels_start, mip_texels(pyramid.width, pyramid.height, 0) * pyramid.channels,
              channels == 0 ? size_of(maps.bytes) : size_of(maps.texels)) &&
         fits(pyramid.mips_start, pyramid.mips_size(), channels == 0 ? size_of(maps.bytes) : (*maps.mips_size).value);
}

/// Those of the float pictures, each once however many maps share it.
std::vector<Pyramid> float_pyramids(const MapFields& maps) {
  std::vector<Pyramid> pyramids;
  std::set<int> seen;
  for (std::int64_t map = 0; map < maps.count(); ++map) {
    const int* record = record_of(maps, map);
    if (record[MAP_CHANNELS] > 0 && seen.insert(record[MAP_START]).second) pyramids.push_back(pyramid_of(record));
  }
  return pyramids;
}

/// An 8-bit picture as words of RGBA, followed by its mips.
struct PackPicture final : Operation {
  Input<std::uint8_t> picture{this, "picture"};
  Option<bool> is_color{this, "is_color"};
  Option<Size> max_level{this, "max_level"};
  Output<int> levels{this, "levels"};
  Pyramid pyramid{};

  PackPicture() : Operation("pack_picture") {}

  void plan() override {
    if (picture.shape.rank() != 3 || picture.shape[2] < 1 || picture.shape[2] > 4) {
      refuse("picture must have shape [h, w, 1 to 4], not ", picture.shape);
    }
    pyramid = {picture, (*max_level).value, false};
    const Size size = picture.side(0) * picture.side(1) + traced_mips_size(picture, *max_level) / picture.side(2);
    check_limit("texels in a picture and its mips", size.value, limits::map_pool);
    levels.plan({size});
  }

  void run(Job& job) override {
    ByteMipParams step{.picture = picture.read(job),
                       .levels = levels.write(job),
                       .grid = Job::image_grid(1, pyramid.height, pyramid.width),
                       .picture_channels = pyramid.channels,
                       .is_color = *is_color ? 1 : 0};
    job.launch(widen_bytes, step);
    for (int level = 1; level <= pyramid.levels; ++level) {
      step.fine_start = step.coarse_start;
      step.coarse_start += step.grid.elements;
      std::tie(step.width, step.height) = std::tie(step.grid.width, step.grid.height);
      step.grid = Job::image_grid(1, mip_side(step.height, 1), mip_side(step.width, 1));
      job.launch(downsample_bytes, step);
    }
  }
};

/// One map's RGBA at each pixel, and on request the alpha that a cut-out is tested by.
struct SampleMap final : Operation {
  Input<float> uv{this, "uv", differentiable};
  Input<float> derivatives{this, "derivatives", optional | differentiable};
  MapFields maps{this};
  Option<Size> map{this, "map"};
  Option<bool> with_alpha{this, "with_alpha"};
  Output<float> value{this, "value", differentiable};
  Output<float> alpha{this, "alpha", optional};
  Images images;

  SampleMap() : Operation("sample_map") {}

  void plan() override {
    maps.plan();
    if ((*map).value < 0 || (*map).value >= maps.count()) refuse("there is no map ", (*map).value);
    images = Images::of_channels(uv);
    uv.require_shape(images.with_channels(2));
    if (derivatives) derivatives.require_shape(images.with_channels(4));
    value.plan(images.with_channels(4));
    alpha.plan(images.shape(), *with_alpha);
  }

  MapParams read_inputs(Job& job, const MapPools& pools) const {
    return {.maps = pools,
            .uv = uv.read(job),
            .derivatives = derivatives.read(job),
            .grid = images.flat_grid(job),
            .filter = maps.filter(),
            .map = static_cast<int>((*map).value)};
  }

  void run(Job& job) override {
    MapParams params = read_inputs(job, maps.read(job));
    params.value = value.write(job);
    params.alpha = alpha.write(job);
    job.launch(look_up_map, params);
  }

  void run_backward(Job& job) override {
    MapParams params = read_inputs(job, maps.read_with_grads(job));
    params.grad_value = value.read_grad(job);
    if (uv.needs_grad || derivatives.needs_grad) {
      params.grad_uv = uv.write_grad(job);
      if (derivatives) params.grad_derivatives = derivatives.write_grad(job);
    }
    job.launch(look_up_map_backward, params);
    maps.fold(job, params.maps);
  }
};

const Registration<PackPicture> pack_registration;
const Registration<SampleMap> sample_registration;

}  // namespace

MapFields::MapFields(Operation* owner)
    : records(owner, "map_records", Operation::optional | Operation::saved),
      host_records(owner, "host_map_records", Operation::optional | Operation::saved | Operation::on_host),
      bytes(owner, "map_bytes", Operation::optional | Operation::saved),
      texels(owner, "map_texels", Operation::optional | Operation::differentiable),
      mips_size(owner, "map_mips_size"),
      mipmaps(owner, "mipmaps"),
      anisotropy(owner, "anisotropy", 1),
      mips(owner, "map_mips", Operation::optional | Operation::saved) {}

void MapFields::plan() {
  const Operation& operation = records.operation;
  check_anisotropy(operation, (*anisotropy).value);
  if (!records) return;
  if (records.shape.rank() != 2) operation.refuse("map_records must have two axes, not shape ", records.shape);
  records.require_shape({count(), MAP_WORDS});
  host_records.require_shape(records.shape);
  operation.check_limit("maps", count(), limits::images);
  operation.check_limit("texels in 8-bit maps and their mips", size_of(bytes), limits::map_pool);
  operation.check_limit("floats in maps", std::max(size_of(texels), (*mips_size).value), limits::map_pool);
  if (texels && *mips_size > 0) mips.plan({*mips_size});
}

MapFilter MapFields::filter() const {
  const auto all_have = [&](int word, int value, int bits = -1) {
    for (std::int64_t map = 0; map < count(); ++map) {
      if ((record_of(*this, map)[word] & bits) != value) return false;
    }
    return true;
  };
  const bool plain = all_have(MAP_BOUNDARY, BOUNDARY_WRAP) && all_have(MAP_FLAGS, 0, MAP_PIXELATED | MAP_TRANSFORMED);
  const int kind = all_have(MAP_CHANNELS, 0) ? BYTE_MAPS : all_have(MAP_CHANNELS, 3) ? RGB_MAPS : ANY_MAPS;
  return {*mipmaps ? 1 : 0, static_cast<int>((*anisotropy).value), kind, plain ? 1 : 0};
}

MapPools MapFields::read(Job& job) {
  for (std::int64_t map = 0; map < count(); ++map) {
    if (!is_valid(*this, record_of(*this, map))) job.refuse("the record of map ", map, " is not valid");
  }
  MapPools pools{records.read(job), bytes.read(job), texels.read(job)};
  if (!mips.planned) return pools;
  if (mips) {
    pools.mips = mips.read(job);
    return pools;
  }
  float* built = mips.write(job);
  for (const Pyramid& pyramid : float_pyramids(*this)) pyramid.build(job, pools.texels, built);
  pools.mips = built;
  return pools;
}

MapPools MapFields::read_with_grads(Job& job) {
  MapPools pools = read(job);
  if (!texels || !texels.needs_grad) return pools;
  pools.grad_texels = texels.sum_grad(job);
  if (mips.planned) pools.grad_mips = job.scratch_sum((*mips_size).value);
  return pools;
}

void MapFields::fold(Job& job, const MapPools& pools) const {
  if (pools.grad_mips == nullptr) return;
  for (const Pyramid& pyramid : float_pyramids(*this)) pyramid.fold(job, pools.grad_texels, pools.grad_mips);
}

Array pack_picture(const Array& picture, bool is_color, int max_level, const Context& context) {
  PackPicture call;
  std::tie(call.picture, call.is_color, call.max_level) = std::tie(picture, is_color, max_level);
  call.forward(context);
  return call.levels;
}

MapResults sample_map(const MapCall& given, const Context& context) {
  SampleMap call;
  std::tie(call.uv, call.derivatives, call.value.grad) = std::tie(given.uv, given.derivatives, given.gradient);
  MapFields& maps = call.maps;
  std::tie(maps.records, maps.host_records) = std::tie(given.record, given.record);
  std::tie(maps.bytes, maps.texels) = std::tie(given.bytes, given.texels);
  std::tie(maps.mips_size, maps.anisotropy) = std::tie(given.mips_size, given.anisotropy);
  maps.mipmaps = static_cast<bool>(given.derivatives);
  call.with_alpha = given.with_alpha;
  if (given.gradient) {
    maps.texels.needs_grad = given.to_texels;
    call.uv.needs_grad = call.derivatives.needs_grad = given.to_lookups;
    call.backward(context);
  } else {
    call.forward(context);
  }
  return {call.value, call.alpha, maps.texels.grad, call.uv.grad, call.derivatives.grad};
}

}  // namespace anyrast
