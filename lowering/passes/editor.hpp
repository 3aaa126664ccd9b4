// A graph under rewriting. Nodes are only ever added: a replaced node forwards to the one that took its place.
#pragma once

#include <stridewise/algebra/facts.hpp>
#include <stridewise/lowering/passes/forms.hpp>

namespace stridewise::lowering {

class Editor {
 public:
  /// No node is open or used yet.
  explicit Editor(Graph graph);
  /// A rewrite may look into the nodes that are `open`. Each of `roots` is one use from outside those.
  void start(const std::vector<bool>& open, std::span<const NodeId> roots);
  /// The outputs are the roots, and everything outside comprehensions and branches is open.
  void start();

  [[nodiscard]] const Graph& graph() const { return graph_; }
  /// Valid until the next `add`.
  const Node& operator[](NodeId id) const { return graph_[id]; }

  [[nodiscard]] NodeId resolve(NodeId id) const;
  [[nodiscard]] std::vector<NodeId> operands(NodeId id) const;
  [[nodiscard]] Arguments arguments(NodeId id) const;
  [[nodiscard]] int uses(NodeId id) const { return states_[position_of(id)].uses; }
  [[nodiscard]] bool is_open(NodeId id) const { return states_[position_of(id)].open; }
  [[nodiscard]] bool is_new(NodeId id) const { return position_of(id) >= original_size_; }
  /// Whether the node is an inner step of one op of its file, as the transposition in a Gemm is.
  [[nodiscard]] bool is_step(NodeId id) const {
    return !graph_.origins.empty() && !is_new(id) && graph_[id].name.empty();
  }

  /// Whether the claim follows from the assumptions, and from the graph's being defined. False means not shown.
  [[nodiscard]] bool shows(const Condition& claim) const;

  /// A node that nothing uses yet.
  NodeId add(std::string_view op, Arguments arguments, Place place);
  /// `matmul` if the labels are its own, and else `einsum`.
  NodeId add_product(const EinsumLabels& labels, const std::vector<NodeId>& operands, Place place);
  /// Gives the uses of `old` to `with`, unless that needs a node that cannot be written.
  bool replace(NodeId old, NodeId with);

  /// Whether the file's format can express a new node.
  std::function<bool(NodeId)> can_write;

 private:
  struct State {
    NodeId forward;
    int uses = 0;
    bool open = true;
  };

  /// A node's first use, and the loss of its last, pass on to its operands.
  void add_uses(NodeId id, int count);
  [[nodiscard]] bool is_writable(NodeId id) const;
  [[nodiscard]] const Facts& facts() const;

  Graph graph_;
  std::size_t original_size_ = graph_.size();
  std::size_t original_requirements_ = graph_.requirements.size();
  std::vector<State> states_;
  mutable std::optional<Facts> facts_;
};

}  // namespace stridewise::lowering
