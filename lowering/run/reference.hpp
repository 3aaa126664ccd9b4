// An operation's elements by plain loops in f64, with the error that docs/lowering.md allows each. It shares nothing
// with the planner's search.
#pragma once

#include <unordered_map>

#include <stridewise/lowering/operation.hpp>

namespace stridewise::lowering {

class Reference {
 public:
  /// The operation's sizes are constants, and `zeros` has the address 0 of each of its slots. With `small_integers`,
  /// sums that need no rounding must be exact. `more_terms` are those of a program that multiplies in another order.
  Reference(const Operation& operation, std::vector<std::byte*> zeros, bool small_integers, Int more_terms = 0);

  struct Expected {
    double value;
    double bound;
    /// A step on the way may pass the range of its type, and leave an infinity or NaN.
    bool may_overflow = false;
  };
  /// Throws Undecided if that would take too long.
  Expected at(const Shape<Int>& index);

  [[nodiscard]] const BufferOf<Int>& output() const { return buffers_[output_slot]; }
  /// At most so many products go into one element.
  [[nodiscard]] double products_for_an_element() const { return products_; }

 private:
  struct Value {
    double value = 0;
    double magnitude = 0;  ///< What it would be if every number were positive.
  };

  /// The product of the operands so far with the next. Its elements are remembered by their position.
  struct Level {
    Nest nest;
    std::array<Layout<Int>, 2> kept;  ///< Where each operand has an element's first term.
    Shape<Int> shape;
    std::unordered_map<Int, Value> known;
  };

  void add_levels(const std::vector<std::string>& equations);
  [[nodiscard]] Value load(std::size_t slot, Int offset) const;
  void add_product(Value& sum, Value first, Value second) const;
  Value product(std::size_t level, const Shape<Int>& index);
  Value earlier(std::size_t level, Int offset);
  [[nodiscard]] Value convolved(const Convolution& convolution, Shape<Int> index) const;
  [[nodiscard]] Value finished(Value sum, const Epilogue<Layout<Size>>& epilogue, std::size_t slots,
                               const Shape<Int>& shape, const Shape<Int>& index) const;

  Operation operation_;
  std::vector<BufferOf<Int>> buffers_;
  std::vector<std::byte*> zeros_;
  bool small_integers_;
  std::vector<Level> levels_;
  double terms_;
  double products_ = 1;
  double remembered_products_ = 0;
  bool intermediate_may_overflow_ = false;
};

/// The nearest value of the type.
double rounded(DType dtype, double value);

}  // namespace stridewise::lowering
