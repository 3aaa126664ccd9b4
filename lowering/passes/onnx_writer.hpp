// Nodes of a graph as ops of ONNX's own domain, in the opset that the model already has.
#pragma once

#include <unordered_set>

#include <stridewise/graph/formats/onnx/model.hpp>
#include <stridewise/lowering/passes/editor.hpp>

namespace stridewise::lowering {

/// Names that no value or node of a model has, at any depth.
class FreshNames {
 public:
  explicit FreshNames(const onnx::Body& body) { take(body); }

  std::string operator()(const std::string& wish);

 private:
  void take(const onnx::Body& body);

  std::unordered_set<std::string> taken_;
};

/// Whether the writer can give back an op of this kind from the nodes that it was read as.
bool is_rewritable(const onnx::Operation& operation);

/// The operand of a Reshape between these shapes, if constants can say it at all sizes.
std::optional<std::vector<Int>> constant_shape(const Sizes& from, const Sizes& to);

/// A node that has a name is read by it, and any other is written on demand.
class OnnxWriter {
 public:
  /// It adds initializers to the model, and leaves its nodes alone.
  OnnxWriter(const Editor& editor, onnx::Model& model);

  /// The node alone, without its operands.
  [[nodiscard]] bool can_write(NodeId id);
  /// Whether the node adds a bias to a product of two matrices that nothing else uses.
  [[nodiscard]] bool is_gemm(NodeId id) const;
  /// Whether it is a product that neither MatMul nor Gemm can say.
  [[nodiscard]] bool is_einsum(NodeId id) const;
  /// The name of an initializer with these values.
  std::string integers(const std::vector<Int>& values);

  /// Appends ops that compute `result` as it is now. The last takes over the name and the output of `original`, and if
  /// a value with another name already is the result, it is an Identity.
  void rewrite(const onnx::Operation& original, NodeId result, std::vector<onnx::Operation>& into);

 private:
  using Names = std::vector<std::string>;
  struct Gemm;

  std::string name_of(NodeId id);
  Names operand_names(NodeId id);
  std::string write(NodeId id);
  std::string write_reshape(NodeId id);
  std::string write_product(NodeId id);
  std::string write_reduction(NodeId id, const std::string& op);
  std::string write(const Gemm& gemm);
  [[nodiscard]] std::optional<Gemm> as_gemm(NodeId id) const;
  /// A vector of one element.
  std::string extent(const Size& size, NodeId beside);
  std::string emit(std::string op, Names inputs, std::vector<onnx::Attribute> attributes = {});
  std::string constant(const StoredPointer& data);
  std::string initializer(const StoredPointer& data, const std::string& wish);
  void need(bool condition) const;
  std::string fresh(const std::string& wish);

  const Editor& editor_;
  onnx::Model& model_;
  Int opset_;
  std::optional<FreshNames> fresh_;
  std::map<NodeId, std::string> names_;
  std::map<Size, std::string> extents_;
  std::map<std::vector<Int>, std::string> integers_;
  std::string stem_;
  /// Null in a trial.
  std::vector<onnx::Operation>* written_ = nullptr;
};

}  // namespace stridewise::lowering
