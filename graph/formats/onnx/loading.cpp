#include <algorithm>
#include <set>

#include <fmt/core.h>
#include <stridewise/graph/formats/onnx/loading.hpp>
#include <stridewise/graph/formats/onnx/signatures.hpp>

namespace stridewise::onnx {
namespace {

std::optional<DType> tensor_type(const Value& value) {
  return value && !value->is_token && !value->sequence ? std::optional(value.type()) : std::nullopt;
}

bool contradicts(const std::vector<Dimension>& declared, const Sizes& shape) {
  return !std::ranges::equal(declared, shape, [](const Dimension& dimension, const Size& extent) {
    const Int* number = std::get_if<Int>(&dimension);
    return number == nullptr || *number < 0 || extent.constant().value_or(*number) == *number;
  });
}

void check_declaration(Builder& builder, const ValueInfo& declared, const Value& value) {
  if (!declared.type || !tensor_type(value)) return;
  if (value.type() != *declared.type) {
    builder.depart(fmt::format("the runtime overlooks the wrong type that the file declares of '{}'", declared.name),
                   fmt::format("'{}' is {}, but the file declares it {}", declared.name, info(value.type()).name,
                               info(*declared.type).name));
  }
  // A stale shape is common, and only sometimes fatal.
  if (declared.shape && contradicts(*declared.shape, value->shape))
    builder.add_premise("the runtime overlooks the wrong shapes that the file declares");
}

}  // namespace

void check_signature(Step& step) {
  std::vector<std::optional<DType>> types(step.input_count());
  std::ranges::transform(std::span(step.operands).first(types.size()), types.begin(), tensor_type);
  for (const std::string& use : lacked_by_opset(step.node, step.opset, types)) step.opset_lacks(use);
}

void check_declarations(Builder& builder, const Body& body, const std::unordered_map<std::string_view, Value>& values,
                        bool is_main) {
  // The last declaration of a name counts, as in ONNX Runtime.
  std::unordered_map<std::string_view, const ValueInfo*> declarations;
  for (const std::vector<ValueInfo>* list : {&body.value_info, &body.outputs}) {
    for (const ValueInfo& declared : *list) declarations[declared.name] = &declared;
  }
  std::set<std::string_view> names;
  for (const Operation& node : body.nodes) {
    if (is_main) builder.place = {static_cast<int>(&node - body.nodes.data()) + 1};
    if (node.op != "Constant" && !node.name.empty() && !names.insert(node.name).second)
      builder.depart("the runtime lets nodes share a name", fmt::format("another node is named '{}' too", node.name));
    for (const std::string& name : node.outputs) {
      if (const auto found = declarations.find(name); !name.empty() && found != declarations.end())
        check_declaration(builder, *found->second, values.at(name));
    }
  }
}

}  // namespace stridewise::onnx
