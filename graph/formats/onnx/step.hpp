// One node of a model, as its translation sees it.
//
// A step notes which inputs and attributes the translation asked for. A node with any other is not modelled.
// A translation throws Undecided for a form that it does not model, and Error for one that makes no sense.
#pragma once

#include <stridewise/graph/formats/onnx/algebra.hpp>
#include <stridewise/graph/formats/onnx/model.hpp>

namespace stridewise::onnx {

using Integers = std::vector<Int>;

class Step {
 public:
  Step(Builder& into, const Operation& operation, Int version, Values given)
      : builder(into), node(operation), opset(version), operands(std::move(given)), asked_(operands.size()) {}

  [[nodiscard]] std::size_t input_count() const { return node.inputs.size(); }
  /// A tensor or a sequence. Nothing for one that is left out.
  Value any_input(std::size_t position);
  /// A tensor. Nothing for one that is left out.
  Value optional(std::size_t position);
  Value input(std::size_t position);
  Values inputs();
  /// An input that must have the type of the first.
  Value like_first(std::size_t position);
  Value optional_like_first(std::size_t position) { return optional(position) ? like_first(position) : Value(); }
  /// The first input, which must be of a float type.
  Value floats();
  /// The elements of an input that depends on sizes alone.
  Sizes sizes(std::size_t position);
  Integers constants(std::size_t position);
  /// Of an input with one element.
  Size size(std::size_t position);
  Int constant(std::size_t position);

  [[nodiscard]] bool wants(std::size_t output) const {
    return output < node.outputs.size() && !node.outputs[output].empty();
  }

  /// Null if the node lacks it.
  template <class Kind>
  const Kind* attribute(std::string_view name) {
    const Attribute* found = find(name);
    if (found != nullptr && found->as<Kind>() == nullptr) refuse("an attribute of another type");
    return found == nullptr ? nullptr : found->as<Kind>();
  }
  Int integer(std::string_view name, std::optional<Int> otherwise = {});
  /// 0 or 1.
  bool flag(std::string_view name, bool otherwise = false);
  /// Exact.
  Rational real(std::string_view name, float otherwise);
  std::string text(std::string_view name, std::string_view otherwise);
  std::optional<Integers> integers(std::string_view name);
  /// A list that is an attribute before the opset `moved`, and an input from then on.
  std::optional<Sizes> list(std::string_view name, Int moved, std::size_t position);
  std::optional<Integers> constant_list(std::string_view name, Int moved, std::size_t position);
  DType type(std::string_view name, std::optional<DType> otherwise = {});
  /// The attribute has no bearing on the results.
  void ignore(std::string_view name) { find(name); }

  /// The arithmetic from here on belongs to one kernel.
  void fuse() { builder.kernel = node.op; }
  void require(const Condition& condition, std::string_view failure) { builder.require(condition, failure); }
  void require_shape(const Value& value, const Sizes& shape, std::string_view what);
  /// The standard does not allow this use, such as `Relu on i32`, though its meaning is plain.
  void opset_lacks(std::string_view use);
  /// A result of which only the type and the shape are modelled.
  Value opaque(std::size_t output, DType type, const Sizes& shape);
  [[noreturn]] static void refuse(std::string_view form);
  /// Refuses the node if it has an input or attribute that was not asked for.
  void check_all_asked() const;

  Builder& builder;
  const Operation& node;
  const Int opset;
  /// The inputs, then what the node's bodies capture.
  const Values operands;
  /// Names an opaque result.
  std::function<std::string(std::size_t output)> identity;

 private:
  const Attribute* find(std::string_view name);
  Sizes elements(std::size_t position);

  std::vector<bool> asked_;
  std::vector<const Attribute*> found_;
};

struct Translation {
  /// With its domain in front, unless that is ONNX's own.
  std::string_view op;
  Values (*translate)(Step&);
};

/// These give opaque results, of the right types and shapes.
std::span<const Translation> opaque_translations();
std::span<const Translation> attention_translations();
std::span<const Translation> index_translations();
std::span<const Translation> norm_translations();
std::span<const Translation> pointwise_translations();
std::span<const Translation> product_translations();
std::span<const Translation> quantisation_translations();
std::span<const Translation> reduction_translations();
std::span<const Translation> resize_translations();
std::span<const Translation> shape_translations();
std::span<const Translation> source_translations();
std::span<const Translation> window_translations();

}  // namespace stridewise::onnx
