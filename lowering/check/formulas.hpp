// Sizes and conditions, compiled to a straight line of integer operations that shares what they have in common.
#pragma once

#include <map>

#include <stridewise/algebra/layout.hpp>

namespace stridewise::lowering {

class Formulas {
 public:
  /// The symbols come first.
  using Registers = SmallVector<Int, 192>;

  explicit Formulas(std::span<const std::string> symbols);

  /// The number of the register that will hold it. A condition is 0 or 1. Throws Error for an unknown symbol.
  Int add(const Size& size);
  Int add(const Condition& condition);

  /// Throws Overflow, and Error for a wrong number of sizes.
  void evaluate(std::span<const Int> sizes, Registers& registers) const;

 private:
  enum class Code { add, multiply, quotient, remainder, minimum, maximum, select, zero, nonzero, nonnegative };

  struct Instruction {
    Code code;
    Int into, first, second, third;
  };

  Int new_register(Int value);
  Int append(Code code, Int first, Int second = 0, Int third = 0);
  Int compile(const Size& size);
  Int compile(const Atom& atom);

  std::size_t symbols_;
  std::vector<Int> initial_;
  std::vector<Instruction> instructions_;
  std::map<Size, Int> known_;
};

}  // namespace stridewise::lowering
