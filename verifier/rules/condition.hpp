// The condition under which a false rule holds.
//
// The interpreter labels sizes as holding or failing, and conjunctions of simple comparisons that take in no failure
// are proposed. Each is kept only once the rule is proved under it; a counterexample to it becomes another label.
#pragma once

#include <stridewise/verifier/problem.hpp>

namespace stridewise {

struct Precondition {
  /// The rule is proved wherever this holds.
  Condition condition;
  /// It is proved to fail at all other sizes.
  bool exact = false;
};

/// Works until the solver's deadline, and gives the weakest condition proved by then.
std::optional<Precondition> infer_condition(Solver& solver, const Problem& problem, const Bindings& failure);

}  // namespace stridewise
