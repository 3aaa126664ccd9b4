#include <algorithm>

#include <stridewise/graph/formats/onnx/inputs.hpp>
#include <stridewise/verifier/model/twin_inputs.hpp>

namespace stridewise::model {
namespace {

const Node* input_named(const Graph& graph, const std::string& name) {
  const auto found = std::ranges::find_if(graph.inputs, [&](NodeId id) { return graph[id].name == name; });
  return found == graph.inputs.end() ? nullptr : &graph[*found];
}

}  // namespace

std::optional<onnx::Model> with_axis_names(const onnx::Model& after, const Graph& before) {
  std::map<std::string, onnx::Dimension> renaming;
  for (const onnx::ValueInfo& input : after.graph.inputs) {
    const Node* twin = input_named(before, input.name);
    if (twin == nullptr || !input.shape || input.shape->size() != twin->shape.size()) continue;
    for (std::size_t axis = 0; axis < twin->shape.size(); ++axis) {
      const std::string* name = onnx::axis_name((*input.shape)[axis]);
      const Size& extent = twin->shape[axis];
      if (name == nullptr) continue;
      renaming.emplace(*name, extent.constant() ? onnx::Dimension(extent.constant_term()) : to_string(extent));
    }
  }
  std::erase_if(renaming, [](const auto& entry) { return entry.second == onnx::Dimension(entry.first); });
  if (renaming.empty()) return std::nullopt;
  onnx::Model renamed = after;
  for (std::vector<onnx::ValueInfo>* values :
       {&renamed.graph.inputs, &renamed.graph.outputs, &renamed.graph.value_info}) {
    for (onnx::ValueInfo& value : *values) {
      for (onnx::Dimension& dimension : value.shape ? std::span(*value.shape) : std::span<onnx::Dimension>()) {
        const auto* name = std::get_if<std::string>(&dimension);
        if (name != nullptr && renaming.contains(*name)) dimension = onnx::Dimension(renaming.at(*name));
      }
    }
  }
  return renamed;
}

std::vector<std::string> changed_defaults(const Graph& before, const Graph& after) {
  std::vector<std::string> names;
  for (const auto& [name, data] : before.defaults) {
    const auto twin = after.defaults.find(name);
    const bool same = twin != after.defaults.end() && data->shape == twin->second->shape &&
                      std::ranges::equal(data->bytes, twin->second->bytes);
    if (!same && input_named(after, name) != nullptr) names.push_back(name);
  }
  return names;
}

onnx::Model without_inputs(onnx::Model model, const std::set<std::string>& names) {
  std::erase_if(model.graph.inputs, [&](const onnx::ValueInfo& input) { return names.contains(input.name); });
  return model;
}

}  // namespace stridewise::model
