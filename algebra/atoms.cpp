// The operations on sizes that are no polynomials. Each rewrite here holds for all integers.
#include <algorithm>
#include <numeric>

#include <stridewise/algebra/size.hpp>

namespace stridewise {
namespace {

using Kind = Atom::Kind;

Size binary(Kind kind, const Size& a, const Size& b) { return Size(Atom(kind, {}, {a, b}, true)); }

/// `dividend == divisor*whole + scale*rest + low` with `0 <= low < scale`, where `scale` divides `divisor`.
struct ConstantDivision {
  Size whole;
  Size rest;
  Int scale = 1;
  Int low = 0;
};

ConstantDivision divide(const Size& dividend, Int divisor) {
  std::vector<Monomial> whole;
  std::vector<Monomial> rest;
  Int scale = divisor;
  for (const Monomial& monomial : dividend.monomials()) {
    if (monomial.coefficient % divisor == 0) {
      whole.push_back({monomial.coefficient / divisor, monomial.factors});
    } else {
      rest.push_back(monomial);
      scale = std::gcd(scale, monomial.coefficient % divisor);
    }
  }
  for (Monomial& monomial : rest) monomial.coefficient /= scale;
  const Int constant = dividend.constant_term();
  const Int steps = floor_div(constant, scale);
  const Int period = divisor / scale;
  const bool absorbed = steps % period == 0;
  return {Size(std::move(whole), absorbed ? steps / period : 0), Size(std::move(rest), absorbed ? 0 : steps), scale,
          floor_mod(constant, scale)};
}

}  // namespace

Size floor_div(const Size& dividend, const Size& divisor) {
  const std::optional<Int> by = divisor.constant();
  if (!by) return dividend == 0 ? Size(0) : binary(Kind::quotient, dividend, divisor);
  if (dividend.constant() || *by == 0) return floor_div(dividend.constant_term(), *by);
  if (*by < 0) return floor_div(-dividend, -divisor);
  const ConstantDivision parts = divide(dividend, *by);
  return parts.rest == 0 ? parts.whole : parts.whole + binary(Kind::quotient, parts.rest, *by / parts.scale);
}

Size floor_mod(const Size& dividend, const Size& divisor) {
  const std::optional<Int> by = divisor.constant();
  if (!by) return dividend == 0 ? Size(0) : binary(Kind::remainder, dividend, divisor);
  if (*by == 0) return dividend;
  if (dividend.constant()) return floor_mod(dividend.constant_term(), *by);
  if (*by < 0) return -floor_mod(-dividend, -divisor);
  const ConstantDivision parts = divide(dividend, *by);
  if (parts.rest == 0) return parts.low;
  return binary(Kind::remainder, parts.rest, *by / parts.scale) * parts.scale + parts.low;
}

Size min(const Size& a, const Size& b) {
  if (std::ranges::equal(a.monomials(), b.monomials())) return a.constant_term() < b.constant_term() ? a : b;
  return binary(Kind::minimum, std::max(a, b), std::min(a, b));
}

Size max(const Size& a, const Size& b) {
  if (std::ranges::equal(a.monomials(), b.monomials())) return a.constant_term() > b.constant_term() ? a : b;
  return binary(Kind::maximum, std::max(a, b), std::min(a, b));
}

Size select(const Condition& condition, const Size& if_true, const Size& if_false) {
  if (condition.is_true() || if_true == if_false) return if_true;
  if (condition.is_false()) return if_false;
  return Size(Atom(Kind::select, {}, {if_true, if_false}, condition));
}

Size lookup(std::string tensor, std::vector<Size> index) {
  return Size(Atom(Kind::lookup, std::move(tensor), std::move(index), true));
}

}  // namespace stridewise
