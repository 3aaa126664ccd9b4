// From a Model to a Graph: the walk through nodes, functions and branches.
#include <algorithm>

#include <fmt/format.h>
#include <stridewise/graph/formats/onnx.hpp>
#include <stridewise/graph/formats/onnx/decode.hpp>
#include <stridewise/graph/formats/onnx/identity.hpp>
#include <stridewise/graph/formats/onnx/inputs.hpp>
#include <stridewise/graph/formats/onnx/loading.hpp>
#include <stridewise/graph/formats/onnx/step.hpp>

namespace stridewise::onnx {
namespace {

/// Ops of older opsets broadcast in another way, and those of newer ones may have changed.
constexpr Int oldest_opset = 7;
constexpr Int newest_opset = 29;

const std::unordered_map<std::string_view, Values (*)(Step&)>& translations() {
  static const auto table = [] {
    std::unordered_map<std::string_view, Values (*)(Step&)> by_name;
    for (const auto family :
         {opaque_translations, attention_translations, resize_translations, index_translations, norm_translations,
          pointwise_translations, product_translations, quantisation_translations, reduction_translations,
          shape_translations, source_translations, window_translations}) {
      for (const Translation& translation : family()) by_name.emplace(translation.op, translation.translate);
    }
    return by_name;
  }();
  return table;
}

struct Scope {
  [[nodiscard]] Value find(const std::string& name) const {
    if (name.empty()) return {};
    for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
      if (const auto found = scope->values.find(name); found != scope->values.end()) return found->second;
    }
    throw Error(fmt::format("'{}' is no input, initializer or result of a node", name));
  }

  const Body& body;
  const Opsets& opsets;
  /// Of a branch: the graph around it.
  const Scope* outer = nullptr;
  int depth = 0;
  std::unordered_map<std::string_view, Value> values;
};

/// The body with the caller's attributes in place of references to them.
Body instantiated(Body body, const std::vector<Attribute>& given) {
  for (Operation& node : body.nodes) {
    std::vector<Attribute> attributes;
    for (Attribute& attribute : node.attributes) {
      if (!attribute.reference.empty()) {
        const auto found = std::ranges::find(given, attribute.reference, &Attribute::name);
        if (found != given.end()) attributes.push_back({attribute.name, found->value});
      } else if (const auto* inner = attribute.as<BodyPointer>()) {
        attributes.push_back({attribute.name, std::make_shared<const Body>(instantiated(**inner, given))});
      } else {
        attributes.push_back(std::move(attribute));
      }
    }
    node.attributes = std::move(attributes);
  }
  return body;
}

/// Why a node is not modelled, by the number of its visit.
using Refusals = std::map<std::size_t, std::string>;

/// A node was refused after its translation had added to the facts, and shapes may have been simplified by those.
struct ReadAgain {};

class Reader {
 public:
  Reader(const Model& model, const ReadOptions& options, Refusals& refusals)
      : model_(model), options_(options), refusals_(refusals) {}

  Graph read() {
    Graph& graph = builder_.graph;
    const Body& body = model_.graph;
    graph.name = body.name;
    graph.file = model_.file;
    builder_.erf_as_tanh = options_.erf_as_tanh;
    builder_.original = options_.original;
    for (const Operation& node : body.nodes) {
      graph.origins.push_back({label_of(node), node.op, {}, node.inputs, node.outputs});
      for (const Attribute& attribute : node.attributes)
        graph.origins.back().attributes.emplace_back(attribute.name, value_text(attribute));
    }
    Scope scope{body, model_.opsets};
    add_inputs(scope);
    const Values outputs = run(scope);
    for (const ValueInfo& output : body.outputs) {
      if (outputs[graph.outputs.size()]->sequence)
        throw Undecided(fmt::format("the output '{}' is a sequence", output.name));
      graph.outputs.push_back(builder_.node(outputs[graph.outputs.size()]));
      graph.output_names.push_back(output.name);
    }
    for (Origin& origin : graph.origins) {
      for (const std::string& name : origin.outputs)
        origin.results.push_back(name.empty() ? std::nullopt : scope.find(name)->node);
    }
    builder_.restate_shapes();
    return std::move(graph);
  }

