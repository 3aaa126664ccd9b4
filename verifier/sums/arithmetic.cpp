#include <algorithm>

#include <stridewise/verifier/sums/arithmetic.hpp>

namespace stridewise::sums {
namespace {

using Kind = Term::Kind;

bool same_factors(const std::vector<Factor>& a, const std::vector<Factor>& b) {
  return std::ranges::is_permutation(
      a, b, [](const Factor& x, const Factor& y) { return x.power == y.power && alike(x.atom, y.atom); });
}

/// Like terms without loops are added up on the way.
void append(Sum& sum, Summand summand) {
  const auto twin = std::ranges::find_if(sum, [&](const Summand& other) {
    return summand.loops.empty() && other.loops.empty() && other.guard == summand.guard &&
           same_factors(other.factors, summand.factors);
  });
  std::optional<Summand> total = twin == sum.end() ? std::nullopt : add_weight(*twin, summand);
  if (!total) {
    sum.push_back(std::move(summand));
  } else if (total->coefficient == 0 || total->numerator == 0) {
    sum.erase(twin);
  } else {
    *twin = std::move(*total);
  }
  if (sum.size() > max_summands) throw Undecided("a product of sums is too long to multiply out");
}

}  // namespace

Sum constant(const Rational& value) { return value == 0 ? Sum() : Sum{{value}}; }
Sum atom(Scalar term) { return {{.factors = {{std::move(term)}}}}; }

Sum scaled(Sum sum, const Rational& scale) {
  for (Summand& summand : sum) summand.coefficient *= scale;
  return sum;
}

Sum plus(Sum a, const Sum& b) {
  for (const Summand& summand : b) append(a, summand);
  return a;
}

Sum times(const Sum& a, const Sum& b) {
  Sum result;
  for (const Summand& left : a) {
    for (const Summand& right : b) {
      Summand both = left;
      both.coefficient *= right.coefficient;
      both.numerator *= right.numerator;
      both.denominator *= right.denominator;
      if (const std::optional<Size> ratio = exact_quotient(both.numerator, both.denominator)) {
        both.numerator = *ratio;
        both.denominator = 1;
      }
      both.guard = both.guard && right.guard;
      both.loops.insert(both.loops.end(), right.loops.begin(), right.loops.end());
      for (const Factor& factor : right.factors) multiply(both.factors, factor);
      if (!both.guard.is_false()) append(result, std::move(both));
    }
  }
  return result;
}

std::optional<Summand> as_weight(const Sum& sum) {
  std::optional<Summand> total = Summand{.numerator = 0};
  for (const Summand& summand : sum) {
    if (!summand.loops.empty() || !summand.factors.empty() || !total) return std::nullopt;
    total = add_weight(*total, {summand.coefficient, select(summand.guard, summand.numerator, 0),
                                select(summand.guard, summand.denominator, 1)});
  }
  return total;
}

Scalar as_term(const Summand& summand, DType type) {
  Scalar result;
  const auto times = [&](const Scalar& factor) {
    result = result ? make_apply(type, Function::multiply, {result, factor}) : factor;
  };
  // The coefficient was computed, so it is no sign of an infinity however large.
  if (summand.coefficient != 1)
    times(make_scalar({.kind = Kind::constant, .type = type, .number = summand.coefficient}));
  if (summand.numerator != 1) times(make_scalar({.kind = Kind::size, .type = type, .index = {summand.numerator}}));
  if (summand.denominator != 1) {
    times(make_apply(
        type, Function::divide,
        {make_constant(type, 1), make_scalar({.kind = Kind::size, .type = type, .index = {summand.denominator}})}));
  }
  for (const Factor& factor : summand.factors) {
    const Scalar power = make_scalar({.kind = Kind::constant, .type = type, .number = factor.power});
    const Scalar base = make_cast(type, factor.atom);
    times(factor.power == 1 ? base : make_apply(type, Function::power, {base, power}));
  }
  if (!result) result = make_constant(type, 1);
  if (!summand.loops.empty()) return make_reduce(Function::add, "", summand.loops, summand.guard, result);
  return make_choice(summand.guard, result, make_constant(type, 0));
}

Scalar as_term(const Sum& sum, DType type) {
  Scalar total = as_term(sum.front(), type);
  for (const Summand& summand : std::span(sum).subspan(1))
    total = make_apply(type, Function::add, {total, as_term(summand, type)});
  return total;
}

}  // namespace stridewise::sums
