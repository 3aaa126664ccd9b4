#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include <stridewise/graph/formats/onnx/algebra.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise::onnx {
namespace {

constexpr Int max_ratios = 64;
constexpr Int max_exact_term = Int{1} << 24;

Builder& builder_of(const Value& x) { return *x->builder; }

/// Whether each element is known to be at least `least`.
bool is_at_least(const Value& x, Int least) {
  if (least <= 0 && !is_signed(x.type())) return true;
  SizeFacts& facts = builder_of(x).facts;
  if (x->items) return std::ranges::all_of(*x->items, [&](const Size& item) { return facts.shows(ge(item, least)); });
  if (x->data) return x->data->range().least >= static_cast<double>(least);
  if (!x->formula) return x->node && builder_of(x).stored_range(*x->node).value_or(SizeRange()).lowest >= least;
  Condition inside;
  for (std::size_t axis = 0; axis < x.shape().size(); ++axis)
    inside = inside && in_range(axis_symbol(axis), x.shape()[axis]);
  return facts.shows(implies(inside, ge(*x->formula, least)));
}

/// Whether f32 holds the size exactly while its symbols are small.
bool is_small(const Size& size) {
  const auto fits = [](Int number) { return -max_exact_term <= number && number <= max_exact_term; };
  return fits(size.constant_term()) && std::ranges::all_of(size.monomials(), fits, &Monomial::coefficient);
}

Size truncated(const Ratio& ratio) {
  return select(ge(ratio.numerator, 0), floor_div(ratio.numerator, ratio.denominator),
                -floor_div(-ratio.numerator, ratio.denominator));
}

std::optional<Ratio> combined(std::string_view op, const Ratio& a, const Ratio& b) {
  if (op == "floor") return Ratio{floor_div(a.numerator, a.denominator)};
  if (op == "ceil") return Ratio{-floor_div(-a.numerator, a.denominator)};
  if (op == "negative") return Ratio{-a.numerator, a.denominator, a.rounded};
  if (a.rounded || b.rounded || checked_mul(a.denominator, b.denominator) > max_exact_term) return std::nullopt;
  const Size left = a.numerator * b.denominator;
  const Size right = b.numerator * a.denominator;
  if (op == "add") return Ratio{left + right, a.denominator * b.denominator};
  if (op == "subtract") return Ratio{left - right, a.denominator * b.denominator};
  if (op == "multiply") return Ratio{a.numerator * b.numerator, a.denominator * b.denominator};
  const Int divisor = right.constant().value_or(0);
  if (op != "divide" || divisor <= 0) return std::nullopt;
  return Ratio{left, divisor, !std::has_single_bit(static_cast<std::uint64_t>(divisor))};
}

/// Follows float arithmetic on sizes, in case the result is cast back.
void follow_ratios(std::string_view op, const Values& tensors, const Value& result) {
  if (std::ranges::none_of(tensors, [](const Value& tensor) { return tensor->ratios.has_value(); })) return;
  if (result.type() != DType::f32 && result.type() != DType::f64) return;
  std::vector<std::vector<Ratio>> operands;
  for (const Value& tensor : tensors) {
    std::optional<std::vector<Ratio>> ratios = ratios_of(tensor);
    if (!ratios || tensor.rank() > 1 || tensor.type() != result.type()) return;
    operands.push_back(*std::move(ratios));
  }
  std::vector<Ratio> ratios;
  if (op == "concatenate" || op == "reshape" || op == "expand_dims" || op == "squeeze") {
    for (const std::vector<Ratio>& operand : operands) ratios.insert(ratios.end(), operand.begin(), operand.end());
  }
  for (Int item = std::ssize(ratios); item < constant_count(result.shape()).value_or(0); ++item) {
    if (operands.front().empty() || operands.back().empty()) return;
    const std::optional<Ratio> ratio = combined(op, operands.front()[item % std::ssize(operands.front())],
                                                operands.back()[item % std::ssize(operands.back())]);
    if (!ratio || !is_small(ratio->numerator)) return;
    ratios.push_back(*ratio);
  }
  if (constant_count(result.shape()) == std::ssize(ratios) && !ratios.empty()) result->ratios = std::move(ratios);
}

/// The same numbers in another type, if it holds them all.
std::optional<Value> converted_exactly(const Value& x, DType type) {
  std::vector<Number> numbers;
  if (const std::optional<Sizes> items = x.items(); items && is_float(type)) {
    for (const Size& item : *items) numbers.push_back(item.constant() ? static_cast<Number>(*item.constant()) : NAN);
  } else if (x->data && !x.is_closed() && x->data->count() <= (is_float(x.type()) ? 1 : max_ratios)) {
    // Not a weight, since a proof for all weights must not depend on its values.
    while (std::ssize(numbers) < x->data->count()) numbers.push_back((*x->data)[std::ssize(numbers)]);
  }
  if (numbers.empty() || !std::ranges::all_of(numbers, [&](Number item) { return round_to(type, item) == item; }))
    return std::nullopt;
  std::vector<Int> shape;
  for (const Size& extent : x.shape()) shape.push_back(extent.constant_term());
  return builder_of(x).stored(make_stored(type, std::move(shape), numbers));
}

}  // namespace

