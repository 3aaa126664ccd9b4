// Writing C++. Nothing that a user wrote reaches the code but through `literal` and the names chosen here.
#pragma once

#include <stridewise/algebra/substitution.hpp>

namespace stridewise::lowering {

/// A string literal of printable ASCII with this value.
std::string literal(std::string_view text);

/// Whether it is made of ASCII letters, digits and single underscores, and starts with a letter.
bool is_plain_name(std::string_view name);

class Source {
 public:
  explicit Source(std::span<const std::string> symbols);

  /// The variable that holds a symbol: `size_B`, or `size_0` where the name is not plain.
  [[nodiscard]] const std::string& variable(const std::string& symbol) const { return variables_.at(symbol); }

  /// Of the runtime's type `Int`, computed with a check for overflow.
  [[nodiscard]] std::string integer(const Size& size) const;
  [[nodiscard]] std::string test(const Condition& condition) const;

  void line(const std::string& text);
  /// The words may be anything.
  void comment(std::string_view words);
  void open(const std::string& head);
  /// Closes blocks until so many are open.
  void close_to(std::size_t blocks);
  [[nodiscard]] std::size_t depth() const { return depth_; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  [[nodiscard]] std::string checked(const Size& size) const;
  [[nodiscard]] std::string checked(const Atom& atom) const;

  std::map<std::string, std::string> variables_;
  std::string text_;
  std::size_t depth_ = 0;
};

}  // namespace stridewise::lowering
