#include <algorithm>
#include <cmath>

#include <stridewise/verifier/sums/constants.hpp>

namespace stridewise {
namespace {

using Kind = Term::Kind;

std::optional<Rational> exact_value(Function function, const Rational& a, const Rational& b) {
  switch (function) {
    case Function::add: return a + b;
    case Function::subtract: return a - b;
    case Function::multiply: return a * b;
    case Function::divide: return b == 0 ? std::nullopt : std::optional<Rational>(a / b);
    case Function::maximum: return std::max(a, b);
    case Function::minimum: return std::min(a, b);
    case Function::negative: return -a;
    case Function::abs: return abs(a);
    case Function::sign: return sgn(a);
    case Function::equal: return a == b ? 1 : 0;
    case Function::not_equal: return a != b ? 1 : 0;
    case Function::less: return a < b ? 1 : 0;
    case Function::less_equal: return a <= b ? 1 : 0;
    case Function::sqrt: {
      if (a < 0) return std::nullopt;
      const Rational root(sqrt(a.get_num()), sqrt(a.get_den()));
      return root.get_num() * root.get_num() == a.get_num() && root.get_den() * root.get_den() == a.get_den()
                 ? std::optional(root)
                 : std::nullopt;
    }
    case Function::log: return a == 1 ? std::optional<Rational>(0) : std::nullopt;
    case Function::exp:
    case Function::cos: return a == 0 ? std::optional<Rational>(1) : std::nullopt;
    case Function::floor:
    case Function::ceil: return a.get_den() == 1 ? std::optional(a) : std::nullopt;
    case Function::tanh:
    case Function::erf:
    case Function::sin: return a == 0 ? std::optional(a) : std::nullopt;
    default: return std::nullopt;
  }
}

std::optional<Rational> constant_value(const Term& term, int& steps) {
  if (term.kind == Kind::constant) return term.number;
  if (term.kind != Kind::apply || term.extreme || --steps < 0) return std::nullopt;
  std::vector<Rational> values;
  std::vector<Number> numbers;
  for (const Scalar& operand : term.operands) {
    const std::optional<Rational> value = constant_value(*operand, steps);
    if (!value || mpz_sizeinbase(value->get_num_mpz_t(), 2) + mpz_sizeinbase(value->get_den_mpz_t(), 2) > 8192)
      return std::nullopt;
    values.push_back(*value);
    numbers.push_back(to_number(*value));
  }
  if (term.function == Function::where) return values[values[0] != 0 ? 1 : 2];
  if (term.function != Function::cast && is_float(term.operands[0]->type))
    return exact_value(term.function, values.front(), values.back());
  // Integers, truth values and what they are cast from are exact in a Number, or else stay as they are.
  const Number result = compute(term.function, term.type, numbers);
  if (!std::isfinite(result) || to_rational(numbers[0]) != values[0]) return std::nullopt;
  return to_rational(result);
}

}  // namespace

std::optional<Rational> constant_value(const Scalar& term) {
  int steps = 256;
  return constant_value(*term, steps);
}

std::optional<Size> size_in(const Term& term) {
  if (term.kind == Kind::size) return term.index[0];
  const std::optional<Int> value = term.kind == Kind::constant ? to_integer(*term.number) : std::nullopt;
  return value ? std::optional<Size>(*value) : std::nullopt;
}

}  // namespace stridewise
