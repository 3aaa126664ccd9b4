#include <algorithm>

#include <stridewise/graph/ops/op.hpp>
#include <stridewise/lowering/passes/editor.hpp>

namespace stridewise::lowering {

Editor::Editor(Graph graph) : graph_(std::move(graph)) {
  while (states_.size() < graph_.size()) states_.push_back({NodeId{states_.size()}, 0, false});
}

void Editor::start(const std::vector<bool>& open, std::span<const NodeId> roots) {
  for (State& state : states_) state.open = open[position_of(state.forward)];
  for (const NodeId root : roots) add_uses(root, 1);
}

void Editor::start() {
  start(std::vector(graph_.size(), true), graph_.outputs);
  for (State& state : states_) state.open = !graph_[state.forward].nested;
}

NodeId Editor::resolve(NodeId id) const {
  while (states_[position_of(id)].forward != id) id = states_[position_of(id)].forward;
  return id;
}

std::vector<NodeId> Editor::operands(NodeId id) const {
  std::vector<NodeId> current = graph_[id].operands;
  for (NodeId& operand : current) operand = resolve(operand);
  return current;
}

Arguments Editor::arguments(NodeId id) const {
  return map_leaves(graph_[id].arguments, [&](const Argument& leaf) {
    return leaf.as<NodeId>() != nullptr ? Argument(resolve(*leaf.as<NodeId>())) : leaf;
  });
}

const Facts& Editor::facts() const {
  if (facts_) return *facts_;
  Facts& known = facts_.emplace();
  for (const std::string& symbol : graph_.sizes) known.declare(Size::symbol(symbol), 1);
  for (const Condition& assumption : graph_.assumptions) known.assume(assumption);
  std::set<Condition> seen;
  for (const Requirement& requirement : std::span(graph_.requirements).first(original_requirements_)) {
    if (requirement.is_fact() && requirement.loops.empty() && !requirement.needs_values() &&
        seen.insert(requirement.condition).second)
      known.assume(requirement.condition);
  }
  return known;
}

bool Editor::shows(const Condition& claim) const {
  return claim.is_true() || (!claim.is_false() && facts().simplify(claim).is_true());
}

NodeId Editor::add(std::string_view op, Arguments arguments, Place place) {
  const NodeId id = graph_.add(op, std::move(arguments), place);
  states_.push_back({id});
  Sizes shape = graph_[id].shape;
  for (Size& extent : shape) {
    if (extent.nodes() > 2) extent = facts().simplify(extent);
  }
  graph_.restate_shape(id, std::move(shape));
  return id;
}

NodeId Editor::add_product(const EinsumLabels& labels, const std::vector<NodeId>& operands, Place place) {
  const std::string equation = equation_of(renumbered(labels));
  const bool is_matmul = operands.size() == 2 && !labels.operands[0].empty() && !labels.operands[1].empty() &&
                         equation == equation_of(matmul_labels(labels.operands[0].size(), labels.operands[1].size()));
  // Only an einsum broadcasts along its sum.
  if (is_matmul &&
      graph_[operands[0]].shape.back() == graph_[operands[1]].shape.rbegin()[labels.operands[1].size() > 1 ? 1 : 0])
    return add("matmul", {operands[0], operands[1]}, place);
  return add("einsum", {equation, operands}, place);
}

bool Editor::is_writable(NodeId id) const {
  if (!can_write || !is_new(id) || uses(id) > 0) return true;
  return can_write(id) && std::ranges::all_of(operands(id), [&](NodeId operand) { return is_writable(operand); });
}

bool Editor::replace(NodeId old, NodeId with) {
  if (graph_[old].type != graph_[with].type || graph_[old].shape.size() != graph_[with].shape.size()) return false;
  if (is_new(with) && uses(with) == 0) graph_.restate_shape(with, graph_[old].shape);
  if (!is_writable(with)) return false;
  const int count = uses(old);
  add_uses(with, count);
  add_uses(old, -count);
  states_[position_of(old)].forward = with;
  return true;
}

void Editor::add_uses(NodeId id, int count) {
  for (std::vector<std::pair<NodeId, int>> pending{{id, count}}; !pending.empty();) {
    const auto [node, change] = pending.back();
    pending.pop_back();
    State& state = states_[position_of(node)];
    const bool was_used = state.uses > 0;
    state.uses += change;
    if (!state.open || was_used == (state.uses > 0)) continue;
    for (const NodeId operand : operands(node)) pending.emplace_back(operand, was_used ? -1 : 1);
  }
}

}  // namespace stridewise::lowering