 private:
  void add_inputs(Scope& scope) {
    std::unordered_map<std::string_view, StoredPointer> initializers;
    for (const Constant& initializer : scope.body.initializers) initializers[initializer.name] = initializer.data;
    std::vector<const ValueInfo*> inputs;
    for (const ValueInfo& input : scope.body.inputs) {
      if (!initializers.contains(input.name) || (model_.ir_version >= 4 && !options_.defaults_are_constants))
        inputs.push_back(&input);
    }
    dimensions_.emplace(inputs, options_.fixed);
    for (const ValueInfo* input : inputs) {
      if (!input->type)
        throw Undecided(fmt::format("the input '{}' is no tensor of a type that is modelled", input->name));
      const StoredPointer data = initializers.contains(input->name) ? initializers[input->name] : nullptr;
      if (data && data->type != *input->type)
        throw Error(fmt::format("the input '{}' has a default of another type", input->name));
      const Sizes shape =
          data && !input->shape ? Sizes(data->shape.begin(), data->shape.end()) : dimensions_->of_input(*input);
      scope.values[input->name] = builder_.input(input->name, *input->type, shape);
      if (data) builder_.graph.defaults[input->name] = data;
    }
    for (const Condition& assumption : options_.assumptions)
      builder_.facts.assume(substitute(assumption, {options_.fixed.begin(), options_.fixed.end()}));
  }

  /// The inputs are in the scope already. Gives the outputs.
  Values run(Scope& scope) {
    if (scope.depth > max_call_depth) throw Error("functions call each other too deeply, or in a cycle");
    std::set<std::string_view> seen;
    for (const Constant& initializer : scope.body.initializers) {
      if (initializer.name.empty()) throw Error("an initializer has no name");
      if (!seen.insert(initializer.name).second)
        throw Error(fmt::format("two initializers are named '{}'", initializer.name));
      if (scope.values.contains(initializer.name)) continue;
      const Operation source{.op = "Constant", .outputs = {initializer.name}, .attributes = {{"value", initializer}}};
      define(scope, initializer.name,
             initializer.data ? builder_.stored(initializer.data) : translate(source, scope)[0]);
    }
    for (const std::size_t position : topological_order(scope.body)) {
      const Operation& node = scope.body.nodes[position];
      if (scope.depth == 0) builder_.place = {static_cast<int>(position) + 1};
      try {
        const std::size_t checked = builder_.graph.requirements.size();
        const Values results = translate(node, scope);
        if (options_.must_be_defined && builder_.graph.requirements.size() > checked)
          builder_.graph.check_requirements();
        for (std::size_t output = 0; output < node.outputs.size(); ++output) {
          if (!node.outputs[output].empty()) define(scope, node.outputs[output], results[output]);
        }
      } catch (const Error& error) {
        if (scope.depth > 1) throw;
        throw Error(fmt::format("node '{}' ({}): {}", label_of(node), node.op, error.what()));
      }
    }
    if (scope.depth == 0 || scope.outer != nullptr)
      check_declarations(builder_, scope.body, scope.values, scope.depth == 0);
    Values outputs;
    for (const ValueInfo& output : scope.body.outputs) {
      if (output.name.empty()) throw Error("an output has no name");
      outputs.push_back(scope.find(output.name));
    }
    return outputs;
  }

  void define(Scope& scope, const std::string& name, const Value& value) {
    if (!scope.values.emplace(name, value).second) throw Error(fmt::format("'{}' is defined twice", name));
    if (scope.depth > 0 || !value->name.empty()) return;
    value->name = name;
    if (value->node) builder_.graph.rename(*value->node, name);
  }

