#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <stridewise/lowering/passes/groups.hpp>

namespace stridewise::lowering {
namespace {

/// The epilogue with one more step, if that may come next. A rule's name begins with the step that it is.
std::optional<Epilogue<NodeId>> extended(Epilogue<NodeId> epilogue, const Editor& editor, const Match& match,
                                         bool is_reshaped, Steps steps) {
  const std::string& rule = match.rule->name;
  if (epilogue.activation != Activation::none) return std::nullopt;
  for (const auto& [prefix, activation] : {std::pair{"relu", Activation::relu},
                                           {"gelu_erf", Activation::gelu_erf},
                                           {"gelu_tanh", Activation::gelu_tanh}}) {
    if (rule.starts_with(prefix)) epilogue.activation = activation;
  }
  if (epilogue.activation != Activation::none) return epilogue;
  if (is_reshaped || (steps != Steps::all && !rule.starts_with("bias"))) return std::nullopt;
  if (rule.starts_with("scale")) {
    const Number factor = scalar_value(editor.graph(), match.input("c")).value_or(0);
    if (!epilogue.empty() || !std::isnormal(static_cast<float>(factor)) ||
        !std::isnormal(static_cast<float>(1 / factor)))
      return std::nullopt;
    epilogue.scale = static_cast<double>(rule == "scale_by_quotient" ? 1 / factor : factor);
    return epilogue;
  }
  const Addend addend = rule.starts_with("bias") ? bias : residual;
  if (epilogue.addends[addend] || match.input("y") == match.input("x")) return std::nullopt;
  epilogue.addends[addend] = match.input("y");
  return epilogue;
}

}  // namespace

std::string steps_of(const Group& group) {
  std::vector<std::string_view> steps;
  if (group.epilogue.scale != 1) steps.emplace_back("scale");
  for (const Addend addend : all_addends) {
    if (group.epilogue.addends[addend]) steps.push_back(name_of(addend));
  }
  if (group.epilogue.activation != Activation::none) steps.push_back(name_of(group.epilogue.activation));
  return fmt::format("{}", fmt::join(steps, " and "));
}

std::vector<Group> find_groups(const Editor& editor, Steps steps, const PassOptions& options) {
  std::vector<Group> groups;
  std::map<NodeId, std::size_t> ending_in;
  // New nodes come after their consumers, so the order of positions will not do.
  std::vector<bool> seen(editor.graph().size());
  const std::function<void(NodeId)> visit = [&](NodeId id) {
    if (seen[position_of(id)] || editor.uses(id) == 0 || !editor.is_open(id)) return;
    seen[position_of(id)] = true;
    for (const NodeId operand : editor.operands(id)) visit(operand);
    if (form_of(editor[id]) == Form::product || editor[id].is("conv")) {
      ending_in[id] = groups.size();
      groups.push_back({{id}});
    }
    if (form_of(editor[id]) != Form::pointwise || groups.empty()) return;
    const auto take = [&](const Match& match) {
      const NodeId x = match.input("x");
      const bool is_reshaped =
          form_of(editor[x]) == Form::reshape && editor.is_open(x) && editor.uses(editor.operands(x)[0]) == 1;
      const auto found = ending_in.find(is_reshaped ? editor.operands(x)[0] : x);
      if (found == ending_in.end() || !match.owns(editor, x) || editor[x].shape.size() != editor[id].shape.size())
        return false;
      Group& group = groups[found->second];
      const std::optional<Epilogue<NodeId>> epilogue = extended(group.epilogue, editor, match, is_reshaped, steps);
      if (!epilogue) return false;
      group.epilogue = *epilogue;
      if (is_reshaped) group.nodes.push_back(x);
      std::ranges::remove_copy(match.covered, std::back_inserter(group.nodes), id);
      group.nodes.push_back(id);
      ending_in[id] = found->second;
      ending_in.erase(found);
      return true;
    };
    for (const RewriteRule& rule : built_in_rules(RuleSet::epilogues, editor[id].type)) {
      if (options.runs(rule.name()) && rule.match(editor, id, take)) return;
    }
  };
  for (std::size_t position = 0; position < seen.size(); ++position) visit(NodeId{position});
  return groups;
}

}  // namespace stridewise::lowering
