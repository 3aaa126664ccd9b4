// The facts about sizes under which a proof goes, in the form that digits need.
#pragma once

#include <stridewise/verifier/smt/solver.hpp>

namespace stridewise {

/// The sizes that satisfy `facts` once each symbol of `definitions` is given its value there.
struct Case {
  Condition facts;
  Substitution definitions;

  /// The values of the defined symbols too. A symbol that has none counts as 1.
  [[nodiscard]] Bindings completed(Bindings values) const;
};

/// The same sizes, with every equation that names a symbol solved for it, and `D divides N` written as `N = D*k`.
Case solved(Solver& solver, Case given);

/// Cases that together cover `given`: the sides of a disjunction, or the values of a symbol that has few.
/// Empty if there is nothing to split on.
std::vector<Case> split(Solver& solver, const Case& given);

}  // namespace stridewise
