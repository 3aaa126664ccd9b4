// Linear quantisation to integers, and back.
#include <stridewise/graph/formats/onnx/ops/activations.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise::onnx {
namespace {

/// The scale or the zero point, shaped to meet the input.
Value quantisation_parameter(Step& step, const Value& given) {
  const Value x = step.input(0);
  const Int stated = step.integer("axis", 1);
  const Int block = step.integer("block_size", 0);
  if (block == 0 && constant_count(given.shape()) == 1) return reshape(given, {});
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

Values dequantise(Step& step) {
  if (!is_integer(step.input(0).type())) Step::refuse("floats of 8 bits");
  const Value scale = quantisation_parameter(step, step.input(1));
  const DType wide = promote(scale.type(), DType::f32);
  step.fuse();
  Value x = cast(step.input(0), wide);
  if (step.optional(2)) x = x - cast(quantisation_parameter(step, step.like_first(2)), wide);
  return {cast(x * cast(scale, wide), step.type("output_dtype", scale.type()))};
}

Values quantise(Step& step) {
  const Value x = step.floats();
  const Value zero = step.optional(2);
  const DType type = step.type("output_dtype", zero ? zero.type() : DType::u8);
  if (!is_integer(type) || info(type).bytes > 2 || x.type() != step.input(1).type()) Step::refuse("those types");
  step.ignore("saturate");
  step.fuse();
  Value steps = cast(apply("rint", {x / quantisation_parameter(step, step.input(1))}), promote(x.type(), DType::f32));
  if (zero) steps = steps + cast(quantisation_parameter(step, zero), steps.type());
  const auto largest = static_cast<int>(info(type).largest);
  return {cast(clipped(steps, number(steps, is_signed(type) ? -largest - 1 : 0), number(steps, largest)), type)};
}

constexpr auto translations =
    std::to_array<Translation>({{"DequantizeLinear", dequantise}, {"QuantizeLinear", quantise}});

}  // namespace

std::span<const Translation> quantisation_translations() { return translations; }

}  // namespace stridewise::onnx
