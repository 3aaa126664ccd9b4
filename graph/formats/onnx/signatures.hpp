// Which ops, operand types and attributes each opset of ONNX's own domain has.
#pragma once

#include <span>

#include <stridewise/graph/formats/onnx/model.hpp>

namespace stridewise::onnx {

/// The uses in this node that its opset lacks, such as `Gelu` or `Relu on i32`. No runtime has to load such a node.
/// Only the ops that have a translation are known. `input_types` has nothing for what is no tensor of a known type.
std::vector<std::string> lacked_by_opset(const Operation& node, Int opset,
                                         std::span<const std::optional<DType>> input_types);

}  // namespace stridewise::onnx
