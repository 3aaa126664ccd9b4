// Ops that rearrange, repeat, cut or join tensors.
#include <algorithm>
#include <limits>

#include <fmt/core.h>
#include <stridewise/graph/formats/onnx/step.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise::onnx {
namespace {

/// No axis is this long. Exporters write such a number for "to the end".
constexpr Int beyond_any_axis = Int{1} << 62;
constexpr Int max_sequence_length = 1 << 12;

Values reshape_to(Step& step) {
  const Value x = step.input(0);
  SizeFacts& facts = step.builder.facts;
  const Sizes given = step.sizes(1);
  if (step.input(1).rank() != 1) throw Error("the shape must be a vector");
  const bool copies = !(step.opset >= 14 && step.flag("allowzero"));
  const auto require = [&](const Condition& condition) {
    if (!facts.shows(condition))
      step.require(condition, fmt::format("{} cannot become {}", text_of(x.shape()), text_of(given)));
  };
  Sizes shape = given;
  for (Int axis = 0; copies && axis < std::ssize(shape); ++axis) {
    if (axis >= x.rank()) require(ne(shape[axis], 0));
    if (axis < x.rank()) shape[axis] = select(facts.simplify(eq(shape[axis], 0)), x.extent(axis), shape[axis]);
  }
  const Size count = product(x.shape());
  Sizes resolved = shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Condition open = facts.simplify(eq(shape[axis], -1));
    if (open.is_false()) continue;
    const Sizes rest = drop(shape, {&axis, 1});
    for (const Size& extent : rest) require(implies(open, ge(extent, 1)));
    const Size others = facts.simplify(product(rest));
    const std::optional<Size> exact = others == 0 ? std::nullopt : exact_quotient(count, others);
    resolved[axis] = select(open, exact ? *exact : floor_div(count, others), shape[axis]);
  }
  for (Size& extent : resolved) {
    require(ge(extent, 0));
    if (extent.constant()) extent = max(extent, 0);
  }
  require(eq(product(resolved), count));
  return {reshape(x, resolved)};
}

Values flatten(Step& step) {
  const Value x = step.input(0);
  const Int given = step.integer("axis", 1);
  const Int axis = given == x.rank() ? given : static_cast<Int>(x.axis(given));
  return {reshape(x, {product(extents_between(x, 0, axis)), product(extents_between(x, axis, x.rank()))})};
}

Values permute(Step& step) {
  const Value x = step.input(0);
  Integers reversed = axes_between(0, x.rank());
  std::ranges::reverse(reversed);
  const Integers axes = step.integers("perm").value_or(reversed);
  if (std::ranges::any_of(axes, [](Int axis) { return axis < 0; })) Step::refuse("a negative axis");
  return {transpose(x, axes)};
}

Values squeeze(Step& step) {
  const Value x = step.input(0);
  std::optional<Integers> axes = step.constant_list("axes", 13, 1);
  const bool listed = axes.has_value();
  if (!listed || axes->empty()) {
    axes.emplace();
    for (Int axis = 0; axis < x.rank(); ++axis) {
      const Condition single = step.builder.facts.simplify(eq(x.extent(axis), 1));
      if (single.is_false()) continue;
      // ONNX's shape inference takes an empty list for no axis, and ONNX Runtime for all.
      if (listed) Step::refuse("an empty list of axes");
      if (!single.is_true()) Step::refuse("a rank that depends on the sizes");
      axes->push_back(axis);
    }
  }
  if (x->items && x.shape() == Sizes{1} && axes == Integers{0}) return {reshape(x, {})};
  return {axes->empty() ? x : apply("squeeze", {x}, {*axes})};
}

Values insert_axes(Step& step) {
  const std::optional<Integers> axes = step.constant_list("axes", 13, 1);
  if (!axes) throw Error("the axes are missing");
  return {unsqueeze(step.input(0), *axes)};
}

Values expand(Step& step) {
  const Value x = step.input(0);
  Sizes shape = step.sizes(1);
  for (const Size& extent : shape) step.require(ge(extent, 0), "an extent is negative");
  if (std::ssize(shape) < x.rank()) shape.insert(shape.begin(), x.rank() - std::ssize(shape), 1);
  for (Int back = 1; back <= x.rank(); ++back) {
    Size& extent = shape[shape.size() - back];
    const Size own = x.extent(-back);
    if (own != 1) extent = step.builder.facts.simplify(select(eq(extent, 1), own, extent));
  }
  return {broadcast_to(x, shape)};
}

