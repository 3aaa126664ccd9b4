// What a node does, however it is spelled: `swapaxes` and `transpose` are one form, and so are `@` and `einsum`.
#pragma once

#include <stridewise/graph/graph.hpp>
#include <stridewise/graph/ops/einsum_labels.hpp>

namespace stridewise::lowering {

enum class Form { other, permutation, reshape, product, pointwise };

Form form_of(const Node& node);

inline bool is_movement(const Node& node) {
  return form_of(node) == Form::permutation || form_of(node) == Form::reshape;
}
constexpr std::size_t position_of(NodeId id) { return static_cast<std::size_t>(id); }

/// Where a node that only moves elements reads its operand, in terms of `axis_symbol` of its own axes.
Sizes source_index(const Graph& graph, const Node& node);

/// Axis `k` of the node is axis `order[k]` of its operand.
std::vector<std::size_t> order_of(const Graph& graph, const Node& permutation);

/// Numbered from 0 in the order of first use, so that equal products have equal labels.
EinsumLabels renumbered(EinsumLabels labels);
EinsumLabels labels_of(const Graph& graph, const Node& product);
/// Those of `matmul` at these ranks, which are at least 1.
EinsumLabels matmul_labels(std::size_t left_rank, std::size_t right_rank);
/// Throws Undecided past 52 labels.
std::string equation_of(const EinsumLabels& labels);
/// Whether the output and every operand have the label.
bool is_batch(const EinsumLabels& labels, int label);

/// The value of a tensor of one element that depends on no input and no size.
std::optional<Number> scalar_value(const Graph& graph, NodeId id);

/// The name by which the user knows the node.
std::string label_of(const Graph& graph, NodeId id);

/// `arguments` with each leaf replaced by what `change` makes of it.
Arguments map_leaves(Arguments arguments, const std::function<Argument(const Argument&)>& change);

}  // namespace stridewise::lowering
