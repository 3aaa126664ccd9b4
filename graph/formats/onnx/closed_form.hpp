// The element of an op on closed tensors, as a size. It comes from the op's own definition.
#pragma once

#include <stridewise/graph/formats/onnx/value.hpp>

namespace stridewise::onnx {

/// `operands` has the values of the operands of `node`. Throws Undecided where no size expresses the element.
Size closed_element(Builder& builder, const Graph& graph, const std::unordered_map<NodeId, Value>& operands,
                    NodeId node, const Sizes& index);

}  // namespace stridewise::onnx
