#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <stridewise/graph/formats/onnx/closed_form.hpp>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/graph/ops/table.hpp>

namespace stridewise::onnx {
namespace {

/// The most elements of a tensor that is held element by element.
constexpr Int max_items = 256;
/// The most that a formula tells apart one by one.
constexpr Int max_items_selected = 8;

/// Ops that only move elements, and so are the same to the bit within any kernel.
bool is_movement(std::string_view op) {
  constexpr auto ops =
      std::to_array<std::string_view>({"reshape", "transpose", "swapaxes", "expand_dims", "squeeze", "broadcast_to",
                                       "subscript", "concatenate", "stack", "repeat", "take", "a gather", "constant"});
  return std::ranges::count(ops, op) > 0;
}

template <class Identify>
Arguments arguments_for(std::string_view op, const Values& tensors, const Arguments& attributes,
                        const Identify& identify) {
  Arguments arguments;
  auto tensor = tensors.begin();
  auto attribute = attributes.begin();
  for (const Parameter& parameter : find_op(op)->parameters) {
    if (parameter.role == Parameter::Role::attribute) {
      arguments.push_back(attribute == attributes.end() ? Argument() : *attribute++);
    } else if (parameter.name == "arrays" || parameter.name == "operands") {
      Arguments list;
      while (tensor != tensors.end()) list.emplace_back(identify(*tensor++));
      arguments.emplace_back(std::move(list));
    } else {
      arguments.push_back(tensor == tensors.end() ? Argument() : identify(*tensor++));
    }
  }
  return arguments;
}

/// `items[position]`
Size selected(const Sizes& items, const Size& position) {
  Size result = items.empty() ? 0 : items.back();
  for (Int item = std::ssize(items) - 1; item-- > 0;) result = select(le(position, item), items[item], result);
  return result;
}

StoredPointer stored_items(DType type, const Sizes& shape, const Sizes& items) {
  std::vector<Number> numbers;
  for (const Size& item : items) {
    if (!item.constant()) return nullptr;
    numbers.push_back(static_cast<Number>(item.constant_term()));
  }
  std::vector<Int> extents;
  for (const Size& extent : shape) extents.push_back(extent.constant_term());
  return make_stored(type, std::move(extents), numbers);
}

/// Whether the closed tensor has a formula. Its elements give one if they are all alike, or evenly spaced.
bool find_formula(const Value& value) {
  if (value->formula) return true;
  const Sizes& items = *value->items;
  if (!items.empty() && std::ranges::count(items, items[0]) == std::ssize(items)) {
    value->formula = items[0];
  } else if (const StoredPointer data = stored_items(value.type(), value->shape, items)) {
    value->formula = affine_form(*data);
  }
  return value->formula.has_value();
}

}  // namespace

std::optional<Int> constant_count(const Sizes& shape) {
  Int count = 1;
  for (const Size& extent : shape) {
    if (extent.constant().value_or(-1) < 0) return std::nullopt;
    count = checked_mul(count, extent.constant_term());
  }
  return count;
}

Sizes axis_symbols(std::size_t rank) {
  Sizes symbols;
  while (symbols.size() < rank) symbols.push_back(axis_symbol(symbols.size()));
  return symbols;
}

Value::Value(Content content) : content_(std::make_shared<Content>(std::move(content))) {
  content_->place = content_->builder->place;
}

const Sizes& Value::shape() const {
  Content& content = *content_;
  Builder& builder = *content.builder;
  if (std::exchange(content.revision, builder.facts.revision()) == builder.facts.revision()) return content.shape;
  bool changed = false;
  for (Size& extent : content.shape) {
    const Size simpler = builder.facts.simplify(extent);
    changed |= std::exchange(extent, simpler) != simpler;
  }
  if (changed) content.shadow.reset();
  if (changed && content.node && builder.graph[*content.node].op != nullptr)
    builder.graph.restate_shape(*content.node, content.shape);
  return content.shape;
}

std::size_t Value::axis(Int given) const {
  if (given < -rank() || given >= rank()) throw Error(fmt::format("there is no axis {} at rank {}", given, rank()));
  return floor_mod(given, rank());
}

Size Value::at(const Sizes& index) const {
  if (const std::optional<Sizes>& items = content_->items) {
    const Size position = flat_position(index, content_->shape);
    // An index is out of range only in a branch that is not taken, or where a requirement fails.
    if (position.constant())
      return in_range(position, std::ssize(*items)).is_true() ? (*items)[*position.constant()] : 0;
    find_formula(*this);
    if (!content_->formula && std::ssize(*items) <= max_items_selected) return selected(*items, position);
  }
  if (!content_->formula) throw Undecided("the tensor has no closed form");
  return at_index(*content_->formula, index);
}

std::optional<Sizes> Value::items() const {
  const Int count = constant_count(shape()).value_or(max_items + 1);
  if (!is_closed() || count > max_items) return std::nullopt;
  Sizes items = content_->items.value_or(Sizes());
  while (std::ssize(items) < count) items.push_back(at(index_at(std::ssize(items), shape())));
  for (Size& item : items) item = content_->builder->facts.simplify(item);
  return items;
}

Value Builder::input(const std::string& name, DType type, const Sizes& shape) {
  for (const Size& extent : shape) facts.declare(extent);
  const std::size_t settled = graph.requirements.size();
  const NodeId id = graph.add_input(name, type, shape, place);
  settle_from(settled);
  return Value({.builder = this, .type = type, .shape = shape, .name = name, .node = id});
}

Value Builder::stored(const StoredPointer& data) {
  Value value({.builder = this, .type = data->type, .shape = {data->shape.begin(), data->shape.end()}, .data = data});
  if (is_float(data->type) || data->type == DType::u64) return value;
  if (data->count() > max_items) {
    value->formula = affine_form(*data);
    return value;
  }
  Sizes& items = value->items.emplace();
  while (std::ssize(items) < data->count()) items.emplace_back(static_cast<Int>((*data)[std::ssize(items)]));
  return value;
}

Value Builder::integers(DType type, Sizes shape, Sizes items) {
  return Value({.builder = this, .type = type, .shape = std::move(shape), .items = std::move(items)});
}

Value Builder::formula(DType type, Sizes shape, const Size& formula) {
  return Value({.builder = this, .type = type, .shape = std::move(shape), .formula = formula});
}

Value Builder::number(DType type, const Rational& value) {
  if (!is_float(type)) return rounded(type, to_number(value));
  return add("constant", {}, {value, type});
}

Value Builder::rounded(DType type, Number value) { return stored(make_stored(type, {}, {&value, 1})); }

Value Builder::sequence(Values items) { return Value({.builder = this, .sequence = std::move(items)}); }

NodeId Builder::node(const Value& value) {
  const Sizes& shape = value.shape();
  if (value->node) return *value->node;
  if (value->sequence) throw Undecided("a sequence stands where a tensor should");
  const auto make = [&](std::string_view op, Arguments arguments) {
    const std::size_t settled = graph.requirements.size();
    value->node = graph.add(op, std::move(arguments), value->place);
    // The op that made the value has required all this.
    graph.requirements.resize(settled);
  };
  const std::optional<Sizes> items = value->data ? std::nullopt : value->items;
  const StoredPointer data = items ? stored_items(value.type(), shape, *items) : value->data;
  const Number scalar = data && shape.empty() ? (*data)[0] : 0;
  if (!data) {
    const Size formula =
        facts.simplify(items ? selected(*items, flat_position(axis_symbols(shape.size()), shape)) : *value->formula);
    shape.empty() ? make("constant", {formula, value.type()}) : make("a formula", {formula, shape, value.type()});
  } else if (!shape.empty() || (scalar == 0 && std::signbit(scalar))) {
    make("a stored tensor", {data});
  } else if (!std::isfinite(scalar)) {
    make("constant", {std::string(std::isnan(scalar) ? "nan" : scalar < 0 ? "-inf" : "inf"), value.type()});
  } else {
    make("constant", {value.is_closed() ? Argument(static_cast<Int>(scalar)) : to_rational(scalar), value.type()});
  }
  graph.rename(*value->node, value->name);
  if (value.is_closed()) closed_nodes_.emplace(*value->node, value);
  return *value->node;
}

NodeId Builder::shadow(const Value& value) {
  const Sizes& shape = value.shape();
  if (!value->shadow) {
    value->shadow = shadows_.add("a formula", {0, shape, value.type()});
    closed_shadows_.emplace(*value->shadow, value);
    shadows_.requirements.clear();
  }
  return *value->shadow;
}

Value Builder::apply(std::string_view op, const Values& tensors, const Arguments& attributes) {
  const bool closed = !tensors.empty() && op != "opaque" && std::ranges::all_of(tensors, &Value::is_closed);
  if (std::optional<Value> folded = closed ? fold(op, tensors, attributes) : std::nullopt) return *folded;
  return add(op, tensors, attributes);
}

Value Builder::add(std::string_view op, const Values& tensors, const Arguments& attributes) {
  Arguments arguments = arguments_for(op, tensors, attributes, [&](const Value& tensor) { return node(tensor); });
  const std::size_t settled = graph.requirements.size();
  const int revision = facts.revision();
  if (!kernel.empty() && !is_movement(op)) graph.kernel = kernel;
  const NodeId id = graph.add(op, std::move(arguments), place);
  graph.kernel.clear();
  settle_from(settled);
  // What the op requires may simplify its operands' shapes. With those its element is simpler too.
  for (const Value& tensor : revision == facts.revision() ? Values() : tensors) {
    const Sizes before = tensor->shape;
    if (tensor.shape() != before && graph[*tensor->node].op != nullptr) return add(op, tensors, attributes);
  }
  return Value({.builder = this, .type = graph[id].type, .shape = graph[id].shape, .node = id});
}

std::optional<Value> Builder::fold(std::string_view op, const Values& tensors, const Arguments& attributes) {
  shadows_.requirements.clear();
  const NodeId id = shadows_.add(
      op, arguments_for(op, tensors, attributes, [&](const Value& tensor) { return shadow(tensor); }), place);
  const DType type = shadows_[id].type;
  if (is_float(type) || type == DType::u64) return std::nullopt;
  Value result({.builder = this, .type = type, .shape = shadows_[id].shape});
  try {
    for (Requirement& requirement : std::exchange(shadows_.requirements, {})) {
      Substitution renaming;
      for (Loop& loop : requirement.loops)
        loop.variable = renaming.emplace(loop.name(), graph.new_variable()).first->second;
      requirement.condition = substitute(requirement.condition, renaming);
      settle(std::move(requirement), closed_shadows_);
    }
    const Sizes& shape = result.shape();
    shadows_.restate_shape(id, shape);
    const Int count = constant_count(shape).value_or(max_items + 1);
    if (count > max_items || (shape.size() > 1 && std::ranges::all_of(tensors, find_formula))) {
      result->formula = closed_element(*this, shadows_, closed_shadows_, id, axis_symbols(shape.size()));
    } else {
      Sizes& items = result->items.emplace();
      while (std::ssize(items) < count)
        items.push_back(closed_element(*this, shadows_, closed_shadows_, id, index_at(std::ssize(items), shape)));
    }
  } catch (const Undecided&) {
    return std::nullopt;
  } catch (const Overflow&) {
    return std::nullopt;
  }
  result->shadow = id;
  closed_shadows_.emplace(id, result);
  return result;
}

void Builder::settle(Requirement requirement, const std::unordered_map<NodeId, Value>& closed) {
  if (requirement.needs_values()) {
    const AtomRewrite look_up = [&](const Atom& atom) -> std::optional<Size> {
      if (atom.kind() != Atom::Kind::lookup) return rewrite_operands(atom, look_up);
      const auto found = closed.find(*node_named(atom.name()));
      if (found == closed.end()) return std::nullopt;
      return found->second.at({atom.operands().begin(), atom.operands().end()});
    };
    try {
      requirement.condition = rewrite_atoms(requirement.condition, look_up);
    } catch (const Undecided&) {
      if (&closed == &closed_shadows_) throw;
    }
  }
  if (requirement.needs_values() && holds_of_stored(requirement)) return;
  if (!requirement.needs_values()) facts.settle(requirement);
  if (!requirement.condition.is_true()) graph.requirements.push_back(std::move(requirement));
}

std::optional<SizeRange> Builder::stored_range(NodeId id) const {
  const Node* node = &graph[id];
  const auto keeps_values = [&] {
    const bool widens = node->is("astype") && holds_exactly(node->type, graph[node->operands[0]].type);
    return widens || (is_movement(node->op->name) && node->operands.size() == 1);
  };
  while (!node->operands.empty() && keeps_values()) node = &graph[node->operands[0]];
  if (node->stored() == nullptr || !is_integer(node->type)) return std::nullopt;
  const auto [least, greatest] = node->stored()->range();
  // Beyond this a double does not hold every integer.
  if (!(std::fabs(least) < 0x1p53 && std::fabs(greatest) < 0x1p53)) return std::nullopt;
  return SizeRange{static_cast<Int>(least), static_cast<Int>(greatest)};
}

/// Whether the requirement holds whichever numbers in their ranges the stored tensors have.
bool Builder::holds_of_stored(const Requirement& requirement) {
  Requirement widened = requirement;
  std::map<Atom, Size> stand_ins;
  const AtomRewrite widen = [&](const Atom& atom) -> std::optional<Size> {
    if (atom.kind() != Atom::Kind::lookup) return rewrite_operands(atom, widen);
    const std::optional<SizeRange> range = stored_range(*node_named(atom.name()));
    if (range && !stand_ins.contains(atom)) {
      widened.loops.push_back({graph.new_variable(), range->highest - range->lowest + 1});
      stand_ins[atom] = widened.loops.back().variable + range->lowest;
    }
    return range ? std::optional(stand_ins[atom]) : std::nullopt;
  };
  widened.condition = rewrite_atoms(requirement.condition, widen);
  if (widened.needs_values()) return false;
  // It asks for more than the op does, so it must not become a fact.
  widened.is_limit = true;
  facts.settle(widened);
  return widened.condition.is_true();
}

void Builder::settle_from(std::size_t first) {
  const auto start = graph.requirements.begin() + static_cast<std::ptrdiff_t>(first);
  std::vector<Requirement> added(std::make_move_iterator(start), std::make_move_iterator(graph.requirements.end()));
  graph.requirements.resize(first);
  for (Requirement& requirement : added) settle(std::move(requirement), closed_nodes_);
}

void Builder::require(const Condition& condition, std::string_view failure) {
  if (!condition.is_true()) settle({condition, {}, std::string(failure), place}, closed_nodes_);
}

void Builder::require(Requirement requirement) {
  requirement.place = place;
  settle(std::move(requirement), closed_nodes_);
}

void Builder::require_of_each(const Value& closed, const std::function<Condition(const Size&)>& holds,
                              std::string_view failure) {
  if (const std::optional<Sizes> items = closed.items()) {
    std::vector<Condition> parts;
    for (const Size& item : *items) parts.push_back(holds(item));
    return require(all(std::move(parts)), failure);
  }
  std::vector<Loop> loops;
  for (const Size& extent : closed.shape()) loops.push_back({graph.new_variable(), extent});
  settle({holds(closed.at(variables_of(loops))), loops, std::string(failure), place}, closed_nodes_);
}

void Builder::depart(const std::string& premise, std::string failure) {
  if (original != nullptr && std::ranges::count(original->premises, premise) == 0)
    graph.require(false, std::move(failure), place);
  add_premise(premise);
}

void Builder::add_premise(const std::string& premise) {
  if (std::ranges::count(graph.premises, premise) == 0) graph.premises.push_back(premise);
}

void Builder::restate_shapes() {
  for (std::size_t position = 0; position < graph.size(); ++position) {
    const Node& node = graph[NodeId{position}];
    if (node.op == nullptr) continue;
    Sizes shape = node.shape;
    for (Size& extent : shape) extent = facts.simplify(extent);
    graph.restate_shape(NodeId{position}, std::move(shape));
  }
}

}  // namespace stridewise::onnx
