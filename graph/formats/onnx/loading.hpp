// What a runtime checks as it loads a model, beyond the meaning of each op. Each finding goes to Builder::depart.
#pragma once

#include <stridewise/graph/formats/onnx/step.hpp>

namespace stridewise::onnx {

/// Notes each use in the node that its opset lacks.
void check_signature(Step& step);

/// Notes a name that two nodes of the body share, and each type or shape that it declares wrongly of their results.
void check_declarations(Builder& builder, const Body& body, const std::unordered_map<std::string_view, Value>& values,
                        bool is_main);

}  // namespace stridewise::onnx
