// An op is a row in a table and a definition: a function from a call to a type, a shape and an element.
#pragma once

#include <stridewise/graph/expander.hpp>

namespace stridewise {

struct Meaning {
  DType type;
  Sizes shape;
  Element element;
  /// The loops of a comprehension.
  std::vector<Loop> binds;
};

/// An operand, as a definition sees it.
struct Tensor {
  NodeId id;
  DType type;
  Sizes shape;

  [[nodiscard]] std::size_t rank() const { return shape.size(); }
  Scalar operator()(Expander& expander, const Sizes& index) const { return expander.read(id, index); }
};

class Call;

struct Parameter {
  enum class Role {
    attribute,
    tensor,  ///< Written `&name`. A bare number takes the type of the other tensors.
    other,   ///< Written `?name`. A tensor whose type is its own, such as a mask or indices.
  };

  std::string name;
  Role role;
};

struct Op {
  /// `signature` is the parameters, separated by spaces.
  Op(std::string_view op_name, std::string_view signature, std::function<Meaning(Call&)> definition);

  std::string name;
  std::vector<Parameter> parameters;
  std::function<Meaning(Call&)> define;
};

const Op* find_op(std::string_view name);

/// The arguments of one call, by the names of the parameters. An argument of the wrong kind throws Error.
class Call {
 public:
  Call(Graph& graph, const Op& op, const Arguments& arguments, Place place)
      : graph_(graph), op_(op), arguments_(arguments), place_(place) {}

  [[nodiscard]] const Argument& argument(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return !argument(name).is_none(); }

  [[nodiscard]] Tensor tensor(std::string_view name) const { return tensor(argument(name), name); }
  [[nodiscard]] Tensor tensor(const Argument& argument, std::string_view name) const;
  [[nodiscard]] std::vector<Tensor> tensors(std::string_view name) const;
  [[nodiscard]] Size size(std::string_view name) const { return size(argument(name), name); }
  [[nodiscard]] Size size(const Argument& argument, std::string_view name) const;
  /// A list of integers, or one.
  [[nodiscard]] Sizes sizes(std::string_view name) const { return sizes(argument(name), name); }
  [[nodiscard]] Sizes sizes(const Argument& argument, std::string_view name) const;
  /// `count` integers. One stands for all, and None for `otherwise`.
  [[nodiscard]] Sizes sizes(std::string_view name, std::size_t count, Int otherwise) const;
  /// A list of extents, which are required not to be negative.
  Sizes shape(std::string_view name);
  [[nodiscard]] std::string word(std::string_view name) const;
  [[nodiscard]] DType type(std::string_view name, DType otherwise) const;
  [[nodiscard]] bool flag(std::string_view name) const;
  /// Negative axes count from the end. None means `otherwise`.
  [[nodiscard]] std::size_t axis(std::string_view name, std::size_t rank, std::optional<Int> otherwise = {}) const;
  [[nodiscard]] std::size_t axis(const Size& axis, std::size_t rank) const;
  /// Distinct axes, in the order given. None means all.
  [[nodiscard]] std::vector<std::size_t> axes(std::string_view name, std::size_t rank) const;

  void require(Requirement requirement);
  void require(const Condition& condition, const std::string& failure) { require({condition, {}, failure}); }
  /// Requires `holds` of each element of an integer tensor.
  void require_of_each(const Tensor& integers, const std::function<Condition(const Size&)>& holds,
                       const std::string& failure);
  /// Requires `index`, an integer tensor, to hold only values in `0..extent-1`.
  void require_in_range(const Tensor& index, const Size& extent);
  /// NumPy's common shape. It never takes two different symbols for equal.
  Sizes broadcast(const Sizes& a, const Sizes& b);

  [[noreturn]] void fail(const std::string& cause) const;

 private:
  Graph& graph_;
  const Op& op_;
  const Arguments& arguments_;
  Place place_;
};

/// NumPy's common type.
DType promote(DType a, DType b);
DType common_type(std::span<const Tensor> tensors);

/// Where a tensor of shape `from` is read for `index` of the shape `to` that it broadcasts to.
Sizes broadcast_index(const Sizes& index, const Sizes& from, const Sizes& to);
/// The row-major position of `index` in `shape`, and its inverse.
Size flat_position(const Sizes& index, const Sizes& shape);
Sizes index_at(const Size& position, const Sizes& shape);

/// The items at `positions`.
Sizes pick(const Sizes& sizes, std::span<const std::size_t> positions);
/// The items that are not at `positions`.
Sizes drop(const Sizes& sizes, std::span<const std::size_t> positions);
/// `sizes` with `values` at `positions`.
Sizes put(Sizes sizes, std::span<const std::size_t> positions, const Sizes& values);
Sizes put(Sizes sizes, std::size_t position, const Size& value);
/// The inverse of `drop`: `values` end up at `positions`.
Sizes interleave(const Sizes& sizes, std::span<const std::size_t> positions, const Sizes& values);

/// A condition is passed as the integer `select(condition, 1, 0)`. This gives it back.
Condition condition_of(const Size& flag);

/// What stands for the index along an axis in the op "a formula". No user can write it.
Size axis_symbol(std::size_t axis);
/// The read knows whether the tensor holds an extreme value, and its sign.
Scalar read_of(const Stored& data, Sizes index, Sizes extents);

std::vector<Op> table_ops();
std::vector<Op> shape_ops();
std::vector<Op> slicing_ops();
std::vector<Op> pointwise_ops();
std::vector<Op> reduction_ops();
std::vector<Op> contraction_ops();
std::vector<Op> window_ops();
std::vector<Op> generator_ops();

}  // namespace stridewise
