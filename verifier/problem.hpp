// Two graphs, brought to one set of symbols, and what may be assumed of those.
#pragma once

#include <stridewise/graph/graph.hpp>
#include <stridewise/verifier/smt/solver.hpp>

namespace stridewise {

/// The requirement where each loop is in its first or its last round. It follows from the whole.
Condition at_corners(const Requirement& requirement);

struct Problem {
  /// Inputs are matched by name. Throws Error if they cannot be, or if an assumption has a symbol of neither graph.
  Problem(Solver& solver, Graph before_graph, Graph after_graph, std::span<const Condition> assumptions,
          bool allow_empty);

  [[nodiscard]] Symbols symbols() const;
  /// `assumed && defined`
  [[nodiscard]] Condition given() const { return assumed && defined; }

  Graph before;
  /// Its requirements include that the inputs have its shapes, what it assumes itself, and the limits of both.
  Graph after;
  Int least_size;
  /// The least sizes, and what the user requires.
  Condition assumed;
  /// Holds wherever `before` is defined. A requirement within loops is there by its first and last rounds.
  Condition defined;
};

}  // namespace stridewise
