// What a rewrite changes for those who load and call a model, which no proof of its values covers.
#pragma once

#include <stridewise/graph/formats/onnx/model.hpp>

namespace stridewise::model {

/// In words: a newer format or opset, an output under another name, an input that is gone.
std::vector<std::string> demands_on_callers(const onnx::Model& before, const onnx::Model& after);

/// An output that the two declare with different types. If their values are equal, one of them does not load.
std::optional<std::string> retyped_output(const onnx::Model& before, const onnx::Model& after);

}  // namespace stridewise::model
