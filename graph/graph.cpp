#include <algorithm>
#include <charconv>

#include <fmt/core.h>
#include <stridewise/algebra/bounds.hpp>
#include <stridewise/graph/ops/op.hpp>

namespace stridewise {
namespace {

void check_shape(const Sizes& shape) {
  if (shape.size() > max_tensor_rank) throw Error(fmt::format("a rank above the limit of {}", max_tensor_rank));
  for (const Size& extent : shape) {
    if (extent.nodes() > max_size_nodes) throw Undecided("the expression of an extent grew past the limit on its size");
  }
  try {
    product(shape);
  } catch (const Overflow&) {
    throw Error(fmt::format("the element count of {} overflows 64 bits", to_string(shape)));
  }
}

}  // namespace

std::string name_of(NodeId id) { return "%" + std::to_string(static_cast<std::size_t>(id)); }

std::optional<NodeId> node_named(std::string_view name) {
  std::size_t id = 0;
  if (!name.starts_with('%') || std::from_chars(name.begin() + 1, name.end(), id).ptr != name.end())
    return std::nullopt;
  return NodeId{id};
}

bool Node::is(std::string_view op_name) const { return op != nullptr && op->name == op_name; }

const Stored* Node::stored() const {
  const StoredPointer* data = arguments.empty() ? nullptr : arguments[0].as<StoredPointer>();
  return data == nullptr ? nullptr : data->get();
}

const Origin* Graph::origin_at(Place place) const {
  return place.line >= 1 && place.line <= std::ssize(origins) ? &origins[place.line - 1] : nullptr;
}

std::string Graph::describe(Place place) const {
  if (const Origin* origin = origin_at(place)) return fmt::format("node '{}' ({})", origin->name, origin->op);
  return origins.empty() ? fmt::format("line {}", place.line) : "the inputs";
}

bool Requirement::needs_values() const {
  bool found = false;
  for_each_atom(condition, [&](const Atom& atom) { found |= atom.kind() == Atom::Kind::lookup; });
  return found;
}

void for_each_leaf(const Argument& argument, const std::function<void(const Argument&)>& visit) {
  if (const auto* list = argument.as<Arguments>()) {
    for (const Argument& item : *list) for_each_leaf(item, visit);
  } else {
    visit(argument);
  }
}

void for_each_size(const Graph& graph, const std::function<void(const Size&)>& visit) {
  for (const Node& node : graph.nodes()) {
    for (const Argument& argument : node.arguments) {
      for_each_leaf(argument, [&](const Argument& leaf) {
        if (const auto* size = leaf.as<Size>()) visit(*size);
      });
    }
  }
}

NodeId Graph::add_input(const std::string& input_name, DType type, const Sizes& shape, Place place) {
  if (std::ranges::any_of(inputs, [&](NodeId id) { return (*this)[id].name == input_name; })) {
    throw Error(fmt::format("there are two inputs named '{}'", input_name));
  }
  check_shape(shape);
  for (const Size& extent : shape) {
    for (const std::string& symbol : symbols_of(extent)) {
      if (!integers.contains(symbol)) sizes.insert(symbol);
    }
    require(ge(extent, 0), fmt::format("'{}' has the negative extent {}", input_name, to_string(extent)), place);
  }
  nodes_.push_back({.op = nullptr, .name = input_name, .place = place, .type = type, .shape = shape});
  return inputs.emplace_back(NodeId{nodes_.size() - 1});
}

NodeId Graph::add(std::string_view op_name, Arguments arguments, Place place) {
  const Op* op = find_op(op_name);
  if (op == nullptr) throw Undecided(fmt::format("the op '{}' is not known", op_name));
  if (arguments.size() > op->parameters.size()) {
    throw Error(fmt::format("{} takes at most {} arguments", op->name, op->parameters.size()));
  }
  if (nodes_.size() >= max_graph_nodes) throw Error(fmt::format("more than the limit of {} nodes", max_graph_nodes));
  arguments.resize(op->parameters.size());
  Call call(*this, *op, arguments, place);
  Meaning meaning = op->define(call);
  check_shape(meaning.shape);

  Node node{.op = op,
            .place = place,
            .type = meaning.type,
            .shape = std::move(meaning.shape),
            .element = std::move(meaning.element)};
  for (const Argument& argument : arguments) {
    for_each_leaf(argument, [&](const Argument& leaf) {
      if (const auto* operand = leaf.as<NodeId>()) {
        node.operands.push_back(*operand);
        const Symbols& inner = (*this)[*operand].loop_variables;
        node.loop_variables.insert(inner.begin(), inner.end());
      } else if (const auto* size = leaf.as<Size>(); size != nullptr && latest_variable(*size) >= 0) {
        for (const std::string& symbol : symbols_of(*size)) {
          if (latest_variable(Size::symbol(symbol)) >= 0) node.loop_variables.insert(symbol);
        }
      }
    });
  }
  for (const Loop& loop : meaning.binds) node.loop_variables.erase(loop.name());
  node.nested = !open_loops.empty() || !reached.is_true();
  node.kernel = kernel;
  node.arguments = std::move(arguments);
  nodes_.push_back(std::move(node));
  return NodeId{nodes_.size() - 1};
}

void Graph::require(Requirement requirement) {
  requirement.loops.insert(requirement.loops.begin(), open_loops.begin(), open_loops.end());
  requirement.reached = reached;
  if (requirement.some.empty())
    requirement.condition = implies(std::exchange(requirement.reached, true), requirement.condition);
  if (!requirement.some.empty() || !requirement.condition.is_true()) requirements.push_back(std::move(requirement));
}

void Graph::check_requirements() const {
  for (const Requirement& requirement : requirements) {
    if (requirement.condition.is_false() && requirement.loops.empty() && requirement.some.empty())
      throw PlacedError(requirement.place, requirement.failure);
  }
}

Size Graph::new_variable() { return index_variable(variables_++); }

std::vector<bool> live_nodes(const Graph& graph) {
  std::vector<bool> live(graph.size());
  for (const NodeId output : graph.outputs) live[static_cast<std::size_t>(output)] = true;
  for (std::size_t id = graph.size(); id-- > 0;) {
    if (!live[id]) continue;
    for (const NodeId operand : graph[NodeId{id}].operands) live[static_cast<std::size_t>(operand)] = true;
  }
  return live;
}

}  // namespace stridewise
