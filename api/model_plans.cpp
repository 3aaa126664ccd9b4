#include <algorithm>
#include <cmath>
#include <random>

#include <fmt/format.h>
#include <stridewise/api/counterexample.hpp>
#include <stridewise/api/graph_file.hpp>
#include <stridewise/api/model_plans.hpp>
#include <stridewise/api/outputs.hpp>
#include <stridewise/api/plans.hpp>
#include <stridewise/graph/formats/npy.hpp>
#include <stridewise/graph/formats/onnx.hpp>
#include <stridewise/graph/formats/output.hpp>
#include <stridewise/graph/formats/sw.hpp>
#include <stridewise/lowering/model/model_run.hpp>
#include <stridewise/verifier/replay.hpp>

namespace stridewise::api {
namespace {

using lowering::ModelPlan;

/// Of all the elements that are drawn at random.
constexpr Int max_drawn_elements = Int{1} << 28;

/// Of any tensor of a model that is run. A broadcast takes no memory, but a sum over it takes time.
constexpr Int max_run_elements = Int{1} << 32;

void check_size_to_run(const Graph& graph, const Bindings& sizes) {
  for (const Node& node : graph.nodes()) {
    if (node.nested || element_count(shape_at(node, sizes)) <= max_run_elements) continue;
    throw Error(fmt::format("{}: {}: a tensor {} is too large to run here: the limit is {} elements", graph.file,
                            graph.describe(node.place), to_string(std::span<const Size>(node.shape)),
                            max_run_elements));
  }
}

Graph read_model(const Json& request) {
  InputFile file(request.at("model").get<std::string>());
  return is_onnx(file) ? onnx::to_graph(*onnx::load(file)) : read_graph(file.text());
}

ModelPlan plan_of(const Graph& graph, const Bindings& sizes, const Json& request, const std::string& default_target) {
  const lowering::Target& target = lowering::find_target(request.value("target", default_target));
  return lowering::lower(graph, lowering::completed_sizes(graph, sizes), target, read_preferences(request));
}

Report plan_report(const Graph& graph, const ModelPlan& plan) {
  Report report{{{"sizes", plan.sizes}, {"contractions", Json::array()}, {"layout_copies", Json::array()}}};
  Int copied = 0;
  Int launches = 0;
  for (const lowering::PlannedGroup& planned : plan.groups) {
    Json entry{{"node", lowering::label_of(graph, planned.group.nodes[0])}, {"epilogue", steps_of(planned.group)}};
    entry.update(planned.program ? to_json(*planned.program)
                                 : Json{{"verdict", "unknown"}, {"reason", planned.obstacle}});
    copied = checked_add(copied, entry.value("copied_bytes", Int{0}));
    launches = checked_add(launches, entry.value("launches", Int{0}));
    if (!planned.program) report.status = Status::unknown;
    report.value["contractions"].push_back(std::move(entry));
  }
  for (const lowering::Buffer& buffer : plan.buffers) {
    if (!buffer.is_copy) continue;
    const Int bytes =
        checked_mul(element_count(shape_at(graph[buffer.node], plan.sizes)), info(graph[buffer.node].type).bytes);
    report.value["layout_copies"].push_back({{"node", lowering::label_of(graph, buffer.node)}, {"bytes", bytes}});
    copied = checked_add(copied, bytes);
  }
  // What lies in such an op, or after one whose result has no known shape, cannot be listed.
  for (const onnx::Unsupported& op :
       graph.origins.empty() ? std::vector<onnx::Unsupported>() : onnx::unsupported_ops(graph)) {
    report.value["unsupported"].push_back(op.op);
    report.status = Status::unknown;
  }
  report.value["copied_bytes"] = copied;
  report.value["launches"] = launches;
  return report;
}

Array array_of(const Stored& data) {
  Array array{data.type, data.shape};
  while (std::ssize(array.values) < data.count()) array.values.push_back(data[std::ssize(array.values)]);
  return array;
}

/// NumPy has no bf16 and no 8-bit floats, so any float file will do for a float input.
Array read_input(const Node& input, const std::string& file) {
  const NpyArray given = read_npy(file);
  if (given.dtype != input.type && !(is_float(given.dtype) && is_float(input.type)))
    throw Error(fmt::format("{}: it holds {}, and the input '{}' is {}", file, info(given.dtype).name, input.name,
                            info(input.type).name));
  Values values = Values::of(std::make_shared<const Stored>(given.dtype, given.shape, given.data, nullptr));
  for (Int axis = 0, stride = 1; given.column_major && axis < std::ssize(given.shape); stride *= given.shape[axis++])
    values.strides[axis] = stride;
  Array array{input.type, given.shape, values.numbers()};
  for (Number& value : array.values) value = round_to(input.type, value);
  return array;
}

/// Those in the request's "inputs", each `NAME=FILE`. Their shapes give sizes, and `files` gets their paths.
Arrays given_inputs(const Graph& graph, const Json& request, Bindings& sizes, Paths& files) {
  Arrays inputs;
  for (const std::string& text : request.value("inputs", std::vector<std::string>())) {
    const auto input =
        std::ranges::find_if(graph.inputs, [&](NodeId id) { return text.starts_with(graph[id].name + "="); });
    if (input == graph.inputs.end()) {
      std::string names;
      for (const NodeId id : graph.inputs) names += (names.empty() ? "" : ", ") + graph[id].name;
      throw Error(fmt::format("'{}' is not NAME=FILE with the name of an input; those are: {}", text, names));
    }
    const Node& node = graph[*input];
    if (!inputs.emplace(node.name, read_input(node, files.emplace_back(text.substr(node.name.size() + 1)))).second)
      throw Error(fmt::format("the input '{}' is given twice", node.name));
  }
  for (const auto& [name, data] : graph.defaults) {
    if (!inputs.contains(name)) inputs[name] = array_of(*data);
  }
  for (const NodeId id : graph.inputs) {
    const auto found = inputs.find(graph[id].name);
    for (std::size_t axis = 0;
         found != inputs.end() && axis < std::min(found->second.shape.size(), graph[id].shape.size()); ++axis) {
      const Atom* symbol = graph[id].shape[axis].atom();
      if (symbol != nullptr && symbol->kind() == Atom::Kind::symbol)
        sizes.emplace(symbol->name(), found->second.shape[axis]);
    }
  }
  return inputs;
}

/// Floats are normal. Integers are 0 or 1, which suits both masks and indices.
void draw_missing_inputs(const Graph& graph, const Bindings& sizes, Int seed, Arrays& inputs) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  const auto draw = [&](const Node& input) {
    return is_float(input.type) ? normal(random) : static_cast<double>(random() % 2);
  };
  inputs.merge(make_inputs(graph, sizes, draw, {.budget = max_drawn_elements}));
}

/// Undefined elements, and infinities of one sign, count as equal.
Json difference_json(const Array& output, const Array& reference) {
  Number difference = 0;
  Number magnitude = 0;
  for (std::size_t position = 0; position < output.values.size(); ++position) {
    const Number got = output.values[position];
    const Number wanted = reference.values[position];
    if (got != wanted && !(std::isnan(got) && std::isnan(wanted)))
      difference = std::isnan(got - wanted) ? INFINITY : std::max(difference, std::fabs(got - wanted));
    if (std::isfinite(wanted)) magnitude = std::max(magnitude, std::fabs(wanted));
  }
  return {{"largest_difference", std::isinf(difference) ? Json("inf") : Json(static_cast<double>(difference))},
          {"largest_magnitude", static_cast<double>(magnitude)}};
}

std::string saved_name(const Graph& graph, std::size_t output) {
  return graph.output_names.empty() ? fmt::format("output{}", output) : graph.output_names[output];
}

void check_saved_outputs(const Graph& graph, const Json& request, const Paths& inputs) {
  const std::filesystem::path folder = request.at("save").get<std::string>();
  check_writable_folder(folder);
  if (!std::filesystem::exists(folder)) return;
  Paths files;
  for (std::size_t output = 0; output < graph.outputs.size(); ++output)
    files.push_back(array_file(folder, saved_name(graph, output)));
  check_outputs(request, inputs, files);
}

}  // namespace

