#include <algorithm>
#include <numeric>

#include <fmt/core.h>
#include <stridewise/algebra/layout.hpp>
#include <stridewise/graph/ops/indexing.hpp>
#include <stridewise/graph/ops/op_names.hpp>

namespace stridewise {
namespace {

const std::map<std::string, Op, std::less<>>& table() {
  static const auto ops = [] {
    std::map<std::string, Op, std::less<>> by_name;
    for (const auto family : {shape_ops, slicing_ops, pointwise_ops, reduction_ops, contraction_ops, window_ops,
                              generator_ops, table_ops, indexing_ops}) {
      for (const Op& op : family()) by_name.emplace(op.name, op);
    }
    return by_name;
  }();
  return ops;
}

}  // namespace

Op::Op(std::string_view op_name, std::string_view signature, std::function<Meaning(Call&)> definition)
    : name(op_name), define(std::move(definition)) {
  while (!signature.empty()) {
    const std::string_view word = signature.substr(0, signature.find(' '));
    signature.remove_prefix(std::min(word.size() + 1, signature.size()));
    if (word.starts_with('&') || word.starts_with('?')) {
      parameters.push_back(
          {std::string(word.substr(1)), word[0] == '&' ? Parameter::Role::tensor : Parameter::Role::other});
    } else {
      parameters.push_back({std::string(word), Parameter::Role::attribute});
    }
  }
}

const Op* find_op(std::string_view name) {
  const auto found = table().find(name);
  return found == table().end() ? nullptr : &found->second;
}

std::vector<std::string> op_names() {
  std::vector<std::string> names;
  for (const auto& [name, op] : table()) names.push_back(name);
  return names;
}

void Call::fail(const std::string& cause) const { throw Error(op_.name + ": " + cause); }

const Argument& Call::argument(std::string_view name) const {
  return arguments_.at(std::ranges::find(op_.parameters, name, &Parameter::name) - op_.parameters.begin());
}

Tensor Call::tensor(const Argument& argument, std::string_view name) const {
  const auto* id = argument.as<NodeId>();
  if (id == nullptr) fail(fmt::format("'{}' must be a tensor", name));
  return {*id, graph_[*id].type, graph_[*id].shape};
}

std::vector<Tensor> Call::tensors(std::string_view name) const {
  const auto* list = argument(name).as<Arguments>();
  if (list == nullptr || list->empty()) fail(fmt::format("'{}' must be a list of tensors", name));
  std::vector<Tensor> result;
  for (const Argument& item : *list) result.push_back(tensor(item, name));
  return result;
}

Size Call::size(const Argument& argument, std::string_view name) const {
  const auto* size = argument.as<Size>();
  if (size == nullptr) fail(fmt::format("'{}' needs an integer", name));
  return *size;
}

Sizes Call::sizes(const Argument& argument, std::string_view name) const {
  const auto* list = argument.as<Arguments>();
  if (list == nullptr) return {size(argument, name)};
  Sizes result;
  for (const Argument& item : *list) result.push_back(size(item, name));
  return result;
}

Sizes Call::sizes(std::string_view name, std::size_t count, Int otherwise) const {
  Sizes given = has(name) ? sizes(name) : Sizes{otherwise};
  if (argument(name).as<Arguments>() == nullptr) given.resize(count, Size(given[0]));
  if (given.size() != count) fail(fmt::format("'{}' needs {} integers, and has {}", name, count, given.size()));
  return given;
}

Sizes Call::shape(std::string_view name) {
  Sizes extents = sizes(name);
  for (const Size& extent : extents)
    require(ge(extent, 0), fmt::format("the extent {} is negative", to_string(extent)));
  return extents;
}

std::string Call::word(std::string_view name) const {
  const auto* word = argument(name).as<std::string>();
  if (word == nullptr) fail(fmt::format("'{}' must be a string", name));
  return *word;
}

DType Call::type(std::string_view name, DType otherwise) const {
  return has(name) ? parse_dtype(word(name)) : otherwise;
}

bool Call::flag(std::string_view name) const {
  if (has(name) && !size(name).constant()) fail(fmt::format("'{}' must be True or False", name));
  return has(name) && size(name) != 0;
}

std::size_t Call::axis(const Size& axis, std::size_t rank) const {
  const auto count = static_cast<Int>(rank);
  if (!axis.constant()) fail(fmt::format("the axis {} is not a constant", to_string(axis)));
  if (axis.constant_term() < -count || axis.constant_term() >= count) {
    fail(fmt::format("there is no axis {} at rank {}", axis.constant_term(), rank));
  }
  return floor_mod(axis.constant_term(), count);
}

std::size_t Call::axis(std::string_view name, std::size_t rank, std::optional<Int> otherwise) const {
  return axis(has(name) || !otherwise ? size(name) : *otherwise, rank);
}

std::vector<std::size_t> Call::axes(std::string_view name, std::size_t rank) const {
  std::vector<std::size_t> result(has(name) ? 0 : rank);
  std::iota(result.begin(), result.end(), 0);
  for (const Size& given : has(name) ? sizes(name) : Sizes{}) {
    const std::size_t axis = this->axis(given, rank);
    if (std::ranges::count(result, axis) > 0)
      fail(fmt::format("{} repeats axis {}", to_string(std::span<const Size>(sizes(name))), axis));
    result.push_back(axis);
  }
  return result;
}

void Call::require(Requirement requirement) {
  requirement.failure.insert(0, op_.name + ": ");
  requirement.place = place_;
  graph_.require(std::move(requirement));
}

void Call::require_of_each(const Tensor& integers, const std::function<Condition(const Size&)>& holds,
                           const std::string& failure) {
  std::vector<Loop> loops;
  loops.reserve(integers.rank());
  for (const Size& count : integers.shape) loops.push_back({graph_.new_variable(), count});
  const Node& node = graph_[integers.id];
  const Size* number = node.op != nullptr && node.op->name == "constant" ? node.arguments[0].as<Size>() : nullptr;
  require({holds(number != nullptr ? *number : lookup(name_of(integers.id), variables_of(loops))), loops, failure});
}

void Call::require_in_range(const Tensor& index, const Size& extent) {
  if (!is_integer(index.type)) fail("indices must be integers");
  require_of_each(
      index, [&](const Size& position) { return in_range(position, extent); },
      fmt::format("an index is outside an axis of {}", to_string(extent)));
}

Sizes Call::broadcast(const Sizes& a, const Sizes& b) {
  Sizes result = a.size() < b.size() ? b : a;
  for (std::size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const Size& x = a[a.size() - back];
    const Size& y = b[b.size() - back];
    const Condition fits = any({eq(x, y), eq(x, 1), eq(y, 1)});
    if (!fits.is_true())
      require(fits, fmt::format("{} and {} do not broadcast", to_string(std::span(a)), to_string(std::span(b))));
    result[result.size() - back] = y.constant() ? select(eq(y, 1), x, y) : select(eq(x, 1), y, x);
  }
  return result;
}

DType promote(DType a, DType b) {
  if (holds_exactly(a, b)) return a;
  if (holds_exactly(b, a)) return b;
  for (const DType type : {DType::i16, DType::i32, DType::i64, DType::f16, DType::f32}) {
    if (holds_exactly(type, a) && holds_exactly(type, b)) return type;
  }
  return DType::f64;
}

DType common_type(std::span<const Tensor> tensors) {
  DType type = tensors.front().type;
  for (const Tensor& tensor : tensors) type = promote(type, tensor.type);
  return type;
}

Sizes broadcast_index(const Sizes& index, const Sizes& from, const Sizes& to) {
  Sizes result;
  for (std::size_t axis = to.size() - from.size(); const Size& extent : from) {
    result.push_back(extent == to[axis] ? index[axis] : select(eq(extent, 1), 0, index[axis]));
    ++axis;
  }
  return result;
}

Size flat_position(const Sizes& index, const Sizes& shape) {
  Size position;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) position = position * shape[axis] + index[axis];
  return position;
}

