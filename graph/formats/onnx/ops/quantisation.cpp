// Linear quantisation to integers and back, and the ops that compute on quantised tensors.
#include <stridewise/graph/formats/onnx/ops/activations.hpp>
#include <stridewise/graph/formats/onnx/ops/windows.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise::onnx {
namespace {

/// The scale or the zero point, shaped to meet the input.
Value quantisation_parameter(Step& step, const Value& given) {
  const Value x = step.input(0);
  const Int stated = step.integer("axis", 1);
  const Int block = step.integer("block_size", 0);
  const bool is_single = constant_count(given.shape()) == 1;
  if (block == 0 && (given.rank() > 1 || is_single != (constant_count(step.input(1).shape()) == 1)))
    step.opset_lacks(step.node.op + " with such a scale and zero point");
  if (block == 0 && is_single) return reshape(given, {});
  const auto axis = static_cast<Int>(x.axis(stated));
  if (block == 0) {
    step.require_shape(given, {x.extent(axis)}, "the scale or the zero point");
    return unsqueeze(given, axes_between(1, x.rank() - axis));
  }
  Sizes blocks = x.shape();
  blocks[axis] = floor_div(blocks[axis] + block - 1, block);
  step.require_shape(given, blocks, "the scale or the zero point");
  return slice(apply("repeat", {given}, {block, axis}), axis, 0, x.extent(axis));
}

/// `zero` may be left out.
Value centred(const Value& x, const Value& zero, DType type) {
  return zero ? cast(x, type) - cast(zero, type) : cast(x, type);
}

/// Rounds, shifts by `zero`, which may be left out, and saturates.
Value quantised(const Value& unrounded, const Value& zero, DType type) {
  Value steps = cast(apply("rint", {unrounded}), promote(unrounded.type(), DType::f32));
  if (zero) steps = steps + cast(zero, steps.type());
  const auto largest = static_cast<int>(info(type).largest);
  return cast(clipped(steps, number(steps, is_signed(type) ? -largest - 1 : 0), number(steps, largest)), type);
}

Values dequantise(Step& step) {
  if (!is_integer(step.input(0).type())) Step::refuse("floats of 8 bits");
  const Value scale = quantisation_parameter(step, step.input(1));
  const Value zero = step.optional(2) ? quantisation_parameter(step, step.like_first(2)) : Value();
  const DType wide = promote(scale.type(), DType::f32);
  step.fuse();
  return {cast(centred(step.input(0), zero, wide) * cast(scale, wide), step.type("output_dtype", scale.type()))};
}

Values quantise(Step& step) {
  const Value x = step.floats();
  const Value zero = step.optional(2);
  const DType type = step.type("output_dtype", zero ? zero.type() : DType::u8);
  if (!is_integer(type) || info(type).bytes > 2 || (zero && zero.type() != type) || x.type() != step.input(1).type())
    Step::refuse("those types");
  step.ignore("saturate");
  step.fuse();
  return {quantised(x / quantisation_parameter(step, step.input(1)), zero ? quantisation_parameter(step, zero) : zero,
                    type)};
}

/// The tensor as u8 over its own range, the scale and the zero point. As in ONNX Runtime, all zeros have the scale 1.
Values quantise_dynamically(Step& step) {
  const Value x = step.floats();
  if (x.type() != DType::f32) Step::refuse("those types");
  step.fuse();
  const Value nought = number(x, 0);
  const Value low = apply("minimum", {reduce("min", x, axes_between(0, x.rank()), false), nought});
  const Value high = apply("maximum", {reduce("max", x, axes_between(0, x.rank()), false), nought});
  const Value scale = where(low < high, (high - low) / number(x, 255), number(x, 1));
  const Value zero = quantised(-low / scale, {}, DType::u8);
  return {quantised(x / scale, zero, DType::u8), scale, zero};
}

/// The inputs of an op on quantised tensors.
struct Quantised {
  /// A tensor of bytes. Its scale and its zero point have one element, or else one for each step along `axis`.
  Quantised(Step& given, std::size_t position, std::optional<Int> varying = {})
      : step(given), data(step.input(position)), axis(varying) {
    if (data.type() != DType::i8 && data.type() != DType::u8) Step::refuse("those types");
  }

