#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <stridewise/fuzz/specimen.hpp>
#include <stridewise/graph/formats/names.hpp>

namespace stridewise::fuzz {
namespace {

onnx::Dimension dimension_of(const Size& size) {
  if (const std::optional<Int> number = size.constant()) return *number;
  if (size.atom() != nullptr && size.atom()->kind() == Atom::Kind::symbol) return size.atom()->name();
  return {};
}

onnx::ValueInfo declaration_of(const Value& value) {
  std::vector<onnx::Dimension> shape;
  std::ranges::transform(value.shape, std::back_inserter(shape), dimension_of);
  return {value.name, value.type, std::move(shape)};
}

std::string described(const onnx::ValueInfo& value) {
  if (!value.type || !value.shape) return value.name;
  std::vector<std::string> extents;
  for (const onnx::Dimension& dimension : *value.shape) {
    const auto* number = std::get_if<Int>(&dimension);
    const auto* symbol = std::get_if<std::string>(&dimension);
    extents.push_back(number != nullptr ? std::to_string(*number) : symbol != nullptr ? *symbol : "?");
  }
  return fmt::format("{}: {}[{}]", value.name, info(*value.type).name, fmt::join(extents, ", "));
}

}  // namespace

bool Value::is_empty() const { return std::ranges::count(shape, Size(0)) != 0; }

bool can_declare(const std::vector<Size>& shape) {
  return std::ranges::all_of(shape, [](const Size& size) { return dimension_of(size).index() != 0; });
}

std::vector<std::string> Specimen::outputs() const {
  std::vector<std::string> names;
  std::ranges::transform(model.graph.outputs, std::back_inserter(names), &onnx::ValueInfo::name);
  return names;
}

void Specimen::keep(const std::vector<std::string>& outputs) {
  onnx::Body body{.name = "specimen"};
  for (const std::string& name : outputs) body.outputs.push_back(declaration_of(values.at(name)));
  std::set<std::string> needed(outputs.begin(), outputs.end());
  std::map<std::string, Value> kept;
  for (onnx::Operation& node : std::views::reverse(model.graph.nodes)) {
    if (std::ranges::none_of(node.outputs, [&](const std::string& name) { return needed.contains(name); })) continue;
    for (const std::string& name : node.outputs) {
      needed.erase(name);
      if (!values.contains(name)) continue;
      if (annotated && std::ranges::count(outputs, name) == 0) body.value_info.push_back(declaration_of(values[name]));
      kept.insert(values.extract(name));
    }
    needed.insert(node.inputs.begin(), node.inputs.end());
    body.nodes.push_back(std::move(node));
  }
  std::ranges::reverse(body.nodes);
  needed.erase("");
  for (onnx::Constant& constant : model.graph.initializers) {
    if (needed.erase(constant.name) != 0) body.initializers.push_back(std::move(constant));
  }
  for (const std::string& name : needed) {
    body.inputs.push_back(declaration_of(values.at(name)));
    kept.insert(values.extract(name));
  }
  values = std::move(kept);
  model.graph = std::move(body);
}

std::string listing(const onnx::Model& model) {
  std::string text;
  const auto add = [&](const std::string& line) { text += visible(line) + "\n"; };
  for (const onnx::ValueInfo& input : model.graph.inputs) add("input " + described(input));
  for (const onnx::Constant& constant : model.graph.initializers)
    add(fmt::format("{} = {}", constant.name, onnx::value_text({.value = constant})));
  for (const onnx::Operation& node : model.graph.nodes) {
    std::vector<std::string> arguments = node.inputs;
    for (const onnx::Attribute& attribute : node.attributes)
      arguments.push_back(fmt::format("{}={}", attribute.name, onnx::value_text(attribute)));
    add(fmt::format("{} = {}({})", fmt::join(node.outputs, ", "), node.op, fmt::join(arguments, ", ")));
  }
  for (const onnx::ValueInfo& output : model.graph.outputs) add("output " + described(output));
  return text;
}

}  // namespace stridewise::fuzz
