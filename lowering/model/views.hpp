// Where the tensors of a graph lie at given sizes: which are views of others, and how the rest are best stored.
#pragma once

#include <stridewise/lowering/passes/groups.hpp>
#include <stridewise/lowering/passes/nested.hpp>

namespace stridewise::lowering {

class Views {
 public:
  Views(const Editor& editor, const Bindings& sizes);

  [[nodiscard]] Sizes shape(NodeId id) const;
  /// Whether the op only picks and rearranges the elements of one tensor.
  [[nodiscard]] bool may_be_view(NodeId id) const;
  /// The layout of such a node in its operand's memory, if it has one.
  [[nodiscard]] std::optional<NestedLayout> through(NodeId id, const NestedLayout& operand) const;

  /// A layout without gaps for a computed tensor, in which the first consumer that would otherwise need a copy needs
  /// none. Nothing if row-major order serves them all, or no order would help.
  [[nodiscard]] std::optional<NestedLayout> wanted_layout(NodeId id) const;
  /// One in which a product's result is whole matrices, if it is not so in row-major order.
  [[nodiscard]] std::optional<NestedLayout> matrix_layout(NodeId product) const;

 private:
  /// Views of the node's memory, each with its digits in the order in which some consumer wants them stored.
  void collect_wishes(NodeId id, const NestedLayout& layout, std::vector<Digits>& wishes, int depth) const;

  const Editor& editor_;
  const Bindings& sizes_;
  std::vector<std::vector<NodeId>> consumers_;
};

}  // namespace stridewise::lowering