  [[nodiscard]] Value parameter(const Value& given) const {
    if (!given || constant_count(given.shape()) == 1) return given ? reshape(given, {}) : given;
    if (!axis || given.rank() != 1 || data.rank() < 2) Step::refuse("parameters of that shape");
    step.require_shape(given, {data.extent(*axis)}, "the scale or the zero point");
    return unsqueeze(given, axes_between(1, data.rank() - static_cast<Int>(data.axis(*axis))));
  }

  [[nodiscard]] Value scale(std::size_t position) const {
    if (step.input(position).type() != DType::f32) Step::refuse("those types");
    return parameter(step.input(position));
  }

  [[nodiscard]] Value less_zero(std::size_t position, DType type = DType::i32) const {
    const Value zero = step.optional(position);
    if (zero && zero.type() != data.type()) Step::refuse("a zero point of another type");
    return centred(data, parameter(zero), type);
  }

  Step& step;
  Value data;
  std::optional<Int> axis;
};

Values integer_matmul(Step& step) {
  return {apply("matmul", {Quantised(step, 0).less_zero(2), Quantised(step, 1, -1).less_zero(3)})};
}

Values integer_conv(Step& step) {
  return {convolved(step, Quantised(step, 0).less_zero(2), Quantised(step, 1, 0).less_zero(3))};
}

Value scaled_product(const Value& a, const Value& b, const Value& scale, const Value& bias) {
  if (bias && (bias.type() != DType::f32 || bias.shape() != Sizes{b.extent(-1)} || b.rank() < 2))
    Step::refuse("a bias of that type or shape");
  return biased(cast(apply("matmul", {a, b}), DType::f32) * scale, bias);
}

Values integer_matmul_to_float(Step& step) {
  const Quantised a(step, 0);
  const Quantised b(step, 1, -1);
  step.fuse();
  return {scaled_product(a.less_zero(4), b.less_zero(5), a.scale(2) * b.scale(3), step.optional(6))};
}

Values dynamic_matmul(Step& step) {
  const Values a = quantise_dynamically(step);
  const Quantised b(step, 1, -1);
  return {scaled_product(centred(a[0], a[2], DType::i32), b.less_zero(3), a[1] * b.scale(2), step.optional(4))};
}

/// The QLinear ops take each operand with its scale and its zero point, and then those two of the result.
Value real_operand(Step& step, std::size_t position, std::optional<Int> axis = {}) {
  const Quantised operand(step, position, axis);
  step.fuse();
  return operand.less_zero(position + 2, DType::f32) * operand.scale(position + 1);
}

/// Where `shifts_first` the zero point is added before the rounding. An odd one then moves the ties.
Values requantised(Step& step, const Value& real, bool shifts_first) {
  const Quantised like(step, 0);
  const Value zero = like.parameter(step.optional(7));
  if (zero && zero.type() != like.data.type()) Step::refuse("a result of another type");
  const Value steps = real / like.scale(6);
  const std::optional<Sizes> known = zero ? zero.items() : Sizes{0};
  if (shifts_first && !(known && floor_mod(known->front(), 2) == 0))
    return {quantised(steps + cast(zero, steps.type()), {}, like.data.type())};
  return {quantised(steps, zero, like.data.type())};
}

Values linear_matmul(Step& step) {
  return requantised(step, apply("matmul", {real_operand(step, 0), real_operand(step, 3, -1)}), false);
}

Values linear_arithmetic(Step& step) {
  if (step.input(0).type() != step.input(3).type()) Step::refuse("operands of two types");
  const Value a = real_operand(step, 0);
  const Value b = real_operand(step, 3);
  return requantised(step, step.node.op == "QLinearAdd" ? a + b : a * b, true);
}

constexpr auto translations = std::to_array<Translation>({
    {"ConvInteger", integer_conv},
    {"DequantizeLinear", dequantise},
    {"DynamicQuantizeLinear", quantise_dynamically},
    {"MatMulInteger", integer_matmul},
    {"QLinearMatMul", linear_matmul},
    {"QuantizeLinear", quantise},
    {"com.microsoft.DynamicQuantizeMatMul", dynamic_matmul},
    {"com.microsoft.MatMulIntegerToFloat", integer_matmul_to_float},
    {"com.microsoft.QLinearAdd", linear_arithmetic},
    {"com.microsoft.QLinearMul", linear_arithmetic},
});

}  // namespace

std::span<const Translation> quantisation_translations() { return translations; }

}  // namespace stridewise::onnx
