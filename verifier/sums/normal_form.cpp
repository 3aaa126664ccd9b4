#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <stridewise/verifier/sums/constants.hpp>
#include <stridewise/verifier/sums/correspondence.hpp>
#include <stridewise/verifier/sums/normal_form.hpp>
#include <stridewise/verifier/sums/signs.hpp>

namespace stridewise {
namespace {

using Kind = Term::Kind;

constexpr std::size_t max_summands = 2048;
constexpr Int max_power = 16;

Sum constant(const Rational& value) { return value == 0 ? Sum() : Sum{{value}}; }
Sum atom(Scalar term) { return {{.factors = {{std::move(term)}}}}; }

Sum scaled(Sum sum, const Rational& scale) {
  for (Summand& summand : sum) summand.coefficient *= scale;
  return sum;
}

bool same_factors(const std::vector<Factor>& a, const std::vector<Factor>& b) {
  return std::ranges::is_permutation(
      a, b, [](const Factor& x, const Factor& y) { return x.power == y.power && alike(x.atom, y.atom); });
}

/// Like terms without loops are added up on the way.
void append(Sum& sum, Summand summand) {
  const auto twin = std::ranges::find_if(sum, [&](const Summand& other) {
    return summand.loops.empty() && other.loops.empty() && other.guard == summand.guard &&
           same_factors(other.factors, summand.factors);
  });
  std::optional<Summand> total = twin == sum.end() ? std::nullopt : add_weight(*twin, summand);
  if (!total) {
    sum.push_back(std::move(summand));
  } else if (total->coefficient == 0 || total->numerator == 0) {
    sum.erase(twin);
  } else {
    *twin = std::move(*total);
  }
  if (sum.size() > max_summands) throw Undecided("a product of sums is too long to multiply out");
}

Sum plus(Sum a, const Sum& b) {
  for (const Summand& summand : b) append(a, summand);
  return a;
}

Scalar as_term(const Summand& summand, DType type) {
  Scalar result;
  const auto times = [&](const Scalar& factor) {
    result = result ? make_apply(type, Function::multiply, {result, factor}) : factor;
  };
  // The coefficient was computed, so it is no sign of an infinity however large.
  if (summand.coefficient != 1)
    times(make_scalar({.kind = Kind::constant, .type = type, .number = summand.coefficient}));
  if (summand.numerator != 1) times(make_scalar({.kind = Kind::size, .type = type, .index = {summand.numerator}}));
  if (summand.denominator != 1) {
    times(make_apply(
        type, Function::divide,
        {make_constant(type, 1), make_scalar({.kind = Kind::size, .type = type, .index = {summand.denominator}})}));
  }
  for (const Factor& factor : summand.factors) {
    const Scalar power = make_scalar({.kind = Kind::constant, .type = type, .number = factor.power});
    const Scalar base = make_cast(type, factor.atom);
    times(factor.power == 1 ? base : make_apply(type, Function::power, {base, power}));
  }
  if (!result) result = make_constant(type, 1);
  if (!summand.loops.empty()) return make_reduce(Function::add, "", summand.loops, summand.guard, result);
  return make_choice(summand.guard, result, make_constant(type, 0));
}

Scalar as_term(const Sum& sum, DType type) {
  Scalar total = as_term(sum.front(), type);
  for (const Summand& summand : std::span(sum).subspan(1))
    total = make_apply(type, Function::add, {total, as_term(summand, type)});
  return total;
}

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

bool rises(Function function) {
  return function == Function::exp || function == Function::log || function == Function::sqrt ||
         function == Function::tanh || function == Function::erf;
}

class Opener {
 public:
  explicit Opener(Scope& scope) : scope_(scope) {}

