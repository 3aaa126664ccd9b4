#include <bit>

#include <stridewise/gpu/tiling/ranking.hpp>
#include <stridewise/gpu/tiling/tiling.hpp>

namespace stridewise::gpu {
namespace {

using namespace lowering;

constexpr Int most_tile_bytes = 32 << 10;
constexpr Int most_accesses = 4096;
/// What a block costs beyond its bytes, in bytes.
constexpr double block_overhead = 1024;

/// The axes that can lengthen a run of either side.
Axes worth_tiling(const TiledSpace& space) {
  constexpr Int long_run = 1024;
  Axes axes;
  for (const Operand operand : {left, result}) {
    Int run = 1;
    for (const std::size_t axis : space.in_order_of(operand, space.all)) {
      if (std::ranges::count(axes, axis) == 0) axes.push_back(axis);
      run *= space.loops[axis].extent;
      if (run >= long_run) break;
    }
  }
  return axes;
}

Tile choose_tile(const TiledSpace& space, std::size_t choice) {
  const Int element_bytes = space.element_bytes[result];
  Ranking<std::uint64_t, Tile> ranking;
  for (const Tile& tile : space.tiles_along(worth_tiling(space), most_tile_bytes / element_bytes)) {
    const Int elements = points(tile, space.all);
    const Int accesses = elements / std::min(space.width(left, tile), space.width(result, tile));
    if (accesses > most_accesses) continue;
    const double blocks = space.tile_count(tile, space.all);
    const double bytes = real(elements * element_bytes);
    const double requests = space.inefficiency(left, tile) + 1.5 * space.inefficiency(result, tile);
    const double moving = space.tensor_bytes[result] * (requests / 4 + 4 * space.split_sectors(result, tile));
    // Blocks that are few, or so large that few fit a multiprocessor, hide the latency of memory badly.
    const double starting = std::max(blocks, 4 * multiprocessors) * (block_overhead + bytes / 2 + bytes * bytes / 2e5);
    ranking.offer(std::bit_ceil(static_cast<std::uint64_t>(elements)), moving + starting + blocks * real(accesses),
                  tile);
  }
  return ranking.at(choice);
}

}  // namespace

Kernel tiled_copy(const TypedNest& typed, std::size_t choice) {
  const TiledSpace space(typed);
  const Tile tile = choose_tile(space, choice);
  Shape<Int> shared_strides(tile.size());
  number_points(shared_strides, tile, space.in_order_of(left, space.all), 1);
  kernels::TiledCopy copy{.space = space.describe(tile),
                          .source = space.walk(left, tile, space.all, shared_strides),
                          .destination = space.walk(result, tile, space.all, shared_strides)};
  copy.threads = std::max(copy.source.vectors, copy.destination.vectors) > 512 ? 256 : 128;

  Ranking<Int, Int> swizzles;
  for (const Int shift : {0, 7, 8, 9, 10, 11, 12}) {
    copy.source.swizzle = copy.destination.swizzle = shift;
    swizzles.offer(shift, real(bank_cycles(copy.space, copy.source) + bank_cycles(copy.space, copy.destination)),
                   shift);
  }
  copy.source.swizzle = copy.destination.swizzle = swizzles.at(0);
  return {copy, static_cast<Int>(space.tile_count(tile, space.all)), copy.threads,
          round_up(points(tile, space.all) * space.element_bytes[result], 128), space.needs_wide_offsets(tile)};
}

}  // namespace stridewise::gpu