Sizes index_at(const Size& position, const Sizes& shape) {
  const Shape<Size> index = index_at(Shape<Size>(shape), position);
  return {index.begin(), index.end()};
}

Sizes pick(const Sizes& sizes, std::span<const std::size_t> positions) {
  Sizes result;
  for (const std::size_t position : positions) result.push_back(sizes[position]);
  return result;
}

Sizes drop(const Sizes& sizes, std::span<const std::size_t> positions) {
  Sizes result;
  for (std::size_t position = 0; position < sizes.size(); ++position) {
    if (std::ranges::count(positions, position) == 0) result.push_back(sizes[position]);
  }
  return result;
}

Sizes put(Sizes sizes, std::span<const std::size_t> positions, const Sizes& values) {
  for (std::size_t item = 0; item < positions.size(); ++item) sizes[positions[item]] = values[item];
  return sizes;
}

Sizes put(Sizes sizes, std::size_t position, const Size& value) {
  sizes[position] = value;
  return sizes;
}

Sizes interleave(const Sizes& sizes, std::span<const std::size_t> positions, const Sizes& values) {
  Sizes result(sizes.size() + positions.size());
  auto next = sizes.begin();
  for (std::size_t position = 0; position < result.size(); ++position) {
    if (std::ranges::count(positions, position) == 0) result[position] = *next++;
  }
  return put(std::move(result), positions, values);
}

}  // namespace stridewise
