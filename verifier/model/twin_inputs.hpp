// Edits to the inputs of two ONNX models, by which they speak of the same sizes and the same calls.
#pragma once

#include <stridewise/graph/formats/onnx/model.hpp>
#include <stridewise/graph/graph.hpp>

namespace stridewise::model {

/// The names of axes are a file's own. This gives `after` those of `before`. Nothing if it has them already.
std::optional<onnx::Model> with_axis_names(const onnx::Model& after, const Graph& before);

/// The inputs of both that the caller may leave out in `before`, and that have another default in `after`, or none.
std::vector<std::string> changed_defaults(const Graph& before, const Graph& after);

/// The model as it runs when the caller leaves these inputs out.
onnx::Model without_inputs(onnx::Model model, const std::set<std::string>& names);

}  // namespace stridewise::model
