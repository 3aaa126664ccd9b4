#include <array>
#include <iterator>

#include <stridewise/algebra/simplifier.hpp>
#include <stridewise/algebra/time_limit.hpp>

namespace stridewise {
namespace {

bool has_selection(const Size& size) {
  return std::ranges::any_of(size.monomials(), [](const Monomial& monomial) {
    return std::ranges::any_of(monomial.factors, [](const Atom& atom) {
      return atom.kind() == Atom::Kind::select || std::ranges::any_of(atom.operands(), has_selection);
    });
  });
}

/// `dividend == whole*divisor + rest`, with as many terms in `whole` as the written forms allow.
Size whole_part(const Size& dividend, const Size& divisor) {
  if (const std::optional<Size> whole = exact_quotient(dividend, divisor)) return *whole;
  Size whole;
  for (const Monomial& monomial : dividend.monomials()) whole += exact_quotient(Size(monomial), divisor).value_or(0);
  return whole;
}

}  // namespace

Monomial common_factor(std::span<const Size> sizes) {
  std::optional<std::vector<Atom>> common;
  for (const Size& size : sizes) {
    if (size.constant_term() != 0) return {};
    for (const Monomial& monomial : size.monomials()) {
      std::vector<Atom> kept;
      std::ranges::set_intersection(common ? *common : monomial.factors, monomial.factors, std::back_inserter(kept));
      if (kept.empty()) return {};
      common = std::move(kept);
    }
  }
  return {1, common ? std::move(*common) : std::vector<Atom>()};
}

Size Facts::simplify(const Size& size) const {
  TimeLimit::check();
  const Simplifier simplifier(*this, 0);
  return simplifier.with_remainders(simplifier.size(size));
}

Size Facts::reduce(const Size& size) const { return Simplifier(*this, hidden_count_).size(size); }

Shape<Size> Facts::simplify(Shape<Size> sizes) const {
  for (Size& size : sizes) size = simplify(size);
  return sizes;
}

Layout<Size> Facts::simplify(Layout<Size> layout) const {
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    Size& stride = layout.strides[axis];
    layout.shape[axis] = simplify(layout.shape[axis]);
    stride = simplify(stride);
    // That a product of sizes is not 1 says too little about any one of them to be worth the time.
    if (layout.shape[axis].monomials().size() == 1 && layout.shape[axis].monomials()[0].factors.size() > 1) continue;
    if (!has_selection(stride)) continue;
    const Facts moving = with(ge(layout.shape[axis], 2));
    stride = moving.contradictory_ ? 0 : moving.simplify(stride);
  }
  layout.offset = simplify(layout.offset);
  return layout;
}

Facts Simplifier::given(const Condition& condition) const {
  Facts more = facts_;
  more.learn(condition);
  return more;
}

bool Simplifier::nonnegative(const Size& size) const {
  return facts_.shows_nonnegative(shows_all() ? size : facts_.reduce(size));
}

bool Simplifier::may_change(const Atom& atom) const {
  if (atom.kind() != Atom::Kind::symbol) return true;
  const Facts::Known* known = facts_.find(atom);
  return known != nullptr && (known->definition || known->range.only());
}

Size Simplifier::size(const Size& size) const {
  if (const Atom* only = size.atom()) return atom(*only).value_or(size);
  for (const Monomial& monomial : size.monomials()) {
    if (std::ranges::any_of(monomial.factors, [&](const Atom& factor) { return may_change(factor); })) {
      return rewrite_atoms(size, [this](const Atom& factor) { return atom(factor); });
    }
  }
  return size;
}

std::optional<Size> Simplifier::atom(const Atom& atom) const {
  if (!may_change(atom) || !RewriteBudget::take_step(atom)) return std::nullopt;
  if (atom.kind() == Atom::Kind::symbol) {
    const Facts::Known& known = *facts_.find(atom);
    if (!known.definition) return known.range.lowest;
    const Size value = facts_.reduce(*known.definition);
    return shows_all() || may_show(value) ? std::optional(value) : std::nullopt;
  }
  if (!shows_all() && (atom.kind() == Atom::Kind::quotient || atom.kind() == Atom::Kind::remainder)) {
    Size value = facts_.reduce(Size(atom));
    if (may_show(value)) return value;
  }
  const Size value = compound(atom);
  const std::optional<Int> only = facts_.range_of(value).only();
  return only ? *only : value;
}

