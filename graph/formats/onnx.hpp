// ONNX models. docs/onnx.md lists the ops.
#pragma once

#include <filesystem>

#include <stridewise/graph/graph.hpp>

namespace stridewise::onnx {

/// A parsed file whose weights stay mapped.
struct Model;
using ModelPointer = std::shared_ptr<const Model>;

/// Throws Error with the file and the cause.
ModelPointer load(const std::filesystem::path& path);

struct ReadOptions {
  /// Symbols that have these values, which may be 0. Every other symbol is at least 1.
  Bindings fixed;
  /// Shapes are simplified by these, so the graph stands for the model only where they hold.
  std::vector<Condition> assumptions;
  /// An initializer that is also an input counts as a constant.
  bool defaults_are_constants = false;
  /// An unknown op's results have the types and shapes that the file declares, and that becomes a premise.
  bool trust_declared_shapes = false;
};

/// Throws Error for a model that makes no sense at any size.
Graph to_graph(const Model& model, const ReadOptions& options = {});

}  // namespace stridewise::onnx
