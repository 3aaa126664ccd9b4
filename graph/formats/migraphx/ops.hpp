// What MIGraphX's ops mean, in terms of ours.
#pragma once

#include <stridewise/graph/formats/migraphx.hpp>

namespace stridewise::migraphx {

/// An instruction that is being added to a graph.
struct Site {
  Graph& graph;
  const Instruction& instruction;
  std::vector<NodeId> operands;
  /// Of the result.
  DType type;
  Sizes shape;

  [[nodiscard]] NodeId add(std::string_view op, Arguments arguments) const {
    return graph.add(op, std::move(arguments), {instruction.line});
  }
  /// `x` itself if it has that shape.
  [[nodiscard]] NodeId reshaped(NodeId x, const Sizes& to) const;
  [[nodiscard]] NodeId spread(NodeId x, const Sizes& to) const;
};

/// Whether it is an op of MIGraphX, with the attributes and operands that we know it by, whose result depends on
/// nothing but the values of those.
bool is_known(const Instruction& instruction);
/// Whether it is known, and works on each element by itself.
bool is_elementwise(const Instruction& instruction);

/// Nothing for a known op whose meaning is not modelled at these types.
std::optional<NodeId> add_modelled(const Site& site);

/// A call of `name`, which consumes `axes`, or else all.
NodeId add_opaque(const Site& site, const std::string& name, const std::optional<Axes>& axes);
/// Some function that consumes `axes` and tells its operands apart.
NodeId add_stand_in(const Site& site, const Axes& axes);

}  // namespace stridewise::migraphx
