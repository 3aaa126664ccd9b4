#include <bit>
#include <cmath>
#include <optional>

#include <stridewise/gpu/tiling/ranking.hpp>
#include <stridewise/gpu/tiling/tiling.hpp>
#include <stridewise/lowering/planner/cost.hpp>

namespace stridewise::gpu {
namespace {

using namespace lowering;
using kernels::fragment_columns;
using kernels::fragment_rows;
using kernels::fragment_terms;

constexpr Int most_side_points = 512;
constexpr Int most_terms = 128;
/// What every card from sm_80 on can give a block.
constexpr Int most_shared_bytes = 96 << 10;
constexpr Int most_accesses_a_thread = 64;

/// Cycles of a multiprocessor, fitted to an H100.
namespace fitted {
constexpr double read_line = 4;      ///< A request to the second-level cache
constexpr double reused_line = 1.1;  ///< One that the first level may answer
constexpr double written_line = 2.2;
constexpr double split_sector = 1.1;    ///< A sector that is written in part
constexpr double half_sector = 3.9;     ///< More, where all of them are
constexpr double memory_line = 7.6;     ///< 128 bytes of the card's memory
constexpr double product = 0.68;        ///< One `mma`
constexpr double block_load = 3;        ///< One `ldmatrix`
constexpr double access = 5;            ///< A warp's load or store, with its index arithmetic
constexpr double narrow_load = 1.6;     ///< A factor on that, for a load through registers
constexpr double scatter = 1;           ///< Accesses for each element of a vector that is taken apart
constexpr double paired_staging = 2.1;  ///< 32 sums
constexpr double single_staging = 4.9;
constexpr double warp_start = 12;
constexpr double warp_step = 2.1;    ///< For each tile of terms
constexpr double first_wait = 5000;  ///< From a block's start to its first data
constexpr double later_wait = 340;   ///< For each further tile of terms
constexpr double narrow_wait = 860;  ///< For each round of loads through registers
constexpr double serial = 3.4;       ///< How much slower one warp is alone
}  // namespace fitted

/// How a block's warps divide a tile.
struct Warps {
  Int along_rows, along_columns;
  Int row_fragments, column_fragments;
  Int passes;

  [[nodiscard]] Int count() const { return along_rows * along_columns; }
  [[nodiscard]] Int rows() const { return passes * along_rows * row_fragments * fragment_rows; }
  [[nodiscard]] Int columns() const { return along_columns * column_fragments * fragment_columns; }
  /// A block's instructions for one fragment of terms: to multiply, and to load from shared memory.
  [[nodiscard]] double multiplying() const { return real(count() * passes * row_fragments * column_fragments); }
  [[nodiscard]] double loading() const {
    return real(count() * passes * (row_fragments + ceil_div(column_fragments, 2)));
  }
};

std::optional<Warps> divide_among(Int warps, Int rows, Int columns, bool in_passes) {
  // A fragment of sums takes 4 registers.
  const Int most_fragments = in_passes ? 16 : 32;
  std::optional<Warps> best;
  for (Int along_rows = warps; along_rows >= 1; along_rows /= 2) {
    const Int column_fragments = ceil_div(columns, fragment_columns * (warps / along_rows));
    const Int row_fragments = ceil_div(rows, fragment_rows * along_rows);
    if (column_fragments > kernels::max_column_fragments) continue;
    const Int passes =
        ceil_div(row_fragments, std::min<Int>(kernels::max_row_fragments, most_fragments / column_fragments));
    if (passes > 1 && !in_passes) continue;
    const Warps option{along_rows, warps / along_rows, ceil_div(row_fragments, passes), column_fragments, passes};
    if (!best || option.multiplying() + option.loading() < best->multiplying() + best->loading()) best = option;
  }
  return best;
}

struct Choice {
  Operand row_input;
  Tile tile;
  Warps warps;
};

class Tiler {
 public:
  explicit Tiler(const TypedNest& typed) : typed_(typed), space_(typed) {
    for (const std::size_t axis : space_.in_order_of(result, space_.kept)) {
      const auto [a, b, c] = space_.loops[axis].strides;
      if (a == 0 || b == 0) sides_[b == 0 ? left : right].push_back(axis);
    }
    for (const Operand input : {left, right}) {
      Axes& side = sides_[input];
      const auto fastest = std::ranges::find(side, space_.in_order_of(input, space_.all)[0]);
      terms_inside_[input] = fastest == side.end();
      if (fastest != side.end()) std::rotate(side.begin(), fastest, fastest + 1);
    }
    const Operand larger = space_.tensor_bytes[left] >= space_.tensor_bytes[right] ? left : right;
    term_order_ = space_.in_order_of(terms_inside_[larger] ? larger : other(larger), space_.summed);
  }

