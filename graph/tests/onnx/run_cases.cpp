// Runs models through the interpreter, for the Python checks in this folder.
//
// It prints the modelled ops on one line. Then for each path that it reads, it runs that model on its inputs' defaults,
// saves the outputs over it as a model's initializers, and answers with one line.
// With --schemas it answers instead with a word for each node, whose inputs are named after their types.
#include <iostream>

#include <fmt/format.h>
#include <stridewise/graph/formats/onnx.hpp>
#include <stridewise/graph/formats/onnx/signatures.hpp>
#include <stridewise/graph/interpreter.hpp>

namespace stridewise::onnx {
namespace {

std::string run_case(const std::string& path) {
  const Model model = from_bytes(to_bytes(*load(path)));
  Arrays inputs;
  Bindings sizes;
  ReadOptions options;
  for (const ValueInfo& input : model.graph.inputs) {
    const StoredPointer data = std::ranges::find(model.graph.initializers, input.name, &Constant::name)->data;
    if (!data) return "unmodelled: an element type";
    Array& array = inputs[input.name] = {data->type, data->shape};
    while (std::ssize(array.values) < data->count()) array.values.push_back((*data)[std::ssize(array.values)]);
    for (std::size_t axis = 0; axis < data->shape.size(); ++axis) {
      if (const auto* name = std::get_if<std::string>(&input.shape->at(axis)))
        (data->shape[axis] == 0 ? options.fixed : sizes)[*name] = data->shape[axis];
    }
  }
  const Graph graph = to_graph(model, options);
  for (const Unsupported& op : unsupported_ops(graph)) return fmt::format("unmodelled: {} {}", op.op, op.form);
  const Run run = interpret(graph, sizes, inputs);
  if (run.failed != nullptr) return "undefined: " + run.failed->failure;
  Model results{.opsets = model.opsets};
  for (const Array& array : run.outputs)
    results.graph.initializers.push_back({"", make_stored(array.type, array.shape, array.values)});
  save(results, path);
  return "ran";
}

std::string judge_nodes(const std::string& path) {
  const ModelPointer model = load(path);
  std::string words;
  for (const Operation& node : model->graph.nodes) {
    std::vector<std::optional<DType>> types;
    types.reserve(node.inputs.size());
    for (const std::string& name : node.inputs)
      types.push_back(name == "any" ? std::nullopt : std::optional(parse_dtype(name)));
    const Int opset = model->opsets.at("");
    const bool restates = !node.attributes.empty() && restates_default(node, opset, node.attributes[0]);
    words += !lacked_by_opset(node, opset, types).empty() ? "lacked " : restates ? "default " : "valid ";
  }
  return words;
}

}  // namespace
}  // namespace stridewise::onnx

int main(int count, char** /*arguments*/) {
  const auto answer = count > 1 ? stridewise::onnx::judge_nodes : stridewise::onnx::run_case;
  std::cout << fmt::format("{}\n", fmt::join(stridewise::onnx::modelled_ops(), " ")) << std::flush;
  for (std::string path; std::getline(std::cin, path); std::cout << '\n' << std::flush) {
    try {
      std::cout << answer(path);
    } catch (const stridewise::Undecided& open) {
      std::cout << "unmodelled: " << open.what();
    } catch (const stridewise::Error& error) {
      std::cout << "undefined: " << error.what();
    }
  }
}
