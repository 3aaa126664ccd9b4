// Opens a term by the laws of the reals, or of integers that wrap.
#pragma once

#include <stridewise/verifier/sums/summand.hpp>

namespace stridewise {

/// A sum that equals `term` wherever the scope's facts hold and the term is defined. The term must not be extreme.
/// Throws Undecided if it grows too long.
Sum normal_form(Scope& scope, const Scalar& term);

/// Multiplies by a sum that some summand divides by, if there is one. The result is 0 wherever the sum was.
/// Law clear-denominator: with `only_evaluated` the divisor is never 0, so the converse holds too.
bool clear_denominator(Scope& scope, Sum& sum, bool only_evaluated);

/// A maximum or a minimum, or `any` or `all`: its value depends only on the set of values that it is taken over.
bool is_extremum(const Term& term);

/// The values that a maximum or a minimum is taken over, each as a summand with one factor.
Sum members_of(Scope& scope, const Scalar& extremum);

}  // namespace stridewise
