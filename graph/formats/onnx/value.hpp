// What a name in a model stands for while the model is read, and the builder that makes a Graph of such values.
//
// An integer or bool tensor that depends on no input's values is held in closed form: as its elements, or as one
// formula in the symbols of its axes. Ops on those make no node, and that is how computed shapes become sizes.
#pragma once

#include <stridewise/graph/formats/onnx/size_facts.hpp>

namespace stridewise::onnx {

class Builder;
class Value;
using Values = std::vector<Value>;

/// An element of a float tensor that is computed from sizes.
struct Ratio {
  Size numerator;
  Int denominator = 1;  ///< Positive
  /// The float is the ratio rounded once. That keeps its floor and ceiling.
  bool rounded = false;
};

struct Content {
  Builder* builder;
  DType type;
  Sizes shape;
  Place place;
  std::string name;
  /// The elements, if a file has them.
  StoredPointer data;
  /// Row-major.
  std::optional<Sizes> items;
  std::optional<Size> formula;
  std::optional<std::vector<Ratio>> ratios;
  std::optional<Values> sequence;
  /// An unknown op's result, of which not even the type and rank are known.
  bool is_token = false;
  std::optional<NodeId> node;
  /// Its stand-in among the ops that are tried in closed form.
  std::optional<NodeId> shadow;
  /// Of the facts by which the shape was simplified.
  int revision = -1;
};

/// A shared handle. The default one is an optional input that is left out.
class Value {
 public:
  Value() = default;
  explicit Value(Content content);

  explicit operator bool() const { return content_ != nullptr; }
  Content* operator->() const { return content_.get(); }

  [[nodiscard]] DType type() const { return content_->type; }
  /// As simple as the facts so far make it.
  [[nodiscard]] const Sizes& shape() const;
  [[nodiscard]] Int rank() const { return std::ssize(content_->shape); }
  /// Negative axes count from the end. Throws Error.
  [[nodiscard]] std::size_t axis(Int given) const;
  [[nodiscard]] Size extent(Int given) const { return shape()[axis(given)]; }

  [[nodiscard]] bool is_closed() const { return content_->items || content_->formula; }
  /// The element of a closed tensor. Throws Undecided where no size expresses it.
  [[nodiscard]] Size at(const Sizes& index) const;
  /// The elements of a small closed tensor, or nothing.
  [[nodiscard]] std::optional<Sizes> items() const;

 private:
  std::shared_ptr<Content> content_;
};

class Builder {
 public:
  Value input(const std::string& name, DType type, const Sizes& shape);
  Value stored(const StoredPointer& data);
  Value integers(DType type, Sizes shape, Sizes items);
  Value integer(const Size& value, DType type = DType::i64) { return integers(type, {}, {value}); }
  Value formula(DType type, Sizes shape, const Size& formula);
  /// Exact, whether or not the type holds it.
  Value number(DType type, const Rational& value);
  /// Rounded to the type. It may be infinite.
  Value rounded(DType type, Number value);
  Value sequence(Values items);

  /// An op of the graph. `tensors` go to its tensor parameters and `attributes` to the others, each in order.
  Value apply(std::string_view op, const Values& tensors, const Arguments& attributes = {});
  /// Makes the node, if there is none yet.
  NodeId node(const Value& value);

  /// Holds each element of an integer node that only rearranges a stored tensor. Nothing for any other node.
  [[nodiscard]] std::optional<SizeRange> stored_range(NodeId id) const;

  void require(const Condition& condition, std::string_view failure);
  void require(Requirement requirement);
  /// Of each element of a closed tensor.
  void require_of_each(const Value& closed, const std::function<Condition(const Size&)>& holds,
                       std::string_view failure);
  void add_premise(const std::string& premise);
  /// Only a lenient runtime loads the model. That is a premise, and a failure if `original` does without it.
  void depart(const std::string& premise, std::string failure);
  /// Simplifies every shape by all that is known.
  void restate_shapes();

  Graph graph;
  SizeFacts facts;
  /// Of the file's node that is being read.
  Place place{0};
  /// The fused op whose arithmetic is being added.
  std::string kernel;
  bool erf_as_tanh = false;
  const Graph* original = nullptr;

 private:
  Value add(std::string_view op, const Values& tensors, const Arguments& attributes);
  std::optional<Value> fold(std::string_view op, const Values& tensors, const Arguments& attributes);
  NodeId shadow(const Value& value);
  /// `closed` has the closed tensors among the nodes that the requirement looks up.
  void settle(Requirement requirement, const std::unordered_map<NodeId, Value>& closed);
  bool holds_of_stored(const Requirement& requirement);
  void settle_from(std::size_t first);

  std::unordered_map<NodeId, Value> closed_nodes_;
  Graph shadows_;
  std::unordered_map<NodeId, Value> closed_shadows_;
};

/// The number of elements, where the shape is constant.
std::optional<Int> constant_count(const Sizes& shape);
/// `[batch, 8]`
inline std::string text_of(const Sizes& sizes) { return to_string(std::span(sizes)); }
/// `axis_symbol` of each axis.
Sizes axis_symbols(std::size_t rank);

}  // namespace stridewise::onnx
