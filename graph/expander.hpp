// Turns nodes into terms, on demand.
//
// An op's definition builds its element through an expander. A subclass decides what a read of an operand gives: the
// interpreter reads a tensor that it has computed, and the prover expands the operand's definition in turn.
#pragma once

#include <stridewise/graph/graph.hpp>

namespace stridewise {

class Expander {
 public:
  using Build = std::function<Scalar()>;
  using BuildAt = std::function<Scalar(const Sizes&)>;

  explicit Expander(const Graph& graph) : graph_(graph), next_variable_(graph.variable_count()) {}
  Expander(const Expander&) = delete;
  Expander& operator=(const Expander&) = delete;
  virtual ~Expander() = default;

  Scalar read(NodeId id, const Sizes& index);
  /// An element of an integer tensor, for use in an index. Throws Undecided if no size expresses it.
  Size integer(NodeId id, const Sizes& index);
  Scalar value(DType type, const Size& size) { return make_size(type, resolve(size)); }
  Scalar choose(const Condition& condition, const Build& if_true, const Build& if_false);

  /// Folds `body` over all indices below `extents`, or those that `keep` accepts.
  Scalar reduce(Function function, std::string op, const Sizes& extents, const BuildAt& body,
                const std::function<Condition(const Sizes&)>& keep = nullptr);
  /// The same along loops whose variables the nodes in `body` mention.
  Scalar reduce(Function function, std::string op, std::span<const Loop> loops, const Condition& keep,
                const Build& body);
  /// Builds `body` with the variable of a comprehension standing for `value`.
  Scalar with(const Loop& loop, const Size& value, const Build& body);
  Scalar block(const Sizes& extents, const BuildAt& body);

  /// Puts in the values of loop variables, and simplifies.
  Size resolve(const Size& size);
  Condition resolve(const Condition& condition);
  Sizes resolve(const Sizes& sizes);
  /// The term `all(condition for loops)`, with each lookup of a node replaced by that node's element.
  Scalar truth_of(const Requirement& requirement);

  virtual Size new_variable();

 protected:
  /// The element of a node at a resolved index. By default, its definition down to the inputs.
  virtual Scalar element(NodeId id, const Sizes& index);
  /// Builds a term that is only evaluated where `fact` holds.
  virtual Scalar within(const Condition& /*fact*/, const Build& build) { return build(); }
  virtual Size simplified(const Size& size) { return size; }
  virtual Condition simplified(const Condition& condition) { return condition; }

  const Graph& graph_;

 private:
  std::vector<Loop> new_loops(const Sizes& extents);

  Substitution loop_values_;
  int next_variable_;
  int depth_ = 0;
};

}  // namespace stridewise
