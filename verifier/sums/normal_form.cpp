#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include <stridewise/verifier/sums/normal_form.hpp>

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

bool is_function(const Term& term, Function function) { return term.kind == Kind::apply && term.function == function; }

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
        if (from.kind == Kind::size && from.type == DType::i64 && term.type != DType::boolean)
          return open(make_size(term.type, from.index[0]));
        if (from.type == DType::boolean) return operand(0);
        return std::nullopt;
      }
      case Function::where: {
        // A truth value is 0 or 1. A branch that may be undefined must stay unevaluated.
        if (term.partial || term.type == DType::boolean) return std::nullopt;
        return plus(pruned(times(operand(0), plus(operand(1), scaled(operand(2), -1)))), operand(2));
      }
      default: return std::nullopt;
    }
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

  /// Law inverse-of-product: the factors that all summands share are inverted one by one, and the rest as a whole.
  Sum inverse(const Scalar& divisor) {
    return lifting_choices(divisor, [&](const Scalar& plain) -> Sum {
      Sum sum = open(plain);
      if (sum.empty()) return {};  // The division is undefined.
      if (const std::optional<Summand> count = sum.size() > 1 ? as_weight(sum) : std::nullopt) sum = {*count};
      if (sum[0].coefficient == 0) return {};
      Summand result{1 / sum[0].coefficient};
      for (const Factor& factor : std::vector(sum[0].factors)) {
        const auto shared = [&](const Summand& summand) {
          return std::ranges::any_of(summand.factors, [&](const Factor& other) {
            return other.power == factor.power && alike(other.atom, factor.atom) &&
                   !uses_loops(other.atom, summand.loops);
          });
        };
        if (!std::ranges::all_of(sum, shared)) continue;
        result.factors.push_back({factor.atom, -factor.power});
        for (Summand& summand : sum) multiply(summand.factors, result.factors.back());
      }
      if (sum.size() > 1) {
        result.coefficient = 1;
      } else {
        Summand& only = sum[0];
        only.coefficient = 1;

        if (std::ranges::none_of(only.loops, [&](const Loop& loop) {
              return mentions(only.numerator, loop.name()) || mentions(only.denominator, loop.name());
            })) {
          result.numerator = std::exchange(only.denominator, 1);
          result.denominator = std::exchange(only.numerator, 1);
        }
        // Where the guard fails the divisor is 0, so it can be dropped.
        if (only.loops.empty()) return {result};
      }
      Scalar rest;
      for (const Summand& summand : sum) {
        const Scalar part = as_term(summand, plain->type);
        rest = rest ? make_apply(plain->type, Function::add, {rest, part}) : part;
      }
      multiply(result.factors, {rest, -1});
      return {result};
    });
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

  Sum of_function(const Scalar& term) {
    if (term->kind == Kind::reduce && is_extremum(*term)) {
      const Sum values = members(term, term->function);
      // Law extremum-of-set. An empty maximum is undefined, but an empty `any` is not.
      const auto is_first = [&](const Summand& value) {
        return value.loops.empty() && alike(value.factors[0].atom, values[0].factors[0].atom);
      };
      const bool has_one = term->type != DType::boolean ||
                           std::ranges::any_of(values, [](const Summand& value) { return value.guard.is_true(); });
      if (!values.empty() && has_one && std::ranges::all_of(values, is_first)) return open(values[0].factors[0].atom);
    }
    if (term->kind == Kind::reduce && term->function == Function::add) return open(term);
    if (term->kind != Kind::apply)
      return term->kind == Kind::reduce || term->kind == Kind::opaque ? atom(term) : open(term);
    if (const std::optional<Rational> value = constant_value(term)) return constant(*value);
    if (std::optional<Sum> sum = by_ring_laws(*term)) return std::move(*sum);
    const Term& first = *term->operands[0];
    const bool undoes = (term->function == Function::exp && is_function(first, Function::log)) ||
                        (term->function == Function::log && is_function(first, Function::exp));
    if (undoes) return open(first.operands[0]);
    return term->function == Function::exp ? exponential(term->operands[0], 1) : atom(term);
  }

  Scope& scope_;
};

std::optional<Rational> exact_value(Function function, const Rational& a, const Rational& b) {
  switch (function) {
    case Function::add: return a + b;
    case Function::subtract: return a - b;
    case Function::multiply: return a * b;
    case Function::divide: return b == 0 ? std::nullopt : std::optional<Rational>(a / b);
    case Function::maximum: return std::max(a, b);
    case Function::minimum: return std::min(a, b);
    case Function::negative: return -a;
    case Function::abs: return abs(a);
    case Function::sign: return sgn(a);
    case Function::equal: return a == b ? 1 : 0;
    case Function::not_equal: return a != b ? 1 : 0;
    case Function::less: return a < b ? 1 : 0;
    case Function::less_equal: return a <= b ? 1 : 0;
    case Function::sqrt: {
      if (a < 0) return std::nullopt;
      const Rational root(sqrt(a.get_num()), sqrt(a.get_den()));
      return root.get_num() * root.get_num() == a.get_num() && root.get_den() * root.get_den() == a.get_den()
                 ? std::optional(root)
                 : std::nullopt;
    }
    case Function::log: return a == 1 ? std::optional<Rational>(0) : std::nullopt;
    case Function::exp:
    case Function::cos: return a == 0 ? std::optional<Rational>(1) : std::nullopt;
    case Function::floor:
    case Function::ceil: return a.get_den() == 1 ? std::optional(a) : std::nullopt;
    case Function::tanh:
    case Function::erf:
    case Function::sin: return a == 0 ? std::optional(a) : std::nullopt;
    default: return std::nullopt;
  }
}

std::optional<Rational> constant_value(const Term& term, int& steps) {
  if (term.kind == Kind::constant) return term.number;
  if (term.kind != Kind::apply || term.extreme || --steps < 0) return std::nullopt;
  std::vector<Rational> values;
  std::vector<Number> numbers;
  for (const Scalar& operand : term.operands) {
    const std::optional<Rational> value = constant_value(*operand, steps);
    if (!value || mpz_sizeinbase(value->get_num_mpz_t(), 2) + mpz_sizeinbase(value->get_den_mpz_t(), 2) > 8192)
      return std::nullopt;
    values.push_back(*value);
    numbers.push_back(to_number(*value));
  }
  if (term.function == Function::where) return values[values[0] != 0 ? 1 : 2];
  if (term.function != Function::cast && is_float(term.operands[0]->type))
    return exact_value(term.function, values.front(), values.back());
  // Integers, truth values and what they are cast from are exact in a Number, or else stay as they are.
  const Number result = compute(term.function, term.type, numbers);
  if (!std::isfinite(result) || to_rational(numbers[0]) != values[0]) return std::nullopt;
  return to_rational(result);
}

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

std::optional<Rational> constant_value(const Scalar& term) {
  int steps = 256;
  return constant_value(*term, steps);
}

bool is_extremum(const Term& term) {
  return (term.kind == Kind::apply || term.kind == Kind::reduce) &&
         (term.function == Function::maximum || term.function == Function::minimum ||
          term.function == Function::logical_or || term.function == Function::logical_and);
}

Sum normal_form(Scope& scope, const Scalar& term) { return Opener(scope).open(term); }

Sum members_of(Scope& scope, const Scalar& extremum) { return Opener(scope).members(extremum, extremum->function); }

}  // namespace stridewise