Values tile(Step& step) {
  const Value x = step.input(0);
  const Sizes repeats = step.sizes(1);
  if (std::ssize(repeats) != x.rank()) throw Error("it needs one count for each axis");
  return {repeats == Sizes(repeats.size(), 1) ? x : apply("tile", {x}, {repeats})};
}

Values concat(Step& step) { return {concatenate(step.inputs(), step.integer("axis"))}; }

/// The same positions in Python's terms. They differ in one case: going down, ONNX starts no lower than 0.
Arguments python_slice(SizeFacts& facts, Size start, const Size& stop, Size stride, const Size& extent) {
  const auto is_far = [](const Size& size, Int side) {
    const Int value = size.constant().value_or(0);
    return side > 0 ? value >= beyond_any_axis : value <= -beyond_any_axis;
  };
  if (stride.constant()) stride = std::clamp(stride.constant_term(), -beyond_any_axis, beyond_any_axis);
  if (facts.shows(ge(stride, 0))) {
    if (is_far(start, -1) || (start != 0 && !is_far(start, 1) && facts.shows(lt(start, 0) && le(start + extent, 0))))
      start = 0;
    if (is_far(start, 1) || is_far(stop, -1)) return {0, 0, stride};
    return {start, is_far(stop, 1) || facts.shows(ge(stop, extent)) ? Argument() : stop, stride};
  }
  if (!facts.shows(lt(stride, 0))) Step::refuse("a step whose sign depends on the sizes");
  if (stop == std::numeric_limits<Int>::max() || stop == std::numeric_limits<std::int32_t>::max())
    Step::refuse("an end at which ONNX Runtime departs from the specification");
  if (is_far(stop, 1)) return {0, 0, stride};
  const Argument last = is_far(stop, -1) ? Argument() : stop;
  if (is_far(start, 1) || start == -1) return {Argument(), last, stride};
  return {is_far(start, -1) ? 0 : facts.simplify(select(lt(start, 0), max(start + extent, 0), start)), last, stride};
}

Values slice_axes(Step& step) {
  const Value x = step.input(0);
  const std::optional<Sizes> starts = step.list("starts", 10, 1);
  const std::optional<Sizes> ends = step.list("ends", 10, 2);
  if (!starts || !ends) throw Error("the starts or the ends are missing");
  const Integers axes = step.constant_list("axes", 10, 3).value_or(axes_between(0, std::ssize(*starts)));
  const Sizes strides = step.opset >= 10 && step.optional(4) ? step.sizes(4) : Sizes(axes.size(), 1);
  if (starts->size() != axes.size() || ends->size() != axes.size() || strides.size() != axes.size())
    throw Error("the starts, ends, axes and steps differ in number");
  for (std::size_t position = 2; position < step.input_count(); ++position) {
    if (step.optional(position) && step.input(position).type() != step.input(1).type())
      step.opset_lacks("Slice with bounds of two types");
  }
  Arguments items(x.rank(), Arguments(3));
  std::vector<bool> seen(x.rank());
  bool whole = true;
  for (std::size_t item = 0; item < axes.size(); ++item) {
    const std::size_t axis = x.axis(axes[item]);
    if (seen[axis]) throw Error("an axis is repeated");
    seen[axis] = true;
    Arguments bounds = python_slice(step.builder.facts, (*starts)[item], (*ends)[item], strides[item], x.shape()[axis]);
    if (strides[item] == 1 && *bounds[0].as<Size>() == 0 && bounds[1].is_none()) continue;
    items[axis] = std::move(bounds);
    whole = false;
  }
  return {whole ? x : apply("subscript", {x}, {Argument(std::move(items))})};
}

Values cut(Step& step, Int axis, const Sizes& lengths) {
  const Value x = step.input(0);
  Sizes stops{0};
  for (const Size& length : lengths) {
    step.require(ge(length, 0), "a part has a negative length");
    stops.push_back(stops.back() + length);
  }
  step.require(eq(stops.back(), x.extent(axis)), "the parts do not add up to the axis");
  Values parts;
  for (Size& stop : stops) stop = step.builder.facts.simplify(stop);
  while (parts.size() < lengths.size()) parts.push_back(slice(x, axis, stops[parts.size()], stops[parts.size() + 1]));
  return parts;
}

