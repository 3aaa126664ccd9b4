// What is known about a counterexample to a pair of models, beyond its values.
#pragma once

#include <stridewise/graph/graph.hpp>

namespace stridewise {

/// One graph's half of the place where two graphs part.
struct Site {
  /// The graph's own, or one for each node of a graph that has none.
  std::vector<Origin> origins;
  /// The first that differs.
  std::optional<std::size_t> first;
  /// By origin: whether the other graph neither computes its result nor anything that follows from it.
  std::vector<bool> differs;
  /// By origin: whether the elements of an input bear on it.
  std::vector<bool> carries_input;
};

/// With `first` at the maker of this node, if there is one, and nothing marked as differing.
Site site_at(const Graph& graph, std::optional<NodeId> node);

/// `_` stands for a tensor.
std::string argument_text(const Argument& argument);
/// The arguments that are not tensors, by the names of their parameters.
std::vector<std::pair<std::string, std::string>> attributes_of(const Node& node);

struct Divergence {
  Site before;
  Site after;
  /// What differs between the two first nodes, in words.
  std::vector<std::string> differences;
};

struct SizesOfAgreement {
  /// It holds at each of the sizes tried at which the graphs agreed, and at no other.
  Condition condition;
  std::size_t sizes_tried = 0;
  /// The graphs are proved equal wherever it holds.
  bool is_proved = false;
};

struct Findings {
  Divergence divergence;
  std::optional<SizesOfAgreement> agreement;
  /// The gap is within the rounding errors of the output's own type, so that a run in that type cannot show it.
  bool is_faint = false;
};

}  // namespace stridewise
