// Ops that apply a scalar function at each index of their broadcast operands.
#include <algorithm>

#include <fmt/core.h>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise {
namespace {

using Scalars = std::vector<Scalar>;
using Formula = std::function<Scalar(DType, Scalars)>;

/// The type in which an op computes, from the common type of its operands.
enum class Domain { any, numbers, floats, quotients, truth_values };

DType working_type(Call& call, Domain domain, DType type) {
  if (domain == Domain::numbers && type == DType::boolean) call.fail("it needs numbers: convert with astype");
  if (domain == Domain::truth_values) return DType::boolean;
  if (is_float(type)) return type;
  if (domain == Domain::floats) return promote(type, DType::f16);
  return domain == Domain::quotients ? DType::f64 : type;
}

Meaning mapped(Call& call, DType type, const std::vector<Tensor>& operands, std::function<Scalar(Scalars)> formula) {
  Sizes shape;
  for (const Tensor& operand : operands) shape = call.broadcast(shape, operand.shape);
  return {type, shape, [=, formula = std::move(formula)](Expander& e, const Sizes& index) {
            Scalars values;
            for (const Tensor& operand : operands)
              values.push_back(operand(e, broadcast_index(index, operand.shape, shape)));
            return formula(std::move(values));
          }};
}

Op pointwise(std::string_view name, std::vector<std::string> parameters, Domain domain, bool compares,
             Formula formula) {
  std::string signature;
  for (const std::string& parameter : parameters) signature += "&" + parameter + " ";
  return {name, signature, [=, parameters = std::move(parameters), formula = std::move(formula)](Call& call) {
            std::vector<Tensor> operands;
            for (const std::string& parameter : parameters) operands.push_back(call.tensor(parameter));
            const DType type = working_type(call, domain, common_type(operands));
            const bool of_integers = std::ranges::none_of(operands, is_float, &Tensor::type);
            if (of_integers && (name == "reciprocal" || (compares && is_float(type)))) {
              throw Undecided(fmt::format("{} of such integers is not modelled", name));
            }
            if (of_integers && name == "power" && is_integer(type) && is_signed(operands[1].type)) {
              call.require_of_each(
                  operands[1], [](const Size& exponent) { return ge(exponent, 0); },
                  "an integer has a negative exponent");
            }
            const DType result = compares ? DType::boolean : type;
            return mapped(call, result, operands, [=](Scalars values) {
              for (Scalar& value : values) value = make_cast(type, value);
              return formula(result, std::move(values));
            });
          }};
}

Formula plainly(Function function) {
  return [function](DType type, Scalars values) { return make_apply(type, function, std::move(values)); };
}

Op unary(Function function, Domain domain) {
  return pointwise(name_of(function), {"x"}, domain, false, plainly(function));
}
Op binary(Function function, Domain domain) {
  return pointwise(name_of(function), {"x1", "x2"}, domain, false, plainly(function));
}

Op comparison(std::string_view name, Function function, bool swapped) {
  return pointwise(name, {"x1", "x2"}, Domain::any, true, [=](DType type, const Scalars& values) {
    return make_apply(type, function, {values[swapped ? 1 : 0], values[swapped ? 0 : 1]});
  });
}

/// An op that libraries compute in one step. It equals its formula in the reals, and not to the bit.
Op fused(std::string_view name, Scalar (*formula)(const Scalar&)) {
  return pointwise(name, {"x"}, Domain::floats, false, [name, formula](DType, const Scalars& values) {
    Term labelled = *formula(values[0]);
    labelled.name = name;
    return make_scalar(std::move(labelled));
  });
}

Scalar of(Function function, const Scalar& x) { return make_apply(x->type, function, {x}); }
Scalar of(Function function, const Scalar& a, const Scalar& b) { return make_apply(a->type, function, {a, b}); }
Scalar inverse(const Scalar& x) { return of(Function::divide, make_constant(x->type, 1), x); }

Scalar sigmoid(const Scalar& x) {
  return inverse(of(Function::add, make_constant(x->type, 1), of(Function::exp, of(Function::negative, x))));
}

Meaning where(Call& call) {
  const std::vector<Tensor> operands{call.tensor("condition"), call.tensor("x"), call.tensor("y")};
  const DType type = promote(operands[1].type, operands[2].type);
  return mapped(call, type, operands, [type](const Scalars& values) {
    return make_apply(type, Function::where,
                      {make_cast(DType::boolean, values[0]), make_cast(type, values[1]), make_cast(type, values[2])});
  });
}

Meaning astype(Call& call) {
  const DType type = parse_dtype(call.word("dtype"));
  return mapped(call, type, {call.tensor("x")}, [type](const Scalars& values) { return make_cast(type, values[0]); });
}

/// A function of which nothing is known but that it is finite and always gives the same for the same.
Meaning uninterpreted(Call& call) {
  const std::vector<Tensor> operands = call.tensors("operands");
  const DType type = common_type(operands);
  return mapped(call, type, operands, [type, name = call.word("name")](Scalars values) {
    for (Scalar& value : values) value = make_cast(type, value);
    return make_scalar({.kind = Term::Kind::opaque, .type = type, .name = name, .operands = std::move(values)});
  });
}

}  // namespace

std::vector<Op> pointwise_ops() {
  using enum Function;
  std::vector<Op> ops{
      binary(divide, Domain::quotients),
      binary(maximum, Domain::any),
      binary(minimum, Domain::any),
      unary(logical_not, Domain::truth_values),
      pointwise("isnan", {"x"}, Domain::any, true, plainly(isnan)),
      comparison("equal", equal, false),
      comparison("not_equal", not_equal, false),
      comparison("less", less, false),
      comparison("less_equal", less_equal, false),
      comparison("greater", less, true),
      comparison("greater_equal", less_equal, true),
      pointwise("square", {"x"}, Domain::numbers, false,
                [](DType, const Scalars& x) { return of(multiply, x[0], x[0]); }),
      pointwise("relu", {"x"}, Domain::numbers, false,
                [](DType type, const Scalars& x) { return of(maximum, x[0], make_constant(type, 0)); }),
      pointwise("clip", {"x", "a_min", "a_max"}, Domain::any, false,
                [](DType, const Scalars& x) { return of(minimum, of(maximum, x[0], x[1]), x[2]); }),
      fused("reciprocal", inverse),
      fused("rsqrt", [](const Scalar& x) { return inverse(of(sqrt, x)); }),
      fused("sigmoid", sigmoid),
      {"where", "?condition &x &y", stridewise::where},
      {"astype", "&x dtype", astype},
      {"uninterpreted", "name &operands", uninterpreted},
  };
  for (const Function function : {add, subtract, multiply, floor_divide, remainder, power})
    ops.push_back(binary(function, Domain::numbers));
  for (const Function function : {negative, abs, sign, floor, ceil}) ops.push_back(unary(function, Domain::numbers));
  for (const Function function : {rint, sqrt, exp, log, tanh, erf, arctan, sin, cos})
    ops.push_back(unary(function, Domain::floats));
  for (const Function function : {logical_and, logical_or, logical_xor})
    ops.push_back(binary(function, Domain::truth_values));
  return ops;
}

}  // namespace stridewise
