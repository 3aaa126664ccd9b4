#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <set>

#include <stridewise/gpu/tiling/tiling.hpp>
#include <stridewise/lowering/planner/loops.hpp>

namespace stridewise::gpu {

using namespace lowering;

constexpr Int line_bytes = 128;
constexpr Int sector_bytes = 32;

TiledSpace::TiledSpace(const TypedNest& typed) : loops(all_loops(typed.nest)) {
  for (const Operand operand : all_operands) {
    element_bytes[operand] = info(operand == result ? typed.results : typed.inputs).bytes;
    widths_[operand] = vector_width(typed.nest, operand, element_bytes[operand], typed.alignment);
    tensor_bytes[operand] = typed.nest.copy && operand == right ? 0 : real(element_bytes[operand]);
    for (const Loop& loop : loops) tensor_bytes[operand] *= loop.strides[operand] == 0 ? 1 : real(loop.extent);
  }
  // Blocks that run at the same time should share the data, or at least the pages, of the large tensors.
  const auto distance = [&](const Loop& loop) {
    Int least = std::numeric_limits<Int>::max();
    for (const Operand operand : all_operands) {
      // Writes matter more: a sector that leaves the cache half written must first be read.
      if (!is_small(operand)) least = std::min(least, std::abs(loop.strides[operand]) * (operand == result ? 1 : 2));
    }
    return least;
  };
  const auto first_summed = loops.begin() + std::ssize(typed.nest.kept);
  std::ranges::stable_sort(loops.begin(), first_summed, {}, distance);
  const Operand larger = tensor_bytes[left] >= tensor_bytes[right] ? left : right;
  std::ranges::stable_sort(first_summed, loops.end(), {},
                           [&](const Loop& loop) { return std::abs(loop.strides[larger]); });
  for (std::size_t axis = 0; axis < loops.size(); ++axis) {
    all.push_back(axis);
    (axis < typed.nest.kept.size() ? kept : summed).push_back(axis);
  }
  for (const Operand operand : all_operands) orders_[operand] = in_order_of(operand, all);
}

Axes TiledSpace::in_order_of(Operand operand, Axes among) const {
  std::ranges::stable_sort(among, {}, [&](std::size_t axis) {
    return std::pair(loops[axis].strides[operand] == 0, std::abs(loops[axis].strides[operand]));
  });
  return among;
}

std::vector<Tile> TiledSpace::tiles_along(const Axes& among, Int most_points) const {
  std::vector<Tile> tiles{Tile(loops.size(), 1)};
  for (const std::size_t axis : among) {
    const Int extent = loops[axis].extent;
    Int multiple = 1;
    for (const Operand operand : all_operands) {
      if (orders_[operand][0] == axis) multiple = std::max(multiple, widths_[operand]);
    }
    std::vector<Tile> extended;
    for (Int length = 1; length <= std::min(extent, most_points); ++length) {
      const auto bits = static_cast<std::uint64_t>(length);
      const bool round = (bits >> std::countr_zero(bits)) <= 3 && 4 * round_up(extent, length) <= 5 * extent;
      const bool divides = extent % length == 0 && (length <= 128 || 2 * length >= extent);
      if (length > 1 && (length % multiple != 0 || !(round || divides))) continue;
      for (const Tile& tile : tiles) {
        if (points(tile, among) * length > most_points) continue;
        extended.push_back(tile);
        extended.back()[axis] = length;
      }
    }
    tiles = std::move(extended);
  }
  return tiles;
}

double TiledSpace::tile_count(const Tile& tile, const Axes& among) const {
  double tiles = 1;
  for (const std::size_t axis : among) tiles *= real(ceil_div(loops[axis].extent, tile[axis]));
  return tiles;
}

Int TiledSpace::width(Operand operand, const Tile& tile) const {
  return std::gcd(widths_[operand], tile[orders_[operand][0]]);
}

TiledSpace::Run TiledSpace::run(Operand operand, const Tile& tile) const {
  Int length = 1;
  Int alignment = line_bytes;
  bool growing = true;
  for (const std::size_t axis : orders_[operand]) {
    const Int stride = std::abs(loops[axis].strides[operand]);
    const bool continues_run = growing && stride == length;
    if (continues_run) length *= std::min(tile[axis], loops[axis].extent);
    growing = continues_run && tile[axis] >= loops[axis].extent;
    if (!growing) alignment = std::gcd(alignment, continues_run ? length : stride);
  }
  return {length * element_bytes[operand], std::min(alignment * element_bytes[operand], line_bytes)};
}

double TiledSpace::inefficiency(Operand operand, const Tile& tile) const {
  const auto [bytes, alignment] = run(operand, tile);
  return real(round_up(bytes, alignment) + line_bytes - alignment) / real(bytes);
}

double TiledSpace::split_sectors(Operand operand, const Tile& tile) const {
  const auto [bytes, alignment] = run(operand, tile);
  return std::gcd(bytes, alignment) >= sector_bytes ? 0 : std::min(1.0, real(sector_bytes) / real(bytes));
}

bool TiledSpace::is_small(Operand operand) const { return 8 * tensor_bytes[operand] < std::ranges::max(tensor_bytes); }

kernels::Walk TiledSpace::walk(Operand operand, const Tile& tile, const Axes& among,
                               const Shape<Int>& shared_strides) const {
  kernels::Walk walk{.operand = static_cast<Int>(operand),
                     .element_bytes = element_bytes[operand],
                     .vectors = 1,
                     .reused = is_small(operand)};
  walk.legs[0] = {0, 1, 1, 1};
  for (const std::size_t axis : in_order_of(operand, among)) {
    if (tile[axis] == 1) continue;
    const Int step = walk.rank == 0 ? width(operand, tile) : 1;
    walk.legs[walk.rank++] = {static_cast<Int>(axis), tile[axis] / step, step, shared_strides[axis]};
    walk.vectors *= tile[axis] / step;
  }
  return walk;
}

kernels::Side TiledSpace::side(Operand input, const Tile& tile, const Axes& point_axes, const Axes& term_axes,
                               Int padded_points, bool terms_inside) const {
  kernels::Side side{.points = points(tile, point_axes),
                     .pitch = pitch_for(terms_inside ? points(tile, term_axes) : padded_points),
                     .terms_inside = terms_inside};
  Shape<Int> strides(tile.size());
  number_points(strides, tile, point_axes, terms_inside ? side.pitch / 2 : 1);
  number_points(strides, tile, term_axes, terms_inside ? 1 : side.pitch / 2);
  Axes axes = point_axes;
  for (const std::size_t axis : term_axes) axes.push_back(axis);
  side.load = walk(input, tile, axes, strides);
  return side;
}

kernels::Space TiledSpace::describe(const Tile& tile) const {
  kernels::Space space{.rank = std::ssize(loops)};
  for (const std::size_t axis : all) space.axes[axis] = axis_of(loops[axis], tile[axis]);
  return space;
}

bool TiledSpace::needs_wide_offsets(const Tile& tile) const {
  return std::ranges::any_of(all_operands, [&](Operand operand) {
    double farthest = 0;
    for (const std::size_t axis : all) {
      const Int reached = round_up(loops[axis].extent, tile[axis]);
      farthest += real(reached) * std::abs(real(loops[axis].strides[operand]));
    }
    return farthest >= std::numeric_limits<int>::max();
  });
}

Int points(const Tile& tile, const Axes& among) {
  Int product = 1;
  for (const std::size_t axis : among) product *= tile[axis];
  return product;
}

void number_points(Shape<Int>& strides, const Tile& tile, const Axes& order, Int unit) {
  for (const std::size_t axis : order) strides[axis] = std::exchange(unit, unit * tile[axis]);
}

Int bank_cycles(const std::function<unsigned(unsigned)>& place, Int bytes) {
  constexpr unsigned banks = 32;
  const auto words = static_cast<unsigned>(ceil_div(bytes, 4));
  Int cycles = 0;
  // Lanes are served in groups that ask for 128 bytes together.
  for (unsigned first = 0; first < 32; first += 32 / words) {
    std::set<unsigned> wanted;
    for (unsigned lane = first; lane < first + 32 / words; ++lane) wanted.insert(place(lane) / 4);
    std::array<Int, banks> load{};
    for (const unsigned word : wanted) ++load.at(word % banks);
    cycles += std::ranges::max(load);
  }
  return cycles;
}

Int bank_cycles(const kernels::Space& space, const kernels::Walk& walk) {
  constexpr unsigned warps = 8;
  const bool whole = kernels::stays_whole(walk);
  Int cycles = 0;
  for (unsigned warp = 0; warp < warps; ++warp) {
    const auto place = [&](unsigned lane) {
      const auto number = static_cast<unsigned>((warp * 32 + lane) % walk.vectors);
      return kernels::element_place(walk, kernels::visit<Int>(space, walk, {}, number).shared, 0);
    };
    cycles += whole ? bank_cycles(place, kernels::vector_bytes(walk))
                    : bank_cycles(place, walk.element_bytes) * walk.legs[0].step;
  }
  return cycles * ceil_div(walk.vectors, 32) / warps;
}

}  // namespace stridewise::gpu
