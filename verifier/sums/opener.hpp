// Builds normal forms. normal_form.cpp has the ring laws, and functions.cpp the laws of the other functions.
#pragma once

#include <stridewise/verifier/sums/arithmetic.hpp>

namespace stridewise::sums {

class Opener {
 public:
  explicit Opener(Scope& scope) : scope_(scope) {}

  Sum open(const Scalar& term);
  Sum members(const Scalar& term, Function function);

 private:
  Sum by_cases(const Condition& written, const std::function<Sum(bool)>& branch);
  Sum lifting_choices(const Scalar& term, const std::function<Sum(const Scalar&)>& then);
  Sum over_loops(const Term& term, bool counting, const std::function<Sum(const Scalar&)>& of_body);
  std::optional<Sum> by_ring_laws(const Term& term);
  std::optional<Sum> compared(const Term& term);
  Sum pruned(Sum sum);
  std::optional<Sum> power(const Term& term);
  std::optional<Summand> factored(const Scalar& term);
  Sum inverse(const Scalar& divisor);

  Sum logarithm(const Scalar& term);
  std::optional<Sum> among_few(const Scalar& term);
  Sum without_affine_part(const Scalar& term);
  Sum exponential(const Scalar& exponent, const Rational& scale);
  std::optional<Sum> of_counts(const Scalar& term);
  std::optional<Sum> without_scale(const Term& term);
  Sum of_function(const Scalar& term);

  Scope& scope_;
  std::size_t splits_ = 0;
};

}  // namespace stridewise::sums
