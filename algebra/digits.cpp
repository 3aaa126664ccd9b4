#include <algorithm>
#include <numeric>

#include <range/v3/range/conversion.hpp>
#include <range/v3/view/filter.hpp>
#include <range/v3/view/join.hpp>
#include <range/v3/view/transform.hpp>
#include <stridewise/algebra/bounds.hpp>
#include <stridewise/algebra/digits.hpp>

namespace stridewise {
namespace {

bool is_digit(const Atom& atom) { return latest_variable(atom) >= 0; }
bool is_remainder(const Atom& atom) { return atom.kind() == Atom::Kind::remainder; }

/// The monomial that a size consists of, if it is one.
std::optional<Monomial> as_monomial(const Size& size) {
  if (size.constant()) return Monomial{size.constant_term(), {}};
  if (size.constant_term() != 0 || size.monomials().size() != 1) return std::nullopt;
  return size.monomials().front();
}

/// The place value of each product of digits. That of the empty product is the part free of digits.
std::map<std::vector<Atom>, Size> place_values(const Size& size) {
  std::map<std::vector<Atom>, Size> places{{{}, size.constant_term()}};
  for (const Monomial& monomial : size.monomials()) {
    std::vector<Atom> digits;
    Monomial value{monomial.coefficient, {}};
    std::ranges::partition_copy(monomial.factors, std::back_inserter(digits), std::back_inserter(value.factors),
                                is_digit);
    places[digits] += Size(std::move(value));
  }
  return places;
}

/// A common factor, the greatest where both are monomials.
Size common_factor(const Size& place, const Size& divisor) {
  const std::optional<Monomial> a = as_monomial(place);
  const std::optional<Monomial> b = as_monomial(divisor);
  if (!a || !b) {
    if (!exact_quotient(divisor, place)) return 1;
    return (a ? a->coefficient : place.monomials().front().coefficient) < 0 ? -place : place;
  }
  Monomial common{std::gcd(checked_abs(a->coefficient), checked_abs(b->coefficient)), {}};
  std::ranges::set_intersection(a->factors, b->factors, std::back_inserter(common.factors));
  return Size(std::move(common));
}

std::vector<Atom> remainders_in(const Size& size) {
  const std::span<const Monomial> monomials = size.monomials();
  return ranges::subrange(monomials.data(), monomials.data() + monomials.size()) |
         ranges::views::transform(&Monomial::factors) | ranges::views::join | ranges::views::filter(is_remainder) |
         ranges::to_vector;
}

}  // namespace

Division split_multiples(const Size& dividend, const Size& divisor) {
  if (const std::optional<Monomial> unit = as_monomial(divisor); unit && unit->coefficient != 0) {
    std::vector<Monomial> multiples;
    std::vector<Monomial> rest;
    for (const Monomial& monomial : dividend.monomials()) {
      if (floor_mod(monomial.coefficient, unit->coefficient) != 0 ||
          !std::ranges::includes(monomial.factors, unit->factors)) {
        rest.push_back(monomial);
        continue;
      }
      Monomial& times = multiples.emplace_back(Monomial{floor_div(monomial.coefficient, unit->coefficient), {}});
      std::ranges::set_difference(monomial.factors, unit->factors, std::back_inserter(times.factors));
    }
    const Int whole = unit->factors.empty() ? floor_div(dividend.constant_term(), unit->coefficient) : 0;
    return {Size(std::move(multiples), whole),
            Size(std::move(rest), checked_sub(dividend.constant_term(), checked_mul(whole, unit->coefficient)))};
  }
  Size quotient;
  for (const auto& [digits, place] : place_values(dividend)) {
    std::optional<Size> times = exact_quotient(place, divisor);
    if (!times && digits.empty()) times = exact_quotient(place + 1, divisor);  // The last index of a flipped axis.
    if (times) quotient += *times * Size(Monomial{1, digits});
  }
  return {quotient, dividend - quotient * divisor};
}

Division Digits::divide(const Size& dividend, const Size& divisor) {
  if (divisor == 1) return {dividend, 0};
  const std::pair key(dividend, divisor);
  if (const auto found = divisions_.find(key); found != divisions_.end()) return found->second;
  const bool positive = !(dividend.constant() && divisor.constant()) && holds_(ge(divisor, 1));
  return divisions_[key] = positive ? divide_by_positive(dividend, divisor)
                                    : Division{floor_div(dividend, divisor), floor_mod(dividend, divisor)};
}

Division Digits::divide_by_positive(const Size& dividend, const Size& divisor) {
  if (std::optional<Division> result = plainly(dividend, divisor)) return *result;
  // Law division-shift: multiples of the divisor go straight to the quotient.
  const auto [multiples, rest] = split_multiples(dividend, divisor);
  std::optional<Division> result = by_factor(rest, divisor);
  if (!result) result = of_digit(rest, divisor);
  if (!result) result = of_rotation(rest, divisor);
  if (!result) result = {floor_div(rest, divisor), floor_mod(rest, divisor)};
  return {multiples + result->quotient, result->remainder};
}

/// Law division-unique: a remainder in range is the remainder.
std::optional<Division> Digits::plainly(const Size& dividend, const Size& divisor) {
  const auto [multiples, rest] = split_multiples(dividend, divisor);
  if (rest == 0 || holds_(in_range(rest, divisor))) return Division{multiples, rest};
  const bool falls = rest.constant_term() < 0 ||
                     std::ranges::any_of(rest.monomials(), [](const Monomial& term) { return term.coefficient < 0; });
  if (falls && holds_(in_range(rest + divisor, divisor))) return Division{multiples - 1, rest + divisor};
  return std::nullopt;
}

/// Law division-scale: the digits below a factor of the divisor stay in the remainder.
std::optional<Division> Digits::by_factor(const Size& dividend, const Size& divisor) {
  std::vector<Size> factors;
  for (const auto& [digits, place] : place_values(dividend)) {
    const Size factor = digits.empty() ? 1 : common_factor(place, divisor);
    if (factor != 1 && factor != divisor && std::ranges::count(factors, factor) == 0) factors.push_back(factor);
  }
  std::ranges::stable_sort(factors, std::greater(), [](const Size& factor) {
    return std::pair(factor.constant() ? 0 : factor.nodes(), as_monomial(factor).value_or(Monomial{}).coefficient);
  });
  for (const Size& factor : factors) {
    const Size others = *exact_quotient(divisor, factor);
    const std::optional<Division> split = holds_(ge(factor, 1)) ? plainly(dividend, factor) : std::nullopt;
    if (!split) continue;
    const Division high = divide(split->quotient, others);
    return Division{high.quotient, high.remainder * factor + split->remainder};
  }
  return std::nullopt;
}

std::optional<Division> Digits::of_digit(const Size& dividend, const Size& divisor) {
  // Law division-flip: counting down from -1 flips both digits.
  if (dividend.monomials().size() == 1 && dividend.monomials().front().coefficient == -1 &&
      is_digit(dividend.monomials().front().factors.back())) {
    const auto [multiples, flipped] = split_multiples(-dividend - 1, divisor);
    if (flipped.atom() != nullptr) {
      const Division forward = divide(flipped, divisor);
      return Division{-multiples - forward.quotient - 1, divisor - 1 - forward.remainder};
    }
  }
  const Atom* atom = dividend.atom();
  if (atom == nullptr || (atom->kind() != Atom::Kind::quotient && !is_remainder(*atom))) return std::nullopt;
  const Size& number = atom->operands()[0];
  const Size& base = atom->operands()[1];
  if (!holds_(ge(base, 1))) return std::nullopt;
  // Law quotient-of-quotient.
  if (!is_remainder(*atom)) return Division{divide(number, base * divisor).quotient, floor_mod(dividend, divisor)};
  // Law digits-of-remainder.
  const std::optional<Size> others = exact_quotient(base, divisor);
  if (!others) return std::nullopt;
  const Division low = divide(number, divisor);
  return Division{divide(low.quotient, *others).remainder, low.remainder};
}

/// Law division-shift: `x % D` is `x` less a multiple of `D`, so within a sum it can stand for `x`.
std::optional<Division> Digits::of_rotation(const Size& dividend, const Size& divisor) {
  for (const Atom& inner : remainders_in(dividend)) {
    const Size sign = coefficient_of(dividend, inner);
    if (inner.operands()[1] != divisor || (sign != 1 && sign != -1)) continue;
    const Size& number = inner.operands()[0];
    const Division whole = divide(dividend + sign * (number - Size(inner)), divisor);
    return Division{whole.quotient - sign * floor_div(number, divisor), whole.remainder};
  }
  return std::nullopt;
}

std::optional<Size> Digits::joined(const Size& size, const Atom& low) {
  const Size& number = low.operands()[0];
  const Size& base = low.operands()[1];
  const Size place = coefficient_of(size, low);
  const Size without = size - place * Size(low);
  const Size quotient = divide(number, base).quotient;
  const auto shorter = [&](const Size& candidate) { return candidate.nodes() < size.nodes(); };
  if (Size whole = without + place * (number - base * quotient); shorter(whole)) return whole;

  // Law digits-of-remainder, from right to left.
  for (const Atom& high : remainders_in(without)) {
    const Size& count = high.operands()[1];
    if (high.operands()[0] != quotient || !holds_(ge(base, 1) && ge(count, 1))) continue;
    Size both = without + place * (divide(number, base * count).remainder - base * Size(high));
    if (shorter(both)) return both;
  }
  return std::nullopt;
}

Size Digits::recombine(Size size) {
  for (bool changed = true; changed && size.monomials().size() > 1;) {
    changed = false;
    for (const Atom& low : remainders_in(size)) {
      if (std::optional<Size> better = joined(size, low)) {
        size = std::move(*better);
        changed = true;
        break;
      }
    }
  }
  return size;
}

}  // namespace stridewise
