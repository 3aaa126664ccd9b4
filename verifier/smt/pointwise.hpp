// Hands Z3 the values themselves, for what ring laws cannot do: comparisons, extrema, truth values, integers that wrap.
#pragma once

#include <stridewise/graph/scalar.hpp>
#include <stridewise/verifier/smt/solver.hpp>

namespace stridewise {

/// Whether two reductions, or two calls on blocks, have one value and one domain.
using SameLeaf = std::function<bool(const Scalar&, const Scalar&)>;

/// Whether the terms are equal wherever `facts` hold and both are defined; with `with_domain`, also that `after` is
/// defined where `before` is. Neither may be extreme. False at once where there is no scalar function to reason about.
bool prove_pointwise(Solver& solver, const Condition& facts, const Scalar& before, const Scalar& after,
                     bool with_domain, const SameLeaf& same_leaf);

}  // namespace stridewise
