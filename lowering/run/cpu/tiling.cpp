#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include <fmt/core.h>
#include <stridewise/lowering/run/cpu/tiling.hpp>

namespace stridewise::lowering::cpu {
namespace {

double real(Int value) { return static_cast<double>(value); }

Role role_of(const PerOperand<Int>& strides) {
  if (strides[result] == 0) return Role::term;
  return strides[right] == 0 ? Role::row : strides[left] == 0 ? Role::column : Role::batch;
}

/// Greedy: the tile whose growth saves the most time grows, until none saves any or the cache is full.
class Search {
 public:
  Search(Tiling start, Int element_bytes, const Machine& machine)
      : tiling_(std::move(start)),
        element_bytes_(element_bytes),
        width_(machine.kernels->vector_bytes / element_bytes),
        machine_(machine) {
    for (const Operand operand : all_operands) {
      for (const Axis& axis : tiling_.axes)
        (axis.strides[operand] == 0 ? readers_ : bytes_)[operand] *= real(axis.extent);
      bytes_[operand] *= real(element_bytes);
    }
    // Within a role, axes follow the largest operand that they move.
    const auto guide = [&](const Axis& axis) {
      const auto size = [&](Operand operand) { return moves(axis.role, operand) ? bytes_[operand] : 0; };
      return std::abs(axis.strides[std::ranges::max(all_operands, {}, size)]);
    };
    reorder([&](const Axis& axis) { return -guide(axis); });
  }

  Tiling best() {
    BoxAxes& axes = tiling_.axes;
    // A nest that fits the first cache is one box.
    double points = 1;
    for (Axis& axis : axes) points *= real(axis.tile = axis.extent);
    const bool small =
        std::max(bytes_[left] + bytes_[right] + bytes_[result], points / 64) < real(machine_.box_bytes) / 20;
    if (!small || std::isinf(evaluate())) grow();
    evaluate();
    reorder([&](const Axis& axis) { return depth(axis.role); });
    return tiling_;
  }

 private:
  template <class Key>
  void reorder(const Key& key) {
    BoxAxes sorted;
    std::size_t lane_axis = 0;
    for (std::size_t number = 0; const Axis& axis : tiling_.axes) {
      Axis* const later = std::ranges::upper_bound(sorted, key(axis), {}, key);
      const auto place = static_cast<std::size_t>(later - sorted.begin());
      sorted.insert(later, axis);
      if (number == tiling_.lane_axis) lane_axis = place;
      if (number++ > tiling_.lane_axis && place <= lane_axis) ++lane_axis;
    }
    tiling_.axes = sorted;
    tiling_.lane_axis = lane_axis;
  }

  /// The walk takes batches and columns outermost. Rows inside terms reuse a staged right operand, and terms inside
  /// rows finish a box of the result at once.
  [[nodiscard]] int depth(Role role) const {
    if (role == Role::batch || role == Role::column) return 0;
    return (role == Role::term) == terms_innermost_ ? 2 : 1;
  }

  void grow() {
    BoxAxes& axes = tiling_.axes;
    for (Axis& axis : axes) axis.tile = 1;
    axes[tiling_.lane_axis].tile = std::min(width_, axes[tiling_.lane_axis].extent);
    const RegisterTile registers = register_tile(Lanes::columns, machine_.kernels->vector_bytes);
    for (double seconds = evaluate();;) {
      std::pair<Axis*, Int> chosen{};
      double least = seconds * 0.997;
      for (Axis& axis : axes) {
        if (axis.tile == axis.extent) continue;
        const Int before = axis.tile;
        const bool in_lanes = &axis == &axes[tiling_.lane_axis];
        const Int granule = in_lanes ? width_ * registers.columns : axis.role == Role::row ? registers.rows : 16;
        axis.tile = grown_tile(axis, granule);
        if (const double then = evaluate(); then < least) {
          least = then;
          chosen = {&axis, axis.tile};
        }
        axis.tile = before;
      }
      if (chosen.first == nullptr) return;
      chosen.first->tile = chosen.second;
      seconds = least;
    }
  }

