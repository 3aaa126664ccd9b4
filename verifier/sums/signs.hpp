// What the form of a term says of its sign.
#pragma once

#include <stridewise/verifier/scope.hpp>

namespace stridewise {

/// Whether the term is above 0, or with `or_zero` not below it, wherever it is defined. False means not shown.
bool is_positive(Scope& scope, const Scalar& term, bool or_zero);

/// That `kept` holds at the first or the last point of the loops, and so at some point.
Condition at_either_end(std::span<const Loop> loops, const Condition& kept);

/// Whether a reduction is shown to run over something.
bool has_a_point(Scope& scope, const Term& reduction);

}  // namespace stridewise