Report lower_model(const Json& request) {
  const Graph graph = read_model(request);
  return plan_report(graph, plan_of(graph, read_sizes(request.value("sizes", Json())), request, "cublas"));
}

Report run_model(const Json& request) {
  const Graph graph = read_model(request);
  Bindings sizes = read_sizes(request.value("sizes", Json()));
  Paths files{request.at("model").get<std::string>()};
  Arrays inputs = given_inputs(graph, request, sizes, files);
  if (request.contains("save")) check_saved_outputs(graph, request, files);
  const ModelPlan plan = plan_of(graph, sizes, request, "cblas");
  check_size_to_run(graph, plan.sizes);
  draw_missing_inputs(graph, plan.sizes, request.value("seed", Int{1}), inputs);

  Report report{plan_report(graph, plan).value};
  const auto start = std::chrono::steady_clock::now();
  const std::vector<Array> outputs = lowering::run_on_cpu(graph, plan, inputs);
  report.value["seconds"] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  const Run reference = request.value("no_compare", false)
                            ? Run()
                            : interpret(graph, plan.sizes, inputs, {.budget = std::numeric_limits<Int>::max()});
  Arrays named;
  for (std::size_t position = 0; position < outputs.size(); ++position) {
    const Array& output = outputs[position];
    const std::string name = saved_name(graph, position);
    Json entry{{"name", name}, {"dtype", info(output.type).name}, {"shape", output.shape}};
    if (!reference.outputs.empty()) entry.update(difference_json(output, reference.outputs[position]));
    report.value["outputs"].push_back(entry);
    named[name] = output;
  }
  if (request.contains("save")) save_inputs({.inputs = named}, request.at("save").get<std::string>());
  return report;
}

}  // namespace stridewise::api