  /// Staging is for strides that the products cannot take, and for a box that is read often enough to repay it.
  [[nodiscard]] bool needs_stage(const BoxLayout& box, Operand operand) const {
    if (box.has_lanes(operand) && box.lane_strides[operand] != 1 && box.lane_extent > 1) return true;
    if (operand == result) return false;
    const std::optional<Int> step = box.term_step(operand);
    if (!step) return true;
    if (box.lanes == Lanes::terms) return *step != 1;
    if (operand == right && box.has_partial_columns()) return true;
    const bool compact = std::abs(real(*step)) * real(box.count(Role::term) * element_bytes_) <= 16 << 10;
    if (!box.has_lanes(operand)) return !compact && *step != 1;
    return !compact && readers_[operand] > 6;
  }

  [[nodiscard]] Work products_of(const BoxLayout& box) const {
    const RegisterTile most = register_tile(box.lanes, machine_.kernels->vector_bytes);
    const auto pieces = [](Int count, int each) {
      return real(count / each + std::popcount(static_cast<std::uint64_t>(count % each)));
    };
    const double matrices = real(box.count(Role::batch));
    const double rows = real(box.count(Role::row));
    const double columns = real(box.count(Role::column));
    const double row_tiles = pieces(box.count(Role::row), most.rows);
    const double column_tiles = pieces(box.count(Role::column), most.columns);
    const double steps = real(ceil_div(box.count(Role::term), box.lanes == Lanes::terms ? width_ : 1));
    Work work;
    work[Work::box] = 1;
    const bool streamed = box.lanes == Lanes::batch && rows * columns == 1 && steps <= most_streamed_terms;
    work[Work::register_tile] = streamed ? 0 : matrices * row_tiles * column_tiles;
    // A step takes at least the time of its loads, and the latency of one product, which is that of four.
    const double loads = rows * column_tiles + columns * row_tiles;
    work[Work::vector_product] = matrices * steps * std::max({rows * columns, loads, 4 * row_tiles * column_tiles});
    work[Work::vector_load] = matrices * steps * loads;
    work[box.lanes == Lanes::terms ? Work::lane_sum : Work::vector_store] = matrices * rows * columns;
    return work;
  }

  /// Fills in the tiling for its present tiles, and gives its time: infinite if a box does not fit.
  double evaluate() {
    constexpr double never = std::numeric_limits<double>::infinity();
    const BoxAxes& axes = tiling_.axes;
    if (std::ranges::count_if(axes, &Axis::ragged) > most_ragged_axes) return never;
    std::array<double, 4> boxes{1, 1, 1, 1};
    std::array<double, 4> filled{1, 1, 1, 1};
    for (const Axis& axis : axes) {
      boxes[static_cast<std::size_t>(axis.role)] *= real(axis.boxes());
      filled[static_cast<std::size_t>(axis.role)] *= real(axis.extent) / real(axis.tile);
    }
    const auto [matrices, rows, columns, terms] = boxes;
    const BoxLayout box(axes, tiling_.lane_axis, width_);

    // The work of one visit to every box of an operand.
    PerOperand<Work> pass;
    double held = real(box.count(Role::batch) + box.count(Role::row) + box.count(Role::column)) * sizeof(Place);
    for (const Operand operand : all_operands) {
      const bool staged = tiling_.staged[operand] = needs_stage(box, operand);
      const Footprint own = footprint(axes, operand);
      const double own_bytes = own.elements * real(element_bytes_ + wasted_bytes(own));
      held += (staged ? real(box.stage_elements[operand] * element_bytes_) : 0) + own_bytes * share_held(operand, rows);
      double count = 1;
      for (const Role role : {Role::batch, Role::row, Role::column, Role::term})
        count *= moves(role, operand) ? filled[static_cast<std::size_t>(role)] : 1;
      pass[operand] = traffic(operand, count * own.elements, own.run, element_bytes_, resident_bytes(operand));
      // The processor itself keeps ahead of a long run that is read once.
      tiling_.fetched_ahead[operand] = pass[operand][Work::cached_byte] > 0 &&
                                       own_bytes < 0.4 * real(machine_.box_bytes) &&
                                       (readers_[operand] > 1 || own.run < own.elements);
      if (tiling_.fetched_ahead[operand]) {
        std::swap(pass[operand][Work::read_byte], pass[operand][Work::fetched_byte]);
        std::swap(pass[operand][Work::read_run], pass[operand][Work::fetched_run]);
      }
      if (!staged) continue;
      const Stretches stretches =
          box.staging(operand, ceil_div(box.lane_extent, width_), std::min(box.lane_extent, width_));
      pass[operand].add(box_copy_work(stretches, element_bytes_, *machine_.kernels), count);
    }

    Work common;
    common.add(products_of(box), filled[0] * filled[1] * filled[2] * filled[3]);
    common.add(pass[left], rows == 1 && terms == 1 && matrices == 1 ? 1 : columns);
    double least = never;
    for (const bool innermost : {true, false}) {
      if (!innermost && (terms == 1 || rows == 1 || tiling_.staged[result])) break;
      Work work = common;
      work.add(pass[right], innermost && terms > 1 ? rows : 1);
      work.add(pass[result], innermost ? 1 : terms);
      const auto [share, shared] = shared_among_threads(work, matrices * columns * (innermost ? rows : 1), machine_);
      const double seconds = share.seconds();
      if (seconds >= least) continue;
      least = seconds;
      terms_innermost_ = innermost;
      tiling_.work = share;
      tiling_.work[Work::kernel_start] = 1;
      tiling_.shared = shared;
      tiling_.boxes_per_unit = static_cast<Int>(std::min(terms * (innermost ? 1 : rows), 0x1p62));
    }
    return held > real(machine_.box_bytes) ? never : least;
  }

