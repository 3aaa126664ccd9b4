#include <algorithm>
#include <numeric>
#include <set>

#include <stridewise/algebra/substitution.hpp>
#include <stridewise/fuzz/draft.hpp>

namespace stridewise::fuzz {
namespace {

constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
constexpr Int first_opset_of_ir_9 = 19;

Int count_of(const Integers& shape) { return std::reduce(shape.begin(), shape.end(), Int{1}, std::multiplies<>()); }

}  // namespace

With& With::integer(const char* name, Int value) { return attributes.push_back({name, value}), *this; }
With& With::real(const char* name, double value) {
  return attributes.push_back({name, static_cast<float>(value)}), *this;
}
With& With::word(const char* name, const char* value) {
  return attributes.push_back({name, std::string(value)}), *this;
}
With& With::list(const char* name, Integers values) { return attributes.push_back({name, std::move(values)}), *this; }

Draft::Draft(std::uint64_t seed, std::uint64_t index) : random_(seed * golden_ratio + index) {
  opset = one_of<Int>({13, 14, 17, 17, 18, 18, 20, 21});
  specimen_.model.opsets[""] = opset;
  specimen_.model.ir_version = opset < first_opset_of_ir_9 ? 8 : 10;
  specimen_.annotated = one_time_in(2);
  symbolic_ = one_time_in(2);
  empty_ = one_time_in(5);
}

// The standard's distributions differ from library to library, and a seed should not.
Int Draft::between(Int lowest, Int highest) {
  return lowest + static_cast<Int>(random_() % static_cast<std::uint64_t>(highest - lowest + 1));
}

Integers Draft::permutation(Int rank) {
  Integers axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  if (rank < 2 || one_time_in(6)) return axes;
  if (one_time_in(3)) return std::swap(axes[rank - 2], axes[rank - 1]), axes;
  for (Int last = rank - 1; last > 0; --last) std::swap(axes[last], axes[between(0, last)]);
  return axes;
}

Integers Draft::some_axes(Int rank, Int count) {
  Integers axes = permutation(rank);
  axes.erase(axes.begin(), axes.end() - count);
  if (!one_time_in(4)) std::ranges::sort(axes);
  return axes;
}

Int Draft::spelled(Int axis, Int rank) { return one_time_in(3) ? axis - rank : axis; }

Integers Draft::spelled(Integers axes, Int rank) {
  for (Int& axis : axes) axis = spelled(axis, rank);
  return axes;
}

Int Draft::fixed_extent() { return one_of<Int>({1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6}); }

Size Draft::extent(bool may_be_empty) {
  if (may_be_empty && empty_ && one_time_in(3)) return 0;
  if (one_time_in(4)) return last_extent_;
  return last_extent_ = symbolic_ && one_time_in(2) ? Size::symbol(one_of({"N", "M", "K"})) : fixed_extent();
}

double Draft::near_miss(double number) {
  if (number == 0) return one_of({1e-9, 1e-5, -1e-3});
  return number * one_of({1.000008, 1.0005, 0.99, 2.0, -1.0});
}

Value Draft::input(DType type, Extents shape) {
  return pool.emplace_back(Value{"x" + std::to_string(pool.size()), type, std::move(shape)});
}

Value Draft::operand(DType type, const Extents& shape) {
  std::vector<const Value*> fitting;
  for (const Value& value : pool) {
    if (value.type == type && value.shape == shape) fitting.push_back(&value);
  }
  if (!fitting.empty() && (!can_declare(shape) || one_time_in(3))) return *fitting[between(0, std::ssize(fitting) - 1)];
  return one_time_in(2) ? weight(type, shape) : input(type, shape);
}

Value Draft::constant(DType type, Integers shape, const std::vector<Number>& elements) {
  std::vector<onnx::Constant>& constants = specimen_.model.graph.initializers;
  Value value{"c" + std::to_string(constants.size()), type, Extents(shape.begin(), shape.end())};
  constants.push_back({value.name, make_stored(type, std::move(shape), elements)});
  return value;
}

Value Draft::weight(DType type, const Extents& shape, bool positive) {
  const std::optional<Integers> numbers = numbers_of(shape);
  if (!numbers) return input(type, shape);
  // Folds of quarters are exact, and folds of the others are rounded.
  const Int unit = !is_float(type) ? 1 : one_time_in(3) ? 1000 : 4;
  std::vector<Number> elements(count_of(*numbers));
  for (Number& element : elements) element = static_cast<Number>(between(positive ? 1 : -3 * unit, 3 * unit)) / unit;
  return constant(type, *numbers, elements);
}

Value Draft::filled(DType type, double number, const Integers& shape) {
  return constant(type, shape, std::vector<Number>(count_of(shape), number));
}

Value Draft::integers(const Integers& list) { return integers(list, {std::ssize(list)}); }

Value Draft::integers(const Integers& list, Integers shape) {
  return constant(DType::i64, std::move(shape), {list.begin(), list.end()});
}

std::string Draft::add_node(const char* op, const std::vector<Value>& operands, const With& with) {
  std::vector<onnx::Operation>& nodes = specimen_.model.graph.nodes;
  const std::string number = std::to_string(nodes.size());
  nodes.push_back({.op = op, .outputs = {"v" + number}, .attributes = with.attributes, .name = "n" + number});
  for (const Value& operand : operands) nodes.back().inputs.push_back(operand.name);
  while (nodes.back().inputs.back().empty()) nodes.back().inputs.pop_back();
  return nodes.back().outputs[0];
}

Value Draft::add(const char* op, const std::vector<Value>& operands, Extents shape, const With& with,
                 std::optional<DType> type) {
  return pool.emplace_back(Value{add_node(op, operands, with), type.value_or(operands[0].type), std::move(shape)});
}

Value Draft::pointwise(const char* op, const std::vector<Value>& operands, const With& with,
                       std::optional<DType> type) {
  Extents shape;
  for (const Value& operand : operands) shape = broadcast(shape, operand.shape);
  return add(op, operands, std::move(shape), with, type);
}

std::vector<Value> Draft::add_several(const char* op, const std::vector<Value>& operands,
                                      const std::vector<Extents>& shapes, const With& with, DType type) {
  std::vector<Value> results{add(op, operands, shapes[0], with, type)};
  for (std::size_t output = 1; output < shapes.size(); ++output) {
    results.push_back(pool.emplace_back(Value{results[0].name + "_" + std::to_string(output), type, shapes[output]}));
    specimen_.model.graph.nodes.back().outputs.push_back(results.back().name);
  }
  return results;
}

Value Draft::add_size(const char* op, const std::vector<Value>& operands, const With& with) {
  return {add_node(op, operands, with), DType::i64};
}

Specimen Draft::finish() {
  const std::vector<onnx::Operation>& nodes = specimen_.model.graph.nodes;
  if (nodes.empty()) pointwise("Neg", {input(DType::f32, {extent()})});
  for (const Value& value : pool) specimen_.values[value.name] = value;
  std::set<std::string> read;
  for (const onnx::Operation& node : nodes) read.insert(node.inputs.begin(), node.inputs.end());
  const bool shows_inner_values = one_time_in(4);
  std::vector<std::string> outputs;
  for (const onnx::Operation& node : nodes) {
    for (const std::string& name : node.outputs) {
      if (specimen_.values.contains(name) && (!read.contains(name) || (shows_inner_values && one_time_in(3))))
        outputs.push_back(name);
    }
  }
  specimen_.keep(outputs);
  return std::move(specimen_);
}

std::optional<Integers> numbers_of(const Extents& shape) {
  Integers numbers;
  for (const Size& size : shape) {
    if (!size.constant()) return std::nullopt;
    numbers.push_back(*size.constant());
  }
  return numbers;
}

Size product_of(std::span<const Size> shape) {
  return std::accumulate(shape.begin(), shape.end(), Size(1), std::multiplies<>());
}

Int size_at(const Size& size, Int number) {
  Bindings sizes;
  for (const std::string& symbol : symbols_of(size)) sizes[symbol] = number;
  return evaluate(size, sizes);
}

Extents broadcast(const Extents& a, const Extents& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Extents shape = a;
  std::transform(b.rbegin(), b.rend(), shape.rbegin(), shape.rbegin(),
                 [](const Size& one, const Size& other) { return one == 1 ? other : one; });
  return shape;
}

}  // namespace stridewise::fuzz
