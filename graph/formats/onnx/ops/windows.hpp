// Convolution, which is also a step of the quantised ops.
#pragma once

#include <stridewise/graph/formats/onnx/step.hpp>

namespace stridewise::onnx {

/// With the window and the groups that the node's attributes give.
Value convolved(Step& step, const Value& x, const Value& filters);

}  // namespace stridewise::onnx