  [[nodiscard]] Choice choose(std::size_t place) const {
    Ranking<std::array<std::uint64_t, 3>, Choice> ranking;
    const std::array side_tiles{promising_tiles(left), promising_tiles(right)};
    for (Tile tile : term_tiles()) {
      for (const Tile& left_tile : side_tiles[left]) {
        for (const Tile& right_tile : side_tiles[right]) {
          for (const std::size_t axis : space_.kept) tile[axis] = left_tile[axis] * right_tile[axis];
          offer(ranking, tile);
        }
      }
    }
    return ranking.at(place);
  }

  [[nodiscard]] Kernel describe(const Choice& choice) const {
    const Tile& tile = choice.tile;
    const Warps& warps = choice.warps;
    kernels::TiledContraction tiling{.bfloat = typed_.inputs == DType::bf16,
                                     .result_bfloat = typed_.results == DType::bf16,
                                     .kept_rank = std::ssize(space_.kept),
                                     .terms = points(tile, space_.summed),
                                     .term_tiles = term_tile_count(tile),
                                     .stages = stages(choice),
                                     .stage_bytes = stage_bytes(choice),
                                     .passes = warps.passes,
                                     .space = space_.describe(tile)};
    tiling.staging_start = tiling.term_tiles == 1 ? tiling.stage_bytes : 0;
    tiling.paired = paired(choice);
    tiling.rows = side(choice.row_input, tile, warps.rows());
    tiling.rows.warps = warps.along_rows;
    tiling.rows.fragments = warps.row_fragments;
    tiling.columns = side(other(choice.row_input), tile, warps.columns());
    tiling.columns.warps = warps.along_columns;
    tiling.columns.fragments = warps.column_fragments;
    tiling.columns.start = matrix_bytes(choice.row_input, tile, warps.rows());
    const Int staged = arrange_staging(tiling, choice);
    return {tiling, static_cast<Int>(space_.tile_count(tile, space_.kept)), kernels::threads_of(tiling),
            std::max(tiling.stages * tiling.stage_bytes, tiling.staging_start + staged),
            space_.needs_wide_offsets(tile)};
  }

 private:
  static Operand other(Operand input) { return input == left ? right : left; }

  [[nodiscard]] Int term_tile_count(const Tile& tile) const {
    return static_cast<Int>(space_.tile_count(tile, space_.summed));
  }

  /// For each number of points, the tiles that are best for the input, for the result, and for both.
  [[nodiscard]] std::vector<Tile> promising_tiles(Operand input) const {
    Ranking<std::pair<Int, int>, Tile> ranking;
    for (const Tile& tile : space_.tiles_along(sides_[input], most_side_points)) {
      const Int size = points(tile, sides_[input]);
      const double waste = space_.tile_count(tile, sides_[input]);
      Tile widened = tile;
      for (const Axes* axes : {&sides_[other(input)], &space_.summed}) {
        for (const std::size_t axis : *axes) widened[axis] = space_.loops[axis].extent;
      }
      const double reading = space_.inefficiency(input, widened);
      const double writing = space_.inefficiency(result, widened);
      ranking.offer({size, 0}, waste * (reading + writing / 8), tile);
      ranking.offer({size, 1}, waste * (reading / 8 + writing), tile);
      ranking.offer({size, 2}, waste * (reading + writing), tile);
    }
    std::vector<Tile> tiles = ranking.options();
    std::ranges::sort(tiles);
    tiles.erase(std::unique(tiles.begin(), tiles.end()), tiles.end());
    return tiles;
  }

  /// The best for each size. Each reaches past the end of its last axis as far as whole fragments need.
  [[nodiscard]] std::vector<Tile> term_tiles() const {
    Ranking<std::uint64_t, Tile> ranking;
    for (Tile tile : space_.tiles_along(term_order_, most_terms)) {
      std::size_t last = term_order_[0];
      for (const std::size_t axis : term_order_) last = tile[axis] > 1 ? axis : last;
      while (points(tile, term_order_) % fragment_terms != 0) ++tile[last];
      const Int terms = points(tile, term_order_);
      if (terms > most_terms) continue;
      const double cost =
          space_.tile_count(tile, term_order_) * real(terms + 8) *
          (space_.inefficiency(left, whole_sides(tile)) + space_.inefficiency(right, whole_sides(tile)));
      ranking.offer(std::bit_ceil(static_cast<std::uint64_t>(terms)), cost, tile);
    }
    return ranking.options();
  }

  [[nodiscard]] Tile whole_sides(Tile tile) const {
    for (const Operand input : {left, right}) {
      for (const std::size_t axis : sides_[input]) tile[axis] = space_.loops[axis].extent;
    }
    return tile;
  }