  Values translate(const Operation& node, const Scope& scope) {
    const std::size_t visit = visits_++;
    if (visit > max_graph_nodes) throw Error(fmt::format("more than the limit of {} nodes", max_graph_nodes));
    Values operands;
    for (const std::string& name : names_read(node)) operands.push_back(scope.find(name));
    const auto entry = translations().find(node.domain.empty() ? node.op : node.domain + "." + node.op);
    const bool is_known = entry != translations().end() && node.overload.empty();
    const auto function =
        is_known ? model_.functions.end() : std::ranges::find_if(model_.functions, [&](const LocalFunction& local) {
          return local.body.name == node.op && local.domain == node.domain && local.overload == node.overload;
        });
    if (!scope.opsets.contains(node.domain))
      throw Error(fmt::format("no opset of the domain '{}' is imported", node.domain));
    if (function != model_.functions.end()) return call(*function, node, operands, scope);

    Step step(builder_, node, scope.opsets.at(node.domain), std::move(operands));
    std::string remark = " of which only the shape is modelled";
    step.identity = [&](std::size_t output) { return identity(step, scope, output) + remark; };
    if (std::optional<Values> taken = node.op == "If" && node.domain.empty() ? branch(step, scope) : std::nullopt)
      return *taken;

    const bool follows =
        std::ranges::any_of(step.operands, [](const Value& value) { return value && value->is_token; });
    const bool in_range =
        node.domain.empty() ? oldest_opset <= step.opset && step.opset <= newest_opset : step.opset == 1;
    if (in_range) check_signature(step);
    if (is_known && in_range && (!follows || node.op == "Identity") && !refusals_.contains(visit)) {
      if (std::optional<Values> results = modelled(step, entry->second, visit)) return *std::move(results);
    }
    remark = !is_known   ? ""
             : !in_range ? " in that opset"
             : follows   ? std::string(follower_mark)
                         : " with " + refusals_[visit];
    return unknown(step, scope, remark);
  }

  std::optional<Values> modelled(Step& step, Values (*translation)(Step&), std::size_t visit) {
    const std::size_t requirements = builder_.graph.requirements.size();
    const int revision = builder_.facts.revision();
    std::optional<Values> results;
    try {
      results = translation(step);
      results->resize(std::max(results->size(), step.node.outputs.size()));
      for (std::size_t output = 0; output < results->size(); ++output) {
        if (step.wants(output) && !(*results)[output]) Step::refuse(fmt::format("output {}", output + 1));
      }
      step.check_all_asked();
    } catch (const Undecided& refusal) {
      refusals_[visit] = refusal.what();
    } catch (const Overflow&) {
      refusals_[visit] = "numbers past 64 bits";
    }
    builder_.kernel.clear();
    builder_.graph.kernel.clear();
    if (!refusals_.contains(visit)) return results;
    if (builder_.facts.revision() != revision) throw ReadAgain();
    builder_.graph.requirements.resize(requirements);
    return std::nullopt;
  }

  std::string identity(const Step& step, const Scope& scope, std::size_t output) {
    const bool training =
        step.node.op != "Dropout" || step.opset < oldest_opset || (step.input_count() > 2 && step.operands[2]);
    std::string name = identity_of(step.node, scope.opsets, model_, training);
    for (std::size_t position = 0; position < step.operands.size(); ++position) {
      const Value& operand = step.operands[position];
      if (!operand) name += fmt::format(" [{}: absent]", position);
      if (operand && operand->sequence) name += fmt::format(" [{}: {} tensors]", position, operand->sequence->size());
    }
    return fmt::format("{} result {}", name, output);
  }

  Values unknown(Step& step, const Scope& scope, std::string& remark) {
    const std::string cause = remark;
    Values results(step.node.outputs.size());
    for (std::size_t output = 0; output < results.size(); ++output) {
      if (!step.wants(output)) continue;
      const ValueInfo* declared =
          options_.trust_declared_shapes ? declaration(scope.body, step.node.outputs[output]) : nullptr;
      remark = declared != nullptr ? cause : std::string(token_mark) + cause;
      results[output] = declared != nullptr ? step.opaque(output, *declared->type, *dimensions_->declared(*declared))
                                            : step.opaque(output, DType::f32, {});
      results[output]->is_token = declared == nullptr;
      if (declared != nullptr)
        builder_.add_premise(fmt::format("the results of {} have the types and shapes that the file declares",
                                         qualified_name(step.node)));
    }
    return results;
  }

  [[nodiscard]] const ValueInfo* declaration(const Body& body, const std::string& name) const {
    for (const std::vector<ValueInfo>* list : {&body.outputs, &body.value_info}) {
      const auto found = std::ranges::find(*list, name, &ValueInfo::name);
      if (found != list->end() && found->type && dimensions_->declared(*found)) return &*found;
    }
    return nullptr;
  }

