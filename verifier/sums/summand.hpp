// The normal form of a term over the reals: a list of summands, each a guarded sum of products.
//
//   coefficient * sum(numerator/denominator * factor**power * ... for loops if guard)
//
// `concatenate([a, c], 1) @ w` has two, one for each part. A factor is a read, or a term that no ring law opens.
// The domain of a summand is the set of points that satisfy all its ranges and its guard, in whatever order.
#pragma once

#include <stridewise/verifier/scope.hpp>

namespace stridewise {

struct Factor {
  Scalar atom;
  Rational power = 1;
};

struct Summand {
  Rational coefficient = 1;
  Size numerator = 1;
  Size denominator = 1;
  std::vector<Loop> loops;
  Condition guard;
  std::vector<Factor> factors;

  [[nodiscard]] Condition domain() const { return ranges_of(loops) && guard; }
};

using Sum = std::vector<Summand>;

/// Replaces free variables, and those of the summand's own loops everywhere but in the list of loops.
Summand substitute(Summand summand, const Substitution& substitution);
/// The same summand over new variables.
Summand renamed(Scope& scope, const Summand& summand);

/// Whether two terms are written alike but for the names of bound variables.
bool alike(const Scalar& a, const Scalar& b);
/// Multiplies by `factor`, which joins a factor that is alike.
void multiply(std::vector<Factor>& factors, const Factor& factor);
/// `into` with the weight of `other` added. Both must have a denominator that is not 0. Nothing if that overflows.
std::optional<Summand> add_weight(Summand into, const Summand& other);

bool uses_loops(const Scalar& term, std::span<const Loop> loops);

/// The same sum, over loops that reads use plainly: split into digits and cases, and without those that are pinned.
/// With `counting`, a loop that nothing uses becomes a factor; without it the summand stands for a set of values.
Sum tidy_loops(Scope& scope, Summand summand, bool counting);

}  // namespace stridewise
