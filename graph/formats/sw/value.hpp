// What a `.sw` expression stands for while its graph is built.
#pragma once

#include <stridewise/graph/formats/expression.hpp>
#include <stridewise/graph/graph.hpp>

namespace stridewise::sw {

struct Value;
using Values = std::vector<Value>;

/// A Python float. As in NumPy, it takes the type of the tensor that it meets.
struct Float {
  std::function<NodeId(DType)> build;
  std::optional<Rational> literal;
  int depth = 0;
  /// `zeros` and `ones` without a type are treated like numbers too.
  bool has_axes = false;
};

/// Builds once for each type, however often it is used.
Float remembered(std::function<NodeId(DType)> build);

struct List {
  Values items;
  bool is_tuple = false;
};

/// Integers, one for each axis of `group`. Operators apply to each.
struct Vector {
  std::string group;
  std::vector<Integral> items;
};

struct Uninterpreted {
  std::string name;
};

struct Value {
  Value() = default;
  Value(Integral integer) : value(std::move(integer)) {}
  Value(Float real) : value(std::move(real)) {}
  Value(std::string word) : value(std::move(word)) {}
  Value(NodeId tensor) : value(tensor) {}
  Value(List list) : value(std::move(list)) {}
  Value(Vector vector) : value(std::move(vector)) {}
  Value(Uninterpreted function) : value(std::move(function)) {}

  template <class Held>
  [[nodiscard]] const Held* as() const {
    return std::get_if<Held>(&value);
  }
  [[nodiscard]] bool is_number() const {
    return as<Integral>() != nullptr || (as<Float>() != nullptr && !as<Float>()->has_axes);
  }

  std::variant<std::monostate, Integral, Float, std::string, NodeId, List, Vector, Uninterpreted> value;
};

struct Arguments {
  Values positional;
  std::vector<std::pair<std::string, Value>> keywords;
};

/// Applies operators and functions to values, and adds the nodes that they need to a graph.
class Builder {
 public:
  Value unary(const std::string& sign, const Value& operand);
  Value binary(const std::string& sign, const Value& left, const Value& right);
  Value choice(const Condition& condition, const Value& if_true, const Value& if_false);
  /// A function of the language; as a method it is never Python's own. Throws Undecided if there is none of that name.
  Value call(const std::string& name, Arguments arguments, bool is_method);
  /// The op of that name. Numbers among its tensors take their type.
  Value apply(const std::string& name, Arguments arguments);

  /// `like` is the type of the tensors that a number meets, if any.
  NodeId tensor(const Value& value, std::optional<DType> like = {});
  Argument attribute(const Value& value);
  /// The items of a list or a vector.
  Values items(const Value& value);
  Float number(const Argument& value);
  /// How many values `range(start, stop, step)` has; below 0 where it has none.
  Size range_length(const Size& start, const Size& stop, const Size& step);

  Graph graph;
  Place place;
  /// Cleared when the text looks into a group: at its length, or at one entry.
  bool uniform = true;
  /// The group that each symbol of a vector belongs to.
  std::map<std::string, std::string> groups;

  /// The comprehensions. They are Python lists, which `+` joins.
  std::set<NodeId> lists;

 private:
  std::optional<DType> type_within(const Value& value);
  Argument named_axes(const Value& axes, NodeId operand);
  Value each(const Value& left, const Value& right, const std::function<Value(const Value&, const Value&)>& operation);
};

Size size_of(const Value& value);
/// A vector of conditions holds if all of them do.
Condition condition_of(const Value& value);

}  // namespace stridewise::sw
