// How the CPU's contraction kernel takes a nest: which loop fills the vectors, the tile of each loop, and which
// operands are staged, that is, copied box by box into a core's cache in the order that the products want.
//
// Running example: `bqhd,bkhd->bhqk`. Vectors run along k, where the result is contiguous. The left operand is read
// in place, an element at a time, and each box of the right one is transposed into vectors.
#pragma once

#include <optional>
#include <string>

#include <stridewise/lowering/run/cpu/copy.hpp>

namespace stridewise::lowering::cpu {

struct Tiling {
  /// In the order of the walk over boxes.
  BoxAxes axes;
  std::size_t lane_axis = 0;
  bool exchanged = false;  ///< The inputs change places, so that the lanes are columns and not rows.
  PerOperand<bool> staged{};
  PerOperand<bool> fetched_ahead{};  ///< Its next box is asked for during the products of this one.
  /// A thread takes this many consecutive boxes at once. They hold every term of their results.
  Int boxes_per_unit = 1;
  bool shared = false;
  Work work;
};

/// The nest is a product of f32 or f64, and has no loop of extent 0.
Tiling best_tiling(const Nest& nest, Int element_bytes, const Machine& machine);
/// One for each loop that is worth trying in the lanes.
std::vector<Tiling> tilings(const Nest& nest, Int element_bytes, const Machine& machine);

std::string to_string(const Tiling& tiling);

/// One box as the products see it.
class BoxLayout {
 public:
  /// `axes` has the box's own tiles.
  BoxLayout(const BoxAxes& axes, std::size_t lane_axis, Int width);

  /// Where a vector holds kept points, the axis of the lanes becomes two parts: whole vectors, and the lanes of one.
  struct Part {
    Int extent;
    Role role;
    PerOperand<Int> own;     ///< Strides in the operands.
    PerOperand<Int> staged;  ///< Strides in their stages.
    bool cut;                ///< The box holds only some of the axis.
    bool vectors = false;
  };

  /// Within a role, the fastest first.
  SmallVector<Part, 10> parts;
  Lanes lanes;
  Int width;
  Int lane_extent;
  PerOperand<Int> lane_strides;
  std::array<Int, 4> points{1, 1, 1, 1};  ///< Of the parts of each role.
  PerOperand<Int> stage_elements{};

  [[nodiscard]] Int count(Role role) const { return points[static_cast<std::size_t>(role)]; }
  /// Whether the products take whole vectors of kept points from this operand.
  [[nodiscard]] bool has_lanes(Operand operand) const {
    return lanes == Lanes::batch || (lanes == Lanes::columns && operand != left);
  }
  /// Products load whole vectors of columns, so the right operand of such a box must be staged.
  [[nodiscard]] bool has_partial_columns() const { return lanes == Lanes::columns && lane_extent % width != 0; }
  /// The one stride with which the terms follow each other in an input, if there is one.
  [[nodiscard]] std::optional<Int> term_step(Operand input) const;
  /// The copy between an operand and its stage, with so many vectors, of so many lanes each.
  [[nodiscard]] Stretches staging(Operand operand, Int vectors, Int lanes_used) const;
};

/// Whether the loops of this role count the elements of this operand.
constexpr bool moves(Role role, Operand operand) {
  return role != (operand == left ? Role::column : operand == right ? Role::row : Role::term);
}

}  // namespace stridewise::lowering::cpu
