// All the passes, on a model or a graph. Nothing here validates its result: api/optimize.hpp does.
#pragma once

#include <stridewise/graph/formats/onnx/model.hpp>
#include <stridewise/lowering/passes/simplify.hpp>

namespace stridewise::lowering {

/// Nodes that no pass changes stay as they are, and each value that is left keeps its name. Throws as `onnx::to_graph`.
onnx::Model optimized(onnx::Model model, const PassOptions& options = {}, Changes* changes = nullptr);

/// The text of a `.sw` file, in which each group is one statement.
std::string optimized_text(Graph graph, const PassOptions& options = {}, Changes* changes = nullptr);

struct PassInfo {
  std::string name;
  std::string summary;
  std::vector<std::string> rules;
};

/// What `PassOptions::skipped` may name: the passes, and the rules that each runs.
std::vector<PassInfo> passes();

}  // namespace stridewise::lowering
