// What the form of a term says of its sign.
#pragma once

#include <stridewise/verifier/scope.hpp>

namespace stridewise {

/// Whether the term is above 0, or with `or_zero` not below it, wherever it is defined. False means not shown.
bool is_positive(Scope& scope, const Scalar& term, bool or_zero);

/// Whether a reduction runs over something. Tries the first and the last point of its loops.
bool has_a_point(Scope& scope, const Term& reduction);

}  // namespace stridewise