  Values call(const LocalFunction& function, const Operation& node, const Values& operands, const Scope& caller) {
    if (node.inputs.size() > function.body.inputs.size() || node.outputs.size() > function.body.outputs.size())
      throw Error("the call has more inputs or outputs than the function");
    std::vector<Attribute> given = node.attributes;
    given.insert(given.end(), function.defaults.begin(), function.defaults.end());
    const Body body = instantiated(function.body, given);
    // Where both import a domain, its ops must mean the same in both. ONNX Runtime goes by the model's.
    Opsets opsets = model_.opsets;
    opsets.insert(function.opsets.begin(), function.opsets.end());
    if (node.domain.empty() || node.domain == "com.microsoft")
      builder_.add_premise(
          fmt::format("the runtime's own {}, if it has one, is the model's function", qualified_name(node)));
    Scope scope{body, opsets, nullptr, caller.depth + 1};
    for (std::size_t position = 0; position < body.inputs.size(); ++position)
      scope.values[body.inputs[position].name] = position < node.inputs.size() ? operands[position] : Value();
    return complete(run(scope), node);
  }

  /// The results of an If whose condition the facts decide.
  std::optional<Values> branch(Step& step, const Scope& outer) {
    const std::optional<Sizes> flags = step.input(0).items();
    if (!flags || flags->size() != 1 || step.input(0).type() != DType::boolean || step.node.attributes.size() != 2)
      return std::nullopt;
    const bool taken = builder_.facts.shows(ne(flags->front(), 0));
    if (!taken && !builder_.facts.shows(eq(flags->front(), 0))) return std::nullopt;
    const auto found = std::ranges::find(step.node.attributes, taken ? "then_branch" : "else_branch", &Attribute::name);
    if (found == step.node.attributes.end() || found->as<BodyPointer>() == nullptr) throw Error("a branch is missing");
    Scope scope{**found->as<BodyPointer>(), outer.opsets, &outer, outer.depth + 1};
    return complete(run(scope), step.node);
  }

  static Values complete(Values results, const Operation& node) {
    for (std::size_t output = 0; output < node.outputs.size(); ++output) {
      if (!node.outputs[output].empty() && (output >= results.size() || !results[output]))
        throw Error(fmt::format("its body does not give '{}'", node.outputs[output]));
    }
    return results;
  }

  const Model& model_;
  const ReadOptions& options_;
  Refusals& refusals_;
  Builder builder_;
  std::optional<Dimensions> dimensions_;
  std::size_t visits_ = 0;
};

}  // namespace

Graph to_graph(const Model& model, const ReadOptions& options) {
  const std::string prefix = model.file.empty() ? "" : model.file + ": ";
  for (Refusals refusals;;) {
    try {
      return Reader(model, options, refusals).read();
    } catch (const ReadAgain&) {
      continue;
    } catch (const Error& error) {
      throw Error(prefix + error.what());
    } catch (const Undecided& open) {
      throw Undecided(prefix + open.what());
    }
  }
}

std::vector<std::string> modelled_ops() {
  std::vector<std::string> ops{"If"};
  for (const auto& [op, translation] : translations()) {
    if (std::ranges::count(opaque_translations(), op, &Translation::op) == 0) ops.emplace_back(op);
  }
  std::ranges::sort(ops);
  return ops;
}

bool is_token(const Node& node) {
  return node.is("opaque") && node.arguments[0].as<std::string>()->find(token_mark) != std::string::npos;
}

std::vector<Unsupported> unsupported_ops(const Graph& graph) {
  std::vector<Unsupported> found;
  for (const Node& node : graph.nodes()) {
    const std::string* name = node.is("opaque") ? node.arguments[0].as<std::string>() : nullptr;
    if (name == nullptr || name->ends_with(follower_mark)) continue;
    // What follows the number of the result, and the mark of a token, is the remark.
    std::string_view remark = *name;
    remark.remove_prefix(std::min(remark.find(" result "), remark.size()));
    remark.remove_prefix(std::min(remark.find(' ', std::string_view(" result ").size()), remark.size()));
    if (remark.starts_with(token_mark)) remark.remove_prefix(token_mark.size());
    const Unsupported op{name->substr(0, name->find(' ')), std::string(remark.substr(remark.empty() ? 0 : 1))};
    auto entry = std::ranges::find_if(
        found, [&](const Unsupported& other) { return other.op == op.op && other.form == op.form; });
    if (entry == found.end()) entry = found.insert(entry, op);
    if (entry->places.empty() || entry->places.back().line != node.place.line) entry->places.push_back(node.place);
  }
  return found;
}

}  // namespace stridewise::onnx
