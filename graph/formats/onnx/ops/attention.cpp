// Attention, rotary embeddings and caches. Heads are laid out as [batch, heads, sequence, head size].
#include <stridewise/graph/formats/onnx/step.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise::onnx {
namespace {

/// From [batch, sequence, heads * head size].
Value split_heads(Step& step, const Value& x, const Size& heads) {
  if (x.rank() != 3 || heads.constant().value_or(1) < 1) throw Error("it needs a tensor of rank 3, and heads");
  step.require(ge(heads, 1) && eq(floor_mod(x.extent(2), heads), 0), "the hidden size is no multiple of the heads");
  return transpose(reshape(x, {x.extent(0), x.extent(1), heads, floor_div(x.extent(2), heads)}), {0, 2, 1, 3});
}

Value merge_heads(const Value& x) {
  return reshape(transpose(x, {0, 2, 1, 3}), {x.extent(0), x.extent(2), x.extent(1) * x.extent(3)});
}

Value both(const Value& a, const Value& b) { return a && b ? apply("logical_and", {a, b}) : a ? a : b; }
Value sum_of(const Value& a, const Value& b) { return a ? biased(a, b) : b; }

Value positions(Builder& builder, const Sizes& shape, std::size_t axis) {
  return builder.formula(DType::i64, shape, axis_symbol(axis));
}

struct Heads {
  /// The keys and values follow those of the past.
  void extend(Step& step, const Value& past_key, const Value& past_value) {
    if (!past_key != !past_value) throw Error("it needs both the past keys and the past values");
    if (query.rank() != 4 || key.rank() != 4 || value.rank() != 4) throw Error("the inputs' ranks do not fit");
    if (past_key) {
      past = past_key.extent(2);
      key = concatenate({past_key, key}, 2);
      value = concatenate({past_value, value}, 2);
    }
    step.require_shape(key, {query.extent(0), key.extent(1), key.extent(2), query.extent(3)}, "the tensor of keys");
    step.require_shape(value, {query.extent(0), key.extent(1), key.extent(2), value.extent(3)}, "the tensor of values");
    step.require(eq(floor_mod(query.extent(1), key.extent(1)), 0), "the query heads are no multiple of the key heads");
  }

  /// Each key or value head serves a run of query heads.
  [[nodiscard]] Value shared(const Value& x) const {
    const Size run = x->builder->facts.simplify(floor_div(query.extent(1), x.extent(1)));
    return run == 1 ? x : apply("repeat", {x}, {run, 1});
  }

  /// A scale of 0 stands for `1 / sqrt(head size)`.
  [[nodiscard]] Value scores(const Rational& scale) const {
    const Value products = apply("matmul", {query, swap_last_axes(shared(key))});
    return scale != 0 ? scaled(products, scale) : products / apply("sqrt", {number(query, query.extent(3))});
  }

  /// By how much each key lies after each query, if the first query is at `first`.
  [[nodiscard]] Value lead(const Value& first) const {
    return query->builder->formula(DType::i64, {query.extent(2), key.extent(2)}, axis_symbol(1) - axis_symbol(0)) -
           first;
  }

  [[nodiscard]] Value mixed(const Value& weights) const { return apply("matmul", {weights, shared(value)}); }

