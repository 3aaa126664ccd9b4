// The passes on an ONNX model: they work on its graph, and only the ops whose nodes changed are written anew.
#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>
#include <stridewise/graph/formats/onnx.hpp>
#include <stridewise/lowering/passes/groups.hpp>
#include <stridewise/lowering/passes/onnx_writer.hpp>
#include <stridewise/lowering/passes/optimize.hpp>

namespace stridewise::lowering {
namespace {

using onnx::Body;
using onnx::Operation;

/// A round can free what the one before it had to leave, as a tensor of which only the shape was read.
constexpr int max_rounds = 4;
constexpr const char* group_domain = "stridewise";
constexpr Int first_ir_with_functions = 8;

bool is_op(const Operation& node, std::string_view op) { return node.domain.empty() && node.op == op; }

/// How often each name is read by a live node or is an output. An op of another domain may have effects, and stays.
std::unordered_map<std::string, int> count_readers(const Body& body, std::vector<bool>& live) {
  std::unordered_map<std::string, int> readers;
  for (const onnx::ValueInfo& output : body.outputs) ++readers[output.name];
  live.assign(body.nodes.size(), false);
  for (std::size_t position = body.nodes.size(); position-- > 0;) {
    const Operation& node = body.nodes[position];
    live[position] = !node.domain.empty() || std::ranges::any_of(node.outputs, [&](const std::string& name) {
      return !name.empty() && readers.contains(name);
    });
    if (!live[position]) continue;
    for (const std::string& name : onnx::names_read(node)) ++readers[name];
  }
  return readers;
}

void keep_nodes(Body& body, const std::vector<bool>& kept) {
  std::vector<Operation> nodes;
  for (std::size_t position = 0; position < kept.size(); ++position) {
    if (kept[position]) nodes.push_back(std::move(body.nodes[position]));
  }
  body.nodes = std::move(nodes);
}

void remove_unused(onnx::Model& model) {
  Body& body = model.graph;
  std::vector<bool> live;
  std::unordered_map<std::string, int> used = count_readers(body, live);
  keep_nodes(body, live);
  if (model.ir_version < 4) {
    std::erase_if(body.inputs, [&](const onnx::ValueInfo& input) {
      return !used.contains(input.name) && std::ranges::count(body.initializers, input.name, &onnx::Constant::name) > 0;
    });
  }
  for (const onnx::ValueInfo& input : body.inputs) used.emplace(input.name, 0);
  std::erase_if(body.initializers, [&](const onnx::Constant& initializer) { return !used.contains(initializer.name); });
  std::erase_if(body.value_info, [&](const onnx::ValueInfo& value) { return !used.contains(value.name); });
}

/// Nodes read the operand of each that `gives_operand` in place of its result. A body that reads the result keeps it.
void bypass(Body& body, const std::function<bool(std::size_t)>& gives_operand) {
  std::unordered_map<std::string, std::string> aliases;
  for (std::size_t position = 0; position < body.nodes.size(); ++position) {
    Operation& node = body.nodes[position];
    for (std::string& input : node.inputs) {
      if (const auto found = aliases.find(input); found != aliases.end()) input = found->second;
    }
    if (gives_operand(position)) aliases[node.outputs[0]] = node.inputs[0];
  }
}

/// Where an Identity is left to name an output, the node that makes its operand takes that name instead.
void absorb_identities(Body& body, Changes& changes) {
  // A body may read the old name, or have the new one for a value of its own. So only nodes after the last are renamed.
  const auto has_body = [](const Operation& node) {
    return std::ranges::any_of(node.attributes, &onnx::Attribute::as<onnx::BodyPointer>);
  };
  const auto last_body = std::find_if(body.nodes.rbegin(), body.nodes.rend(), has_body);
  std::vector<bool> kept(body.nodes.size(), true);
  std::unordered_map<std::string, std::string*> made;
  for (std::size_t position = body.nodes.rend() - last_body; position < body.nodes.size(); ++position) {
    Operation& node = body.nodes[position];
    for (std::string& name : node.outputs) made[name] = &name;
    if (!is_op(node, "Identity") || node.inputs.size() != 1 || node.outputs.size() != 1) continue;
    const std::string old = node.inputs[0];
    if (!made.contains(old) || std::ranges::count(body.outputs, old, &onnx::ValueInfo::name) > 0) continue;
    made[node.outputs[0]] = &(*made[old] = node.outputs[0]);
    for (Operation& reader : body.nodes) std::ranges::replace(reader.inputs, old, node.outputs[0]);
    changes.rewrites.push_back({onnx::label_of(node), "no-ops"});
    kept[position] = false;
  }
  keep_nodes(body, kept);
}

/// A runtime takes 0 for any size, so only an assumption rules that out.
bool may_be_empty(const Graph& graph) {
  Facts facts;
  for (const std::string& symbol : graph.sizes) facts.declare(Size::symbol(symbol), 0);
  for (const Condition& assumption : graph.assumptions) facts.assume(assumption);
  return !std::ranges::all_of(graph.sizes,
                              [&](const std::string& symbol) { return facts.proves(ge(Size::symbol(symbol), 1)); });
}

/// One reading of the model, whose nodes are in topological order.
class Round {
 public:
  Round(onnx::Model& model, const PassOptions& options, Changes& changes)
      : model_(model), body_(model.graph), options_(options), changes_(changes) {
    Graph graph = onnx::to_graph(model, {.assumptions = options.assumptions});
    graph.assumptions = options.assumptions;
    for (std::size_t position = 0; position < graph.size(); ++position) {
      if (const std::string& name = graph[NodeId{position}].name; !name.empty()) nodes_.emplace(name, NodeId{position});
    }
    for (const Origin& origin : graph.origins) {
      for (std::size_t output = 0; output < origin.outputs.size(); ++output) {
        if (const std::optional<NodeId> result = origin.results[output])
          nodes_.emplace(origin.outputs[output], *result);
      }
    }
    if (options.runs("no-ops")) drop_no_ops();
    constant_shapes_.resize(body_.nodes.size());
    if (options.runs("shapes")) find_constant_shapes(graph);
    editor_.emplace(std::move(graph));
    start_editor();
  }

