// Integer expressions and conditions in Python's syntax.
#pragma once

#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include <stridewise/algebra/size.hpp>

namespace stridewise {

/// Every name is a symbol. Throws Error, which quotes the text and gives the column.
/// A division by a symbolic size adds `divisor != 0`, as far as Python would reach it, to `defined`.
Size parse_size(std::string_view text, Condition* defined = nullptr);
Condition parse_condition(std::string_view text, Condition* defined = nullptr);
/// `[B, S, H*D]`, with or without the brackets.
std::vector<Size> parse_sizes(std::string_view text, Condition* defined = nullptr);

/// As in Python, a truth value counts as 0 or 1, and an integer is true unless it is 0.
class Integral {
 public:
  Integral(Size size) : value_(std::move(size)) {}
  Integral(Condition condition) : value_(std::move(condition)) {}

  [[nodiscard]] bool is_condition() const { return std::holds_alternative<Condition>(value_); }
  [[nodiscard]] Size size() const;
  [[nodiscard]] Condition condition() const;
  [[nodiscard]] std::size_t nodes() const;

 private:
  std::variant<Size, Condition> value_;
};

/// Nothing for text that is no integer, such as `1.5`. Throws Overflow.
std::optional<Int> parse_integer(std::string_view text);

/// Python's meaning of `sign` on integers, or nothing if it has none there.
std::optional<Integral> integer_operation(std::string_view sign, const Integral& operand);
std::optional<Integral> integer_operation(std::string_view sign, const Integral& left, const Integral& right);
Integral integer_choice(const Condition& condition, const Integral& if_true, const Integral& if_false);

}  // namespace stridewise
