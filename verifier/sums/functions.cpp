// The laws of exponentials, logarithms, extrema and odd functions.
#include <algorithm>

#include <stridewise/verifier/sums/constants.hpp>
#include <stridewise/verifier/sums/correspondence.hpp>
#include <stridewise/verifier/sums/normal_form.hpp>
#include <stridewise/verifier/sums/opener.hpp>
#include <stridewise/verifier/sums/signs.hpp>

namespace stridewise::sums {
namespace {

using Kind = Term::Kind;

bool rises(Function function) {
  return function == Function::exp || function == Function::log || function == Function::sqrt ||
         function == Function::tanh || function == Function::erf;
}

}  // namespace

/// Law log-of-product, for factors that are positive.
Sum Opener::logarithm(const Scalar& term) {
  const Scalar& operand = term->operands[0];
  std::optional<Summand> product = factored(operand);
  if (!product) return {};  // The logarithm is undefined.
  Sum result;
  for (const Factor& factor : std::exchange(product->factors, {})) {
    if (is_function(*factor.atom, Function::exp)) {
      result = plus(std::move(result), scaled(open(factor.atom->operands[0]), factor.power));
    } else if (is_positive(scope_, factor.atom, false)) {
      result =
          plus(std::move(result),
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
std::optional<Sum> Opener::among_few(const Scalar& term) {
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
Sum Opener::without_affine_part(const Scalar& term) {
  Substitution renaming;
  const std::vector<Loop> loops = scope_.renamed(term->loops, renaming);
  const Condition kept = substitute(term->condition, renaming);
  Sum shift;
  Sum varying;
  for (Summand& summand :
       scope_.assuming(ranges_of(loops) && kept, [&] { return open(substitute(term->operands[0], renaming)); })) {
    (uses_loops(as_term(summand, term->type), loops) ? varying : shift).push_back(std::move(summand));
  }
  const bool falls =
      !varying.empty() && std::ranges::all_of(varying, [](const Summand& summand) { return summand.coefficient < 0; });
  const Rational scale = varying.size() == 1 ? varying[0].coefficient : falls ? -1 : 1;
  if (varying.empty()) return shift;
  if (shift.empty() && scale == 1) return atom(term);
  const Function function = (term->function == Function::maximum) != falls ? Function::maximum : Function::minimum;
  return plus(
      std::move(shift),
      scaled(atom(make_reduce(function, "", loops, kept, as_term(scaled(varying, 1 / scale), term->type))), scale));
}

/// Law exp-of-sum: `exp(scale*exponent)` is a product with one factor for each summand.
Sum Opener::exponential(const Scalar& exponent, const Rational& scale) {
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
std::optional<Sum> Opener::of_counts(const Scalar& term) {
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
std::optional<Sum> Opener::without_scale(const Term& term) {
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

Sum Opener::of_function(const Scalar& term) {
  if (term->kind == Kind::reduce && is_extremum(*term)) {
    // Softmax takes off its maximum only to divide it out again.
    if (term->name.starts_with("softmax") && !anchors_of(term).empty()) return atom(term);
    if (std::optional<Sum> sum = among_few(term)) return std::move(*sum);
    if (!is_float(term->type) || !scope_.may_move_functions()) return atom(term);
    const Scalar& body = term->operands[0];
    if (body->kind != Kind::apply || !rises(body->function)) return without_affine_part(term);
    // Law extremum-monotone.
    return open(make_apply(term->type, body->function,
                           {make_reduce(term->function, "", term->loops, term->condition, body->operands[0])}));
  }
  if (term->kind == Kind::opaque || (term->kind == Kind::reduce && term->function != Function::add)) return atom(term);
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

}  // namespace stridewise::sums
