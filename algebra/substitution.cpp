#include <algorithm>

#include <stridewise/algebra/substitution.hpp>

namespace stridewise {
namespace {

template <class Expression>
Expression substituted(const Expression& expression, const Substitution& substitution) {
  if (substitution.empty()) return expression;
  const AtomRewrite rewrite = [&](const Atom& atom) -> std::optional<Size> {
    if (atom.kind() != Atom::Kind::symbol) return rewrite_operands(atom, rewrite);
    const auto found = substitution.find(atom.name());
    return found == substitution.end() ? std::nullopt : std::optional(found->second);
  };
  return rewrite_atoms(expression, rewrite);
}

Int value_of(const Atom& atom, const Bindings& bindings) {
  const auto operand = [&](std::size_t position) { return evaluate(atom.operands()[position], bindings); };
  switch (atom.kind()) {
    case Atom::Kind::quotient: return floor_div(operand(0), operand(1));
    case Atom::Kind::remainder: return floor_mod(operand(0), operand(1));
    case Atom::Kind::minimum: return std::min(operand(0), operand(1));
    case Atom::Kind::maximum: return std::max(operand(0), operand(1));
    case Atom::Kind::select: return operand(evaluate(atom.condition(), bindings) ? 0 : 1);
    case Atom::Kind::lookup: throw Error("the value of " + to_string(Size(atom)) + " depends on a tensor");
    case Atom::Kind::symbol: break;
  }
  const auto found = bindings.find(atom.name());
  if (found == bindings.end()) throw Error("no value is given for " + atom.name());
  return found->second;
}

}  // namespace

Size rewrite_atoms(const Size& size, const AtomRewrite& rewrite) {
  const std::span<const Monomial> monomials = size.monomials();
  std::vector<Monomial> result;
  bool changed = false;
  Int constant = size.constant_term();
  for (std::size_t position = 0; position < monomials.size(); ++position) {
    const Monomial& monomial = monomials[position];
    std::optional<Size> replaced;
    std::vector<Atom> kept;
    for (auto factor = monomial.factors.begin(); factor != monomial.factors.end(); ++factor) {
      if (const std::optional<Size> value = rewrite(*factor)) {
        if (!replaced) kept.assign(monomial.factors.begin(), factor);
        replaced = replaced ? *replaced * *value : *value;
      } else if (replaced) {
        kept.push_back(*factor);
      }
    }
    if (!replaced) {
      if (changed) result.push_back(monomial);
      continue;
    }
    if (!changed) result.assign(monomials.begin(), monomials.begin() + static_cast<std::ptrdiff_t>(position));
    changed = true;
    const Size term = *replaced * Size(Monomial{monomial.coefficient, std::move(kept)});
    result.insert(result.end(), term.monomials().begin(), term.monomials().end());
    constant = checked_add(constant, term.constant_term());
  }
  return changed ? Size(std::move(result), constant) : size;
}

Condition rewrite_atoms(const Condition& condition, const AtomRewrite& rewrite) {
  if (condition.is_comparison()) {
    const Size size = rewrite_atoms(condition.size(), rewrite);
    return size == condition.size() ? condition : Condition::comparison(condition.kind(), size);
  }
  std::vector<Condition> parts;
  parts.reserve(condition.parts().size());
  for (const Condition& part : condition.parts()) parts.push_back(rewrite_atoms(part, rewrite));
  return std::ranges::equal(parts, condition.parts()) ? condition
                                                      : Condition::junction(condition.kind(), std::move(parts));
}

std::optional<Size> rewrite_operands(const Atom& atom, const AtomRewrite& rewrite) {
  const Condition condition = rewrite_atoms(atom.condition(), rewrite);
  std::vector<Size> operands;
  operands.reserve(atom.operands().size());
  for (const Size& operand : atom.operands()) operands.push_back(rewrite_atoms(operand, rewrite));
  if (condition == atom.condition() && std::ranges::equal(operands, atom.operands())) return std::nullopt;
  switch (atom.kind()) {
    case Atom::Kind::quotient: return floor_div(operands[0], operands[1]);
    case Atom::Kind::remainder: return floor_mod(operands[0], operands[1]);
    case Atom::Kind::minimum: return min(operands[0], operands[1]);
    case Atom::Kind::maximum: return max(operands[0], operands[1]);
    case Atom::Kind::select: return select(condition, operands[0], operands[1]);
    default: return lookup(atom.name(), std::move(operands));
  }
}

Size substitute(const Size& size, const Substitution& substitution) { return substituted(size, substitution); }

Condition substitute(const Condition& condition, const Substitution& substitution) {
  return substituted(condition, substitution);
}

Int evaluate(const Size& size, const Bindings& bindings) {
  Int sum = size.constant_term();
  for (const Monomial& monomial : size.monomials()) {
    Int term = monomial.coefficient;
    for (const Atom& factor : monomial.factors) term = checked_mul(term, value_of(factor, bindings));
    sum = checked_add(sum, term);
  }
  return sum;
}

bool evaluate(const Condition& condition, const Bindings& bindings) {
  const auto holds = [&](const Condition& part) { return evaluate(part, bindings); };
  switch (condition.kind()) {
    case Condition::Kind::zero: return evaluate(condition.size(), bindings) == 0;
    case Condition::Kind::nonzero: return evaluate(condition.size(), bindings) != 0;
    case Condition::Kind::nonnegative: return evaluate(condition.size(), bindings) >= 0;
    case Condition::Kind::all: return std::ranges::all_of(condition.parts(), holds);
    default: return std::ranges::any_of(condition.parts(), holds);
  }
}

void for_each_atom(const Size& size, const std::function<void(const Atom&)>& visit) {
  for (const Monomial& monomial : size.monomials()) {
    for (const Atom& factor : monomial.factors) {
      for_each_atom(factor.condition(), visit);
      for (const Size& operand : factor.operands()) for_each_atom(operand, visit);
      visit(factor);
    }
  }
}

void for_each_atom(const Condition& condition, const std::function<void(const Atom&)>& visit) {
  if (condition.is_comparison()) for_each_atom(condition.size(), visit);
  for (const Condition& part : condition.parts()) for_each_atom(part, visit);
}

}  // namespace stridewise
