// Normalisations.
#include <stridewise/graph/formats/onnx/step.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise::onnx {
namespace {

/// ONNX Runtime's default for its own ops.
constexpr float fused_epsilon = 1e-12F;

struct Standardised {
  Value value;  ///< In the type of the input
  Value mean;
  Value deviation;
};

/// Statistics of a narrow float are taken in f32.
Standardised standardised(const Value& x, const Integers& axes, const Rational& epsilon, bool centres,
                          DType stash = DType::f32) {
  Value wide = cast(x, promote(x.type(), stash));
  const Value mean = centres ? reduce("mean", wide, axes) : Value();
  if (centres) wide = wide - mean;
  Value variance = reduce("mean", wide * wide, axes);
  if (epsilon != 0) variance = variance + number(wide, epsilon);
  const Value deviation = apply("sqrt", {variance});
  return {cast(wide / deviation, x.type()), mean, deviation};
}

DType stash_type(Step& step) {
  const DType type = step.type("stash_type", DType::f32);
  if (type != DType::f32 && !(type == DType::f64 || type == step.input(0).type())) Step::refuse("that stash_type");
  return type;
}

Value inverse_deviation(const Standardised& result, DType type) {
  return cast(number(result.deviation, 1) / result.deviation, type);
}

Values layer_norm(Step& step) {
  const Value x = step.floats();
  const bool centres = step.node.op == "LayerNormalization";
  const Integers axes = axes_between(static_cast<Int>(x.axis(step.integer("axis", -1))), x.rank());
  const DType stash = stash_type(step);
  step.fuse();
  const Standardised result = standardised(x, axes, step.real("epsilon", 1e-5F), centres, stash);
  const Value scale = step.input(1);
  const Value bias = centres ? step.optional(2) : Value();
  step.require(!bias || bias.type() == scale.type(), "the scale and the bias differ in type");
  const Value y = biased(cast(result.value, scale.type()) * scale, bias);
  step.require_shape(y, x.shape(), "the input, with the scale and the bias,");
  Values results{y};
  if (centres) results.push_back(step.wants(1) ? cast(result.mean, stash) : Value());
  if (step.wants(results.size())) results.push_back(inverse_deviation(result, stash));
  return results;
}

/// Along the last axis, with a scale and a bias of just that axis.
Value fused_layer_norm(Step& step, const Value& x, const Value& scale, const Value& bias, bool centres) {
  for (const Value& vector : {scale, bias}) {
    if (vector) step.require_shape(vector, {x.extent(-1)}, "the scale or the bias");
    step.require(!vector || vector.type() == x.type(), "the inputs' types differ");
  }
  return biased(standardised(x, {-1}, step.real("epsilon", fused_epsilon), centres).value * scale, bias);
}

Values skip_layer_norm(Step& step) {
  const bool centres = step.node.op == "SkipLayerNormalization";
  const Value x = step.floats();
  const Value skip = step.like_first(1);
  const Value bias = step.optional_like_first(centres ? 4 : 3);
  if (x.rank() != 2 && x.rank() != 3) throw Error("it needs a tensor of rank 2 or 3");
  // Only the batch broadcasts.
  step.require(eq(skip.extent(-1), x.extent(-1)) && eq(skip.extent(-2), x.extent(-2)),
               "the skip does not fit the input");
  if (bias) step.require_shape(bias, {x.extent(-1)}, "the bias");
  step.fuse();
  const Value sum = biased(x + skip, bias);
  step.require_shape(sum, x.shape(), "the sum");
  return {fused_layer_norm(step, sum, step.input(2), centres ? step.optional(3) : Value(), centres), {}, {}, sum};
}

Values embed_layer_norm(Step& step) {
  Builder& builder = step.builder;
  const Value words = step.input(0);
  if (words.rank() != 2) throw Error("the ids must be a matrix");
  step.fuse();
  const auto embedded = [&](std::size_t table, const Value& ids) {
    if (step.input(table).rank() != 2) throw Error("an embedding must be a matrix");
    return apply("take", {step.input(table), ids}, {0});
  };
  Value sum = embedded(2, words);
  sum = sum +
        embedded(3, step.optional(8) ? step.input(8) : builder.formula(DType::i64, {words.extent(1)}, axis_symbol(0)));
  if (step.optional(1)) step.require_shape(step.input(1), words.shape(), "the tensor of segments");
  if (step.optional(1)) sum = sum + embedded(4, step.input(1));
  step.require_shape(sum, {words.extent(0), words.extent(1), step.input(2).extent(1)}, "the sum");
  step.ignore("mask_index_type");
  Value lengths = builder.formula(DType::i32, {words.extent(0)}, 0);
  if (const Value mask = step.optional(7)) {
    step.require_shape(mask, words.shape(), "the mask");
    lengths = reduce("sum", cast(apply("equal", {mask, number(mask, 1)}), DType::i32), {1}, false);
  }
  return {fused_layer_norm(step, sum, step.input(5), step.input(6), true), lengths, sum};
}

/// The input at `position`, which has a number for each of `count` channels or groups.
Value channel_vector(Step& step, std::size_t position, const Value& x) {
  step.require_shape(step.input(position), {x.rank() == 1 ? 1 : x.extent(1)}, "a vector for the channels");
  const Int mixed_since = position <= 2 ? 15 : 14;
  if (step.input(position).type() != step.input(0).type() &&
      (step.node.op != "BatchNormalization" || step.opset < mixed_since))
    step.opset_lacks(step.node.op + " on two types");
  return per_channel(cast(step.input(position), x.type()), x.rank());
}

Values batch_norm(Step& step) {
  const Value x = step.floats();
  step.ignore("momentum");
  if (step.flag("training_mode") || !step.flag("spatial", true) || step.wants(1) || step.wants(2))
    Step::refuse("training");
  step.fuse();
  const Value centred = x - channel_vector(step, 3, x);
  const Value deviation = apply("sqrt", {channel_vector(step, 4, x) + number(x, step.real("epsilon", 1e-5F))});
  const Value y = centred / deviation * channel_vector(step, 1, x);
  return {y + channel_vector(step, 2, x)};
}

Value scaled_and_shifted(Step& step, const Value& x) {
  const Value y = x * channel_vector(step, 1, x);
  return y + channel_vector(step, 2, x);
}

Values instance_norm(Step& step) {
  const Value x = step.floats();
  if (x.rank() < 3) throw Error("it needs a spatial axis");
  step.fuse();
  return {
      scaled_and_shifted(step, standardised(x, axes_between(2, x.rank()), step.real("epsilon", 1e-5F), true).value)};
}

/// Before opset 21 the scale and the bias are for groups, and not for channels.
Values group_norm(Step& step) {
  const Value x = step.floats();
  const Int groups = step.integer("num_groups");
  if (groups < 1) throw Error("'num_groups' is less than 1");
  step.require(eq(floor_mod(x.extent(1), groups), 0), "the channels are no multiple of the groups");
  step.fuse();
  const Value grouped =
      reshape(x, {x.extent(0), groups, floor_div(x.extent(1), groups) * product(extents_between(x, 2, x.rank()))});
  const Value y = standardised(grouped, {2}, step.real("epsilon", 1e-5F), true, stash_type(step)).value;
  return {step.opset < 21 ? reshape(scaled_and_shifted(step, y), x.shape())
                          : scaled_and_shifted(step, reshape(y, x.shape()))};
}

Values mean_variance_norm(Step& step) {
  const Value x = step.floats();
  if (step.opset < 9) Step::refuse("the form before opset 9");
  step.fuse();
  Integers axes = step.integers("axes").value_or(Integers{0, 2, 3});
  if (axes.empty()) axes = axes_between(0, x.rank());
  const Value wide = cast(x, promote(x.type(), DType::f32));
  const Value centred = wide - reduce("mean", wide, axes);
  const Value deviation = apply("sqrt", {reduce("mean", centred * centred, axes)});
  return {cast(centred / (deviation + number(wide, step.real("epsilon", 1e-9F))), x.type())};
}

Values lp_norm(Step& step) {
  const Value x = step.floats();
  const Int order = step.integer("p", 2);
  if (order != 1 && order != 2) throw Error("'p' must be 1 or 2");
  step.fuse();
  Value norm = reduce("sum", order == 1 ? apply("abs", {x}) : x * x, {step.integer("axis", -1)});
  if (order == 2) norm = apply("sqrt", {norm});
  return {where(apply("equal", {norm, number(x, 0)}), number(x, 0), x / norm)};
}

Values local_response_norm(Step& step) {
  const Value x = step.floats();
  const Int size = step.integer("size");
  if (size < 1) throw Error("'size' is less than 1");
  step.fuse();
  const Value squares = reshape(x * x, {x.extent(0), 1, x.extent(1), product(extents_between(x, 2, x.rank()))});
  const std::vector<Sizes> padding{{(size - 1) / 2, size / 2}, {0, 0}};
  const Value sums = reshape(apply("sum_pool", {squares}, {Sizes{size, 1}, 1, padding}), x.shape());
  const Value base = number(x, step.real("bias", 1)) + scaled(sums, step.real("alpha", 1e-4F) / size);
  return {x / apply("power", {base, number(x, step.real("beta", 0.75F))})};
}

constexpr auto translations = std::to_array<Translation>({
    {"BatchNormalization", batch_norm},
    {"GroupNormalization", group_norm},
    {"InstanceNormalization", instance_norm},
    {"LRN", local_response_norm},
    {"LayerNormalization", layer_norm},
    {"LpNormalization", lp_norm},
    {"MeanVarianceNormalization", mean_variance_norm},
    {"RMSNormalization", layer_norm},
    {"SimplifiedLayerNormalization", layer_norm},
    {"com.microsoft.EmbedLayerNormalization", embed_layer_norm},
    {"com.microsoft.SkipLayerNormalization", skip_layer_norm},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skip_layer_norm},
});

}  // namespace

std::span<const Translation> norm_translations() { return translations; }

}  // namespace stridewise::onnx