Value apply(std::string_view op, const Values& tensors, const Arguments& attributes) {
  Value result = builder_of(tensors.front()).apply(op, tensors, attributes);
  follow_ratios(op, tensors, result);
  return result;
}

Value operator+(const Value& a, const Value& b) { return apply("add", {a, b}); }
Value operator-(const Value& a, const Value& b) { return apply("subtract", {a, b}); }
Value operator*(const Value& a, const Value& b) { return apply("multiply", {a, b}); }
Value operator/(const Value& a, const Value& b) { return apply("divide", {a, b}); }
Value operator-(const Value& x) { return apply("negative", {x}); }
Value operator<(const Value& a, const Value& b) { return apply("less", {a, b}); }
Value where(const Value& condition, const Value& if_true, const Value& if_false) {
  return apply("where", {condition, if_true, if_false});
}

Value number(const Value& like, const Rational& value) { return builder_of(like).number(like.type(), value); }
Value number(const Value& like, int value) { return number(like, Rational(value)); }
Value number(const Value& like, const Size& value) {
  return value.constant() ? number(like, Rational(value.constant_term()))
                          : cast(builder_of(like).integer(value), like.type());
}

Value lowest(const Value& like) {
  const DType type = like.type();
  if (is_float(type)) return builder_of(like).rounded(type, -std::numeric_limits<Number>::infinity());
  return builder_of(like).rounded(type, is_signed(type) ? -std::ldexp(Number{1}, info(type).digits) : 0);
}

Value scaled(const Value& x, const Rational& factor) { return factor == 1 ? x : x * number(x, factor); }

Value biased(const Value& x, const Value& bias) { return bias ? x + bias : x; }

std::optional<std::vector<Ratio>> ratios_of(const Value& x) {
  if (x->ratios || !x->data || x->data->count() > max_ratios) return x->ratios;
  std::vector<Ratio> ratios;
  while (std::ssize(ratios) < x->data->count()) {
    const Number item = (*x->data)[std::ssize(ratios)];
    if (!(std::fabs(item) < max_exact_term) || std::fmod(item * 256, 1) != 0) return std::nullopt;
    const Rational exact = to_rational(item);
    ratios.push_back({exact.get_num().get_si(), exact.get_den().get_si()});
  }
  return ratios;
}

Value cast(const Value& x, DType type) {
  if (x.type() == type) return x;
  Builder& builder = builder_of(x);
  if (x->ratios && (type == DType::i64 || type == DType::i32)) {
    Sizes items;
    for (const Ratio& ratio : *x->ratios) {
      if (!ratio.numerator.constant()) builder.add_premise(std::string(exact_floats_premise));
      items.push_back(builder.facts.simplify(truncated(ratio)));
    }
    return cast(builder.integers(DType::i64, x.shape(), std::move(items)), type);
  }
  const std::optional<Value> exact = converted_exactly(x, type);
  Value result = exact ? *exact : builder.apply("astype", {x}, {type});
  if (type != DType::f32 && type != DType::f64) return result;
  if (const std::optional<Sizes> items = x.items(); items && std::ranges::all_of(*items, is_small)) {
    result->ratios.emplace();
    for (const Size& item : *items) result->ratios->push_back({item});
  } else if (x->ratios) {
    result->ratios = x->ratios;
  }
  return result;
}

Value quotient(const Value& a, const Value& b) {
  if (is_float(a.type())) return a / b;
  if (b.is_closed())
    builder_of(b).require_of_each(b, [](const Size& divisor) { return ne(divisor, 0); }, "a divisor is 0");
  Value floored = apply("floor_divide", {a, b});
  if (is_at_least(a, 0) && is_at_least(b, 0)) return floored;
  const Value zero = number(a, 0);
  const Value inexact = apply("not_equal", {apply("remainder", {a, b}), zero});
  return where(apply("logical_and", {inexact, floored < zero}), floored + number(a, 1), floored);
}