  /// Whether the model has changed, and so this round is of no more use.
  bool rewrite() {
    OnnxWriter writer(*editor_, model_);
    const bool refuses_einsum = may_be_empty(editor_->graph());
    editor_->can_write = [&](NodeId id) {
      if (!writer.can_write(id)) return false;
      if (!refuses_einsum || !writer.is_einsum(id)) return true;
      const Note note{label_of(editor_->graph(), id),
                      "an Einsum would crash ONNX Runtime where a size is 0; --assume can rule that out"};
      if (std::ranges::count(changes_.held, note) == 0) changes_.held.push_back(note);
      return false;
    };
    simplify(*editor_, options_, changes_);
    editor_->can_write = nullptr;

    std::vector<Operation> nodes;
    std::set<std::size_t> aliases;
    for (std::size_t position = 0; position < body_.nodes.size(); ++position) {
      const Operation& node = body_.nodes[position];
      if (!live_[position]) continue;
      const std::optional<NodeId> result = is_open_[position] ? node_of(node.outputs[0]) : std::nullopt;
      const bool becomes_gemm = result && options_.runs("groups") && node.op == "Add" &&
                                editor_->resolve(*result) == *result && writer.is_gemm(*result);
      if (becomes_gemm) changes_.rewrites.push_back({onnx::label_of(node), "groups"});
      if (becomes_gemm ||
          (result && std::ranges::any_of(steps_[position], [&](NodeId id) { return editor_->resolve(id) != id; }))) {
        writer.rewrite(node, *result, nodes);
        if (nodes.back().op == "Identity") aliases.insert(nodes.size() - 1);
        continue;
      }
      nodes.push_back(node);
      if (const auto& shape = constant_shapes_[position]) {
        nodes.back().inputs.push_back(writer.integers(*shape));
        nodes.back().attributes.clear();
      }
    }
    body_.nodes = std::move(nodes);
    bypass(body_, [&](std::size_t position) { return aliases.contains(position); });
    remove_unused(model_);
    if (options_.runs("no-ops")) absorb_identities(body_, changes_);
    remove_unused(model_);
    return changes_.rewrites.size() > first_rewrite_ || std::ranges::count(live_, false) > 0;
  }

