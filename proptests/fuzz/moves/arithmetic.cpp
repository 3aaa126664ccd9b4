// Pointwise ops and reductions.
#include <algorithm>

#include <stridewise/fuzz/moves/moves.hpp>

namespace stridewise::fuzz {
namespace {

Value unary(Draft& draft, const Value& x) {
  if (x.type != DType::f32) return draft.pointwise(draft.one_of({"Neg", "Abs", "Sign"}), {x});
  return draft.pointwise(
      draft.one_of({"Neg", "Neg", "Abs", "Sign", "Exp", "Log", "Sqrt", "Reciprocal", "Erf", "Floor"}), {x});
}

Value clip(Draft& draft, const Value& x) {
  const Int low = draft.between(-2, 2);
  // The lower bound may be the greater one.
  const Int high = low + draft.between(-1, 4);
  return draft.pointwise("Clip", {x, draft.one_time_in(4) ? Value() : draft.filled(x.type, static_cast<double>(low)),
                                  draft.one_time_in(4) ? Value() : draft.filled(x.type, static_cast<double>(high))});
}

Value activation(Draft& draft, const Value& x) {
  switch (draft.between(0, 7)) {
    case 0: return draft.pointwise("LeakyRelu", {x}, With().real("alpha", draft.one_of({0.01, 0.5, 2.0})));
    case 1: return draft.pointwise("HardSigmoid", {x}, With().real("alpha", draft.one_of({0.2, 0.25})));
    case 2: return clip(draft, x);
    case 3: return draft.pointwise(draft.one_of({"Sigmoid", "Tanh", "Softplus", "Elu"}), {x});
    default: return draft.pointwise("Relu", {x});
  }
}

/// One number, perhaps with axes, which may be more than `x` has.
Value special_constant(Draft& draft, const Value& x, bool may_be_zero) {
  double number = draft.one_of({may_be_zero ? 0 : 1, may_be_zero ? 0 : 3, 1, 1, 2, -1, 4});
  if (is_float(x.type) && draft.one_time_in(6)) number = draft.near_miss(number);
  const Int rank = draft.one_time_in(4) ? draft.between(1, std::min(x.rank() + 1, most_axes)) : 0;
  return draft.filled(x.type, number, Integers(rank, 1));
}

/// It broadcasts with `x`, and may make it larger.
Value partner(Draft& draft, const Value& x) {
  if (draft.one_time_in(3)) return special_constant(draft, x, true);
  if (draft.one_time_in(2)) return draft.operand(x.type, x.shape);
  Extents shape = narrowed(draft, x.shape);
  if (!shape.empty() && x.shape.back() == 1 && draft.one_time_in(2)) shape.back() = draft.extent();
  return draft.operand(x.type, shape);
}

Value in_any_order(Draft& draft, const char* op, const Value& x, const Value& other, std::optional<DType> type = {}) {
  return draft.one_time_in(3) ? draft.pointwise(op, {other, x}, {}, type) : draft.pointwise(op, {x, other}, {}, type);
}

Value binary(Draft& draft, const Value& x) {
  const char* op = draft.one_of({"Add", "Add", "Sub", "Mul", "Mul", "Max", "Min"});
  return in_any_order(draft, op, x, partner(draft, x));
}

Value bound(Draft& draft, const Value& x) {
  const char* op = draft.one_of({"Max", "Min"});
  return draft.pointwise(op, {x, special_constant(draft, x, true)});
}

Value scale(Draft& draft, const Value& x) {
  const Value factor = special_constant(draft, x, false);
  if (draft.one_time_in(2)) return in_any_order(draft, "Mul", x, factor);
  return is_float(x.type) ? in_any_order(draft, "Div", x, factor) : draft.pointwise("Div", {x, factor});
}

/// A constant along one axis: the last, the channels' or another.
Value bias(Draft& draft, const Value& x) {
  const Int axis = draft.one_of({x.rank() - 1, std::min<Int>(1, x.rank() - 1), draft.between(0, x.rank() - 1)});
  Extents shape(x.rank() - (draft.one_time_in(3) ? 0 : axis), 1);
  shape.end()[axis - x.rank()] = x.shape[axis].constant().value_or(1);
  const char* op = draft.one_of({"Add", "Add", "Mul"});
  return in_any_order(draft, op, x, draft.weight(x.type, shape));
}

Value power(Draft& draft, const Value& x) {
  return draft.pointwise("Pow", {x, draft.filled(x.type, draft.one_of({1.0, 2.0, 2.0, 3.0, 0.5, -1.0}))});
}

Value cast_to(Draft& draft, const Value& x, DType type) {
  return draft.pointwise("Cast", {x}, With().integer("to", onnx::code_of(type)), type);
}

Value cast(Draft& draft, const Value& x) {
  using enum DType;
  if (draft.one_time_in(2)) return cast_to(draft, x, draft.one_of({f32, f32, f64, i32, i64}));
  const Value between = cast_to(draft, x, draft.one_of({f16, f32, f64, i8, i32, i64, boolean}));
  return cast_to(draft, between, draft.one_time_in(4) ? f32 : x.type);
}

Value choose(Draft& draft, const Value& x) {
  const char* op = draft.one_of({"Less", "Greater", "Equal", "LessOrEqual", "GreaterOrEqual"});
  Value flags = in_any_order(draft, op, x, partner(draft, x), DType::boolean);
  while (draft.one_time_in(3)) flags = draft.pointwise("Not", {flags});
  if (draft.one_time_in(5)) {
    const char* junction = draft.one_of({"And", "Or"});
    const Value fixed = draft.filled(DType::boolean, draft.one_of({0, 1}), Integers(draft.between(0, 2), 1));
    flags = in_any_order(draft, junction, flags, fixed);
  }
  if (draft.one_time_in(4)) return cast_to(draft, flags, x.type);
  const Value other = draft.one_time_in(2) ? special_constant(draft, x, true) : draft.operand(x.type, x.shape);
  return draft.pointwise("Where", draft.one_time_in(2) ? std::vector{flags, x, other} : std::vector{flags, other, x},
                         {}, x.type);
}

Value reduce(Draft& draft, const Value& x) {
  const char* op = x.type == DType::f32
                       ? draft.one_of({"ReduceSum", "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"})
                       : draft.one_of({"ReduceSum", "ReduceMax"});
  const bool keep_axes = draft.one_time_in(2);
  if (draft.one_time_in(10))
    return draft.add(op, {x}, Extents(keep_axes ? x.rank() : 0, 1), With().integer("keepdims", keep_axes ? 1 : 0));
  return reduced(draft, op, x, draft.some_axes(x.rank(), x.rank() > 1 && draft.one_time_in(3) ? 2 : 1), keep_axes);
}

Value softmax(Draft& draft, const Value& x) {
  const char* op = draft.one_time_in(5) ? "LogSoftmax" : "Softmax";
  if (draft.one_time_in(4)) return draft.pointwise(op, {x});
  return draft.pointwise(op, {x}, With().integer("axis", draft.between(-x.rank(), x.rank() - 1)));
}

Value position_of_extreme(Draft& draft, const Value& x) {
  const Int axis = draft.between(0, x.rank() - 1);
  Extents shape = x.shape;
  shape[axis] = 1;
  return draft.add(draft.one_time_in(4) ? "ArgMin" : "ArgMax", {x}, shape,
                   With().integer("axis", draft.spelled(axis, x.rank())), DType::i64);
}

}  // namespace

Extents narrowed(Draft& draft, Extents shape) {
  if (draft.one_time_in(2)) shape.erase(shape.begin(), shape.begin() + draft.between(0, std::ssize(shape)));
  for (Size& size : shape) {
    if (!can_declare({size}) || draft.one_time_in(3)) size = 1;
  }
  return shape;
}

Value reduced(Draft& draft, const char* op, const Value& x, const Integers& axes, bool keep_axes) {
  constexpr Int first_opset_with_axes_as_input = 18;
  Extents shape;
  for (Int axis = 0; axis < x.rank(); ++axis) {
    const bool gone = std::ranges::count(axes, axis) != 0;
    if (!gone || keep_axes) shape.push_back(gone ? 1 : x.shape[axis]);
  }
  With with = keep_axes && draft.one_time_in(3) ? With() : With().integer("keepdims", keep_axes ? 1 : 0);
  const Integers spelling = draft.spelled(axes, x.rank());
  if (draft.opset >= first_opset_with_axes_as_input || std::string_view(op) == "ReduceSum")
    return draft.add(op, {x, draft.integers(spelling)}, shape, with);
  return draft.add(op, {x}, shape, with.list("axes", spelling));
}

std::vector<Move> arithmetic_moves() {
  return {{"unary", unary, {.may_be_empty = true}},
          {"activation", activation, {.only_f32 = true, .may_be_empty = true}},
          {"clip", clip, {.only_f32 = true}},
          {"binary", binary, {.may_be_empty = true}},
          {"bound", bound},
          {"scale", scale},
          {"bias", bias, {.least_rank = 1}},
          {"power", power, {.only_f32 = true}},
          {"cast", cast, {.may_be_empty = true}},
          {"choose", choose},
          {"reduce", reduce, {.least_rank = 1}},
          {"softmax", softmax, {.least_rank = 1, .only_f32 = true}},
          {"argmax", position_of_extreme, {.least_rank = 1, .only_f32 = true}}};
}

}  // namespace stridewise::fuzz
