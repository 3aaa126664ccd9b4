// Proves that a rule fails at every size outside a condition.
//
// Inputs that are constant, or 0 at all but one or two places, make each side of the rule a count, which has a closed
// form in the sizes. Such inputs, found at one size and read as formulas, refute the rule wherever the two counts
// differ.
#pragma once

#include <stridewise/verifier/problem.hpp>

namespace stridewise {

/// What the right side needs of the sizes alone: its requirements, and the left side's shapes.
Condition shape_condition(const Problem& problem);

struct Necessity {
  bool proved = false;
  /// Otherwise, sizes outside the condition that no such input refuted, if some were found.
  std::optional<Bindings> open;
};

/// `failures` are sizes at which the rule is known to fail. They guide the choice of inputs.
Necessity prove_necessary(Solver& solver, const Problem& problem, const Condition& condition,
                          std::span<const Bindings> failures);

}  // namespace stridewise
