#include <algorithm>

#include <fmt/core.h>
#include <stridewise/graph/formats/spelling.hpp>
#include <stridewise/graph/formats/sw/value.hpp>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/graph/ops/op_names.hpp>

namespace stridewise::sw {
namespace {

const std::map<std::string, std::string> binary_ops{
    {"+", "add"},        {"-", "subtract"},    {"*", "multiply"},  {"/", "divide"},         {"//", "floor_divide"},
    {"%", "remainder"},  {"**", "power"},      {"@", "matmul"},    {"==", "equal"},         {"!=", "not_equal"},
    {"<", "less"},       {"<=", "less_equal"}, {">", "greater"},   {">=", "greater_equal"}, {"&", "logical_and"},
    {"|", "logical_or"}, {"^", "logical_xor"}, {"min", "minimum"}, {"max", "maximum"}};

/// Of bare numbers, these make another.
const std::set<std::string> arithmetic_ops{"add", "subtract", "multiply", "divide",     "power",        "negative",
                                           "abs", "maximum",  "minimum",  "sqrt",       "rsqrt",        "exp",
                                           "log", "tanh",     "square",   "reciprocal", "a conditional"};

/// These make a float of bare integers too.
const std::set<std::string> always_float{"divide", "power", "sqrt", "rsqrt", "exp", "log", "tanh"};

/// These take a bare integer at its own value, and not in the type of the integer tensor that it meets.
const std::set<std::string> keeps_integers_whole{
    "equal",       "not_equal", "less", "less_equal", "greater", "greater_equal", "divide",     "stack",
    "concatenate", "einsum",    "dot",  "tensordot",  "matmul",  "logical_and",   "logical_or", "logical_xor"};

std::optional<Rational> literal_in(const Value& value) {
  if (const auto* real = value.as<Float>()) return real->literal;
  const std::optional<Int> integer =
      value.as<Integral>() != nullptr ? value.as<Integral>()->size().constant() : std::nullopt;
  return integer ? std::optional<Rational>(*integer) : std::nullopt;
}

/// Python works out literals before they meet a tensor. A result of 0 is left alone, since it has a sign.
std::optional<Rational> folded(const std::string& sign, const Value& left, const Value& right) {
  const std::optional<Rational> a = literal_in(left);
  const std::optional<Rational> b = literal_in(right);
  if (!a || !b || *b == 0 || sign.size() != 1 || std::string_view("+-*/").find(sign) == std::string_view::npos)
    return std::nullopt;
  const Rational result = sign == "+"   ? Rational(*a + *b)
                          : sign == "-" ? Rational(*a - *b)
                          : sign == "*" ? Rational(*a * *b)
                                        : Rational(*a / *b);
  if (result.get_str().size() > max_size_nodes) throw Error("this number has too many digits");
  return result == 0 ? std::nullopt : std::optional(result);
}

bool holds_float(const Value& value) {
  const auto* list = value.as<List>();
  return list != nullptr ? std::ranges::any_of(list->items, holds_float) : value.as<Float>() != nullptr;
}

/// NumPy's type for a number that meets tensors of the type `like`.
DType type_for(const Value& number, std::optional<DType> like) {
  if (like && is_float(*like)) return *like;
  if (number.as<Float>() != nullptr) return DType::f64;
  if (like && is_integer(*like)) return *like;
  return number.as<Integral>()->is_condition() ? DType::boolean : DType::i64;
}

Values bound(const Op& op, Arguments arguments) {
  Values values = std::move(arguments.positional);
  const std::size_t given = values.size();
  if (given > op.parameters.size())
    throw Error(fmt::format("{} takes at most {} arguments", op.name, op.parameters.size()));
  values.resize(op.parameters.size());
  std::set<std::string> seen;
  for (auto& [name, value] : arguments.keywords) {
    const auto position =
        static_cast<std::size_t>(std::ranges::find(op.parameters, name, &Parameter::name) - op.parameters.begin());
    if (position == values.size()) throw Error(fmt::format("{} has no parameter '{}'", op.name, name));
    if (position < given || !seen.insert(name).second)
      throw Error(fmt::format("{} is given '{}' twice", op.name, name));
    values[position] = std::move(value);
  }
  return values;
}

bool takes_list(const Parameter& parameter) { return parameter.name == "arrays" || parameter.name == "operands"; }

bool names_groups(const Value& value) {
  const auto is_vector = [](const Value& item) { return item.as<Vector>() != nullptr; };
  return is_vector(value) || (value.as<List>() != nullptr && std::ranges::any_of(value.as<List>()->items, is_vector));
}

bool names_axes(const Parameter& parameter) {
  return parameter.name == "axis" || parameter.name == "axes" || parameter.name == "source";
}

}  // namespace

Float remembered(std::function<NodeId(DType)> build) {
  const auto built = std::make_shared<std::map<DType, NodeId>>();
  return {[built, build = std::move(build)](DType type) {
    if (!built->contains(type)) built->emplace(type, build(type));
    return built->at(type);
  }};
}

Size size_of(const Value& value) {
  if (value.as<Integral>() == nullptr) throw Error("an integer is needed here");
  return value.as<Integral>()->size();
}

Condition condition_of(const Value& value) {
  if (const auto* vector = value.as<Vector>()) {
    Condition each;
    for (const Integral& item : vector->items) each = each && item.condition();
    return each;
  }
  if (value.as<Integral>() == nullptr) throw Error("a condition on integers is needed here; for tensors, use where");
  return value.as<Integral>()->condition();
}

Float Builder::number(const Argument& value) {
  Float result = remembered([this, value](DType type) { return graph.add("constant", {value, type}, place); });
  if (const auto* literal = value.as<Rational>()) result.literal = *literal;
  return result;
}

Values Builder::items(const Value& value) {
  if (const auto* vector = value.as<Vector>()) return {vector->items.begin(), vector->items.end()};
  if (value.as<List>() == nullptr) throw Error("a list is needed here");
  return value.as<List>()->items;
}

NodeId Builder::tensor(const Value& value, std::optional<DType> like) {
  if (const auto* id = value.as<NodeId>()) return *id;
  if (const auto* real = value.as<Float>()) return real->build(type_for(value, like));
  if (const auto* integer = value.as<Integral>())
    return graph.add("constant", {integer->size(), type_for(value, like)}, place);
  if (value.as<List>() == nullptr && value.as<Vector>() == nullptr) throw Error("a tensor is needed here");
  uniform &= value.as<Vector>() == nullptr;
  Values entries = items(value);
  if (like && is_float(*like)) {
    for (Value& entry : entries) entry = tensor(entry, like);
  }
  return *apply("stack", {{List{entries}}}).as<NodeId>();
}

Argument Builder::attribute(const Value& value) {
  if (value.value.index() == 0) return {};
  if (const auto* integer = value.as<Integral>()) return integer->size();
  if (const auto* word = value.as<std::string>()) return *word;
  if (const auto* id = value.as<NodeId>()) return *id;
  if (const auto* real = value.as<Float>()) {
    if (!real->literal) throw Error("an integer is needed here; '//' divides integers");
    return *real->literal;
  }
  stridewise::Arguments list;
  for (const Value& item : items(value)) list.push_back(attribute(item));
  return list;
}

std::optional<DType> Builder::type_within(const Value& value) {
  if (const auto* id = value.as<NodeId>()) return graph[*id].type;
  std::optional<DType> common;
  for (const Value& item : value.as<List>() != nullptr ? value.as<List>()->items : Values{}) {
    if (const std::optional<DType> type = type_within(item)) common = promote(common.value_or(*type), *type);
  }
  return common;
}

/// A group stands for the axes of `operand` whose extents come from it.
Argument Builder::named_axes(const Value& axes, NodeId operand) {
  if (axes.as<List>() == nullptr && axes.as<Vector>() == nullptr) return attribute(axes);
  stridewise::Arguments list;
  for (const Value& item : axes.as<List>() != nullptr ? axes.as<List>()->items : Values{axes}) {
    const auto* vector = item.as<Vector>();
    if (vector == nullptr) {
      list.push_back(attribute(item));
      continue;
    }
    const std::size_t before = list.size();
    for (Int axis = 0; const Size& extent : graph[operand].shape) {
      const auto from_group = [&](const std::string& symbol) {
        return groups.contains(symbol) && groups.at(symbol) == vector->group;
      };
      if (std::ranges::any_of(symbols_of(extent), from_group)) list.emplace_back(axis);
      ++axis;
    }
    if (list.size() - before != vector->items.size()) {
      throw Error(fmt::format("the tensor must have the axes of '{}' once", vector->group));
    }
  }
  return list;
}

Value Builder::apply(const std::string& name, Arguments arguments) {
  const Op* op = find_op(name);
  if (op == nullptr) {
    throw Undecided(
        fmt::format("the function '{}' at line {} is not known{}", name, place.line, spelling_hint(name, op_names())));
  }
  const auto shared = std::make_shared<const Values>(bound(*op, std::move(arguments)));
  const Values& values = *shared;
  Values operands;
  for (std::size_t position = 0; position < values.size(); ++position) {
    if (op->parameters[position].role == Parameter::Role::tensor) operands.push_back(values[position]);
  }
  const auto build = [this, op, shared](std::optional<DType> like) {
    stridewise::Arguments converted;
    for (const Value& value : *shared) {
      const Parameter& parameter = op->parameters[converted.size()];
      const std::optional<DType> type = parameter.role == Parameter::Role::tensor ? like : std::nullopt;
      if (parameter.role == Parameter::Role::attribute || value.value.index() == 0) {
        const NodeId* first = converted.empty() ? nullptr : converted.front().as<NodeId>();
        const NodeId* second = op->name == "tensordot" && converted.size() > 1 ? converted[1].as<NodeId>() : nullptr;
        if (first != nullptr && second != nullptr && names_groups(value)) {
          converted.emplace_back(stridewise::Arguments{named_axes(value, *first), named_axes(value, *second)});
        } else {
          converted.push_back(first != nullptr && names_axes(parameter) ? named_axes(value, *first) : attribute(value));
        }
      } else if (takes_list(parameter)) {
        std::vector<NodeId> tensors;
        for (const Value& item : items(value)) tensors.push_back(tensor(item, type));
        converted.emplace_back(tensors);
      } else {
        converted.emplace_back(tensor(value, type));
      }
    }
    return graph.add(op->name, std::move(converted), place);
  };
  const bool has_float = std::ranges::any_of(operands, holds_float);
  const bool keeps_integers = !has_float && !always_float.contains(name);
  const auto has_no_type = [](const Value& value) { return value.is_number() || value.as<Float>() != nullptr; };
  if (arithmetic_ops.contains(name) && !keeps_integers && std::ranges::all_of(operands, has_no_type)) {
    Float result = remembered(build);
    for (const Value& operand : operands) {
      const auto* real = operand.as<Float>();
      if (real == nullptr) continue;
      result.depth = std::max(result.depth, real->depth + 1);
      result.has_axes |= real->has_axes;
    }
    return result;
  }
  std::optional<DType> like = type_within(List{operands});
  if (has_float && !like) like = DType::f64;
  if (like && is_integer(*like) && like != DType::u64 && keeps_integers_whole.contains(name)) like.reset();
  return build(like);
}

Value Builder::each(const Value& left, const Value& right,
                    const std::function<Value(const Value&, const Value&)>& operation) {
  const auto* a = left.as<Vector>();
  const auto* b = right.as<Vector>();
  if (a != nullptr && b != nullptr && a->group != b->group) {
    throw Error(fmt::format("'{}' and '{}' may differ in length", a->group, b->group));
  }
  Vector result = a != nullptr ? *a : *b;
  for (std::size_t position = 0; position < result.items.size(); ++position) {
    const Value item = operation(a != nullptr ? a->items[position] : left, b != nullptr ? b->items[position] : right);
    if (item.as<Integral>() == nullptr) throw Error("a vector holds only integers");
    result.items[position] = *item.as<Integral>();
  }
  return result;
}

Value Builder::unary(const std::string& sign, const Value& operand) {
  if (sign == "not") return Integral(!condition_of(operand));
  if (operand.as<Vector>() != nullptr)
    return each(operand, operand, [&](const Value& item, const Value&) { return unary(sign, item); });
  if (const auto* integer = operand.as<Integral>()) {
    if (sign == "~" && integer->is_condition()) throw Error("use 'not' on a condition");
    return sign == "~" ? Integral(-integer->size() - 1) : *integer_operation(sign, *integer);
  }
  if (sign == "+") return operand;
  if (sign == "~") {
    if (graph[tensor(operand)].type != DType::boolean) throw Undecided("'~' on numbers is not modelled");
    return apply("logical_not", {{operand}});
  }
  // -0.0 is another float than 0.0.
  const auto* real = operand.as<Float>();
  if (real != nullptr && real->literal && *real->literal != 0) return number(Rational(-*real->literal));
  return apply("negative", {{operand}});
}

Value Builder::binary(const std::string& sign, const Value& left, const Value& right) {
  if (left.as<Vector>() != nullptr || right.as<Vector>() != nullptr) {
    return each(left, right, [&](const Value& a, const Value& b) { return binary(sign, a, b); });
  }
  const bool logical = sign == "&" || sign == "|" || sign == "^";
  const auto* a = left.as<Integral>();
  const auto* b = right.as<Integral>();
  if (a != nullptr && b != nullptr) {
    if (sign == "//" || sign == "%") graph.require(ne(b->size(), 0), "division by zero", place);
    if (logical && a->is_condition() && b->is_condition())
      return *integer_operation(sign == "&" ? "and" : sign == "|" ? "or" : "!=", *a, *b);
    const bool inverse_power = sign == "**" && b->size().constant().value_or(0) < 0;
    if (const std::optional<Integral> result = inverse_power ? std::nullopt : integer_operation(sign, *a, *b))
      return *result;
  }
  if (const std::optional<Rational> literal = folded(sign, left, right)) return number(*literal);
  if (left.is_number() && b != nullptr && sign == "/") graph.require(ne(b->size(), 0), "division by zero", place);
  if (sign == "+" && left.as<List>() != nullptr && right.as<List>() != nullptr) {
    List joined = *left.as<List>();
    std::ranges::copy(right.as<List>()->items, std::back_inserter(joined.items));

    return joined;
  }
  const auto is_list = [&](const Value& value) {
    return value.as<List>() != nullptr || (value.as<NodeId>() != nullptr && lists.contains(*value.as<NodeId>()));
  };
  if (sign == "+" && is_list(left) && is_list(right))
    return *lists.insert(tensor(apply("concatenate", {{List{{left, right}}}}))).first;
  const bool on_list = (is_list(left) && (is_list(right) || right.is_number())) || (is_list(right) && left.is_number());
  if (!binary_ops.contains(sign) || on_list) {
    throw Error(fmt::format("'{}' does not apply here; array(...) makes a tensor of a list", sign));
  }
  if (logical && (graph[tensor(left)].type != DType::boolean || graph[tensor(right)].type != DType::boolean)) {
    throw Undecided(fmt::format("'{}' on numbers, at line {}, is not modelled{}", sign, place.line,
                                sign == "^" ? "; a power is '**'" : ""));
  }
  return apply(binary_ops.at(sign), {{left, right}});
}

Value Builder::choice(const Condition& condition, const Value& if_true, const Value& if_false) {
  if (if_true.as<Vector>() != nullptr || if_false.as<Vector>() != nullptr) {
    return each(if_true, if_false, [&](const Value& a, const Value& b) { return choice(condition, a, b); });
  }
  if (if_true.as<Integral>() != nullptr && if_false.as<Integral>() != nullptr) {
    return integer_choice(condition, *if_true.as<Integral>(), *if_false.as<Integral>());
  }
  return apply("a conditional", {{Integral(condition), if_true, if_false}});
}

}  // namespace stridewise::sw
