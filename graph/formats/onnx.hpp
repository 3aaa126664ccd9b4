// ONNX models. docs/onnx.md lists the ops.
#pragma once

#include <filesystem>

#include <stridewise/graph/formats/onnx/model.hpp>
#include <stridewise/graph/graph.hpp>

namespace stridewise::onnx {

/// A parsed file whose weights stay mapped.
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
  /// `erf` is read as the `tanh` that GELU's approximation puts in its place, and that becomes a premise.
  bool erf_as_tanh = false;
  /// A requirement that is plainly false is an Error at once.
  bool must_be_defined = false;
  /// A use that the model's opset lacks, or a wrongly declared type, makes a premise: some runtime loads the model.
  /// But a model that stands in for this graph is undefined with such a premise that the graph does without.
  const Graph* original = nullptr;
};

/// Throws Error for a model that makes no sense at any size.
Graph to_graph(const Model& model, const ReadOptions& options = {});

/// Whether the node is an opaque result of which not even the type and the rank are known. Its own say nothing.
bool is_token(const Node& node);

struct Unsupported {
  std::string op;    ///< `ai.onnx.TopK`
  std::string form;  ///< Empty if no form of it is modelled, and else such as "with the attribute 'mode'"
  std::vector<Place> places;
};

/// The opaque ops, without those that are opaque only because they take another's result.
std::vector<Unsupported> unsupported_ops(const Graph& graph);

/// Sorted, each with its domain in front unless that is ONNX's own.
std::vector<std::string> modelled_ops();

}  // namespace stridewise::onnx
