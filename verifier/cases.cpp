#include <algorithm>

#include <stridewise/verifier/cases.hpp>
#include <stridewise/verifier/scope.hpp>

namespace stridewise {
namespace {

constexpr int max_rounds = 256;
constexpr Int max_values_to_split = 16;

bool is_polynomial(const Condition& condition) {
  bool plain = condition.is_comparison();
  for_each_atom(condition, [&](const Atom& atom) { plain &= atom.kind() == Atom::Kind::symbol; });
  return plain;
}

/// Each comparison with its atoms simplified, and an equation without the positive factors that all its terms share.
Condition reduced(Scope& scope, const Condition& condition) {
  if (!condition.is_comparison()) {
    std::vector<Condition> parts;
    for (const Condition& part : condition.parts()) parts.push_back(scope.simplify(reduced(scope, part)));
    return Condition::junction(condition.kind(), std::move(parts));
  }
  Size size = scope.simplify(condition.size());
  if (condition.kind() != Condition::Kind::nonnegative && !size.constant()) {
    for (const Atom& factor : std::vector(size.monomials().back().factors)) {
      const std::optional<Size> rest = exact_quotient(size, Size(factor));
      if (rest && scope.evident(ge(Size(factor), 1))) size = *rest;
    }
  }
  if (condition.kind() == Condition::Kind::nonzero && scope.evident(ge(size, 0))) return gt(size, 0);
  return Condition::comparison(condition.kind(), size);
}

/// The bounds and other plain inequalities stay as they are, and simplify the rest.
Condition simplified(Solver& solver, const Condition& facts) {
  std::vector<Condition> plain;
  std::vector<Condition> others;
  for (const Condition& fact : conjuncts(facts)) {
    (fact.kind() == Condition::Kind::nonnegative && is_polynomial(fact) ? plain : others).push_back(fact);
  }
  Scope scope(solver, all(plain), 0);
  for (const Condition& fact : others) {
    const Condition simpler = reduced(scope, fact);
    if (!scope.evident(simpler)) plain.push_back(simpler);
  }
  return all(std::move(plain));
}

/// A symbol that `size == target` gives a value, if `size` is that symbol or its negation plus others.
std::optional<Substitution> solve_for_symbol(const Size& size, const Size& target) {
  for (auto monomial = size.monomials().rbegin(); monomial != size.monomials().rend(); ++monomial) {
    const Atom& atom = monomial->factors.front();
    if (monomial->factors.size() != 1 || atom.kind() != Atom::Kind::symbol || checked_abs(monomial->coefficient) != 1)
      continue;
    const Size value = (target - size + Size(*monomial)) * monomial->coefficient;
    if (!mentions(value, atom.name())) return Substitution{{atom.name(), value}};
  }
  return std::nullopt;
}

void define(Case& given, const Substitution& definition) {
  given.facts = substitute(given.facts, definition);
  for (auto& [name, value] : given.definitions) value = substitute(value, definition);
  given.definitions.insert(definition.begin(), definition.end());
}

bool solve_equation(Case& given) {
  for (const Condition& fact : conjuncts(given.facts)) {
    if (const auto definition =
            fact.kind() == Condition::Kind::zero ? solve_for_symbol(fact.size(), 0) : std::nullopt) {
      define(given, *definition);
      return true;
    }
  }
  return false;
}

bool solve_divisibility(Solver& solver, Case& given) {
  std::set<std::pair<Size, Size>> divisions;
  for_each_atom(given.facts, [&](const Atom& atom) {
    if (atom.kind() == Atom::Kind::quotient || atom.kind() == Atom::Kind::remainder)
      divisions.emplace(atom.operands()[0], atom.operands()[1]);
  });
  // No user can write this name, and each definition makes the next one new.
  const Size multiple = Size::symbol("k'" + std::to_string(given.definitions.size()));
  for (const auto& [dividend, divisor] : divisions) {
    const std::optional<Substitution> definition = solve_for_symbol(dividend, divisor * multiple);
    if (!definition || !solver.proves(given.facts, eq(floor_mod(dividend, divisor), 0), Effort::quick)) continue;
    define(given, *definition);
    for (const Int least : {1, 0}) {
      if (!solver.proves(given.facts, ge(multiple, least), Effort::quick)) continue;
      given.facts = given.facts && ge(multiple, least);
      break;
    }
    return true;
  }
  return false;
}

/// The least and the greatest value that the facts plainly give a symbol, if those are close.
std::optional<std::pair<Int, Int>> few_values(const Condition& facts, const std::string& name) {
  const Size symbol = Size::symbol(name);
  std::optional<Int> least;
  std::optional<Int> greatest;
  for (const Condition& fact : conjuncts(facts)) {
    if (fact.kind() != Condition::Kind::nonnegative) continue;
    if (const auto low = (symbol - fact.size()).constant()) least = std::max(least.value_or(*low), *low);
    if (const auto high = (symbol + fact.size()).constant()) greatest = std::min(greatest.value_or(*high), *high);
  }
  if (!least || !greatest || *greatest < *least || *greatest / 2 - *least / 2 > max_values_to_split / 2)
    return std::nullopt;
  return std::pair(*least, *greatest);
}

}  // namespace

Bindings Case::completed(Bindings values) const {
  for (const auto& [name, value] : definitions) {
    for (const std::string& symbol : symbols_of(value)) values.emplace(symbol, 1);
    values[name] = evaluate(value, values);
  }
  return values;
}

Case solved(Solver& solver, Case given) {
  for (int round = 0; round < max_rounds; ++round) {
    given.facts = simplified(solver, given.facts);
    if (!solve_equation(given) && !solve_divisibility(solver, given)) break;
  }
  return given;
}

std::vector<Case> split(Solver& solver, const Case& given) {
  std::vector<Condition> sides;
  std::vector<Condition> rest(conjuncts(given.facts).begin(), conjuncts(given.facts).end());
  for (const std::string& name : symbols_of(given.facts)) {
    const auto range = sides.empty() ? few_values(given.facts, name) : std::nullopt;
    for (Int step = 0; range && step <= range->second - range->first; ++step)
      sides.push_back(eq(Size::symbol(name), range->first + step));
  }
  const auto disjunction = std::ranges::find(rest, Condition::Kind::any, &Condition::kind);
  if (sides.empty() && disjunction != rest.end()) {
    sides.assign(disjunction->parts().begin(), disjunction->parts().end());
    rest.erase(disjunction);
  }
  std::vector<Case> cases;
  cases.reserve(sides.size());
  for (const Condition& side : sides) cases.push_back(solved(solver, {all(rest) && side, given.definitions}));
  return cases;
}

}  // namespace stridewise