  Sum open(const Scalar& term) {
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

  Sum members(const Scalar& term, Function function) {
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

 private:
  /// Law split-cases.
  Sum by_cases(const Condition& written, const std::function<Sum(bool)>& branch) {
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

  Sum lifting_choices(const Scalar& term, const std::function<Sum(const Scalar&)>& then) {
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
  Sum over_loops(const Term& term, bool counting, const std::function<Sum(const Scalar&)>& of_body) {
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

  std::optional<Sum> by_ring_laws(const Term& term) {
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
  std::optional<Sum> compared(const Term& term) {
    const std::optional<Size> a = size_in(*term.operands[0]);
    const std::optional<Size> b = size_in(*term.operands[1]);
    if (!a || !b || term.operands[0]->type != DType::i64) return std::nullopt;
    const Function function = term.function;
    const Condition holds = function == Function::less         ? lt(*a, *b)
                            : function == Function::less_equal ? le(*a, *b)
                                                               : eq(*a, *b);
    return by_cases(holds, [&](bool side) { return constant(side == (function != Function::not_equal) ? 1 : 0); });
  }

  Sum pruned(Sum sum) {
    std::erase_if(sum,
                  [&](const Summand& summand) { return !summand.guard.is_true() && scope_.shows(!summand.domain()); });
    return sum;
  }

  std::optional<Sum> power(const Term& term) {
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
  std::optional<Summand> factored(const Scalar& term) {
    Sum sum = open(term);
    if (const std::optional<Summand> count = sum.size() > 1 ? as_weight(sum) : std::nullopt) sum = {*count};
    if (sum.empty() || sum[0].coefficient == 0) return std::nullopt;
    Summand result;
    for (const Factor& factor : std::vector(sum[0].factors)) {
      const auto shared = [&](const Summand& summand) {
        return std::ranges::any_of(summand.factors, [&](const Factor& other) {
          return other.power == factor.power && alike(other.atom, factor.atom) &&
                 !uses_loops(other.atom, summand.loops);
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
  Sum inverse(const Scalar& divisor) {
    return lifting_choices(divisor, [&](const Scalar& plain) -> Sum {
      std::optional<Summand> product = factored(plain);
      if (!product) return {};  // The division is undefined.
      product->coefficient = 1 / product->coefficient;
      std::swap(product->numerator, product->denominator);
      for (Factor& factor : product->factors) factor.power = -factor.power;
      return {*product};
    });
  }

  /// Law log-of-product, for factors that are positive.
  Sum logarithm(const Scalar& term) {
    const Scalar& operand = term->operands[0];
    std::optional<Summand> product = factored(operand);
    if (!product) return {};  // The logarithm is undefined.
    Sum result;
    for (const Factor& factor : std::exchange(product->factors, {})) {
      if (is_function(*factor.atom, Function::exp)) {
        result = plus(std::move(result), scaled(open(factor.atom->operands[0]), factor.power));
      } else if (is_positive(scope_, factor.atom, false)) {
        result = plus(
            std::move(result),
            scaled(atom(make_apply(term->type, Function::log, {make_cast(term->type, factor.atom)})), factor.power));
      } else {
        product->factors.push_back(factor);
      }
    }
    const Scalar rest = as_term(*product, term->type);
    return constant_value(rest) == 1 ? result
                                     : plus(std::move(result), atom(make_apply(term->type, Function::log, {rest})));
  }

  /// Law extremum-of-set: where the values are constants, or all one term, the guards alone tell which it is.
  std::optional<Sum> among_few(const Scalar& term) {
    Sum values = members(term, term->function);
    if (values.empty() || std::ranges::any_of(values, [](const Summand& value) { return !value.loops.empty(); }))
      return std::nullopt;
    // An empty maximum is undefined, but an empty `any` is not.
    if (term->type == DType::boolean &&
        std::ranges::none_of(values, [](const Summand& value) { return value.guard.is_true(); }))
      return std::nullopt;
    const Scalar& first = values[0].factors[0].atom;
    if (std::ranges::all_of(values, [&](const Summand& value) { return alike(value.factors[0].atom, first); }))
      return open(first);
    for (Summand& value : values) {
      const std::optional<Rational> number = constant_value(value.factors[0].atom);
      if (!number) return std::nullopt;
      value = {.coefficient = *number, .guard = value.guard};
    }
    std::ranges::sort(values, {}, &Summand::coefficient);
    if (term->function == Function::maximum || term->function == Function::logical_or) std::ranges::reverse(values);
    Condition none_better;
    for (Summand& value : values) none_better = none_better && !std::exchange(value.guard, value.guard && none_better);
    std::erase_if(values, [](const Summand& value) { return value.coefficient == 0; });
    return values;
  }

  /// Law extremum-affine: a shift and a constant scale come out of a maximum or a minimum.
  Sum without_affine_part(const Scalar& term) {
    Substitution renaming;
    const std::vector<Loop> loops = scope_.renamed(term->loops, renaming);
    const Condition kept = substitute(term->condition, renaming);
    Sum shift;
    Sum varying;
    for (Summand& summand :
         scope_.assuming(ranges_of(loops) && kept, [&] { return open(substitute(term->operands[0], renaming)); })) {
      (uses_loops(as_term(summand, term->type), loops) ? varying : shift).push_back(std::move(summand));
    }
    const bool falls = !varying.empty() &&
                       std::ranges::all_of(varying, [](const Summand& summand) { return summand.coefficient < 0; });
    const Rational scale = varying.size() == 1 ? varying[0].coefficient : falls ? -1 : 1;
    if (varying.empty()) return shift;
    if (shift.empty() && scale == 1) return atom(term);
    const Function function = (term->function == Function::maximum) != falls ? Function::maximum : Function::minimum;
    return plus(
        std::move(shift),
        scaled(atom(make_reduce(function, "", loops, kept, as_term(scaled(varying, 1 / scale), term->type))), scale));
  }

  /// Law exp-of-sum: `exp(scale*exponent)` is a product with one factor for each summand.
  Sum exponential(const Scalar& exponent, const Rational& scale) {
    return lifting_choices(exponent, [&](const Scalar& plain) -> Sum {
      Summand result;
      for (Summand& summand : open(plain)) {
        const Rational power = std::exchange(summand.coefficient, 1) * scale;
        multiply(result.factors, {make_apply(plain->type, Function::exp, {as_term(summand, plain->type)}), power});
      }
      return {result};
    });
  }

  /// A function of sums that read no tensor: each guard is a case, in which the operands are often constants.
  std::optional<Sum> of_counts(const Scalar& term) {
    const bool plain =
        std::ranges::all_of(term->operands, [](const Scalar& operand) { return constant_value(operand).has_value(); });
    if (plain || term->function == Function::where || !is_float(term->operands[0]->type) || !anchors_of(term).empty())
      return std::nullopt;
    Term folded = *term;
    for (Scalar& operand : folded.operands) {
      Rational total;
      for (const Summand& summand : open(operand)) {
        if (!summand.loops.empty() || !summand.factors.empty()) return std::nullopt;
        const Condition guard = scope_.simplify(summand.guard);
        if (guard.is_false()) continue;
        if (!guard.is_true()) {
          if (++splits_ > max_summands) return std::nullopt;
          return by_cases(guard, [&](bool) { return of_function(term); });
        }
        if (!summand.numerator.constant() || summand.denominator.constant().value_or(0) == 0) return std::nullopt;
        total += summand.coefficient * summand.numerator.constant_term() / summand.denominator.constant_term();
      }
      operand = make_scalar({.kind = Kind::constant, .type = operand->type, .number = total});
    }
    return of_function(make_scalar(std::move(folded)));
  }

  /// Law homogeneous: a sign comes out of an odd function, and a scale out of `abs` and of a comparison with 0.
  std::optional<Sum> without_scale(const Term& term) {
    const Function function = term.function;
    const bool clamps =
        (function == Function::maximum || function == Function::minimum) && constant_value(term.operands[1]) == 0;
    const bool odd = function == Function::tanh || function == Function::erf || function == Function::sin;
    if (!is_float(term.type) || !(clamps || odd || function == Function::abs) || !scope_.may_move_functions())
      return std::nullopt;
    const Sum sum = open(term.operands[0]);
    Rational scale = sum.empty() ? 1 : sum[0].coefficient;
    if (std::ranges::any_of(sum, [&](const Summand& summand) { return summand.coefficient != scale; }))
      return std::nullopt;
    if (odd) scale = sgn(scale);
    if (scale == 1) return std::nullopt;
    Term plain = term;
    plain.operands[0] = as_term(scaled(sum, 1 / scale), term.type);
    if (clamps && scale < 0) plain.function = function == Function::maximum ? Function::minimum : Function::maximum;
    return scaled(atom(make_scalar(std::move(plain))), function == Function::abs ? abs(scale) : scale);
  }

  Sum of_function(const Scalar& term) {
    if (term->kind == Kind::reduce && is_extremum(*term)) {
      // Softmax takes off its maximum only to divide it out again.
      if (term->name == "softmax" && !anchors_of(term).empty()) return atom(term);
      if (std::optional<Sum> sum = among_few(term)) return std::move(*sum);
      if (!is_float(term->type) || !scope_.may_move_functions()) return atom(term);
      const Scalar& body = term->operands[0];
      if (body->kind != Kind::apply || !rises(body->function)) return without_affine_part(term);
      // Law extremum-monotone.
      return open(make_apply(term->type, body->function,
                             {make_reduce(term->function, "", term->loops, term->condition, body->operands[0])}));
    }
    if (term->kind == Kind::opaque || (term->kind == Kind::reduce && term->function != Function::add))
      return atom(term);
    if (term->kind != Kind::apply) return open(term);
    if (const std::optional<Rational> value = constant_value(term)) return constant(*value);
    if (std::optional<Sum> sum = by_ring_laws(*term)) return std::move(*sum);
    if (std::optional<Sum> sum = of_counts(term)) return std::move(*sum);
    if (std::optional<Sum> sum = without_scale(*term)) return std::move(*sum);
    if (term->function == Function::log) return logarithm(term);
    if (term->function != Function::exp) return atom(term);
    const Scalar& exponent = term->operands[0];
    return is_function(*exponent, Function::log) ? open(exponent->operands[0]) : exponential(exponent, 1);
  }

  Scope& scope_;
  std::size_t splits_ = 0;
};

}  // namespace

Sum times(const Sum& a, const Sum& b) {
  Sum result;
  for (const Summand& left : a) {
    for (const Summand& right : b) {
      Summand both = left;
      both.coefficient *= right.coefficient;
      both.numerator *= right.numerator;
      both.denominator *= right.denominator;
      if (const std::optional<Size> ratio = exact_quotient(both.numerator, both.denominator)) {
        both.numerator = *ratio;
        both.denominator = 1;
      }
      both.guard = both.guard && right.guard;
      both.loops.insert(both.loops.end(), right.loops.begin(), right.loops.end());
      for (const Factor& factor : right.factors) multiply(both.factors, factor);
      if (!both.guard.is_false()) append(result, std::move(both));
    }
  }
  return result;
}

std::optional<Summand> as_weight(const Sum& sum) {
  std::optional<Summand> total = Summand{.numerator = 0};
  for (const Summand& summand : sum) {
    if (!summand.loops.empty() || !summand.factors.empty() || !total) return std::nullopt;
    total = add_weight(*total, {summand.coefficient, select(summand.guard, summand.numerator, 0),
                                select(summand.guard, summand.denominator, 1)});
  }
  return total;
}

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
        std::ranges::move(times({part}, normal_form(scope, atom)), std::back_inserter(cleared));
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
  return (term.kind == Kind::apply || term.kind == Kind::reduce) &&
         (term.function == Function::maximum || term.function == Function::minimum ||
          term.function == Function::logical_or || term.function == Function::logical_and);
}

Sum normal_form(Scope& scope, const Scalar& term) { return Opener(scope).open(term); }

Sum members_of(Scope& scope, const Scalar& extremum) { return Opener(scope).members(extremum, extremum->function); }

}  // namespace stridewise
