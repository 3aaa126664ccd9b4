#include <algorithm>

#include <fmt/format.h>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/refutation/findings.hpp>

namespace stridewise {
namespace {

std::vector<Origin> origins_of(const Graph& graph) {
  if (!graph.origins.empty()) return graph.origins;
  const auto tensor = [&](NodeId id) { return graph[id].name.empty() ? name_of(id) : graph[id].name; };
  std::vector<Origin> origins;
  for (std::size_t position = 0; position < graph.size(); ++position) {
    const NodeId id{position};
    const Node& node = graph[id];
    if (node.stored() != nullptr) continue;
    if (node.op == nullptr) {
      origins.push_back({node.name, "input", {}, {}, {node.name}, {id}});
      continue;
    }
    Origin& origin = origins.emplace_back(
        Origin{node.name.empty() ? fmt::format("{} at line {}", node.op->name, node.place.line) : node.name,
               node.op->name,
               attributes_of(node),
               {},
               {tensor(id)},
               {id}});
    for (const NodeId operand : node.operands) origin.inputs.push_back(tensor(operand));
  }
  return origins;
}

}  // namespace

std::string argument_text(const Argument& argument) {
  if (const auto* size = argument.as<Size>()) return to_string(*size);
  if (const auto* number = argument.as<Rational>()) return fmt::format("{:.8g}", number->get_d());
  if (const auto* word = argument.as<std::string>()) return *word;
  const auto* list = argument.as<Arguments>();
  if (list == nullptr) return argument.is_none() ? "None" : "_";
  std::vector<std::string> items(list->size());
  std::ranges::transform(*list, items.begin(), argument_text);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::vector<std::pair<std::string, std::string>> attributes_of(const Node& node) {
  std::vector<std::pair<std::string, std::string>> attributes;
  for (std::size_t which = 0; which < node.arguments.size(); ++which) {
    const Parameter& parameter = node.op->parameters[which];
    if (parameter.role == Parameter::Role::attribute && !node.arguments[which].is_none())
      attributes.emplace_back(parameter.name, argument_text(node.arguments[which]));
  }
  return attributes;
}

Site site_at(const Graph& graph, std::optional<NodeId> node) {
  std::vector<bool> varies;
  for (const Node& each : graph.nodes()) {
    varies.push_back(each.op == nullptr || std::ranges::any_of(each.operands, [&](NodeId id) {
                       return varies[static_cast<std::size_t>(id)];
                     }));
  }
  Site site{origins_of(graph)};
  for (const Origin& origin : site.origins) {
    if (node && !site.first && std::ranges::count(origin.results, node) > 0) site.first = site.differs.size();
    site.differs.push_back(false);
    // No one node holds a sequence of tensors.
    site.carries_input.push_back(origin.op.find("Sequence") != std::string::npos ||
                                 std::ranges::any_of(origin.results, [&](std::optional<NodeId> id) {
                                   return id && varies[static_cast<std::size_t>(*id)];
                                 }));
  }
  return site;
}

}  // namespace stridewise