  Value query;
  Value key;
  Value value;
  Size past;
};

Value at_most(const Value& x, Int bound) { return apply("less_equal", {x, number(x, Size(bound))}); }

Value with_bias(Step& step, const Value& scores, const Value& bias) {
  Value sum = biased(scores, bias);
  step.require_shape(sum, scores.shape(), "the tensor of scores, with the mask,");
  return sum;
}

/// A mask that is shorter than the keys excludes the rest.
Value padded_mask(Step& step, const Value& mask, const Size& length) {
  const Size missing = step.builder.facts.simplify(length - mask.extent(-1));
  if (missing == 0) return mask;
  if (step.opset < 24 && !step.builder.facts.shows(ne(mask.extent(-1), 1))) return mask;
  std::vector<Sizes> widths(mask.rank(), {0, 0});
  widths.back()[1] = missing;
  return apply("pad", {mask, lowest(mask)}, {widths});
}

Values attention(Step& step) {
  Builder& builder = step.builder;
  Heads heads{step.floats(), step.like_first(1), step.like_first(2)};
  const bool merged = heads.query.rank() == 3;
  if (merged) {
    heads = {split_heads(step, heads.query, step.integer("q_num_heads")),
             split_heads(step, heads.key, step.integer("kv_num_heads")),
             split_heads(step, heads.value, step.integer("kv_num_heads"))};
  }
  heads.extend(step, step.optional_like_first(4), step.optional_like_first(5));
  for (const auto& [name, x] : {std::pair{"q_num_heads", heads.query}, {"kv_num_heads", heads.key}}) {
    if (const auto* count = step.attribute<Int>(name))
      step.require(eq(x.extent(1), *count), "the number of heads differs");
  }
  if (step.real("scale", 1) <= 0) Step::refuse("a scale that is not positive");
  step.fuse();
  Values stages{heads.scores(step.real("scale", 0))};
  const Rational cap = step.real("softcap", 0);
  if (cap < 0) Step::refuse("a negative softcap");
  stages.push_back(cap == 0 ? stages[0] : scaled(apply("tanh", {stages[0] / number(heads.query, cap)}), cap));

  Value bias;
  Value allowed;
  if (const Value mask = step.optional(3)) {
    const bool is_flags = mask.type() == DType::boolean;
    (is_flags ? allowed : bias) = padded_mask(step, is_flags ? mask : step.like_first(3), heads.key.extent(2));
  }
  Value first = builder.integer(heads.past);
  const Value lengths = step.optional(6);
  if (lengths) {
    if (step.optional(4)) throw Error("it takes either a past or the lengths of a cache");
    step.require_shape(lengths, {heads.query.extent(0)}, "the vector of lengths");
    const Value ends = unsqueeze(lengths, {1, 2, 3});
    first = ends - builder.integer(heads.query.extent(2));
    allowed = both(allowed, positions(builder, {heads.key.extent(2)}, 0) < ends);
  }
  const Int left = step.integer("left_window_size", -1);
  const Int right = step.integer("right_window_size", -1);
  if (left < -1 || right < -1) throw Error("a window size is below -1");
  if (step.flag("is_causal")) allowed = both(allowed, at_most(heads.lead(first), 0));
  if (right >= 0) allowed = both(allowed, at_most(heads.lead(first), right));
  if (left >= 0) allowed = both(allowed, at_most(-heads.lead(first), left));
  if (allowed) bias = sum_of(bias, where(allowed, number(heads.query, 0), lowest(heads.query)));
  stages.push_back(with_bias(step, stages[1], bias));

  const DType type = heads.query.type();
  Value weights = cast(apply("softmax", {cast(stages[2], step.type("softmax_precision", type))}, {-1}), type);
  // A query that may attend to no key gives zeros.
  if (step.optional(3) || lengths || left >= 0)
    weights = where(apply("equal", {reduce("max", bias, {-1}), lowest(bias)}), number(weights, 0), weights);
  stages.push_back(weights);
  const Int stage = step.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3) throw Error("'qk_matmul_output_mode' is not from 0 to 3");
  const Value y = heads.mixed(weights);
  return {merged ? merge_heads(y) : y, heads.key, heads.value, stages[stage]};
}

/// ONNX Runtime adds a finite value for padding, and puts the least float in its place for a key in the future.
Value runtime_attention(Step& step, const Heads& heads, const Value& mask, const Value& extra_bias) {
  Builder& builder = step.builder;
  const Value& like = heads.query;
  const Size batch = like.extent(0);
  const Size length = heads.key.extent(2);
  const Rational filter = step.real("mask_filter_value", -10000);
  Value bias;
  if (mask && mask.rank() == 1) {
    if (!builder.facts.shows(eq(mask.extent(0), batch))) Step::refuse("a mask of starts and ends");
    bias = positions(builder, {length}, 0) < cast(unsqueeze(mask, {1, 2, 3}), DType::i64);
  } else if (mask) {
    if (mask.rank() > 3) Step::refuse("a mask of rank 4");
    step.require_shape(mask, mask.rank() == 2 ? Sizes{batch, length} : Sizes{batch, like.extent(2), length},
                       "the mask");
    bias = unsqueeze(number(mask, 0) < mask, axes_between(1, 5 - mask.rank()));
  }
  if (bias) bias = where(bias, number(like, 0), number(like, filter));
  if (step.flag("unidirectional")) {
    if (!builder.facts.shows(eq(heads.past + like.extent(2), length))) Step::refuse("causal cross-attention");
    bias = where(at_most(heads.lead(builder.integer(heads.past)), 0), bias ? bias : number(like, 0),
                 builder.rounded(like.type(), -info(like.type()).largest));
  }
  const Value scores = with_bias(step, heads.scores(step.real("scale", 0)), sum_of(extra_bias, bias));
  return merge_heads(heads.mixed(apply("softmax", {scores}, {-1})));
}

