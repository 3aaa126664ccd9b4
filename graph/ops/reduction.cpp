// Ops that fold a tensor along some of its axes.
#include <algorithm>

#include <stridewise/graph/ops/op.hpp>

namespace stridewise {
namespace {

/// NumPy adds small integers up in 64 bits.
DType accumulator(DType type) {
  if (is_float(type)) return type;
  return is_signed(type) || type == DType::boolean ? DType::i64 : DType::u64;
}

std::vector<std::size_t> sorted_axes(Call& call, const Tensor& x) {
  std::vector<std::size_t> axes = call.axes("axis", x.rank());
  std::ranges::sort(axes);
  return axes;
}

Meaning fold(Call& call, Function function, const std::string& op, DType type) {
  const Tensor x = call.tensor("x");
  const std::vector<std::size_t> axes = sorted_axes(call, x);
  const Sizes extents = pick(x.shape, axes);
  if (function == Function::maximum || function == Function::minimum) {
    for (const Size& extent : extents) call.require(ge(extent, 1), "an axis is empty");
  }
  const bool keep = call.flag("keepdims");
  const Sizes shape = keep ? put(x.shape, axes, Sizes(axes.size(), 1)) : drop(x.shape, axes);
  return {type, shape, [=](Expander& e, const Sizes& index) {
            return e.reduce(function, op, extents, [&](const Sizes& along) {
              return make_cast(type, x(e, keep ? put(index, axes, along) : interleave(index, axes, along)));
            });
          }};
}

Op accumulating(const char* name, Function function) {
  return {name, "&x axis dtype keepdims", [=](Call& call) {
            const DType type = call.type("dtype", accumulator(call.tensor("x").type));
            if (type == DType::boolean) call.fail("use any or all for truth values");
            return fold(call, function, name, type);
          }};
}

Op selecting(const char* name, Function function, std::optional<DType> type = {}) {
  return {name, "&x axis keepdims",
          [=](Call& call) { return fold(call, function, name, type.value_or(call.tensor("x").type)); }};
}

Meaning mean(Call& call) {
  const Tensor x = call.tensor("x");
  Meaning total = fold(call, Function::add, "mean", is_float(x.type) ? x.type : DType::f64);
  total.element = [sum = total.element, type = total.type, count = product(pick(x.shape, sorted_axes(call, x)))](
                      Expander& e, const Sizes& index) {
    return make_apply(type, Function::divide, {sum(e, index), e.value(type, count)});
  };
  return total;
}

/// The greatest element is taken off first, as libraries do, so that a row with a mask of -inf has a value.
Meaning softmax(Call& call) {
  const Tensor x = call.tensor("x");
  if (!is_float(x.type)) call.fail("it needs a float tensor");
  if (!call.has("axis")) call.fail("'axis' needs an integer");
  const std::vector<std::size_t> axes = sorted_axes(call, x);
  return {x.type, x.shape, [x, axes](Expander& e, const Sizes& index) {
            const Sizes extents = pick(x.shape, axes);
            const auto row = [&](const Sizes& along) { return x(e, put(index, axes, along)); };
            const Scalar greatest = e.reduce(Function::maximum, "softmax", extents, row);
            const auto weight = [&](const Scalar& value) {
              return make_apply(x.type, Function::exp, {make_apply(x.type, Function::subtract, {value, greatest})});
            };
            const Scalar total =
                e.reduce(Function::add, "softmax", extents, [&](const Sizes& along) { return weight(row(along)); });
            return make_apply(x.type, Function::divide, {weight(x(e, index)), total});
          }};
}

Meaning cumsum(Call& call) {
  const Tensor x = call.tensor("x");
  const std::size_t axis = call.axis("axis", x.rank(), x.rank() == 1 ? std::optional<Int>(0) : std::nullopt);
  const DType type = accumulator(x.type);
  return {type, x.shape, [=](Expander& e, const Sizes& index) {
            return e.reduce(Function::add, "cumsum", {index[axis] + 1},
                            [&](const Sizes& along) { return make_cast(type, x(e, put(index, axis, along[0]))); });
          }};
}

}  // namespace

std::vector<Op> reduction_ops() {
  return {
      accumulating("sum", Function::add),
      accumulating("prod", Function::multiply),
      selecting("max", Function::maximum),
      selecting("min", Function::minimum),
      selecting("any", Function::logical_or, DType::boolean),
      selecting("all", Function::logical_and, DType::boolean),
      {"mean", "&x axis keepdims", mean},
      {"softmax", "&x axis", softmax},
      {"cumsum", "&x axis", cumsum},
  };
}

}  // namespace stridewise
