#include <iterator>

#include <stridewise/algebra/bounds.hpp>
#include <stridewise/algebra/simplifier.hpp>
#include <stridewise/algebra/time_limit.hpp>

namespace stridewise {
namespace {

using Kind = Condition::Kind;

/// Each one doubles a comparison that is split on it.
constexpr std::size_t most_choices_split = 3;

bool is_choice(const Atom& atom) {
  return atom.kind() == Atom::Kind::minimum || atom.kind() == Atom::Kind::maximum || atom.kind() == Atom::Kind::select;
}

bool is_quotient(const Atom& atom) { return atom.kind() == Atom::Kind::quotient; }

std::vector<Atom> factors_where(const Size& size, bool (*wanted)(const Atom&)) {
  std::vector<Atom> atoms;
  for (const Monomial& monomial : size.monomials()) {
    for (const Atom& atom : monomial.factors) {
      if (wanted(atom) && std::ranges::count(atoms, atom) == 0) atoms.push_back(atom);
    }
  }
  return atoms;
}

Size replaced(const Size& size, const Atom& atom, const Size& value) {
  return rewrite_atoms(size, [&](const Atom& other) { return other == atom ? std::optional(value) : std::nullopt; });
}

/// Two factors of `size`, neither of them a constant: a monomial and the rest, or `atom + q` and the rest.
std::optional<std::pair<Size, Size>> factorize(const Size& size) {
  const std::span<const Monomial> monomials = size.monomials();
  if (monomials.front().factors.size() < 2) return std::nullopt;
  if (monomials.size() == 1 && size.constant_term() == 0) {
    const Atom& first = monomials.front().factors.front();
    return std::pair(Size(first), coefficient_of(size, first));
  }
  if (Monomial common = common_factor(std::span(&size, 1)); !common.factors.empty()) {
    std::vector<Monomial> rest;
    rest.reserve(monomials.size());
    for (const Monomial& monomial : monomials) {
      std::vector<Atom>& factors = rest.emplace_back(Monomial{monomial.coefficient, {}}).factors;
      std::ranges::set_difference(monomial.factors, common.factors, std::back_inserter(factors));
    }
    return std::pair(Size(std::move(common)), Size(std::move(rest), 0));
  }
  if (monomials.size() < 3) return std::nullopt;
  for (const Atom& atom : monomials.front().factors) {
    const Size factor = coefficient_of(size, atom);
    if (const std::optional<Size> other = exact_quotient(size, factor)) return std::pair(*other, factor);
  }
  return std::nullopt;
}

}  // namespace

Condition Facts::simplify(const Condition& condition) const {
  TimeLimit::check();
  return Simplifier(*this, 0).condition(condition);
}
Condition Facts::reduce(const Condition& condition) const {
  return Simplifier(*this, hidden_count_).condition(condition);
}

Condition Simplifier::condition(const Condition& condition) const {
  if (condition.is_comparison()) return comparison(condition);
  return condition.parts().empty() ? condition : junction(condition);
}

Condition Simplifier::junction(const Condition& condition) const {
  const bool conjunction = condition.kind() == Kind::all;
  SmallVector<const Condition*> smallest_first;
  for (const Condition& part : condition.parts()) {
    smallest_first.insert(std::ranges::upper_bound(smallest_first, part.nodes(), {}, &Condition::nodes), &part);
  }
  Facts context = facts_;
  std::vector<Condition> kept;
  kept.reserve(smallest_first.size());
  for (const Condition* part : smallest_first) {
    const Condition& simpler = kept.emplace_back(Simplifier(context, shown_).condition(*part));
    if (conjunction ? simpler.is_false() : simpler.is_true()) return !conjunction;
    if (part != smallest_first.back()) context.learn(conjunction ? simpler : !simpler);
    if (context.contradictory_) return !conjunction;
  }
  return Condition::junction(condition.kind(), std::move(kept));
}

Condition Simplifier::comparison(const Condition& comparison) const {
  const RewriteBudget level;
  if (!RewriteBudget::take_step(comparison)) return comparison;
  if (!shows_all()) {
    const Condition reduced = facts_.reduce(comparison);
    if (may_show(reduced)) return reduced;
  }
  if (const std::optional<Condition> bound = on_one_symbol(comparison)) return *bound;
  const Size simpler = size(comparison.size());
  Condition plain = simpler == comparison.size() ? comparison : Condition::comparison(comparison.kind(), simpler);
  if (!plain.is_comparison()) return plain;
  const bool negated = plain.kind() == Kind::nonzero;
  const Condition positive = negated ? !plain : plain;
  for (const auto rule : {&Simplifier::by_range, &Simplifier::by_choice, &Simplifier::by_factors,
                          &Simplifier::by_quotient, &Simplifier::by_residue, &Simplifier::by_sign}) {
    if (const std::optional<Condition> result = (this->*rule)(positive)) return negated ? !*result : *result;
    if (facts_.relations_.empty() && lone_symbol(plain.size()) != nullptr) break;
  }
  return plain;
}

/// Most comparisons are `N == 1` or `N != 1`, and a range decides them without building anything.
std::optional<Condition> Simplifier::on_one_symbol(const Condition& comparison) const {
  const Atom* symbol = lone_symbol(comparison.size());
  if (symbol == nullptr || comparison.kind() == Kind::nonnegative || !facts_.relations_.empty()) return std::nullopt;
  const Facts::Known* known = facts_.find(*symbol);
  const Int constant = comparison.size().constant_term();
  if (known == nullptr || known->definition || constant <= -SizeRange::infinity) return std::nullopt;
  if (!known->range.contains(-constant)) return comparison.kind() == Kind::nonzero;
  return known->range.only() ? comparison.kind() == Kind::zero : comparison;
}

std::optional<Condition> Simplifier::by_range(const Condition& comparison) const {
  const Size& size = comparison.size();
  const SizeRange values = facts_.range_of(size);
  if (values.highest < 0) return false;
  if (comparison.kind() == Kind::nonnegative) {
    if (values.lowest >= 0) return true;
    return values.highest == 0 ? std::optional(condition(eq(size, 0))) : std::nullopt;
  }
  if (values.lowest > 0 || values.only()) return values.lowest == 0;
  for (const Condition& relation : facts_.relations_) {
    if (relation.kind() == Kind::nonzero && relation.size() == size) return false;
  }
  // A size that grows strictly with each atom is least only where each atom is.
  const std::span<const Monomial> monomials = size.monomials();
  if (monomials.size() == 1 && monomials.front().factors.size() == 1) return std::nullopt;
  SizeRange least = SizeRange::of(size.constant_term());
  for (const Monomial& monomial : monomials) {
    const auto positive = [&](const Atom& atom) { return facts_.range_of(atom).lowest >= 1; };
    if (monomial.coefficient < 0) return std::nullopt;
    if (monomial.factors.size() > 1 && !std::ranges::all_of(monomial.factors, positive)) return std::nullopt;
    least = least + facts_.range_of(monomial);
  }
  if (least.lowest != 0 || size.constant_term() < -SizeRange::infinity / 2) return std::nullopt;
  std::vector<Condition> parts;
  parts.reserve(size.nodes());
  for (const Monomial& monomial : monomials) {
    for (const Atom& atom : monomial.factors) parts.push_back(eq(Size(atom), facts_.range_of(atom).lowest));
  }
  return condition(all(std::move(parts)));
}

std::optional<Condition> Simplifier::by_choice(const Condition& comparison) const {
  const Size& size = comparison.size();
  const std::vector<Atom> choices = factors_where(size, is_choice);
  if (choices.empty() || choices.size() > most_choices_split) return std::nullopt;
  const Atom& atom = choices.front();
  const Condition first = Condition::comparison(comparison.kind(), replaced(size, atom, atom.operands()[0]));
  const Condition second = Condition::comparison(comparison.kind(), replaced(size, atom, atom.operands()[1]));
  const std::optional<Int> slope = coefficient_of(size, atom).constant();
  if (atom.kind() != Atom::Kind::select && comparison.kind() == Kind::nonnegative && slope) {
    return condition((*slope > 0) == (atom.kind() == Atom::Kind::minimum) ? first && second : first || second);
  }
  const Condition choice = condition(*first_operand_when(atom));
  const auto under = [&](const Condition& guard, const Condition& branch) {
    const Facts context = given(guard);
    return context.contradictory_ ? Condition(false) : Simplifier(context, shown_).condition(branch);
  };
  Condition if_true = under(choice, first);
  const Condition if_false = under(!choice, second);
  if (if_true == if_false) return if_true;
  if (if_true.is_true()) return choice || if_false;
  if (if_false.is_true()) return !choice || if_true;
  return (choice && if_true) || (!choice && if_false);
}

std::optional<Condition> Simplifier::by_factors(const Condition& comparison) const {
  const Size& size = comparison.size();
  if (comparison.kind() == Kind::zero) {
    const auto factors = factorize(size);
    if (!factors) return std::nullopt;
    if (facts_.range_of(factors->first).lowest >= 1) return condition(eq(factors->second, 0));
    return condition(eq(factors->first, 0) || eq(factors->second, 0));
  }
  for (const Int least : {0, 1}) {  // `size >= 0` says that `size + least` is at least `least`.
    const auto factors = factorize(size + least);
    if (!factors) continue;
    for (const auto& [factor, other] : {*factors, std::pair(factors->second, factors->first)}) {
      for (const Int sign : {1, -1}) {
        if (!nonnegative(factor * sign)) continue;
        const Condition reaches = ge(other * sign, least);
        return condition(least == 0 ? reaches || eq(factor, 0) : reaches && ne(factor, 0));
      }
    }
  }
  return std::nullopt;
}

std::optional<Condition> Simplifier::by_quotient(const Condition& comparison) const {
  const Size& size = comparison.size();
  for (const Atom& atom : factors_where(size, is_quotient)) {
    const Size& dividend = atom.operands()[0];
    const Size& divisor = atom.operands()[1];
    if (!nonnegative(divisor - 1)) continue;
    const Size factor = coefficient_of(size, atom);
    const Size rest = size - factor * Size(atom);
    if (comparison.kind() == Kind::nonnegative && factors_where(rest, is_quotient).empty()) {
      if (factor == 1) return condition(ge(dividend, -rest * divisor));
      if (factor == -1) return condition(lt(dividend, (rest + 1) * divisor));
    }
    if (factor == 1 && rest.constant()) return condition(in_range(dividend + rest * divisor, divisor));
  }
  const Size cleared = with_remainders(size);
  if (cleared != size) return condition(Condition::comparison(comparison.kind(), cleared));
  return std::nullopt;
}

/// `(N - 1) % 4 == 3` reads better as `N % 4 == 0`.
std::optional<Condition> Simplifier::by_residue(const Condition& comparison) const {
  const Monomial& term = comparison.size().monomials().front();
  const Atom& atom = term.factors.front();
  const bool alone = comparison.size().monomials().size() == 1 && term.factors.size() == 1;
  if (comparison.kind() != Kind::zero || !alone || atom.kind() != Atom::Kind::remainder) return std::nullopt;
  const Size& dividend = atom.operands()[0];
  const Int divisor = atom.operands()[1].constant().value_or(0);
  const Int residue = checked_sub(0, comparison.size().constant_term());
  if (residue < 0 || residue >= divisor || dividend.constant()) return std::nullopt;
  const Int sign = dividend.monomials().front().coefficient < 0 ? -1 : 1;
  if (sign == 1 && dividend.constant_term() == 0) return std::nullopt;
  const Size shifted = (residue - Size(dividend.constant_term())) * sign;
  return condition(eq(floor_mod((dividend - dividend.constant_term()) * sign, divisor), floor_mod(shifted, divisor)));
}

Size Simplifier::with_remainders(const Size& size) const {
  for (const Atom& atom : factors_where(size, is_quotient)) {
    const Size factor = coefficient_of(size, atom);
    const std::optional<Size> times = exact_quotient(factor, atom.operands()[1]);
    if (!times) continue;
    const Size multiple = atom.operands()[0] - this->size(floor_mod(atom.operands()[0], atom.operands()[1]));
    const Size cleared = size - factor * Size(atom) + *times * multiple;
    if (cleared.nodes() < size.nodes()) return with_remainders(cleared);
  }
  return size;
}

std::optional<Condition> Simplifier::by_sign(const Condition& comparison) const {
  if (!shows_all()) return std::nullopt;  // It was tried on the reduced form.
  const Size& size = comparison.size();
  if (facts_.shows_nonnegative(-1 - size)) return false;
  if (comparison.kind() == Kind::nonnegative) {
    return facts_.shows_nonnegative(size) ? std::optional<Condition>(true) : std::nullopt;
  }
  return facts_.shows_nonnegative(size - 1) ? std::optional<Condition>(false) : std::nullopt;
}

}  // namespace stridewise