Value reshape(const Value& x, const Sizes& shape) {
  Sizes simple = shape;
  for (Size& extent : simple) extent = builder_of(x).facts.simplify(extent);
  if (simple == x.shape()) return x;
  // In the graph's op, -1 would stand for what is left.
  for (Size& extent : simple) {
    if (extent.constant().value_or(0) < 0) throw Error("the shape " + text_of(shape) + " has a negative extent");
  }
  if (x->items && constant_count(simple) == std::ssize(*x->items))
    return builder_of(x).integers(x.type(), std::move(simple), *x->items);
  return apply("reshape", {x}, {simple});
}

Value transpose(const Value& x, const std::vector<Int>& axes) {
  return axes == axes_between(0, x.rank()) ? x : apply("transpose", {x}, {axes});
}

Value swap_last_axes(const Value& x) {
  std::vector<Int> axes = axes_between(0, x.rank());
  std::swap(axes[x.axis(-2)], axes[x.axis(-1)]);
  return transpose(x, axes);
}

Value unsqueeze(const Value& x, const std::vector<Int>& axes) {
  if (x->items && x.rank() == 0 && axes == std::vector<Int>{0}) return reshape(x, {1});
  return axes.empty() ? x : apply("expand_dims", {x}, {axes});
}

Value broadcast_to(const Value& x, const Sizes& shape) {
  return shape == x.shape() ? x : apply("broadcast_to", {x}, {shape});
}

Value slice(const Value& x, Int axis, const Size& start, const Size& stop, Int step) {
  const bool to_the_end = stop == x.extent(axis);
  if (start == 0 && to_the_end && step == 1) return x;
  Arguments items(x.axis(axis), Arguments(3));
  items.emplace_back(Arguments{start, to_the_end ? Argument() : stop, step});
  return apply("subscript", {x}, {Argument(std::move(items))});
}

Value concatenate(const Values& parts, Int axis) {
  const auto is_list = [&](const Value& part) {
    return part->items && part.rank() == 1 && part.type() == parts[0].type();
  };
  if (parts[0].axis(axis) == 0 && std::ranges::all_of(parts, is_list)) {
    Sizes items;
    for (const Value& part : parts) items.insert(items.end(), part->items->begin(), part->items->end());
    if (std::ssize(items) <= max_ratios)
      return builder_of(parts[0]).integers(parts[0].type(), {std::ssize(items)}, items);
  }
  return parts.size() == 1 ? parts[0] : apply("concatenate", parts, {axis});
}

Value indexed(std::string_view op, const Values& tensors, Arguments attributes) {
  attributes.insert(attributes.begin(), is_at_least(tensors[1], 0) ? 1 : 0);
  return apply(op, tensors, attributes);
}

Value gather(const Value& x, const Value& indices, Int axis) {
  const Size extent = x.extent(axis);
  if (indices.rank() > 0 || !indices.is_closed() || !is_integer(indices.type()))
    return indexed("a gather", {x, indices}, {axis});
  Builder& builder = builder_of(x);
  const Size given = indices.at({});
  const Size position = builder.facts.simplify(select(lt(given, 0), given + extent, given));
  if (x->items && x.rank() == 1 && in_range(position, extent).is_true())
    return builder.integer(x.at({position}), x.type());
  // The graph's op would count a constant that is still negative from the end again.
  builder.require(ge(position, 0), "an index is outside its axis");
  Arguments items(x.axis(axis), Arguments(3));
  items.emplace_back(position);
  return apply("subscript", {x}, {Argument(std::move(items))});
}

Value per_channel(const Value& vector, Int rank) { return unsqueeze(vector, axes_between(1, rank - 1)); }

Value reduce(std::string_view op, const Value& x, const std::vector<Int>& axes, bool keep) {
  if (axes.empty()) return x;
  if (op == "sum" || op == "prod") return apply(op, {x}, {axes, x.type(), keep ? 1 : 0});
  return apply(op, {x}, {axes, keep ? 1 : 0});
}

std::vector<Int> axes_between(Int first, Int last) {
  std::vector<Int> axes;
  for (Int axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

Sizes extents_between(const Value& x, Int first, Int last) {
  if (first < 0 || first > last || last > x.rank())
    throw Error("a tensor of shape " + text_of(x.shape()) + " has too few axes");
  return {x.shape().begin() + first, x.shape().begin() + last};
}

}  // namespace stridewise::onnx
