#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <stridewise/verifier/sums/constants.hpp>
#include <stridewise/verifier/sums/normal_form.hpp>
#include <stridewise/verifier/sums/opener.hpp>

namespace stridewise {
namespace sums {
namespace {

using Kind = Term::Kind;

constexpr Int max_power = 16;

/// The condition of a choice within `term` that no variable bound within bears on.
std::optional<Condition> outer_choice(const Term& term, Symbols& bound, std::unordered_set<const Term*>& seen) {
  if (!seen.insert(&term).second) return std::nullopt;
  if (term.kind == Kind::choice &&
      std::ranges::none_of(symbols_of(term.condition), [&](const std::string& name) { return bound.contains(name); })) {
    return term.condition;
  }
  for (const Loop& loop : term.loops) bound.insert(loop.name());
  for (const Scalar& operand : term.operands) {
    if (std::optional<Condition> found = outer_choice(*operand, bound, seen)) return found;
  }
  return std::nullopt;
}

Scalar decided(const Scalar& term, const Condition& condition, bool holds,
               std::unordered_map<const Term*, Scalar>& done) {
  if (term->operands.empty()) return term;
  if (term->kind == Kind::choice && term->condition == condition)
    return decided(term->operands[holds ? 0 : 1], condition, holds, done);
  if (const auto found = done.find(term.get()); found != done.end()) return found->second;
  Term copy = *term;
  for (Scalar& operand : copy.operands) operand = decided(operand, condition, holds, done);
  return done[term.get()] = copy.operands == term->operands ? term : make_scalar(std::move(copy));
}

}  // namespace

Sum Opener::open(const Scalar& term) {
  scope_.solver().check_deadline();
  switch (term->kind) {
    case Kind::constant: return constant(*term->number);
    case Kind::size: {
      if (term->type == DType::boolean)
        return by_cases(ne(term->index[0], 0), [](bool holds) { return constant(holds ? 1 : 0); });
      const Size value = scope_.simplify(term->index[0]);
      return value.constant() ? constant(value.constant_term()) : Sum{{.numerator = value}};
    }
    case Kind::read: return atom(scope_.simplify(term));
    case Kind::choice:
      return by_cases(term->condition, [&](bool holds) { return open(term->operands[holds ? 0 : 1]); });
    case Kind::reduce:
      if (term->function == Function::add)
        return over_loops(*term, true, [&](const Scalar& body) { return open(body); });
      break;
    case Kind::apply:
      if (std::optional<Sum> sum = by_ring_laws(*term)) return std::move(*sum);
      break;
    default: break;
  }
  return lifting_choices(term, [&](const Scalar& plain) { return of_function(plain); });
}

Sum Opener::members(const Scalar& term, Function function) {
  if (term->kind == Kind::choice) {
    return by_cases(term->condition, [&](bool holds) { return members(term->operands[holds ? 0 : 1], function); });
  }
  if (term->kind == Kind::reduce && term->function == function) {
    return over_loops(*term, false, [&](const Scalar& body) { return members(body, function); });
  }
  if (!is_function(*term, function)) return lifting_choices(term, [](const Scalar& plain) { return atom(plain); });
  Sum all = members(term->operands[0], function);
  std::ranges::move(members(term->operands[1], function), std::back_inserter(all));
  return all;
}

/// Law split-cases.
Sum Opener::by_cases(const Condition& written, const std::function<Sum(bool)>& branch) {
  const Condition condition = scope_.simplify(written);
  Sum result;
  for (const bool holds : {true, false}) {
    const Condition side = holds ? condition : !condition;
    if (side.is_false()) continue;
    for (Summand& summand : scope_.assuming(side, [&] { return branch(holds); })) {
      summand.guard = summand.guard && side;
      result.push_back(std::move(summand));
    }
  }
  return result;
}

Sum Opener::lifting_choices(const Scalar& term, const std::function<Sum(const Scalar&)>& then) {
  Symbols bound;
  std::unordered_set<const Term*> seen;
  const std::optional<Condition> condition = outer_choice(*term, bound, seen);
  if (!condition) return then(term);
  return by_cases(*condition, [&](bool holds) {
    std::unordered_map<const Term*, Scalar> done;
    return lifting_choices(decided(term, *condition, holds, done), then);
  });
}

/// Law exchange-sums: the loops go around each summand of the body.
Sum Opener::over_loops(const Term& term, bool counting, const std::function<Sum(const Scalar&)>& of_body) {
  Substitution renaming;
  std::vector<Loop> loops = scope_.renamed(term.loops, renaming);
  for (Loop& loop : loops) loop.extent = scope_.simplify(loop.extent);
  Sum inner = scope_.assuming(ranges_of(loops), [&] {
    return by_cases(substitute(term.condition, renaming),
                    [&](bool kept) { return kept ? of_body(substitute(term.operands[0], renaming)) : Sum(); });
  });
  Sum result;
  for (Summand& summand : inner) {
    summand.loops.insert(summand.loops.begin(), loops.begin(), loops.end());
    std::ranges::move(tidy_loops(scope_, std::move(summand), counting), std::back_inserter(result));
  }
  return result;
}

std::optional<Sum> Opener::by_ring_laws(const Term& term) {
  const auto operand = [&](std::size_t position) { return open(term.operands[position]); };
  switch (term.function) {
    case Function::add: return plus(operand(0), operand(1));
    case Function::subtract: return plus(operand(0), scaled(operand(1), -1));
    case Function::negative: return scaled(operand(0), -1);
    case Function::multiply: return pruned(times(operand(0), operand(1)));
    case Function::divide: return pruned(times(operand(0), inverse(term.operands[1])));
    case Function::power: return power(term);
    case Function::cast: {
      const Term& from = *term.operands[0];
      if (is_float(from.type) && holds_exactly(term.type, from.type)) return operand(0);
      if (from.kind == Kind::size && from.type == DType::i64 && term.type != DType::boolean) {
        // A float holds every integer up to this, and no more.
        const Int exact = Int{1} << std::min(info(term.type).digits, info(DType::f64).digits);
        const Size value = scope_.simplify(from.index[0]);
        if (is_integer(term.type) || scope_.shows(in_range(value + exact, 2 * Size(exact) + 1)))
          return open(make_size(term.type, value));
      }
      if (from.type == DType::boolean) return operand(0);
      return std::nullopt;
    }
    case Function::equal:
    case Function::not_equal:
    case Function::less:
    case Function::less_equal: return compared(term);
    case Function::where: {
      // A truth value is 0 or 1. A branch that may be undefined must stay unevaluated.
      if (term.partial || term.type == DType::boolean) return std::nullopt;
      return plus(pruned(times(operand(0), plus(operand(1), scaled(operand(2), -1)))), operand(2));
    }
    default: return std::nullopt;
  }
}

/// A comparison of positions, as in a mask, is a guard.
std::optional<Sum> Opener::compared(const Term& term) {
  const std::optional<Size> a = size_in(*term.operands[0]);
  const std::optional<Size> b = size_in(*term.operands[1]);
  if (!a || !b || term.operands[0]->type != DType::i64) return std::nullopt;
  const Function function = term.function;
  const Condition holds = function == Function::less         ? lt(*a, *b)
                          : function == Function::less_equal ? le(*a, *b)
                                                             : eq(*a, *b);
  return by_cases(holds, [&](bool side) { return constant(side == (function != Function::not_equal) ? 1 : 0); });
}

Sum Opener::pruned(Sum sum) {
  std::erase_if(sum,
                [&](const Summand& summand) { return !summand.guard.is_true() && scope_.shows(!summand.domain()); });
  return sum;
}

std::optional<Sum> Opener::power(const Term& term) {
  const Scalar& base = term.operands[0];
  const std::optional<Rational> exponent = constant_value(term.operands[1]);
  if (!exponent) return std::nullopt;
  if (is_function(*base, Function::exp)) return exponential(base->operands[0], *exponent);
  const bool root = is_float(term.type) && exponent->get_den() == 2;
  const std::optional<Int> count = to_integer(root ? Rational(exponent->get_num()) : *exponent);
  if (!count || *count > max_power || *count < (is_float(term.type) ? -max_power : 0)) return std::nullopt;
  const Scalar unit = root ? make_apply(term.type, Function::sqrt, {base}) : base;
  Sum result = constant(1);
  for (Int round = 0; round < std::abs(*count); ++round)
    result = pruned(times(result, *count < 0 ? inverse(unit) : open(unit)));
  return result;
}

/// The term as one product: the factors that all its summands share, and the rest as a whole. Nothing if it is 0.
/// They are equal wherever the term is not 0.
std::optional<Summand> Opener::factored(const Scalar& term) {
  Sum sum = open(term);
  if (const std::optional<Summand> count = sum.size() > 1 ? as_weight(sum) : std::nullopt) sum = {*count};
  if (sum.empty() || sum[0].coefficient == 0) return std::nullopt;
  Summand result;
  for (const Factor& factor : std::vector(sum[0].factors)) {
    const auto shared = [&](const Summand& summand) {
      return std::ranges::any_of(summand.factors, [&](const Factor& other) {
        return other.power == factor.power && alike(other.atom, factor.atom) && !uses_loops(other.atom, summand.loops);
      });
    };
    if (!std::ranges::all_of(sum, shared)) continue;
    result.factors.push_back(factor);
    for (Summand& summand : sum) multiply(summand.factors, {factor.atom, -factor.power});
  }
  if (Summand& only = sum[0]; sum.size() == 1) {
    std::swap(result.coefficient, only.coefficient);
    const auto weighs = [&](const Loop& loop) {
      return mentions(only.numerator, loop.name()) || mentions(only.denominator, loop.name());
    };
    if (std::ranges::none_of(only.loops, weighs)) {
      std::swap(result.numerator, only.numerator);
      std::swap(result.denominator, only.denominator);
    }
    if (only.loops.empty()) return result;
  }
  multiply(result.factors, {as_term(sum, term->type)});
  return result;
}

/// Law inverse-of-product.
Sum Opener::inverse(const Scalar& divisor) {
  return lifting_choices(divisor, [&](const Scalar& plain) -> Sum {
    std::optional<Summand> product = factored(plain);
    if (!product) return {};  // The division is undefined.
    product->coefficient = 1 / product->coefficient;
    std::swap(product->numerator, product->denominator);
    for (Factor& factor : product->factors) factor.power = -factor.power;
    return {*product};
  });
}

}  // namespace sums

bool clear_denominator(Scope& scope, Sum& sum, bool only_evaluated) {
  for (const Summand& summand : sum) {
    const bool evaluated = summand.guard.is_true() && std::ranges::all_of(summand.loops, [&](const Loop& loop) {
                             return latest_variable(loop.extent) < 0 && scope.evident(ge(loop.extent, 1));
                           });
    const auto divisor = std::ranges::find_if(summand.factors, [&](const Factor& factor) {
      const bool is_sum = factor.atom->kind != Term::Kind::read && factor.atom->kind != Term::Kind::opaque &&
                          factor.atom->function == Function::add;
      return factor.power == -1 && is_sum && !uses_loops(factor.atom, summand.loops);
    });
    if ((only_evaluated && !evaluated) || divisor == summand.factors.end()) continue;
    const Scalar atom = divisor->atom;
    Sum cleared;
    for (Summand part : sum) {
      const auto twin = std::ranges::find_if(
          part.factors, [&](const Factor& factor) { return factor.power < 0 && alike(factor.atom, atom); });
      if (twin == part.factors.end()) {
        std::ranges::move(sums::times({part}, normal_form(scope, atom)), std::back_inserter(cleared));
      } else {
        multiply(part.factors, {atom, 1});
        cleared.push_back(std::move(part));
      }
    }
    sum = std::move(cleared);
    return true;
  }
  return false;
}

bool is_extremum(const Term& term) {
  return (term.kind == Term::Kind::apply || term.kind == Term::Kind::reduce) &&
         (term.function == Function::maximum || term.function == Function::minimum ||
          term.function == Function::logical_or || term.function == Function::logical_and);
}

Sum normal_form(Scope& scope, const Scalar& term) { return sums::Opener(scope).open(term); }

Sum members_of(Scope& scope, const Scalar& extremum) {
  return sums::Opener(scope).members(extremum, extremum->function);
}

}  // namespace stridewise