/// The last part takes what is left.
Sizes chunks(const Size& extent, const Size& length, Int count) {
  Sizes lengths(count, length);
  if (count > 0) lengths.back() = extent - length * (count - 1);
  return lengths;
}

Values split(Step& step) {
  const Int axis = step.integer("axis", 0);
  const Size extent = step.input(0).extent(axis);
  const Int count = std::ssize(step.node.outputs);
  if (count == 0) throw Error("it has no output");
  std::optional<Sizes> lengths = step.list("split", 13, 1);
  if (!lengths && step.opset >= 18) {
    if (step.integer("num_outputs") != count) throw Error("'num_outputs' is not the number of outputs");
    lengths = chunks(extent, floor_div(extent + count - 1, count), count);
  }
  if (!lengths) lengths = Sizes(count, floor_div(extent, count));
  if (std::ssize(*lengths) != count) throw Error("it needs one length for each output");
  return cut(step, axis, *lengths);
}

Values split_to_sequence(Step& step) {
  const Int axis = step.integer("axis", 0);
  const Size extent = step.input(0).extent(axis);
  const bool keep = step.flag("keepdims", true) || step.optional(1);
  if (step.optional(1) && step.input(1).rank() == 1) return {step.builder.sequence(cut(step, axis, step.sizes(1)))};
  const Size length = step.optional(1) ? step.size(1) : 1;
  step.require(ge(length, 1), "a part is empty");
  const Int count = step.builder.facts.simplify(floor_div(extent + length - 1, length)).constant().value_or(-1);
  if (count < 0 || count > max_sequence_length) Step::refuse("a sequence whose length depends on the sizes");
  Values parts = cut(step, axis, chunks(extent, length, count));
  for (Value& part : parts) part = keep ? part : apply("squeeze", {part}, {axis});
  return {step.builder.sequence(std::move(parts))};
}

Values sequence_input(Step& step) {
  if (!step.any_input(0) || !step.any_input(0)->sequence) throw Error("it needs a sequence");
  return *step.any_input(0)->sequence;
}

/// `spare` is 1 where the end is a position too.
Int sequence_position(Step& step, std::size_t input, Int length, Int spare) {
  const Int given = step.optional(input) ? step.constant(input) : length + spare - 1;
  if (given < -length || given >= length + spare || length + spare == 0)
    throw Error("the position is outside the sequence");
  return given < 0 ? given + length : given;
}

Values sequence_op(Step& step) {
  Builder& builder = step.builder;
  const std::string& op = step.node.op;
  if (op == "SequenceConstruct") return {builder.sequence(step.inputs())};
  if (op == "SequenceEmpty") {
    step.ignore("dtype");
    return {builder.sequence({})};
  }
  Values items = sequence_input(step);
  if (op == "SequenceLength") return {builder.integer(std::ssize(items))};
  if (op == "SequenceAt") return {items[sequence_position(step, 1, std::ssize(items), 0)]};
  if (op == "SequenceErase") items.erase(items.begin() + sequence_position(step, 1, std::ssize(items), 0));
  if (op == "SequenceInsert")
    items.insert(items.begin() + sequence_position(step, 2, std::ssize(items), 1), step.input(1));
  if (op != "ConcatFromSequence") return {builder.sequence(std::move(items))};
  if (items.empty()) throw Error("the sequence is empty");
  const Int axis = step.integer("axis");
  return {step.flag("new_axis") ? apply("stack", items, {axis}) : concatenate(items, axis)};
}