Values projected_attention(Step& step) {
  const Value x = step.floats();
  const Value weights = step.like_first(1);
  if (x.rank() != 3 || weights.rank() != 2) throw Error("it needs a tensor of rank 3 and a matrix");
  for (const char* name : {"do_rotary", "past_present_share_buffer"}) {
    if (step.flag(name)) Step::refuse(name);
  }
  const Integers given = step.integers("qkv_hidden_sizes").value_or(Integers());
  const Sizes widths = given.empty() ? Sizes(3, floor_div(weights.extent(1), 3)) : Sizes(given.begin(), given.end());
  if (widths.size() != 3) throw Error("it needs three hidden sizes");
  step.require(eq(widths[0] + widths[1] + widths[2], weights.extent(1)), "the hidden sizes do not fit the weights");
  if (step.optional(2)) step.require_shape(step.input(2), {weights.extent(1)}, "the bias");
  step.fuse();
  const Value projected = biased(apply("matmul", {x, weights}), step.optional_like_first(2));
  const auto part = [&](const Size& start, const Size& width) {
    return split_heads(step, slice(projected, 2, start, start + width), step.integer("num_heads"));
  };
  Heads heads{part(0, widths[0]), part(widths[0], widths[1]), part(widths[0] + widths[1], widths[2])};
  const Value past = step.optional_like_first(4);
  if (past) step.require(eq(past.extent(0), 2), "the past is no pair of keys and values");
  const auto half = [&](Int which) { return past ? gather(past, step.builder.integer(which), 0) : past; };
  heads.extend(step, half(0), half(1));
  const Value y = runtime_attention(step, heads, step.optional(3), step.optional_like_first(5));
  return {y, step.wants(1) ? apply("stack", {heads.key, heads.value}, {0}) : Value()};
}

Values multi_head_attention(Step& step) {
  if (!step.optional(1) || !step.optional(2) || step.input(0).rank() != 3) Step::refuse("packed inputs");
  step.floats();
  step.fuse();
  const Value bias = step.optional_like_first(3);
  const Int count = step.integer("num_heads");
  if (step.input(1).rank() == 4 && (bias || step.optional(6))) Step::refuse("keys in heads, with a bias or a past");
  if (bias)
    step.require_shape(bias, {step.input(0).extent(2) + step.input(1).extent(2) + step.input(2).extent(2)}, "the bias");
  Size start;
  const auto part = [&](std::size_t position) {
    Value x = step.like_first(position);
    if (x.rank() == 4) return x;
    if (bias) x = x + slice(bias, 0, start, start + x.extent(2));
    start += x.extent(2);
    return split_heads(step, x, count);
  };
  Heads heads{part(0), part(1), part(2)};
  heads.extend(step, step.optional_like_first(6), step.optional_like_first(7));
  step.require(eq(heads.key.extent(1), count), "the number of heads differs");
  return {runtime_attention(step, heads, step.optional(4), step.optional_like_first(5)), heads.key, heads.value};
}

/// Turns pairs among the first elements of each head. `cosines` and `sines` are [batch, sequence, pairs].
Value rotated(Step& step, const Value& x, const Value& cosines, const Value& sines) {
  const Int stated = step.integer("rotary_embedding_dim", 0);
  const Size width = stated == 0 ? x.extent(3) : stated;
  const Size pairs = floor_div(width, 2);
  step.require(eq(pairs * 2, width) && in_range(width - 1, x.extent(3)),
               "the rotated part is odd, or wider than a head");
  step.require_shape(cosines, {cosines.extent(0), cosines.extent(1), pairs}, "the tensor of cosines");
  step.require_shape(sines, cosines.shape(), "the tensor of sines");
  const bool interleaved = step.flag("interleaved");
  const Value first = interleaved ? slice(x, 3, 0, width, 2) : slice(x, 3, 0, pairs);
  const Value second = interleaved ? slice(x, 3, 1, width, 2) : slice(x, 3, pairs, width);
  const Value cosine = unsqueeze(cosines, {1});
  const Value sine = unsqueeze(sines, {1});
  step.fuse();
  Values parts{cosine * first - sine * second, sine * first + cosine * second};
  step.require_shape(parts[0], first.shape(), "the input, with the cosines,");
  if (interleaved) parts = {reshape(apply("stack", parts, {4}), put(x.shape(), 3, width))};
  if (width != x.extent(3)) parts.push_back(slice(x, 3, width, x.extent(3)));
  return concatenate(parts, 3);
}

