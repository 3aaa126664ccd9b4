#include <algorithm>

#include <stridewise/verifier/sums/constants.hpp>
#include <stridewise/verifier/sums/signs.hpp>
#include <stridewise/verifier/sums/summand.hpp>

namespace stridewise {

using Kind = Term::Kind;

bool is_positive(Scope& scope, const Scalar& term, bool or_zero) {
  const auto operand = [&](std::size_t position, bool weak) {
    return is_positive(scope, term->operands[position], weak);
  };
  scope.solver().check_deadline();
  if (const std::optional<Rational> value = constant_value(term)) return *value > 0 || (or_zero && *value == 0);
  if (term->extreme || !is_float(term->type)) return false;
  switch (term->kind) {
    case Kind::size: return scope.shows(ge(scope.simplify(term->index[0]), or_zero ? 0 : 1));
    case Kind::choice:
      return scope.assuming(term->condition, [&] { return operand(0, or_zero); }) &&
             scope.assuming(!term->condition, [&] { return operand(1, or_zero); });
    case Kind::reduce: {
      Substitution renaming;
      const Condition ranges = ranges_of(scope.renamed(term->loops, renaming));
      return scope.assuming(ranges && substitute(term->condition, renaming), [&] {
        return is_positive(scope, substitute(term->operands[0], renaming), or_zero);
      }) && (or_zero || term->function != Function::add || has_a_point(scope, *term));
    }
    case Kind::read: return term->sign >= (or_zero ? Sign::nonnegative : Sign::positive);
    case Kind::apply: break;
    default: return false;
  }
  switch (term->function) {
    case Function::exp: return true;
    case Function::arctan:
    case Function::tanh:
    case Function::erf: return operand(0, or_zero);
    case Function::abs:
    case Function::sqrt: return or_zero || operand(0, false);
    case Function::add:
      return (operand(0, or_zero) && operand(1, true)) || (!or_zero && operand(1, false) && operand(0, true));
    case Function::multiply:
      if (or_zero && alike(term->operands[0], term->operands[1])) return true;
      return operand(0, or_zero) && operand(1, or_zero);
    case Function::divide: return operand(0, or_zero) && operand(1, true);
    case Function::maximum: return operand(0, or_zero) || operand(1, or_zero);
    case Function::minimum: return operand(0, or_zero) && operand(1, or_zero);
    case Function::power: {
      const std::optional<Rational> exponent = constant_value(term->operands[1]);
      return (or_zero && exponent && to_integer(*exponent / 2)) || operand(0, or_zero);
    }
    case Function::cast: return holds_exactly(term->type, term->operands[0]->type) && operand(0, or_zero);
    case Function::where: return operand(1, or_zero) && operand(2, or_zero);
    default: return false;
  }
}

Condition at_either_end(std::span<const Loop> loops, const Condition& kept) {
  // The axes of a window have nothing to do with each other, so each may take its own point.
  if (loops.size() > 1) {
    const auto is_apart = [&](const auto& expression) {
      return std::ranges::none_of(loops.subspan(1),
                                  [&](const Loop& loop) { return mentions(expression, loop.name()); });
    };
    Condition own;
    Condition rest;
    for (const Condition& part : conjuncts(kept)) {
      Condition& side = mentions(part, loops[0].name()) ? own : rest;
      side = side && part;
    }
    const auto follows = [&](const Loop& loop) { return mentions(loop.extent, loops[0].name()); };
    if (is_apart(own) && std::ranges::none_of(loops, follows))
      return at_either_end(loops.first(1), own) && at_either_end(loops.subspan(1), rest);
  }
  Substitution first;
  Substitution last;
  for (const Loop& loop : loops) {
    first[loop.name()] = 0;
    last[loop.name()] = substitute(loop.extent, last) - 1;
  }
  const Condition domain = ranges_of(loops) && kept;
  Condition found = substitute(domain, first) || substitute(domain, last);
  // A guard such as `i + k >= pad` first holds where it is tight.
  for (const Condition& part : loops.size() == 1 ? conjuncts(kept) : std::span<const Condition>()) {
    if (!part.is_comparison() || coefficient_of(part.size(), *loops[0].variable.atom()) != 1) continue;
    const Size tight = loops[0].variable - part.size();
    if (!mentions(tight, loops[0].name())) found = found || substitute(domain, {{loops[0].name(), tight}});
  }
  return found;
}

bool has_a_point(Scope& scope, const Term& reduction) {
  return scope.simplify(at_either_end(reduction.loops, reduction.condition)).is_true();
}

}  // namespace stridewise
