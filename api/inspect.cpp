#include <stridewise/algebra/facts.hpp>
#include <stridewise/api/inspect.hpp>
#include <stridewise/graph/formats/expression.hpp>
#include <stridewise/graph/formats/onnx.hpp>

namespace stridewise::api {
namespace {

/// Without a type and a shape where those are not known.
Json tensor_json(const std::string& name, const Node& node) {
  Json tensor{{"name", name}};
  if (onnx::is_token(node)) return tensor;
  tensor["type"] = info(node.type).name;
  tensor["shape"] = Json::array();
  for (const Size& extent : node.shape)
    tensor["shape"].push_back(extent.constant() ? Json(extent.constant_term()) : Json(to_string(extent)));
  return tensor;
}

Json constraints_of(const Graph& graph) {
  Json constraints = Json::array();
  for (const Requirement& requirement : graph.requirements) {
    Json constraint{{"node", graph.describe(requirement.place)}, {"otherwise", requirement.failure}};
    if (requirement.loops.empty() && !requirement.needs_values())
      constraint["condition"] = to_string(requirement.condition);
    constraints.push_back(std::move(constraint));
  }
  return constraints;
}

}  // namespace

Report inspect(const Json& request) {
  onnx::ReadOptions options{.defaults_are_constants = request.value("defaults_are_constants", false),
                            .trust_declared_shapes = request.value("trust_shapes", false)};
  for (const Json& text : request.value("assume", Json::array()))
    options.assumptions.push_back(parse_condition(text.get<std::string>()));
  Facts assumed;
  for (const std::string& symbol : symbols_of(all(options.assumptions))) assumed.declare(Size::symbol(symbol), 1);
  if (assumed.rules_out(all(options.assumptions))) throw Error("no sizes meet the assumptions");
  const onnx::ModelPointer model = onnx::load(request.at("model").get<std::string>());
  const Graph graph = onnx::to_graph(*model, options);
  for (const std::string& symbol : symbols_of(all(options.assumptions))) {
    if (!graph.sizes.contains(symbol))
      throw Error("an assumption names '" + symbol + "', which is in no input's shape");
  }

  Json report{{"file", graph.file}, {"opsets", model->opsets}, {"nodes", graph.origins.size()}, {"sizes", graph.sizes}};
  for (const char* list : {"inputs", "outputs", "values", "unsupported"}) report[list] = Json::array();
  for (const NodeId input : graph.inputs) report["inputs"].push_back(tensor_json(graph[input].name, graph[input]));
  for (std::size_t output = 0; output < graph.outputs.size(); ++output)
    report["outputs"].push_back(tensor_json(graph.output_names[output], graph[graph.outputs[output]]));
  for (const Origin& origin : graph.origins) {
    for (std::size_t output = 0; output < origin.results.size(); ++output) {
      if (!origin.results[output]) continue;
      report["values"].push_back(tensor_json(origin.outputs[output], graph[*origin.results[output]]));
      report["values"].back()["op"] = origin.op;
    }
  }
  report["constraints"] = constraints_of(graph);
  report["premises"] = graph.premises;
  for (const onnx::Unsupported& op : onnx::unsupported_ops(graph)) {
    Json nodes = Json::array();
    for (const Place place : op.places) nodes.push_back(graph.describe(place));
    report["unsupported"].push_back({{"op", op.op}, {"form", op.form}, {"nodes", std::move(nodes)}});
  }
  return {std::move(report)};
}

}  // namespace stridewise::api
