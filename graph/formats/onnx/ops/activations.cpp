#include <stridewise/graph/formats/onnx/ops/activations.hpp>

namespace stridewise::onnx {
namespace {

Value of(std::string_view op, const Value& x) { return apply(op, {x}); }

Value gated_by(const Value& x, const Value& odd) { return number(x, Rational(1, 2)) * x * (number(x, 1) + odd); }

Value softplus(const Value& x) { return of("log", of("exp", x) + number(x, 1)); }

Value hard_sigmoid(const Value& x, const Rational& alpha, const Rational& beta) {
  return clipped(scaled(x, alpha) + number(x, beta), number(x, 0), number(x, 1));
}

Value elu(const Value& x, const Rational& alpha) {
  return where(x < number(x, 0), scaled(of("exp", x) - number(x, 1), alpha), x);
}

/// Close to `erf(x / sqrt(2))`.
Value tanh_of_cubic(const Value& x) {
  const Value pi = scaled(of("arctan", number(x, 1)), 4);
  const Value cubic = x + scaled(x * x * x, *parse_decimal("0.044715"));
  return of("tanh", of("sqrt", number(x, 2) / pi) * cubic);
}

}  // namespace

Value error_function(const Value& x) {
  if (!x->builder->erf_as_tanh) return of("erf", x);
  x->builder->add_premise("GELU's tanh form counts as its erf form");
  return tanh_of_cubic(x * of("sqrt", number(x, 2)));
}

Value erf_gelu(const Value& x) { return gated_by(x, error_function(x / of("sqrt", number(x, 2)))); }
Value tanh_gelu(const Value& x) { return gated_by(x, tanh_of_cubic(x)); }

Value clipped(const Value& x, const Value& low, const Value& high) {
  const Value raised = low ? apply("maximum", {x, low}) : x;
  return high ? apply("minimum", {raised, high}) : raised;
}

Value activated(const Value& x, std::string_view op,
                const std::function<Rational(std::string_view, float)>& parameter) {
  if (op == "Relu") return of("relu", x);
  if (!is_float(x.type())) Step::refuse("an input that is no float");
  if (op == "Sigmoid") return of("sigmoid", x);
  if (op == "Tanh") return of("tanh", x);
  if (op == "Softplus") return softplus(x);
  if (op == "Softsign") return x / (number(x, 1) + of("abs", x));
  if (op == "Mish") return x * of("tanh", softplus(x));
  if (op == "HardSwish") return x * hard_sigmoid(x, Rational(1, 6), Rational(1, 2));
  if (op == "HardSigmoid") return hard_sigmoid(x, parameter("alpha", 0.2F), parameter("beta", 0.5F));
  if (op == "LeakyRelu") return where(x < number(x, 0), scaled(x, parameter("alpha", 0.01F)), x);
  if (op == "ThresholdedRelu") return where(number(x, parameter("alpha", 1)) < x, x, number(x, 0));
  if (op == "Elu") return elu(x, parameter("alpha", 1));
  if (op == "Selu") return scaled(elu(x, parameter("alpha", 1.67326319F)), parameter("gamma", 1.05070102F));
  if (op == "Swish") return x * of("sigmoid", scaled(x, parameter("alpha", 1)));
  if (op == "QuickGelu") return x * of("sigmoid", scaled(x, parameter("alpha", 1.702F)));
  if (op != "Celu") Step::refuse("the activation " + std::string(op));
  const Rational alpha = parameter("alpha", 1);
  const Value curve = scaled(of("exp", alpha == 1 ? x : x / number(x, alpha)) - number(x, 1), alpha);
  return of("relu", x) + apply("minimum", {number(x, 0), curve});
}

}  // namespace stridewise::onnx