  [[nodiscard]] Int matrix_bytes(Operand input, const Tile& tile, Int padded_points) const {
    const Int terms = points(tile, space_.summed);
    return terms_inside_[input] ? padded_points * pitch_for(terms) : terms * pitch_for(padded_points);
  }

  [[nodiscard]] Int stage_bytes(const Choice& choice) const {
    return matrix_bytes(choice.row_input, choice.tile, choice.warps.rows()) +
           matrix_bytes(other(choice.row_input), choice.tile, choice.warps.columns());
  }

  [[nodiscard]] Int stages(const Choice& choice) const {
    const Int tiles = term_tile_count(choice.tile);
    return std::min(tiles, tiles > 3 && stage_bytes(choice) <= (12 << 10) ? Int{4} : Int{3});
  }

  /// Whether an input's vectors run along a summed axis that is not the first of the tile's terms.
  [[nodiscard]] bool is_scattered(Operand input, const Tile& tile) const {
    const auto first = std::ranges::find_if(term_order_, [&](std::size_t axis) { return tile[axis] > 1; });
    return terms_inside_[input] && space_.width(input, tile) > 1 && space_.loops[*first].strides[input] != 1;
  }

  [[nodiscard]] bool paired(const Choice& choice) const {
    for (const std::size_t axis : sides_[other(choice.row_input)]) {
      if (choice.tile[axis] > 1)
        return space_.loops[axis].strides[result] == 1 && space_.width(result, choice.tile) > 1;
    }
    return false;
  }

  template <class Choices>
  void offer(Choices& ranking, const Tile& tile) const {
    for (const Operand row_input : {left, right}) {
      const Int rows = points(tile, sides_[row_input]);
      const Int columns = points(tile, sides_[other(row_input)]);
      for (const Int count : {2, 4, 8}) {
        const std::optional<Warps> warps = divide_among(count, rows, columns, term_tile_count(tile) == 1);
        if (!warps) continue;
        const Choice choice{row_input, tile, *warps};
        const double cost = cycles(choice);
        if (std::isinf(cost)) continue;
        const auto size_class = [](Int size) { return std::bit_ceil(static_cast<std::uint64_t>(size)); };
        ranking.offer({size_class(rows * columns), size_class(points(tile, space_.summed)), size_class(count)}, cost,
                      choice);
      }
    }
  }

  /// The model: each multiprocessor is bound by its busiest unit, or by the latency that its resident blocks leave
  /// bare.
  [[nodiscard]] double cycles(const Choice& choice) const {
    const auto& [row_input, tile, warps] = choice;
    const Int terms = points(tile, space_.summed);
    const double term_tiles = space_.tile_count(tile, space_.summed);
    const Int outputs = points(tile, space_.kept);
    const Int staged = outputs * space_.element_bytes[result] * 9 / 8;
    const Int shared =
        term_tiles == 1 ? stage_bytes(choice) + staged : std::max(stages(choice) * stage_bytes(choice), staged);
    const Int threads = 32 * warps.count();

    double in_cache = 0;
    double in_memory = 0;
    double accesses = 0;
    double waiting =
        fitted::first_wait + (term_tiles - 1) * fitted::later_wait / real(std::max<Int>(stages(choice) - 1, 1));
    for (const Operand operand : all_operands) {
      const Int elements = operand == result ? outputs : points(tile, sides_[operand]) * terms;
      const Int vectors = elements / space_.width(operand, tile);
      if (vectors > most_accesses_a_thread * threads || shared > most_shared_bytes) return INFINITY;
      const double times = operand == result ? 1 : term_tiles;
      const double lines = real(operand == result ? elements : elements / terms * count(typed_.nest.summed)) *
                           real(space_.element_bytes[operand]) / 128;
      const double each = operand == result          ? fitted::written_line
                          : space_.is_small(operand) ? fitted::reused_line
                                                     : fitted::read_line;
      in_cache += lines * space_.inefficiency(operand, tile) * each;
      const double split = operand == result ? space_.split_sectors(result, tile) : 0;
      in_cache += 4 * lines * split * (fitted::split_sector + split * fitted::half_sector);
      in_memory += space_.tensor_bytes[operand] / 128 * fitted::memory_line / multiprocessors;
      // Such loads pass through registers, so they do not overlap the products.
      const bool scattered = operand != result && is_scattered(operand, tile);
      const bool narrow = operand != result && (scattered || vectors == elements);
      if (scattered) accesses += times * real(elements) / 32 * fitted::scatter;
      if (narrow) waiting += times * fitted::narrow_wait * real(ceil_div(vectors, 8 * threads));
      accesses += times * real(round_up(vectors, threads)) / 32 * (narrow ? fitted::narrow_load : 1);
    }
    const double steps = term_tiles * real(terms / fragment_terms);
    const double staging =
        real(warps.rows() * warps.columns()) / 32 * (paired(choice) ? fitted::paired_staging : fitted::single_staging);
    const double multiplying = steps * warps.multiplying() * fitted::product;
    const double issuing = steps * warps.loading() * fitted::block_load + staging + accesses * fitted::access +
                           real(warps.count()) * (fitted::warp_start + term_tiles * fitted::warp_step);
    const double busy = std::hypot(in_cache, multiplying, issuing);

    const double blocks = std::ceil(space_.tile_count(tile, space_.kept) / multiprocessors);
    const Int registers = 32 + 5 * warps.row_fragments * warps.column_fragments + (term_tiles > 1 ? 24 : 0);
    const Int room = std::min({(227 << 10) / (shared + 1024), 65536 / (registers * threads), 2048 / threads});
    const double latency = waiting + in_cache + fitted::serial * (issuing + multiplying) / real(warps.count());
    return bound_by(bound_by(blocks * busy, std::ceil(blocks / real(room)) * latency), in_memory);
  }

