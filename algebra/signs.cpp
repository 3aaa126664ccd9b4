// What the facts say about the values of a size.
#include <stridewise/algebra/bounds.hpp>
#include <stridewise/algebra/simplifier.hpp>

namespace stridewise {
namespace {

constexpr int steps_for_a_sign = 48;

bool is_opposite(const Monomial& a, const Monomial& b) {
  return Wide{a.coefficient} + b.coefficient == 0 && a.factors == b.factors;
}

/// The atoms on which interval arithmetic loses something: compound ones, largest first, then repeated symbols.
std::vector<Atom> entangled_atoms(const Size& size) {
  std::vector<Atom> atoms;
  const std::span<const Monomial> monomials = size.monomials();
  for (const Monomial& monomial : monomials) {
    for (const Atom& atom : monomial.factors) {
      const auto has_it = [&](const Monomial& other) { return std::ranges::count(other.factors, atom) > 0; };
      const bool entangled = atom.kind() != Atom::Kind::symbol || std::ranges::count_if(monomials, has_it) > 1;
      if (entangled && std::ranges::count(atoms, atom) == 0) atoms.push_back(atom);
    }
  }
  std::ranges::sort(
      atoms, [](const Atom& a, const Atom& b) { return a.nodes() != b.nodes() ? a.nodes() > b.nodes() : a < b; });
  return atoms;
}

}  // namespace

SizeRange Facts::range(const Size& size) const { return range_of(size) & range_of(reduce(size)); }

SizeRange Facts::range_of(const Atom& atom) const {
  if (atom.kind() == Atom::Kind::symbol) {
    const Known* known = find(atom);
    return known == nullptr ? SizeRange{} : known->range;
  }
  SizeRange values;
  if (atom.kind() != Atom::Kind::lookup) {
    const SizeRange a = range_of(atom.operands()[0]);
    const SizeRange b = range_of(atom.operands()[1]);
    switch (atom.kind()) {
      case Atom::Kind::quotient:
        if (b.lowest >= 1) values = a.divided_by(b);
        if (b.lowest == 0) values = a | SizeRange::of(0);
        break;
      case Atom::Kind::remainder:
        if (b.lowest >= 1) values = {0, (b + SizeRange::of(-1)).highest};
        if (b.lowest >= 0 && a.lowest >= 0) values = values & SizeRange{0, a.highest};
        break;
      case Atom::Kind::minimum: values = {std::min(a.lowest, b.lowest), std::min(a.highest, b.highest)}; break;
      case Atom::Kind::maximum: values = {std::max(a.lowest, b.lowest), std::max(a.highest, b.highest)}; break;
      default: values = a | b;
    }
  }
  return relations_.empty() ? values : values & related_range(Size(atom));
}

SizeRange Facts::range_of(const Monomial& monomial) const {
  SizeRange values = SizeRange::of(1);
  for (const Atom& factor : monomial.factors) values = values * range_of(factor);
  return values * SizeRange::of(monomial.coefficient);
}

SizeRange Facts::range_of(const Size& size) const {
  SizeRange values = SizeRange::of(size.constant_term());
  for (const Monomial& monomial : size.monomials()) values = values + range_of(monomial);
  return relations_.empty() ? values : values & related_range(size);
}

/// From the relations that differ from `size` or its negation by a constant.
SizeRange Facts::related_range(const Size& size) const {
  SizeRange values;
  for (const Condition& relation : relations_) {
    if (relation.kind() == Condition::Kind::nonzero) continue;
    const Size& other = relation.size();
    const SizeRange terms = SizeRange{0, relation.kind() == Condition::Kind::zero ? 0 : SizeRange::infinity} +
                            -SizeRange::of(other.constant_term());
    const SizeRange constant = SizeRange::of(size.constant_term());
    if (std::ranges::equal(size.monomials(), other.monomials())) values = values & (constant + terms);
    if (std::ranges::equal(size.monomials(), other.monomials(), is_opposite)) values = values & (constant + -terms);
  }
  return values;
}

bool Facts::shows_nonnegative(const Size& size) const {
  try {
    int steps = steps_for_a_sign;
    return shows_nonnegative(size, steps);
  } catch (const Overflow&) {
    return false;
  }
}

bool Facts::shows_nonnegative(const Size& size, int& steps) const {
  if (!RewriteBudget::take_step(size)) return false;
  const SizeRange values = range_of(size);
  if (values.lowest >= 0) return true;
  if (values.highest < 0 || --steps < 0) return false;
  for (const Condition& relation : relations_) {
    if (relation.kind() == Condition::Kind::nonzero) continue;
    if (range_of(size - relation.size()).lowest >= 0) return true;
    if (relation.kind() == Condition::Kind::zero && range_of(size + relation.size()).lowest >= 0) return true;
  }
  for (const Atom& atom : entangled_atoms(size)) {
    if (const std::optional<bool> shown = eliminate(size, atom, steps)) return *shown;
  }
  return false;
}

/// Puts in the bound of `atom` that makes `size` least. Nothing if there is no such bound.
std::optional<bool> Facts::eliminate(const Size& size, const Atom& atom, int& steps) const {
  const Size value(atom);
  const Size factor = coefficient_of(size, atom);
  const Size rest = size - factor * value;
  const auto holds_at = [&](const Size& bound) { return shows_nonnegative(rest + factor * bound, steps); };
  const std::span<const Size> operands = atom.operands();
  const bool divides = atom.kind() == Atom::Kind::quotient || atom.kind() == Atom::Kind::remainder;
  const bool positive_divisor = divides && range_of(operands[1]).lowest >= 1;
  if (atom.kind() == Atom::Kind::quotient && positive_divisor &&
      shows_nonnegative(rest * operands[1] + factor * (operands[0] - floor_mod(operands[0], operands[1])), steps)) {
    return true;
  }
  const bool extremum = atom.kind() == Atom::Kind::minimum || atom.kind() == Atom::Kind::maximum;
  if (atom.kind() == Atom::Kind::select) return holds_at(operands[0]) && holds_at(operands[1]);

  const bool rises = shows_nonnegative(factor, steps);
  if (!rises && !shows_nonnegative(-factor, steps)) return std::nullopt;
  if (extremum) {
    const bool either_bounds_it = rises == (atom.kind() == Atom::Kind::maximum);
    return either_bounds_it ? holds_at(operands[0]) || holds_at(operands[1])
                            : holds_at(operands[0]) && holds_at(operands[1]);
  }
  if (atom.kind() == Atom::Kind::remainder && positive_divisor && !rises) {
    if (holds_at(operands[1] - 1) || (range_of(operands[0]).lowest >= 0 && holds_at(operands[0]))) return true;
  }
  const SizeRange values = range_of(atom);
  if (!(rises ? values.has_lowest() : values.has_highest())) return std::nullopt;
  return holds_at(rises ? values.lowest : values.highest);
}

}  // namespace stridewise