  /// A group becomes one call of a function of the model, whose body is the ops that it had.
  void group() {
    std::vector<bool> kept(body_.nodes.size(), true);
    for (const Group& group : find_groups(*editor_, Steps::bias_and_activation, options_)) {
      std::set<std::size_t> positions;
      for (const NodeId id : group.nodes) positions.insert(static_cast<std::size_t>((*editor_)[id].place.line - 1));
      if (group.epilogue.empty()) continue;
      Note note{onnx::label_of(body_.nodes[*positions.begin()]), steps_of(group)};
      if (positions.size() == 1) changes_.groups.push_back(note);
      if (positions.size() == 1 || model_.ir_version < 4 || !is_closed_off(positions)) continue;
      changes_.groups.push_back(std::move(note));
      body_.nodes[*positions.rbegin()] = call_of(positions, group.epilogue);
      for (const std::size_t position : positions) kept[position] = position == *positions.rbegin();
    }
    keep_nodes(body_, kept);
    remove_unused(model_);
  }

 private:
  [[nodiscard]] std::optional<NodeId> node_of(const std::string& name) const {
    const auto found = nodes_.find(name);
    return found == nodes_.end() ? std::nullopt : std::optional(found->second);
  }

  void drop_no_ops() {
    bypass(body_, [&](std::size_t position) {
      const Operation& node = body_.nodes[position];
      if (!node.domain.empty() || node.outputs.size() != 1 || node.inputs.empty()) return false;
      const bool is_idle = node_of(node.outputs[0]) && node_of(node.outputs[0]) == node_of(node.inputs[0]);
      if (is_idle) idle_.push_back(position);
      return is_idle;
    });
  }

  /// Such a Reshape loses its second input here, so that what computed it counts as dead, and gets the new one later.
  void find_constant_shapes(const Graph& graph) {
    std::set<std::string_view> constants;
    for (const onnx::Constant& initializer : body_.initializers) constants.insert(initializer.name);
    for (std::size_t position = 0; position < body_.nodes.size(); ++position) {
      Operation& node = body_.nodes[position];
      if (is_op(node, "Constant")) constants.insert(node.outputs.begin(), node.outputs.end());
      if (!is_op(node, "Reshape") || node.inputs.size() != 2 || node.outputs.empty() ||
          constants.contains(node.inputs[1]))
        continue;
      const std::optional<NodeId> from = node_of(node.inputs[0]);
      const std::optional<NodeId> to = node_of(node.outputs[0]);
      if (!from || !to || !graph[*to].is("reshape") || graph[*to].operands[0] != from) continue;
      constant_shapes_[position] = constant_shape(graph[*from].shape, graph[*to].shape);
      if (!constant_shapes_[position]) continue;
      node.inputs.pop_back();
      changes_.rewrites.push_back({onnx::label_of(node), "shapes"});
    }
  }

  void start_editor() {
    const Graph& graph = editor_->graph();
    readers_ = count_readers(body_, live_);
    for (const std::size_t position : idle_) {
      if (!live_[position]) changes_.rewrites.push_back({onnx::label_of(body_.nodes[position]), "no-ops"});
    }
    steps_.resize(body_.nodes.size());
    for (std::size_t position = 0; position < graph.size(); ++position) {
      const Node& node = graph[NodeId{position}];
      if (!node.operands.empty() && graph.origin_at(node.place) != nullptr)
        steps_[node.place.line - 1].push_back(NodeId{position});
    }
    OnnxWriter writer(*editor_, model_);
    std::vector<bool> open(graph.size());
    std::vector<NodeId> roots = graph.outputs;
    for (std::size_t position = 0; position < body_.nodes.size(); ++position) {
      const Operation& node = body_.nodes[position];
      const std::vector<NodeId>& steps = steps_[position];
      // An op of several nodes is written anew when one of them is replaced, and a constant when a new node reads it.
      const auto is_writable = [&](NodeId id) {
        return !graph[id].is("opaque") && (steps.size() == 1 || writer.can_write(id)) &&
               std::ranges::all_of(graph[id].operands, [&](NodeId operand) {
                 return !editor_->is_step(operand) || writer.can_write(operand);
               });
      };
      is_open_.push_back(live_[position] && is_rewritable(node) && !steps.empty() &&
                         node_of(node.outputs[0]) == steps.back() && std::ranges::all_of(steps, is_writable));
      for (const NodeId id : steps) open[position_of(id)] = is_open_.back();
      if (is_open_.back() || !live_[position]) continue;
      for (const std::string& name : onnx::names_read(node)) {
        if (const std::optional<NodeId> id = node_of(name)) roots.push_back(*id);
      }
    }
    editor_->start(open, roots);
  }