Values rotary_embedding(Step& step) {
  const Value x = step.floats();
  const bool own = step.node.domain.empty();
  Value cosines = step.like_first(own ? 1 : 2);
  Value sines = step.like_first(own ? 2 : 3);
  Value ids = own ? step.optional(3) : step.input(1);
  Size heads = step.integer("num_heads", 0);
  if (!own) {
    if (step.real("scale", 1) != 1 || step.flag("is_packed_batching")) Step::refuse("a scale or packed batching");
    if (step.integer("rotary_embedding_dim", 0) == 0 && x.rank() == 3)
      heads = floor_div(x.extent(2), cosines.extent(1) * 2);
    // One number is the position of the first token.
    if (ids.rank() < 2) {
      ids = reshape(ids, {1, 1}) + positions(step.builder, {1, x.extent(-2)}, 1);
    } else {
      step.require_shape(ids, {x.extent(0), x.extent(-2)}, "the tensor of positions");
    }
  }
  if (x.rank() != 3 && x.rank() != 4) throw Error("it needs a tensor of rank 3 or 4");
  if (ids) {
    cosines = apply("take", {cosines, ids}, {0});
    sines = apply("take", {sines, ids}, {0});
  }
  if (x.rank() == 4) return {rotated(step, x, cosines, sines)};
  return {merge_heads(rotated(step, split_heads(step, x, heads), cosines, sines))};
}

Values tensor_scatter(Step& step) {
  Builder& builder = step.builder;
  const Value cache = step.input(0);
  const Value update = step.like_first(1);
  const std::size_t axis = cache.axis(step.integer("axis", -2));
  const std::string mode = step.text("mode", "linear");
  if (axis == 0 || (mode != "linear" && mode != "circular")) throw Error("the axis or the mode is not allowed");
  const Size room = cache.shape()[axis];
  const Size length = update.extent(static_cast<Int>(axis));
  step.require_shape(update, put(cache.shape(), axis, length), "the update");
  step.require(le(length, room), "the update is longer than the cache");
  if (length == 0) return {cache};
  Value offsets = positions(builder, put(Sizes(cache.rank(), 1), axis, room), axis);
  if (const Value starts = step.optional(2)) {
    step.require_shape(starts, {cache.extent(0)}, "the vector of starts");
    const Loop sample{builder.graph.new_variable(), cache.extent(0)};
    const Size start = lookup(name_of(builder.node(starts)), {sample.variable});
    builder.require({ge(start, 0) && (mode == "linear" ? le(start + length, room) : true),
                     {sample},
                     "the update leaves the cache"});
    offsets = offsets - unsqueeze(starts, axes_between(1, cache.rank()));
    if (mode == "circular") offsets = apply("remainder", {offsets, builder.integer(room)});
  }
  const Value within = apply("clip", {offsets, builder.integer(0), builder.integer(length - 1)});
  const Value moved =
      indexed("a gather of elements", {update, broadcast_to(within, cache.shape())}, {static_cast<Int>(axis)});
  return {where(apply("equal", {within, offsets}), moved, cache)};
}

constexpr auto translations = std::to_array<Translation>({
    {"Attention", attention},
    {"RotaryEmbedding", rotary_embedding},
    {"TensorScatter", tensor_scatter},
    {"com.microsoft.Attention", projected_attention},
    {"com.microsoft.MultiHeadAttention", multi_head_attention},
    {"com.microsoft.RotaryEmbedding", rotary_embedding},
});

}  // namespace

std::span<const Translation> attention_translations() { return translations; }

}  // namespace stridewise::onnx