Values move_blocks(Step& step) {
  const Value x = step.input(0);
  const Int block = step.integer("blocksize");
  if (x.rank() != 4 || block < 1) throw Error("it needs a tensor of rank 4 and a block size of at least 1");
  const std::string mode = step.text("mode", "DCR");
  if (mode != "DCR" && mode != "CRD") Step::refuse("mode=" + mode);
  const Size batch = x.extent(0);
  const Size area = Size(block) * block;
  if (step.node.op == "DepthToSpace") {
    step.require(eq(floor_mod(x.extent(1), area), 0), "the channels are no multiple of a block");
    const Size channels = floor_div(x.extent(1), area);
    const Value blocks =
        mode == "DCR"
            ? transpose(reshape(x, {batch, block, block, channels, x.extent(2), x.extent(3)}), {0, 3, 4, 1, 5, 2})
            : transpose(reshape(x, {batch, channels, block, block, x.extent(2), x.extent(3)}), {0, 1, 4, 2, 5, 3});
    return {reshape(blocks, {batch, channels, x.extent(2) * block, x.extent(3) * block})};
  }
  step.require(eq(floor_mod(x.extent(2), block), 0) && eq(floor_mod(x.extent(3), block), 0),
               "the height or the width is no multiple of the block size");
  const Size height = floor_div(x.extent(2), block);
  const Size width = floor_div(x.extent(3), block);
  const Value blocks = reshape(x, {batch, x.extent(1), height, block, width, block});
  return {reshape(transpose(blocks, mode == "DCR" ? Integers{0, 3, 5, 1, 2, 4} : Integers{0, 1, 3, 5, 2, 4}),
                  {batch, x.extent(1) * area, height, width})};
}

Values pad(Step& step) {
  Value x = step.input(0);
  SizeFacts& facts = step.builder.facts;
  const std::string mode = step.text("mode", "constant");
  const std::optional<Sizes> pads = step.list("pads", 11, 1);
  const Integers axes = step.opset >= 18 && step.optional(3) ? step.constants(3) : axes_between(0, x.rank());
  if (!pads || pads->size() != axes.size() * 2) throw Error("it needs two widths for each axis");
  if (mode != "constant" && mode != "edge" && mode != "reflect" && mode != "wrap") Step::refuse("mode=" + mode);
  Value fill = step.opset >= 11 ? step.optional_like_first(2) : Value();
  if (const auto* given = step.opset < 11 ? step.attribute<float>("value") : nullptr)
    fill = step.builder.rounded(x.type(), *given);
  std::vector<Sizes> widths(x.rank(), {0, 0});
  std::set<std::size_t> seen;
  for (std::size_t item = 0; item < axes.size(); ++item) {
    if (!seen.insert(x.axis(axes[item])).second) throw Error("an axis is repeated");
    widths[x.axis(axes[item])] = {(*pads)[item], (*pads)[item + axes.size()]};
  }
  const auto is_idle = [&] { return std::ranges::count(widths, Sizes{0, 0}) == x.rank(); };
  const bool crops = !std::ranges::all_of(*pads, [&](const Size& width) { return facts.shows(ge(width, 0)); });
  if (is_idle()) return {x};
  if (mode == "constant") {
    const Values tensors = fill ? Values{x, reshape(fill, {})} : Values{x};
    return {apply(crops ? "pad_or_crop" : "pad", tensors, {widths})};
  }
  // What is cropped is not there to be repeated.
  for (Int axis = 0; crops && axis < x.rank(); ++axis) {
    const Size start = facts.simplify(max(-widths[axis][0], 0));
    const Size stop = facts.simplify(x.extent(axis) - max(-widths[axis][1], 0));
    step.require(le(start, stop), "it crops more than the axis has");
    x = slice(x, axis, start, stop);
    for (Size& width : widths[axis]) width = facts.simplify(max(width, 0));
  }
  return {is_idle() ? x : apply("pad", {x}, {widths, mode})};
}

Values triangle(Step& step) {
  return {apply(step.flag("upper", true) ? "triu" : "tril", {step.input(0)}, {step.optional(1) ? step.size(1) : 0})};
}

constexpr auto translations = std::to_array<Translation>({
    {"Concat", concat},
    {"ConcatFromSequence", sequence_op},
    {"DepthToSpace", move_blocks},
    {"Expand", expand},
    {"Flatten", flatten},
    {"Pad", pad},
    {"Reshape", reshape_to},
    {"SequenceAt", sequence_op},
    {"SequenceConstruct", sequence_op},
    {"SequenceEmpty", sequence_op},
    {"SequenceErase", sequence_op},
    {"SequenceInsert", sequence_op},
    {"SequenceLength", sequence_op},
    {"Slice", slice_axes},
    {"SpaceToDepth", move_blocks},
    {"Split", split},
    {"SplitToSequence", split_to_sequence},
    {"Squeeze", squeeze},
    {"Tile", tile},
    {"Transpose", permute},
    {"Trilu", triangle},
    {"Unsqueeze", insert_axes},
    {"com.microsoft.Trilu", triangle},
});

}  // namespace

std::span<const Translation> shape_translations() { return translations; }

}  // namespace stridewise::onnx
