// The ring operations on sums, and the way back from a sum to a term.
#pragma once

#include <stridewise/verifier/sums/summand.hpp>

namespace stridewise::sums {

/// Past it, the operations throw Undecided.
inline constexpr std::size_t max_summands = 2048;

Sum constant(const Rational& value);
/// The term as a single factor.
Sum atom(Scalar term);
Sum scaled(Sum sum, const Rational& scale);
Sum plus(Sum a, const Sum& b);
/// Every summand of `a` times every summand of `b`. They must not share a loop variable.
Sum times(const Sum& a, const Sum& b);

/// A sum with no loops and no factors, as one summand without a guard.
std::optional<Summand> as_weight(const Sum& sum);

Scalar as_term(const Summand& summand, DType type);
/// The sum must not be empty.
Scalar as_term(const Sum& sum, DType type);

}  // namespace stridewise::sums
