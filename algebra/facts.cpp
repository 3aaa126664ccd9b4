// Taking in facts.
#include <charconv>
#include <numeric>

#include <stridewise/algebra/facts.hpp>
#include <stridewise/algebra/time_limit.hpp>

namespace stridewise {
namespace {

using Kind = Condition::Kind;

constexpr char hidden_mark = '#';
/// Bounds can push each other up for ever, as in `2*A > 3*B` and `3*B > 2*A`.
constexpr int steps_for_a_fact = 64;
constexpr std::size_t largest_definition = 40;

/// A symbol that `size` has once, alone in its monomial, with the coefficient 1 or, if `either_sign`, -1.
const Monomial* pivot_of(const Size& size, bool either_sign) {
  const Monomial* best = nullptr;
  for (const Monomial& monomial : size.monomials()) {
    const Atom& symbol = monomial.factors.front();
    const bool unit = monomial.coefficient == 1 || (either_sign && monomial.coefficient == -1);
    if (!unit || monomial.factors.size() > 1 || symbol.kind() != Atom::Kind::symbol) continue;
    if (mentions(size - Size(monomial), symbol.name())) continue;
    // A symbol that is a sum of the others keeps its sign without a further relation.
    const auto same_sign = [&](const Monomial& other) { return (other.coefficient > 0) == (monomial.coefficient > 0); };
    if (best == nullptr || std::ranges::count_if(size.monomials(), same_sign) == 1) best = &monomial;
  }
  return best;
}

}  // namespace

std::optional<Condition> first_operand_when(const Atom& atom) {
  switch (atom.kind()) {
    case Atom::Kind::minimum: return le(atom.operands()[0], atom.operands()[1]);
    case Atom::Kind::maximum: return ge(atom.operands()[0], atom.operands()[1]);
    case Atom::Kind::select: return atom.condition();
    default: return std::nullopt;
  }
}

const Atom* lone_symbol(const Size& size) {
  if (size.monomials().size() != 1) return nullptr;
  const Monomial& only = size.monomials().front();
  const bool lone = only.factors.size() == 1 && (only.coefficient == 1 || only.coefficient == -1);
  return lone && only.factors.front().kind() == Atom::Kind::symbol ? only.factors.data() : nullptr;
}

int Facts::hidden_number(const Atom& atom) {
  int number = -1;
  const std::string& name = atom.name();
  if (name.starts_with(hidden_mark)) std::from_chars(name.data() + 1, name.data() + name.size(), number);
  return number;
}

Size Facts::hidden_symbol() { return Size::symbol(hidden_mark + std::to_string(hidden_count_++)); }

const Facts::Known* Facts::find(const Atom& symbol) const {
  const auto found = std::ranges::find(known_, symbol, &Known::symbol);
  return found == known_.end() ? nullptr : &*found;
}

Facts::Known& Facts::entry(const Atom& symbol) {
  const auto found = std::ranges::find(known_, symbol, &Known::symbol);
  if (found != known_.end()) return *found;
  if (known_.empty()) known_.reserve(8);
  return known_.emplace_back(Known{symbol});
}

void Facts::declare(const Size& size, Int least) {
  if (size.constant()) return;
  for_each_atom(size, [this, least](const Atom& atom) {
    if (atom.kind() != Atom::Kind::symbol) return;
    Known& known = entry(atom);
    if (least <= known.declared_least) return;
    known.declared_least = least;
    steps_left_ = steps_for_a_fact;
    if (known.definition) return learn(ge(Size(atom), least));
    confine(atom, SizeRange::between(least, SizeRange::infinity));
  });
}

void Facts::declare(const Shape<Size>& shape, Int least) {
  for (const Size& size : shape) declare(size, least);
}

void Facts::declare(const Layout<Size>& layout, Int least) {
  declare(layout.shape, least);
  declare(layout.strides, -SizeRange::infinity);
  declare(layout.offset);
  for (const Size& size : layout.shape) {
    if (range_of(size).lowest < 0) assume(ge(size, 0));
  }
}

void Facts::assume(const Condition& fact) {
  TimeLimit::check();
  if (fact.is_true()) return;
  for_each_atom(fact, [this](const Atom& atom) {
    if (atom.kind() == Atom::Kind::symbol) entry(atom);
  });
  assumed_ = assumed_ && fact;
  learn(reduce(fact));
}

Facts Facts::with(const Condition& fact) const {
  Facts more = *this;
  more.assume(fact);
  return more;
}

Condition Facts::stated() const {
  std::vector<Condition> parts{assumed_};
  for (const Known& known : known_) {
    if (known.declared_least != -SizeRange::infinity) parts.push_back(ge(Size(known.symbol), known.declared_least));
  }
  return all(std::move(parts));
}

Bindings Facts::completed(const Bindings& sizes) const {
  Bindings result = sizes;
  for (const Known& known : known_) {
    if (hidden_number(known.symbol) < 0)
      result.try_emplace(known.symbol.name(), std::max<Int>(known.declared_least, 1));
  }
  return result;
}

void Facts::learn(const Condition& fact) {
  contradictory_ = contradictory_ || fact.is_false();
  for (const Condition& part : conjuncts(fact)) {
    if (contradictory_ || !part.is_comparison()) continue;
    steps_left_ = steps_for_a_fact;
    record(part);
  }
}

void Facts::record(const Condition& comparison) {
  if (contradictory_ || record_bound(comparison)) return;
  if (--steps_left_ < 0) return relations_.push_back(comparison);
  const Condition reduced = reduce(comparison);
  contradictory_ = reduced.is_false();
  for (const Condition& part : conjuncts(reduced)) {
    if (contradictory_ || !part.is_comparison() || record_bound(part)) continue;
    const Size& size = part.size();
    if (part != reduced) {  // The parts before it may have defined its symbols.
      record(part);
    } else if (part.kind() == Kind::nonzero) {
      const SizeRange values = range_of(size);
      if (values.lowest != 0 && values.highest != 0) {
        relations_.push_back(part);
      } else {
        record(values.lowest == 0 ? gt(size, 0) : lt(size, 0));
      }
    } else if (!(part.kind() == Kind::zero && record_divisibility(size)) && !solve(size, part.kind() != Kind::zero)) {
      relations_.push_back(part);
      propagate(part);
    }
  }
}

bool Facts::record_bound(const Condition& comparison) {
  if (!comparison.is_comparison()) {
    contradictory_ = contradictory_ || comparison.is_false();
    return comparison.parts().empty();
  }
  const Atom* symbol = lone_symbol(comparison.size());
  if (symbol == nullptr || entry(*symbol).definition) return false;
  const bool rises = comparison.size().monomials().front().coefficient == 1;
  const Wide root = rises ? -Wide{comparison.size().constant_term()} : comparison.size().constant_term();
  const SizeRange now = entry(*symbol).range;
  Wide lowest = now.lowest;
  Wide highest = now.highest;
  if (comparison.kind() != Kind::nonzero) {
    if (rises || comparison.kind() == Kind::zero) lowest = root;
    if (!rises || comparison.kind() == Kind::zero) highest = root;
  } else if (root == lowest && now.has_lowest()) {
    ++lowest;
  } else if (root == highest && now.has_highest()) {
    --highest;
  } else {
    return false;
  }
  confine(*symbol, SizeRange::between(lowest, highest));
  return true;
}

/// From `dividend % divisor - residue == 0`.
bool Facts::record_divisibility(const Size& zero) {
  const Size left = zero - zero.constant_term();
  const Atom* remainder = left.atom();
  if (remainder == nullptr || remainder->kind() != Atom::Kind::remainder) return false;
  Size dividend = remainder->operands()[0] + zero.constant_term();
  const Size& divisor = remainder->operands()[1];
  if (range_of(divisor).lowest < 1 || dividend.constant()) return false;

  const Monomial& first = dividend.monomials().front();
  const Int modulus = divisor.constant().value_or(1);
  if (modulus > 1 && dividend.monomials().size() == 1 && std::gcd(first.coefficient % modulus, modulus) == 1) {
    const Wide shift = Wide{dividend.constant_term()} * modular_inverse(first.coefficient, modulus);
    dividend = Size(Monomial{1, first.factors}) + static_cast<Int>(shift % modulus);
  }
  if (pivot_of(dividend + divisor * Size::symbol({hidden_mark}), true) == nullptr) return false;
  if (!solve(dividend - divisor * hidden_symbol(), false)) return false;
  record(gt(divisor, -zero.constant_term()));
  return true;
}

/// Defines a symbol by `size == 0` or, with `slack`, by `size >= 0`.
bool Facts::solve(const Size& size, bool slack) {
  const Monomial* pivot = pivot_of(size, !slack);
  // One slack for each of the user's symbols is enough, and slacks of slacks need not end.
  if (pivot == nullptr || size.nodes() > largest_definition || (slack && hidden_number(pivot->factors.front()) >= 0)) {
    return false;
  }
  for (const Known& known : known_) {  // No definition may lead back to its own symbol.
    if (known.definition && mentions(size, known.symbol.name())) return false;
  }
  const Atom& symbol = pivot->factors.front();
  Size value = Size(symbol) - size * pivot->coefficient;
  if (slack) {
    const Size spare = hidden_symbol();
    entry(*spare.atom()).range.lowest = 0;
    value += spare;
  }
  entry(symbol).definition = value;
  const SizeRange before = entry(symbol).range;
  if (before.has_lowest()) record(ge(value, before.lowest));
  if (before.has_highest()) record(le(value, before.highest));
  revisit(symbol);
  return true;
}

/// Bounds each symbol of a comparison by the ranges of the rest.
void Facts::propagate(const Condition& comparison) {
  const Size& size = comparison.size();
  const SizeRange allowed{0, comparison.kind() == Kind::zero ? 0 : SizeRange::infinity};
  for (const Monomial& monomial : size.monomials()) {
    const SizeRange values = allowed + -range_of(size - Size(monomial));
    for (std::size_t place = 0; place < monomial.factors.size(); ++place) {
      const Atom& symbol = monomial.factors[place];
      if (symbol.kind() != Atom::Kind::symbol || entry(symbol).definition) continue;
      Monomial others = monomial;
      others.factors.erase(others.factors.begin() + static_cast<std::ptrdiff_t>(place));
      const SizeRange factor = range_of(others);
      if (factor.lowest >= 1) confine(symbol, values.cofactors(factor));
      if (factor.highest <= -1) confine(symbol, (-values).cofactors(-factor));
    }
  }
}

void Facts::confine(const Atom& symbol, const SizeRange& range) {
  SizeRange& known = entry(symbol).range;
  const SizeRange narrowed = known & range;
  if (narrowed.lowest > narrowed.highest) {
    contradictory_ = true;
  } else if (std::exchange(known, narrowed) != narrowed) {
    revisit(symbol);
  }
}

void Facts::revisit(const Atom& symbol) {
  if (relations_.empty() || steps_left_ <= 0) return;
  const auto stale = [&](const Condition& relation) { return mentions(relation, symbol.name()); };
  std::vector<Condition> again;
  std::ranges::copy_if(relations_, std::back_inserter(again), stale);
  std::erase_if(relations_, stale);
  for (const Condition& relation : again) record(relation);
}

}  // namespace stridewise
