// A specimen while it is drawn. It works out shapes by itself, and so is a check of the reader's.
#pragma once

#include <random>

#include <stridewise/fuzz/specimen.hpp>

namespace stridewise::fuzz {

using Extents = std::vector<Size>;
using Integers = std::vector<Int>;

/// The attributes of a node.
class With {
 public:
  With& integer(const char* name, Int value);
  With& real(const char* name, double value);
  With& word(const char* name, const char* value);
  With& list(const char* name, Integers values);

  std::vector<onnx::Attribute> attributes;
};

class Draft {
 public:
  Draft(std::uint64_t seed, std::uint64_t index);

  /// Both ends are included.
  Int between(Int lowest, Int highest);
  bool one_time_in(Int times) { return between(1, times) == 1; }
  template <class Item>
  Item one_of(std::initializer_list<Item> items) {
    return items.begin()[between(0, std::ssize(items) - 1)];
  }
  /// Often the identity, and often a swap of the last two.
  Integers permutation(Int rank);
  /// `count` different axes, mostly in order.
  Integers some_axes(Int rank, Int count);
  /// The axis, now and then counted from the end.
  Int spelled(Int axis, Int rank);
  Integers spelled(Integers axes, Int rank);
  /// Often 1 or the one before, and a symbol or 0 in a specimen that has those.
  Size extent(bool may_be_empty = false);
  Int fixed_extent();
  /// Another number, that a careless matcher may take for this one.
  double near_miss(double number);

  Value input(DType type, Extents shape);
  /// An earlier value, a constant or a new input. Unless `can_declare(shape)`, an earlier one must have the shape.
  Value operand(DType type, const Extents& shape);
  /// An input where `shape` has symbols.
  Value weight(DType type, const Extents& shape, bool positive = false);
  /// With every element `number`.
  Value filled(DType type, double number, const Integers& shape = {});
  Value integers(const Integers& list);
  Value integers(const Integers& list, Integers shape);

  /// Adds a node whose result has the type of its first operand, unless one is given.
  Value add(const char* op, const std::vector<Value>& operands, Extents shape, const With& with = {},
            std::optional<DType> type = {});
  /// The operands broadcast.
  Value pointwise(const char* op, const std::vector<Value>& operands, const With& with = {},
                  std::optional<DType> type = {});
  std::vector<Value> add_several(const char* op, const std::vector<Value>& operands, const std::vector<Extents>& shapes,
                                 const With& with, DType type);
  /// A node that computes a part of a shape. No other move sees its result.
  Value add_size(const char* op, const std::vector<Value>& operands, const With& with = {});

  /// The results that nothing reads, and now and then others, become the outputs.
  Specimen finish();

  Int opset = 0;
  /// The inputs and the results so far.
  std::vector<Value> pool;

 private:
  std::string add_node(const char* op, const std::vector<Value>& operands, const With& with);
  Value constant(DType type, Integers shape, const std::vector<Number>& elements);

  std::mt19937_64 random_;
  Specimen specimen_;
  bool symbolic_ = false;
  bool empty_ = false;
  Size last_extent_ = 2;
};

/// Nothing if there is a symbol.
std::optional<Integers> numbers_of(const Extents& shape);
Size product_of(std::span<const Size> shape);
/// With every symbol at `number`. Extents never fall as a symbol grows.
Int size_at(const Size& size, Int number);
/// For shapes whose extents are equal or 1.
Extents broadcast(const Extents& a, const Extents& b);

}  // namespace stridewise::fuzz
