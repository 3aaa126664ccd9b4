// Ops that make tensors from attributes and shapes, and ops of whose results only the shapes are modelled.
#include <algorithm>
#include <cmath>

#include <stridewise/graph/formats/onnx/step.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise::onnx {
namespace {

StoredPointer tensor_attribute(Step& step) {
  const auto* value = step.attribute<Constant>("value");
  if (value != nullptr && !value->data) Step::refuse("a tensor of that element type");
  return value != nullptr ? value->data : nullptr;
}

template <class Item>
StoredPointer listed(Step& step, const std::string& name, DType type) {
  if (const auto* one = step.attribute<Item>(name)) return make_stored(type, {}, std::array{static_cast<Number>(*one)});
  const auto* many = step.attribute<std::vector<Item>>(name + "s");
  return many != nullptr ? make_stored(type, {std::ssize(*many)}, std::vector<Number>(many->begin(), many->end()))
                         : nullptr;
}

Values constant(Step& step) {
  StoredPointer data = tensor_attribute(step);
  if (!data) data = listed<Int>(step, "value_int", DType::i64);
  if (!data) data = listed<float>(step, "value_float", DType::f32);
  if (!data) Step::refuse("a value of that kind");
  return {step.builder.stored(data)};
}

Values constant_of_shape(Step& step) {
  const StoredPointer data = tensor_attribute(step);
  if (data && data->count() != 1) throw Error("the value must have one element");
  return {broadcast_to(step.builder.rounded(data ? data->type : DType::f32, data ? (*data)[0] : 0), step.sizes(0))};
}

Values shape(Step& step) {
  const Value x = step.input(0);
  const auto bound = [&](std::string_view name, Int otherwise) {
    const Int given = step.opset >= 15 ? step.integer(name, otherwise) : otherwise;
    return std::clamp<Int>(given < 0 ? given + x.rank() : given, 0, x.rank());
  };
  const Int start = bound("start", 0);
  const Sizes extents = extents_between(x, start, std::max(start, bound("end", x.rank())));
  return {step.builder.integers(DType::i64, {std::ssize(extents)}, extents)};
}

Values size(Step& step) { return {step.builder.integer(product(step.input(0).shape()))}; }

Size steps_within(const Size& distance, const Size& stride) { return max(-floor_div(-distance, stride), 0); }

Values range(Step& step) {
  Builder& builder = step.builder;
  step.ignore("stash_type");
  const Value start = reshape(step.input(0), {});
  const Value limit = step.like_first(1);
  const Value delta = reshape(step.like_first(2), {});
  if (!is_float(start.type())) {
    step.require(ne(step.size(2), 0), "the step is 0");
    const Size count = builder.facts.simplify(steps_within(step.size(1) - step.size(0), step.size(2)));
    return {builder.formula(start.type(), {count}, step.size(0) + step.size(2) * axis_symbol(0))};
  }
  const auto exact = [](const Value& value) {
    const std::optional<std::vector<Ratio>> ratios = ratios_of(value);
    if (!ratios || ratios->size() != 1 || ratios->front().rounded || info(value.type()).bytes < 4)
      Step::refuse("float bounds that are not exact");
    return ratios->front();
  };
  const Ratio first = exact(start);
  const Ratio last = exact(limit);
  const Ratio stride = exact(delta);
  step.require(ne(stride.numerator, 0), "the step is 0");
  const Size distance = last.numerator * first.denominator - first.numerator * last.denominator;
  const Size count = builder.facts.simplify(
      steps_within(distance * stride.denominator, stride.numerator * first.denominator * last.denominator));
  if (!count.constant()) builder.add_premise(std::string(exact_floats_premise));
  step.fuse();
  Value result = cast(builder.formula(DType::i64, {count}, axis_symbol(0)), start.type());
  if (stride.numerator != stride.denominator) result = result * delta;
  return {first.numerator == 0 ? result : start + result};
}

Values eye_like(Step& step) {
  const Value x = step.input(0);
  if (x.rank() != 2) throw Error("it needs a matrix");
  const Size on_diagonal = select(eq(axis_symbol(1) - axis_symbol(0), step.integer("k", 0)), 1, 0);
  return {cast(step.builder.formula(DType::i64, x.shape(), on_diagonal), step.type("dtype", x.type()))};
}

Values random(Step& step) {
  for (const char* name : {"seed", "mean", "scale", "low", "high"}) step.ignore(name);
  if (step.input_count() > 0) return {step.opaque(0, step.type("dtype", step.input(0).type()), step.input(0).shape())};
  const std::optional<Integers> extents = step.integers("shape");
  if (!extents) throw Error("the attribute 'shape' is missing");
  return {step.opaque(0, step.type("dtype", DType::f32), {extents->begin(), extents->end()})};
}

/// A function of each element, or of broadcast pairs.
Values elementwise(Step& step) {
  step.ignore("direction");
  const Value x = step.input(0);
  return {step.opaque(0, x.type(), step.optional(1) ? apply("equal", {x, step.like_first(1)}).shape() : x.shape())};
}

Values top_k(Step& step) {
  for (const char* name : {"largest", "sorted"}) step.ignore(name);
  const Value x = step.input(0);
  const Int axis = step.integer("axis", -1);
  const Size count = step.opset < 10 ? step.integer("k") : step.size(1);
  step.require(ge(count, 0) && le(count, x.extent(axis)), "k is negative, or more than the axis has");
  const Sizes shape = put(x.shape(), x.axis(axis), count);
  return {step.opaque(0, x.type(), shape), step.opaque(1, DType::i64, shape)};
}

/// The sequence of hidden states, the last of them, and an LSTM's last cell.
Values recurrent(Step& step) {
  for (const char* name : {"activation_alpha", "activation_beta", "activations", "clip", "direction", "hidden_size",
                           "input_forget", "linear_before_reset"})
    step.ignore(name);
  for (std::size_t position = 0; position < step.input_count(); ++position) step.optional(position);
  const Value x = step.floats();
  const Value recurrence = step.input(2);
  if (x.rank() != 3 || recurrence.rank() != 3) throw Error("the input and the weights need three axes");
  if (step.flag("layout")) Step::refuse("layout=1");
  const Sizes state{recurrence.extent(0), x.extent(1), recurrence.extent(2)};
  const std::array shapes{Sizes{x.extent(0), state[0], state[1], state[2]}, state, state};
  Values results(shapes.size());
  for (std::size_t output = 0; output < shapes.size(); ++output) {
    if (step.wants(output)) results[output] = step.opaque(output, x.type(), shapes.at(output));
  }
  return results;
}

Values roi_align(Step& step) {
  for (const char* name : {"coordinate_transformation_mode", "mode", "sampling_ratio", "spatial_scale"})
    step.ignore(name);
  const Value x = step.floats();
  step.require_shape(step.input(2), {step.input(1).extent(0)}, "the list of images");
  return {step.opaque(
      0, x.type(),
      {step.input(1).extent(0), x.extent(1), step.integer("output_height", 1), step.integer("output_width", 1)})};
}

constexpr auto shapes_only = std::to_array<Translation>({
    {"Acos", elementwise},       {"Acosh", elementwise},
    {"Asin", elementwise},       {"Asinh", elementwise},
    {"Atanh", elementwise},      {"Bernoulli", random},
    {"BitShift", elementwise},   {"BitwiseAnd", elementwise},
    {"BitwiseNot", elementwise}, {"BitwiseOr", elementwise},
    {"BitwiseXor", elementwise}, {"GRU", recurrent},
    {"LSTM", recurrent},         {"RNN", recurrent},
    {"RandomNormal", random},    {"RandomNormalLike", random},
    {"RandomUniform", random},   {"RandomUniformLike", random},
    {"RoiAlign", roi_align},     {"TopK", top_k},
});

constexpr auto translations = std::to_array<Translation>({
    {"Constant", constant},
    {"ConstantOfShape", constant_of_shape},
    {"EyeLike", eye_like},
    {"Range", range},
    {"Shape", shape},
    {"Size", size},
});

}  // namespace

std::span<const Translation> opaque_translations() { return shapes_only; }
std::span<const Translation> source_translations() { return translations; }

}  // namespace stridewise::onnx
