#include <algorithm>

#include <fmt/format.h>
#include <stridewise/graph/formats/onnx.hpp>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/assumptions.hpp>

namespace stridewise {
namespace {

constexpr std::size_t max_printed_nodes = 24;

std::set<std::string> opaque_ops(const Problem& problem) {
  std::set<std::string> names;
  for (const Graph* graph : {&problem.before, &problem.after}) {
    if (!graph->origins.empty()) {
      for (const auto& [op, form, places] : onnx::unsupported_ops(*graph))
        names.insert(form.empty() ? op : fmt::format("{} {}", op, form));
      continue;
    }
    const std::vector<bool> live = live_nodes(*graph);
    for (auto is_live = live.begin(); const Node& node : graph->nodes()) {
      if (*is_live++ && node.is("opaque")) names.insert(*node.arguments[0].as<std::string>());
    }
  }
  return names;
}

/// Whether some values of a tensor make the node undefined.
bool has_restricted_operand(const Graph& graph, const Node& node) {
  constexpr std::array names{"divide", "floor_divide", "remainder", "reciprocal", "sqrt", "rsqrt", "log"};
  return std::ranges::count(names, node.op->name) > 0 && !graph[node.operands.back()].is("constant");
}

}  // namespace

std::vector<NodeId> restricted_nodes(const Graph& graph) {
  std::vector<NodeId> nodes;
  const std::vector<bool> live = live_nodes(graph);
  for (std::size_t position = 0; position < graph.size(); ++position) {
    const Node& node = graph[NodeId{position}];
    if (live[position] && node.op != nullptr && has_restricted_operand(graph, node)) nodes.push_back(NodeId{position});
  }
  return nodes;
}

std::vector<std::string> assumptions_of(const Problem& problem, Exactness exactness,
                                        std::span<const NodeId> restricted) {
  const Graph& before = problem.before;
  std::vector<std::string> lines;
  for (const Condition& fact : conjuncts(problem.assumed)) lines.push_back(to_string(fact));
  for (const NodeId id : before.origins.empty() ? std::span<const NodeId>() : before.inputs) {
    // A runtime takes `past + seq` for a mere name.
    const auto is_formula = [](const Size& extent) {
      return !extent.constant() && (extent.atom() == nullptr || extent.atom()->kind() != Atom::Kind::symbol);
    };
    if (std::ranges::any_of(before[id].shape, is_formula))
      lines.push_back(fmt::format("'{}' has the shape {}", before[id].name, to_string(before[id].shape)));
  }
  for (const Requirement& requirement : before.requirements) {
    if (requirement.needs_values())
      lines.push_back(fmt::format("the indices at {} are in range", before.describe(requirement.place)));
  }
  for (const Condition& fact : conjuncts(problem.defined))
    lines.push_back(fact.nodes() <= max_printed_nodes ? to_string(fact) : "the original side is defined");
  for (const NodeId id : restricted)
    lines.push_back(
        fmt::format("{} at {} stays in its domain", before[id].op->name, before.describe(before[id].place)));
  if (exactness != Exactness::bits) lines.emplace_back("inputs are finite");
  for (const std::string& name : opaque_ops(problem)) lines.push_back(name + " is deterministic");
  for (const Graph* graph : {&before, &problem.after})
    lines.insert(lines.end(), graph->premises.begin(), graph->premises.end());
  std::set<std::string> seen;
  std::erase_if(lines, [&](const std::string& line) { return !seen.insert(line).second; });
  return lines;
}

std::string left_open(const Problem& problem, const std::string& obstacle, bool compared) {
  const std::set<std::string> opaque = opaque_ops(problem);
  if (!opaque.empty()) return fmt::format("{}; these ops are opaque: {}", obstacle, fmt::join(opaque, ", "));
  return compared ? obstacle + ", and no counterexample was found" : obstacle;
}

}  // namespace stridewise
