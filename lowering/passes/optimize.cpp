#include <algorithm>

#include <stridewise/graph/ops/op.hpp>
#include <stridewise/lowering/passes/groups.hpp>
#include <stridewise/lowering/passes/optimize.hpp>

namespace stridewise::lowering {

std::string optimized_text(Graph graph, const PassOptions& options, Changes* changes) {
  Changes unwanted;
  if (changes == nullptr) changes = &unwanted;
  Graph made;
  made.name = graph.name;
  made.sizes = graph.sizes;
  made.integers = graph.integers;
  made.assumptions = graph.assumptions;
  while (made.variable_count() < graph.variable_count()) made.new_variable();
  const std::size_t original_size = graph.size();
  graph.assumptions.insert(graph.assumptions.end(), options.assumptions.begin(), options.assumptions.end());
  Editor editor(std::move(graph));
  editor.start();
  simplify(editor, options, *changes);

  std::set<NodeId> inlined;
  for (const Group& group :
       options.runs("groups") ? find_groups(editor, Steps::bias_and_activation, options) : std::vector<Group>()) {
    if (group.epilogue.empty() || editor[group.nodes[0]].is("conv")) continue;
    changes->groups.push_back({label_of(editor.graph(), group.nodes.back()), steps_of(group)});
    std::ranges::copy_if(group.nodes.begin(), group.nodes.end() - 1, std::inserter(inlined, inlined.end()),
                         [&](NodeId id) { return editor.uses(id) == 1; });
  }

  std::vector<std::optional<NodeId>> copies(editor.graph().size());
  const std::function<NodeId(NodeId)> copy = [&](NodeId id) {
    std::optional<NodeId>& known = copies[position_of(id)];
    if (known) return *known;
    const Node& node = editor[id];
    if (node.op == nullptr) return known.emplace(made.add_input(node.name, node.type, node.shape));
    Arguments arguments = map_leaves(editor.arguments(id), [&](const Argument& leaf) {
      return leaf.as<NodeId>() != nullptr ? Argument(copy(*leaf.as<NodeId>())) : leaf;
    });
    // The printer gives no statement to a node that is not always reached. This graph is only printed.
    made.reached = !node.nested && !inlined.contains(id);
    known = made.add(node.op->name, std::move(arguments));
    made.restate_shape(*known, node.shape);
    return *known;
  };
  for (const NodeId input : editor.graph().inputs) copy(input);
  for (std::size_t position = 0; position < original_size; ++position) {
    const NodeId id = editor.resolve(NodeId{position});
    if (editor.uses(id) == 0) continue;
    const NodeId copied = copy(id);
    if (made[copied].name.empty()) made.rename(copied, editor[NodeId{position}].name);
  }
  for (const NodeId output : editor.graph().outputs) made.outputs.push_back(copy(editor.resolve(output)));
  return print_graph(made);
}

std::vector<PassInfo> passes() {
  const auto names = [](RuleSet set) {
    std::vector<std::string> found;
    for (const RewriteRule& rule : built_in_rules(set)) found.push_back(rule.name());
    return found;
  };
  return {
      {"no-ops", "Drops ONNX ops that give their operand back"},
      {"shapes", "Gives a Reshape a constant in place of a computed shape"},
      {"identities", "Drops arithmetic that changes nothing", names(RuleSet::identities)},
      {"chains", "Shortens chains of reshapes and transposes"},
      {"weights", "Stores a weight in the order in which it is read"},
      {"permutes", "Folds a swap of the last two axes into its product", names(RuleSet::permutes)},
      {"layouts", "Lets a product read and write any other order of axes"},
      {"groups", "Groups a product with its bias and its activation", names(RuleSet::epilogues)},
  };
}

}  // namespace stridewise::lowering
