// The prover's view of a graph: terms over its inputs, with every index in digits.
#pragma once

#include <stridewise/graph/expander.hpp>
#include <stridewise/verifier/scope.hpp>

namespace stridewise {

/// Nodes that stand for themselves, by the read that replaces them. Its name is the same in both graphs.
using Cuts = std::map<NodeId, Scalar>;

/// The nodes that two graphs compute alike from the same inputs. A cut keeps whether it may be extreme or undefined.
std::pair<Cuts, Cuts> common_nodes(const Graph& before, const Graph& after);

/// Whether the outputs are computed by the same ops from the same inputs.
bool have_same_outputs(const Graph& before, const Graph& after);

class Expansion : public Expander {
 public:
  Expansion(const Graph& graph, Scope& scope, const Cuts& cuts) : Expander(graph), scope_(scope), cuts_(cuts) {}

  Size new_variable() override { return scope_.new_variable(); }

  /// Where set, it gives the elements of the inputs.
  std::function<Scalar(const Node& input, const Sizes& index)> inputs;

 protected:
  /// The definition of a node, which `id` tells from the others.
  Scalar defined(NodeId id, const Node& node, const Sizes& index);
  Size simplified(const Size& size) override { return scope_.simplify(size); }
  Condition simplified(const Condition& condition) override { return scope_.simplify(condition); }

 private:
  Scalar element(NodeId id, const Sizes& index) override;
  Scalar within(const Condition& fact, const Build& build) override;

  Scope& scope_;
  const Cuts& cuts_;
  /// An element is simplified by the facts around it, so each `within` has its own.
  std::vector<std::map<std::pair<NodeId, Sizes>, Scalar>> elements_{1};
  std::size_t count_ = 0;
};

}  // namespace stridewise
