// Two terms that differ in their constants alone.
//
// Both are brought to sums of products, and each product is split into its static part and the rest. With
// `sum(x[k]*W[k])*g + b` before and `sum(x[k]*V[k]) + c` after, it is left to show that `W[k]*g` is `V[k]` for every k,
// and that `b` is `c`. Those are questions about numbers.
#pragma once

#include <stridewise/verifier/model/tables.hpp>
#include <stridewise/verifier/scope.hpp>

namespace stridewise::model {

/// The terms are equal if the two constants of each fold are, at every point of the extents.
struct Fold {
  Scalar before;
  Scalar after;
  Extents extents;
  /// One side has no such product at all, and no rounding makes a product vanish.
  bool must_be_exact;
};

/// Law fold-constants. `free` are the terms' own variables, and `is_static` tells the tensors whose values are known.
std::optional<std::vector<Fold>> folds_between(Scope& scope, const Scalar& before, const Scalar& after,
                                               std::span<const Loop> free,
                                               const std::function<bool(const std::string&)>& is_static);

}  // namespace stridewise::model
