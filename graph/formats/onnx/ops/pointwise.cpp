// Ops that work on each element alone.
#include <cmath>

#include <stridewise/graph/formats/onnx/ops/activations.hpp>

namespace stridewise::onnx {
namespace {

/// The graph's op of the same meaning.
std::string_view primitive(const Step& step) {
  static const std::map<std::string_view, std::string_view> ops{
      {"Abs", "abs"},
      {"Add", "add"},
      {"And", "logical_and"},
      {"Atan", "arctan"},
      {"Ceil", "ceil"},
      {"Cos", "cos"},
      {"Equal", "equal"},
      {"Exp", "exp"},
      {"Floor", "floor"},
      {"Greater", "greater"},
      {"GreaterOrEqual", "greater_equal"},
      {"IsNaN", "isnan"},
      {"Less", "less"},
      {"Log", "log"},
      {"LessOrEqual", "less_equal"},
      {"Max", "maximum"},
      {"Min", "minimum"},
      {"Mul", "multiply"},
      {"Neg", "negative"},
      {"Not", "logical_not"},
      {"Or", "logical_or"},
      {"Relu", "relu"},
      {"Reciprocal", "reciprocal"},
      {"Round", "rint"},
      {"Sigmoid", "sigmoid"},
      {"Sign", "sign"},
      {"Sin", "sin"},
      {"Sqrt", "sqrt"},
      {"Sub", "subtract"},
      {"Sum", "add"},
      {"Tanh", "tanh"},
      {"Mean", "add"},
      {"Xor", "logical_xor"},
  };
  return ops.at(step.node.op);
}

Values unary(Step& step) { return {apply(primitive(step), {step.input(0)})}; }
Values of_floats(Step& step) { return {apply(primitive(step), {step.floats()})}; }
Values erf(Step& step) { return {error_function(step.floats())}; }
Values binary(Step& step) { return {apply(primitive(step), {step.input(0), step.like_first(1)})}; }

Values logical(Step& step) {
  step.require(step.input(0).type() == DType::boolean, "the input is no bool");
  return step.node.op == "Not" ? unary(step) : binary(step);
}

Values variadic(Step& step) {
  const Values operands = step.inputs();
  if (operands.size() > 2 && primitive(step) == "add") step.fuse();
  Value result = operands[0];
  for (const Value& operand : std::span(operands).subspan(1)) result = apply(primitive(step), {result, operand});
  return {result};
}

Values mean(Step& step) {
  step.fuse();
  const Value total = variadic(step)[0];
  return {step.input_count() == 1 ? total : total / number(step.floats(), static_cast<int>(step.input_count()))};
}

Values divide(Step& step) { return {quotient(step.input(0), step.like_first(1))}; }

Values modulo(Step& step) {
  const Value a = step.input(0);
  const Value b = step.like_first(1);
  if (is_integer(b.type()) && b.is_closed())
    step.builder.require_of_each(b, [](const Size& divisor) { return ne(divisor, 0); }, "a divisor is 0");
  if (!step.flag("fmod")) return {apply("remainder", {a, b})};
  if (!is_float(a.type())) return {a - quotient(a, b) * b};
  step.fuse();
  const Value magnitude = apply("remainder", {apply("abs", {a}), apply("abs", {b})});
  return {where(a < number(a, 0), -magnitude, magnitude)};
}

Values power(Step& step) {
  const Value base = step.input(0);
  Value exponent = step.input(1);
  // A constant exponent is often written in another type.
  if (const Value alike = exponent->data && is_float(base.type()) ? cast(exponent, base.type()) : exponent; alike->data)
    exponent = alike;
  return {cast(apply("power", {base, exponent}), base.type())};
}

Values choose(Step& step) {
  step.require(step.input(0).type() == DType::boolean, "the condition is no bool");
  step.require(step.input(1).type() == step.input(2).type(), "the two choices differ in type");
  return {where(step.input(0), step.input(1), step.input(2))};
}

Values convert(Step& step) {
  const DType type = step.node.op == "Cast" ? step.type("to") : step.input(1).type();
  // Both bear only on casts to floats of 8 bits.
  step.ignore("saturate");
  step.ignore("round_mode");
  const Value x = step.input(0);
  return {is_float(type) && info(type).bytes == 1 && x.type() != type ? step.opaque(0, type, x.shape())
                                                                      : cast(x, type)};
}

Values clip(Step& step) {
  const Value x = step.input(0);
  const auto bound = [&](std::string_view name, std::size_t position) {
    if (step.opset < 11) {
      const auto* given = step.attribute<float>(name);
      return given != nullptr ? step.builder.rounded(x.type(), *given) : Value();
    }
    const Value given = step.optional_like_first(position);
    if (given && given.rank() > 1) step.opset_lacks("Clip with a matrix for a bound");
    return given ? reshape(given, {}) : given;
  };
  const Value low = bound("min", 1);
  const Value high = bound("max", 2);
  if ((low && high) || !is_float(x.type())) return {clipped(x, low, high)};
  step.fuse();  // An absent bound is the largest finite number, which an infinity can tell.
  return {low || high ? clipped(x, low, high) : x * number(x, 1)};
}

Value activated(Step& step, std::string_view op) {
  return onnx::activated(step.input(0), op,
                         [&](std::string_view name, float otherwise) { return step.real(name, otherwise); });
}

Values activation(Step& step) {
  step.fuse();
  return {activated(step, step.node.op)};
}

Value stated_gelu(Step& step, const Value& x) {
  const std::string form = step.node.domain.empty() ? step.text("approximate", "none") : "none";
  if (form != "none" && form != "tanh") Step::refuse("approximate=" + form);
  return form == "tanh" || step.node.op == "FastGelu" ? tanh_gelu(x) : erf_gelu(x);
}

Values gelu(Step& step) {
  step.fuse();
  const Value bias = step.node.op == "Gelu" ? Value() : step.optional_like_first(1);
  if (bias || step.node.op == "BiasGelu") step.require_shape(step.input(1), {step.floats().extent(-1)}, "the bias");
  return {stated_gelu(step, biased(step.floats(), bias))};
}

Values gated_unit(Step& step) {
  step.fuse();
  step.require_shape(step.input(1), step.floats().shape(), "the second input");
  return {(step.node.op == "GeGLU" ? stated_gelu(step, step.floats()) : activated(step, "Swish")) * step.like_first(1)};
}

Values near_zero(Step& step) {
  step.fuse();
  const Value x = step.floats();
  return {step.node.op == "Expm1" ? apply("exp", {x}) - number(x, 1) : apply("log", {number(x, 1) + x})};
}

Values bias_split_gelu(Step& step) {
  step.fuse();
  step.require_shape(step.input(1), {step.floats().extent(-1)}, "the bias");
  const Value x = step.floats() + step.like_first(1);
  const Size half = floor_div(x.extent(-1), 2);
  step.require(eq(half * 2, x.extent(-1)), "the last axis is odd");
  return {slice(x, -1, 0, half) * erf_gelu(slice(x, -1, half, x.extent(-1)))};
}

Values bias_add(Step& step) {
  step.fuse();
  step.require_shape(step.input(1), {step.input(0).extent(-1)}, "the bias");
  step.require_shape(step.input(2), step.input(0).shape(), "the skip");
  return {step.input(0) + step.like_first(1) + step.like_first(2)};
}

Values parametric_relu(Step& step) {
  const Value x = step.input(0);
  const Value result = where(x < number(x, 0), x * step.like_first(1), x);
  step.require_shape(result, x.shape(), "the input, with the slope,");
  return {result};
}

Values shrink(Step& step) {
  const Value x = step.floats();
  const Value bias = number(x, step.real("bias", 0));
  const Rational edge = step.real("lambd", 0.5F);
  return {where(x < number(x, Rational(-edge)), x + bias, where(number(x, edge) < x, x - bias, number(x, 0)))};
}

Values is_infinite(Step& step) {
  const Value x = step.floats();
  Value found = step.builder.formula(DType::boolean, x.shape(), 0);
  if (step.flag("detect_negative", true)) found = apply("equal", {x, lowest(x)});
  if (step.flag("detect_positive", true)) found = apply("logical_or", {found, apply("equal", {x, -lowest(x)})});
  return {where(apply("isnan", {x}), number(found, 0), found)};
}

Values trigonometric(Step& step) {
  step.fuse();
  const Value x = step.floats();
  if (step.node.op == "Tan") return {apply("sin", {x}) / apply("cos", {x})};
  const Value rising = apply("exp", {x});
  const Value falling = apply("exp", {-x});
  return {(step.node.op == "Sinh" ? rising - falling : rising + falling) / number(x, 2)};
}

Values identity(Step& step) { return {step.any_input(0) ? step.any_input(0) : step.input(0)}; }

Values dropout(Step& step) {
  step.ignore("seed");
  step.ignore("ratio");
  step.optional(1);
  const Value x = step.input(0);
  if (step.optional(2) && step.constant(2) != 0) Step::refuse("training");
  if (step.wants(1) && step.opset < 12) Step::refuse("a mask before opset 12");
  return {x, step.builder.formula(DType::boolean, x.shape(), 1)};
}

constexpr auto translations = std::to_array<Translation>({
    {"Abs", unary},
    {"Add", binary},
    {"And", logical},
    {"Atan", of_floats},
    {"Cast", convert},
    {"CastLike", convert},
    {"Ceil", of_floats},
    {"Celu", activation},
    {"Clip", clip},
    {"Cos", of_floats},
    {"Cosh", trigonometric},
    {"Div", divide},
    {"Dropout", dropout},
    {"Elu", activation},
    {"Equal", binary},
    {"Erf", erf},
    {"Exp", of_floats},
    {"Expm1", near_zero},
    {"Floor", of_floats},
    {"GeGLU", gated_unit},
    {"Gelu", gelu},
    {"Greater", binary},
    {"GreaterOrEqual", binary},
    {"HardSigmoid", activation},
    {"HardSwish", activation},
    {"Identity", identity},
    {"IsInf", is_infinite},
    {"IsNaN", of_floats},
    {"LeakyRelu", activation},
    {"Less", binary},
    {"LessOrEqual", binary},
    {"Log", of_floats},
    {"Log1p", near_zero},
    {"Max", variadic},
    {"Mean", mean},
    {"Min", variadic},
    {"Mish", activation},
    {"Mod", modulo},
    {"Mul", binary},
    {"Neg", unary},
    {"Not", logical},
    {"Or", logical},
    {"PRelu", parametric_relu},
    {"Pow", power},
    {"Reciprocal", of_floats},
    {"Relu", unary},
    {"Round", of_floats},
    {"Selu", activation},
    {"Shrink", shrink},
    {"Sigmoid", of_floats},
    {"Sign", unary},
    {"Sin", of_floats},
    {"Sinh", trigonometric},
    {"Softplus", activation},
    {"Softsign", activation},
    {"Sqrt", of_floats},
    {"Sub", binary},
    {"Sum", variadic},
    {"SwiGLU", gated_unit},
    {"Swish", activation},
    {"Tan", trigonometric},
    {"Tanh", of_floats},
    {"ThresholdedRelu", activation},
    {"Where", choose},
    {"Xor", logical},
    {"com.microsoft.BiasAdd", bias_add},
    {"com.microsoft.BiasGelu", gelu},
    {"com.microsoft.BiasSplitGelu", bias_split_gelu},
    {"com.microsoft.FastGelu", gelu},
    {"com.microsoft.Gelu", gelu},
    {"com.microsoft.QuickGelu", activation},
});

}  // namespace

std::span<const Translation> pointwise_translations() { return translations; }

}  // namespace stridewise::onnx