  /// The bytes of a line that each element of a short run wastes.
  [[nodiscard]] Int wasted_bytes(const Footprint& own) const {
    return static_cast<Int>(real(line_bytes - element_bytes_) / own.run);
  }

  /// How much of an operand's own box must stay in the cache: an input's while the next is fetched, unless its stage
  /// serves many boxes. The result only passes through.
  [[nodiscard]] double share_held(Operand operand, double row_boxes) const {
    if (operand == result) return 0.25;
    if (!tiling_.staged[operand]) return 2;
    return operand == right && row_boxes > 1 ? 0 : 1;
  }

  /// A small operand stays in the caches, however large the others are.
  [[nodiscard]] double resident_bytes(Operand operand) const {
    return std::min(bytes_[left] + bytes_[right] + bytes_[result], 4 * bytes_[operand]);
  }

  Tiling tiling_;
  bool terms_innermost_ = true;
  Int element_bytes_;
  Int width_;
  const Machine& machine_;
  PerOperand<double> bytes_{1, 1, 1};
  PerOperand<double> readers_{1, 1, 1};  ///< How many products each element is part of.
};

}  // namespace

BoxLayout::BoxLayout(const BoxAxes& axes, std::size_t lane_axis, Int width) : width(width) {
  const Axis& in_lanes = axes[lane_axis];
  lanes = in_lanes.role == Role::term ? Lanes::terms : in_lanes.role == Role::batch ? Lanes::batch : Lanes::columns;
  lane_extent = in_lanes.tile;
  lane_strides = in_lanes.strides;
  Part first{lane_extent, in_lanes.role, lane_strides, {}, in_lanes.boxes() > 1};
  if (lanes != Lanes::terms) {
    first.extent = ceil_div(lane_extent, width);
    first.vectors = true;
    for (Int& stride : first.own) stride *= first.extent > 1 ? width : 0;
  }
  parts.push_back(first);
  for (std::size_t number = axes.size(); number-- > 0;) {
    const Axis& axis = axes[number];
    if (number != lane_axis && axis.tile > 1)
      parts.push_back({axis.tile, axis.role, axis.strides, {}, axis.boxes() > 1});
  }
  for (const Part& part : parts) points[static_cast<std::size_t>(part.role)] *= part.extent;

  for (const Operand operand : all_operands) {
    Int& elements = stage_elements[operand] = has_lanes(operand) ? width : 1;
    for (const Role role : {Role::term, Role::column, Role::row, Role::batch}) {
      if (!moves(role, operand)) continue;
      for (Part& part : parts) {
        if (part.role == role) part.staged[operand] = std::exchange(elements, elements * part.extent);
      }
      // Rows whose distance is a large power of two would share a set of the cache.
      if (role != Role::batch && elements % 128 == 0) elements += width;
    }
  }
}

std::optional<Int> BoxLayout::term_step(Operand input) const {
  std::optional<Int> step;
  Int terms = 1;
  bool cut = false;
  for (const Part& part : parts) {
    if (part.role != Role::term || part.extent == 1) continue;
    if (!step) step = part.own[input];
    // Terms that follow a cut axis would not follow its last, shorter tile.
    if (std::exchange(cut, part.cut) || part.own[input] != *step * terms) return std::nullopt;
    terms *= part.extent;
  }
  return step.value_or(1);
}

Stretches BoxLayout::staging(Operand operand, Int vectors, Int lanes_used) const {
  Stretches stretches;
  const auto add = [&](Int extent, Int own, Int staged) {
    stretches.push_back({extent, operand == result ? Hop{staged, own} : Hop{own, staged}});
  };
  if (has_lanes(operand)) add(lanes_used, lane_strides[operand], 1);
  for (const Part& part : parts) {
    if (moves(part.role, operand)) add(part.vectors ? vectors : part.extent, part.own[operand], part.staged[operand]);
  }
  return stretches;
}

std::vector<Tiling> tilings(const Nest& nest, Int element_bytes, const Machine& machine) {
  BoxAxes axes;
  for (const Loops* loops : {&nest.kept, &nest.summed}) {
    for (const Loop& loop : *loops) {
      if (loop.extent > 1) axes.push_back({loop.extent, loop.strides, 1, role_of(loop.strides)});
    }
  }
  if (axes.empty()) axes.push_back({.role = Role::term});
  // The lanes are worth trying along each operand's fastest loop, and along the longest.
  std::vector<const Axis*> choices{std::ranges::max_element(axes, {}, &Axis::extent)};
  for (const Operand operand : all_operands) {
    const Axis* fastest = std::ranges::min_element(axes, {}, [&](const Axis& axis) {
      return axis.strides[operand] == 0 ? std::numeric_limits<Int>::max() : std::abs(axis.strides[operand]);
    });
    if (std::ranges::count(choices, fastest) == 0) choices.push_back(fastest);
  }
  std::vector<Tiling> found;
  for (const Axis* choice : choices) {
    Tiling start{axes, static_cast<std::size_t>(choice - axes.begin()), choice->role == Role::row};
    for (Axis& axis : start.axes) {
      if (!start.exchanged) break;
      std::swap(axis.strides[left], axis.strides[right]);
      if (axis.role == Role::row || axis.role == Role::column)
        axis.role = axis.role == Role::row ? Role::column : Role::row;
    }
    found.push_back(Search(start, element_bytes, machine).best());
  }
  return found;
}

Tiling best_tiling(const Nest& nest, Int element_bytes, const Machine& machine) {
  return std::ranges::min(tilings(nest, element_bytes, machine), {},
                          [](const Tiling& tiling) { return tiling.work.seconds(); });
}

std::string to_string(const Tiling& tiling) {
  std::string text;
  for (const Axis& axis : tiling.axes) {
    const bool in_lanes = &axis == &tiling.axes[tiling.lane_axis];
    text += fmt::format("{}{}{}/{} ", "bmnk"[static_cast<std::size_t>(axis.role)], in_lanes ? "*" : "", axis.tile,
                        axis.extent);
  }
  text += "staging";
  for (const Operand operand : all_operands) {
    if (tiling.staged[operand]) text += std::string(" ") + (tiling.exchanged ? "bac" : "abc")[operand];
  }
  return std::ranges::count(tiling.staged, true) > 0 ? text : text + " nothing";
}

}  // namespace stridewise::lowering::cpu