  /// Whether only the last of these ops gives a value that is read elsewhere.
  [[nodiscard]] bool is_closed_off(const std::set<std::size_t>& positions) const {
    std::unordered_map<std::string, int> within;
    for (const std::size_t position : positions) {
      for (const std::string& name : body_.nodes[position].inputs) ++within[name];
    }
    return std::all_of(positions.begin(), std::prev(positions.end()), [&](std::size_t position) {
      const std::string& name = body_.nodes[position].outputs[0];
      return within[name] == readers_.at(name);
    });
  }

  Operation call_of(const std::set<std::size_t>& positions, const Epilogue<NodeId>& epilogue) {
    const Operation& last = body_.nodes[*positions.rbegin()];
    Operation call{.outputs = last.outputs, .domain = group_domain, .name = body_.nodes[*positions.begin()].name};
    onnx::LocalFunction function{.domain = group_domain, .opsets = {{"", model_.opsets.at("")}}};
    std::map<std::string, std::string> local{{"", ""}};
    for (const std::size_t position : positions) {
      Operation& node = function.body.nodes.emplace_back(body_.nodes[position]);
      node.name.clear();
      for (std::string& input : node.inputs) {
        if (local.emplace(input, fmt::format("input{}", call.inputs.size())).second) {
          call.inputs.push_back(input);
          function.body.inputs.push_back({local[input]});
        }
        input = local[input];
      }
      node.outputs[0] = local[node.outputs[0]] = fmt::format("value{}", function.body.nodes.size());
    }
    function.body.outputs.push_back({function.body.nodes.back().outputs[0]});

    std::string& name = functions_[onnx::to_bytes({.graph = function.body})];
    if (name.empty()) {
      constexpr std::array activations{"", "Relu", "Gelu", "TanhGelu"};
      const std::string wish = fmt::format("MatMul{}{}", epilogue.addends[bias] ? "Bias" : "",
                                           activations.at(static_cast<std::size_t>(epilogue.activation)));
      const auto is_taken = [&] {
        return std::ranges::any_of(model_.functions,
                                   [&](const onnx::LocalFunction& other) { return other.body.name == name; });
      };
      name = wish;
      for (int number = 2; is_taken(); ++number) name = fmt::format("{}{}", wish, number);
      function.body.name = name;
      model_.functions.push_back(std::move(function));
      model_.opsets.emplace(group_domain, 1);
      model_.ir_version = std::max(model_.ir_version, first_ir_with_functions);
    }
    call.op = name;
    return call;
  }

  onnx::Model& model_;
  Body& body_;
  const PassOptions& options_;
  Changes& changes_;
  std::size_t first_rewrite_ = changes_.rewrites.size();
  std::unordered_map<std::string, NodeId> nodes_;
  std::unordered_map<std::string, int> readers_;
  std::vector<std::size_t> idle_;
  /// These four are by op.
  std::vector<bool> live_;
  std::vector<bool> is_open_;
  std::vector<std::vector<NodeId>> steps_;
  std::vector<std::optional<std::vector<Int>>> constant_shapes_;
  std::optional<Editor> editor_;
  /// The name of each function, by the bytes of its body.
  std::map<std::string, std::string> functions_;
};

}  // namespace

onnx::Model optimized(onnx::Model model, const PassOptions& options, Changes* changes) {
  Changes unwanted;
  if (changes == nullptr) changes = &unwanted;
  std::vector<Operation> sorted;
  for (const std::size_t position : onnx::topological_order(model.graph))
    sorted.push_back(std::move(model.graph.nodes[position]));
  model.graph.nodes = std::move(sorted);

  PassOptions now = options;
  for (int count = 1;; ++count) {
    if (count > max_rounds) now.skipped.insert({"no-ops", "shapes"});
    Round round(model, now, *changes);
    changes->held.clear();
    if (count <= max_rounds && round.rewrite()) {
      // A second round of a user's rules might undo the first.
      now.rules.clear();
      continue;
    }
    if (options.runs("groups")) round.group();
    return model;
  }
}

}  // namespace stridewise::lowering
