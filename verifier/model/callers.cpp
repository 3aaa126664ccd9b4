#include <algorithm>

#include <fmt/core.h>
#include <stridewise/verifier/model/callers.hpp>

namespace stridewise::model {

std::vector<std::string> demands_on_callers(const onnx::Model& before, const onnx::Model& after) {
  std::vector<std::string> demands;
  if (after.ir_version > before.ir_version)
    demands.push_back(fmt::format("the runtime reads IR version {}", after.ir_version));
  if (after.opsets.contains("") && before.opsets.contains("") && after.opsets.at("") > before.opsets.at(""))
    demands.push_back(fmt::format("the runtime has opset {}", after.opsets.at("")));
  const auto [old_output, new_output] = std::ranges::mismatch(before.graph.outputs, after.graph.outputs, {},
                                                              &onnx::ValueInfo::name, &onnx::ValueInfo::name);
  if (old_output != before.graph.outputs.end() && new_output != after.graph.outputs.end())
    demands.push_back(fmt::format("callers take the outputs by position, since '{}' is now '{}'", old_output->name,
                                  new_output->name));
  for (const onnx::ValueInfo& input : before.graph.inputs) {
    if (std::ranges::count(after.graph.inputs, input.name, &onnx::ValueInfo::name) == 0 &&
        std::ranges::count(before.graph.initializers, input.name, &onnx::Constant::name) == 0)
      demands.push_back(fmt::format("callers no longer pass '{}'", input.name));
  }
  return demands;
}

std::optional<std::string> retyped_output(const onnx::Model& before, const onnx::Model& after) {
  const auto agree = [](const onnx::ValueInfo& a, const onnx::ValueInfo& b) {
    return !a.type || !b.type || a.type == b.type;
  };
  const auto [old_output, new_output] = std::ranges::mismatch(before.graph.outputs, after.graph.outputs, agree);
  return old_output != before.graph.outputs.end() && new_output != after.graph.outputs.end()
             ? std::optional(new_output->name)
             : std::nullopt;
}

}  // namespace stridewise::model
