// Which ops, operand types, attributes and defaults each opset of ONNX's own domain has.
#pragma once

#include <limits>
#include <span>

#include <stridewise/graph/formats/onnx/model.hpp>

namespace stridewise::onnx {

/// Something that the opsets from `since` to `until` have.
template <class Feature>
struct Dated {
  Feature feature;
  Int since = 0;
  Int until = std::numeric_limits<Int>::max();

  [[nodiscard]] bool is_in(Int opset) const { return since <= opset && opset <= until; }
};

/// The uses in this node that its opset lacks, such as `Gelu` or `Relu on i32`. No runtime has to load such a node.
/// Only the ops that have a translation are known. `input_types` has nothing for what is no tensor of a known type.
std::vector<std::string> lacked_by_opset(const Operation& node, Int opset,
                                         std::span<const std::optional<DType>> input_types);

/// Whether the node means the same without the attribute. ONNX Runtime writes out every default when it saves a model.
bool restates_default(const Operation& node, Int opset, const Attribute& attribute);

}  // namespace stridewise::onnx