  [[nodiscard]] kernels::Side side(Operand input, const Tile& tile, Int padded_points) const {
    return space_.side(input, tile, sides_[input], term_order_, padded_points, terms_inside_[input]);
  }

  /// Lays the sums out in the result's order, with `pads` vectors before each step of each axis. Returns their bytes.
  Int stage_with(kernels::TiledContraction& tiling, const Choice& choice, const Shape<Int>& pads) const {
    const Tile& tile = choice.tile;
    Shape<Int> strides(tile.size());
    Int size = 1;
    for (const std::size_t axis : space_.in_order_of(result, space_.kept)) {
      strides[axis] = size + (size > 1 && tile[axis] > 1 ? pads[axis] * space_.width(result, tile) : 0);
      size = strides[axis] * tile[axis];
    }
    tiling.store = space_.walk(result, tile, space_.kept, strides);
    for (const auto& [side, input] :
         {std::pair(&tiling.rows, choice.row_input), {&tiling.columns, other(choice.row_input)}}) {
      side->rank = 0;
      for (const std::size_t axis : sides_[input]) {
        if (tile[axis] > 1) side->staging[side->rank++] = {static_cast<Int>(axis), tile[axis], 1, strides[axis]};
      }
    }
    return size * space_.element_bytes[result];
  }

  /// Pads each axis in turn by what gives the fewest bank conflicts.
  Int arrange_staging(kernels::TiledContraction& tiling, const Choice& choice) const {
    Shape<Int> pads(choice.tile.size());
    const Int most_bytes = stage_with(tiling, choice, pads) * 9 / 8;
    for (const std::size_t axis : space_.in_order_of(result, space_.kept)) {
      Ranking<Int, Int> ranking;
      for (pads[axis] = 0; pads[axis] < 8 && stage_with(tiling, choice, pads) <= most_bytes; ++pads[axis]) {
        ranking.offer(pads[axis], staging_cycles(tiling), pads[axis]);
      }
      pads[axis] = ranking.at(0);
    }
    return stage_with(tiling, choice, pads);
  }

  static double staging_cycles(const kernels::TiledContraction& tiling) {
    constexpr unsigned samples = 4;
    const Int bytes = tiling.store.element_bytes * (tiling.paired != 0 ? 2 : 1);
    Int cycles = 0;
    for (unsigned sample = 0; sample < samples; ++sample) {
      const auto place = [&](unsigned lane) {
        const auto row = static_cast<unsigned>((sample * 8 + lane / 4) % tiling.rows.points);
        const auto column = static_cast<unsigned>((sample * 8 + lane % 4 * 2) % tiling.columns.points);
        return (kernels::staging_offset(tiling.rows, row) + kernels::staging_offset(tiling.columns, column)) *
               static_cast<unsigned>(tiling.store.element_bytes);
      };
      cycles += bank_cycles(place, bytes);
    }
    const Int stores = tiling.rows.points * tiling.columns.points * tiling.store.element_bytes / bytes;
    return real(cycles * stores) / (32 * samples) + real(bank_cycles(tiling.space, tiling.store));
  }

  const TypedNest& typed_;
  TiledSpace space_;
  /// The kept axes of one input alone, in the order in which they number the rows or the columns.
  std::array<Axes, 2> sides_;
  std::array<bool, 2> terms_inside_{};
  Axes term_order_;
};

}  // namespace

Kernel tiled_contraction(const TypedNest& typed, std::size_t choice) {
  const Tiler tiler(typed);
  return tiler.describe(tiler.choose(choice));
}

}  // namespace stridewise::gpu