Size Simplifier::compound(const Atom& atom) const {
  if (atom.kind() == Atom::Kind::select) return selection(atom);
  if (atom.kind() == Atom::Kind::lookup) return Size(atom);
  const Size a = size(atom.operands()[0]);
  const Size b = size(atom.operands()[1]);
  if (atom.kind() == Atom::Kind::quotient) return division(a, b).first;
  if (atom.kind() == Atom::Kind::remainder) return division(a, b).second;
  const bool least = atom.kind() == Atom::Kind::minimum;
  if (nonnegative(a - b)) return least ? b : a;
  if (nonnegative(b - a)) return least ? a : b;
  return least ? min(a, b) : max(a, b);
}

Size Simplifier::selection(const Atom& atom) const {
  const std::span<const Size> branches = atom.operands();
  const Condition choice = condition(atom.condition());
  if (choice.is_true() || choice.is_false()) return size(branches[choice.is_true() ? 0 : 1]);
  const Facts holds = given(choice);
  const Facts fails = given(!choice);
  if (holds.contradictory_ || fails.contradictory_) return size(branches[fails.contradictory_ ? 0 : 1]);
  const Size if_true = Simplifier(holds, shown_).size(branches[0]);
  const Size if_false = Simplifier(fails, shown_).size(branches[1]);
  // `D if H == 1 else H*D` is `H*D`. To try this on nested selections would double the work at each level.
  if (!has_selection(branches[1]) && Simplifier(holds, shown_).size(branches[1]) == if_true) return size(branches[1]);
  if (!has_selection(branches[0]) && Simplifier(fails, shown_).size(branches[0]) == if_false) return size(branches[0]);
  return select(choice, if_true, if_false);
}

/// From a relation `a % m == r`, where `a` divides the dividend and the divisor divides `m`.
std::optional<Size> Simplifier::known_remainder(const Size& dividend, const Size& divisor) const {
  for (const Condition& relation : facts_.relations_) {
    const Size left = relation.size() - relation.size().constant_term();
    const Atom* remainder = left.atom();
    if (relation.kind() != Condition::Kind::zero || remainder == nullptr ||
        remainder->kind() != Atom::Kind::remainder) {
      continue;
    }
    const std::optional<Size> multiple = exact_quotient(dividend - dividend.constant_term(), remainder->operands()[0]);
    if (multiple && exact_quotient(remainder->operands()[1] * *multiple, divisor)) {
      return floor_mod(dividend.constant_term() - *multiple * relation.size().constant_term(), divisor);
    }
  }
  return std::nullopt;
}

std::pair<Size, Size> Simplifier::division(const Size& dividend, const Size& divisor) const {
  if (dividend.constant() && divisor.constant()) return {floor_div(dividend, divisor), floor_mod(dividend, divisor)};
  if (!nonnegative(divisor - 1)) {
    if (facts_.range_of(divisor).highest < 0) {
      const auto [quotient, remainder] = division(-dividend, -divisor);
      return {quotient, -remainder};
    }
    // A multiple of the divisor leaves no remainder, even where the divisor is 0.
    const std::optional<Size> whole = exact_quotient(dividend, divisor);
    if (whole) return {select(condition(eq(divisor, 0)), 0, *whole), 0};
    return {floor_div(dividend, divisor), floor_mod(dividend, divisor)};
  }
  const Size whole = whole_part(dividend, divisor);
  const Size rest = dividend - whole * divisor;
  if (nonnegative(rest)) {
    if (nonnegative(divisor - 1 - rest)) return {whole, rest};
    if (!divisor.constant() && nonnegative(divisor - rest)) {
      const Condition full = condition(eq(rest, divisor));
      return {whole + select(full, 1, 0), select(full, 0, rest)};
    }
  } else if (nonnegative(-rest - 1) && nonnegative(rest + divisor)) {
    return {whole - 1, rest + divisor};
  }
  // `(a*g + low) // (d*g)` is `a // d`, for `0 <= low < g`.
  for (const Size& unit : {Size(common_factor(std::array{rest, divisor})), Size(common_factor(std::array{divisor}))}) {
    if (unit == 1 || unit == divisor || !nonnegative(unit - 1)) continue;
    const Size high = whole_part(rest, unit);
    const Size low = rest - high * unit;
    if (high == 0 || !nonnegative(low) || !nonnegative(unit - 1 - low)) continue;
    const auto [quotient, remainder] = division(high, *exact_quotient(divisor, unit));
    return {whole + quotient, remainder * unit + low};
  }
  const std::optional<Size> remainder = known_remainder(rest, divisor);
  return {whole + floor_div(rest, divisor), remainder && remainder->constant() ? *remainder : floor_mod(rest, divisor)};
}

}  // namespace stridewise
