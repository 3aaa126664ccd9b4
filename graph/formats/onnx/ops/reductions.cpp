// Ops that fold along axes.
#include <algorithm>

#include <stridewise/graph/formats/onnx/step.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise::onnx {
namespace {

/// The greatest of no elements is the least value, and the other way round.
Value extremum(std::string_view op, Value x, const Integers& axes, bool keep) {
  std::vector<Sizes> widths(x.rank(), {0, 0});
  for (const Int axis : axes) widths[x.axis(axis)][1] = x->builder->facts.simplify(max(1 - x.extent(axis), 0));
  if (std::ranges::count(widths, Sizes{0, 0}) < x.rank()) {
    Value fill = lowest(x);
    if (op == "min")
      fill = x.type() == DType::boolean ? number(x, 1) : is_float(x.type()) ? -fill : fill - number(x, 1);
    x = apply("pad", {x, fill}, {widths});
  }
  return reduce(op, x, axes, keep);
}

Values reduction(Step& step) {
  const std::string_view kind = std::string_view(step.node.op).substr(std::string_view("Reduce").size());
  const Value x = step.input(0);
  const Int moved = kind == "Sum" ? 13 : 18;
  const bool keep = step.flag("keepdims", true);
  Integers axes = step.constant_list("axes", moved, 1).value_or(Integers());
  const bool may_be_idle = step.opset >= moved && step.flag("noop_with_empty_axes");
  if (axes.empty() && !may_be_idle) axes = axes_between(0, x.rank());
  const auto sum = [&](const Value& terms) { return reduce("sum", terms, axes, keep); };

  if (kind == "Sum") return {sum(x)};
  if (kind == "Prod") return {reduce("prod", x, axes, keep)};
  if (kind == "Max" || kind == "Min") return {extremum(kind == "Max" ? "max" : "min", x, axes, keep)};
  if (kind == "Mean" && is_float(x.type())) return {reduce("mean", x, axes, keep)};
  step.fuse();
  if (kind == "L1") return {sum(apply("abs", {x}))};
  if (kind == "SumSquare") return {sum(x * x)};
  step.floats();
  if (kind == "L2") return {apply("sqrt", {sum(x * x)})};
  const Value total = sum(kind == "LogSum" ? x : apply("exp", {x}));
  const bool is_empty = std::ranges::any_of(axes, [&](Int axis) { return x.extent(axis) == 0; });
  return {is_empty ? broadcast_to(lowest(x), total.shape()) : apply("log", {total})};
}

/// The first or the last position along `axis` of the greatest or the least element.
Value position_of(std::string_view op, const Value& x, Int axis, bool last, bool keep) {
  Builder& builder = *x->builder;
  const Value found = apply("equal", {x, reduce(op, x, {axis})});
  const Sizes shape = put(Sizes(x.rank(), 1), x.axis(axis), x.extent(axis));
  const Value positions = builder.formula(DType::i64, shape, axis_symbol(x.axis(axis)));
  return reduce(last ? "max" : "min", where(found, positions, builder.integer(last ? 0 : x.extent(axis) - 1)), {axis},
                keep);
}

Values argument_of(Step& step) {
  return {position_of(step.node.op == "ArgMax" ? "max" : "min", step.input(0), step.integer("axis", 0),
                      step.opset >= 12 && step.flag("select_last_index"), step.flag("keepdims", true))};
}

/// Before opset 13 these work on all axes from the given one on.
Values normalised(Step& step) {
  const Value x = step.floats();
  const auto axis = static_cast<Int>(x.axis(step.integer("axis", step.opset < 13 ? 1 : -1)));
  const Integers axes = axes_between(axis, step.opset < 13 ? x.rank() : axis + 1);
  if (step.node.op == "Hardmax") {
    Sizes shape = extents_between(x, 0, axis);
    shape.insert(shape.end(), {product(extents_between(x, axis, axes.back() + 1)),
                               product(extents_between(x, axes.back() + 1, x.rank()))});
    const Value positions = step.builder.formula(DType::i64, {shape[axis], 1}, axis_symbol(0));
    const Value hot = apply("equal", {position_of("max", reshape(x, shape), axis, false, true), positions});
    return {reshape(cast(hot, x.type()), x.shape())};
  }
  if (step.node.op == "Softmax") return {apply("softmax", {x}, {axes})};
  step.fuse();
  return {apply("log", {apply("softmax", {x}, {axes})})};
}

Values bias_softmax(Step& step) {
  const Value x = step.floats();
  const auto axis = static_cast<Int>(x.axis(step.integer("axis", 1)));
  const Size rows = product(extents_between(x, 0, axis));
  const Size columns = product(extents_between(x, axis, x.rank()));
  const Value given = step.like_first(1);
  const Size bias_rows = floor_div(product(given.shape()), columns);
  step.require(ge(bias_rows, 1) && eq(floor_mod(rows, bias_rows), 0), "the bias does not fit");
  const Size repeats = floor_div(rows, bias_rows);
  const bool inner = step.integer("is_inner_broadcast") != 0;
  const Value bias = reshape(given, inner ? Sizes{bias_rows, 1, columns} : Sizes{bias_rows, columns});
  step.fuse();
  const Value sum = reshape(x, inner ? Sizes{bias_rows, repeats, columns} : Sizes{repeats, bias_rows, columns}) + bias;
  return {reshape(apply("softmax", {sum}, {-1}), x.shape())};
}

Values cumulative_sum(Step& step) {
  Value x = step.input(0);
  const Int axis = step.constant(1);
  const bool reverse = step.flag("reverse");
  if (reverse) x = apply("flip", {x}, {axis});
  if (step.flag("exclusive")) {
    std::vector<Sizes> widths(x.rank(), {0, 0});
    widths[x.axis(axis)] = {1, -1};
    x = apply("pad_or_crop", {x}, {widths});
  }
  x = cast(apply("cumsum", {x}, {axis}), x.type());
  return {reverse ? apply("flip", {x}, {axis}) : x};
}

constexpr auto translations = std::to_array<Translation>({
    {"ArgMax", argument_of},
    {"ArgMin", argument_of},
    {"CumSum", cumulative_sum},
    {"Hardmax", normalised},
    {"LogSoftmax", normalised},
    {"ReduceL1", reduction},
    {"ReduceL2", reduction},
    {"ReduceLogSum", reduction},
    {"ReduceLogSumExp", reduction},
    {"ReduceMax", reduction},
    {"ReduceMean", reduction},
    {"ReduceMin", reduction},
    {"ReduceProd", reduction},
    {"ReduceSum", reduction},
    {"ReduceSumSquare", reduction},
    {"Softmax", normalised},
    {"com.microsoft.BiasSoftmax", bias_softmax},
});

}  // namespace

std::span<const Translation> reduction_translations() { return translations; }

}  // namespace stridewise::onnx
