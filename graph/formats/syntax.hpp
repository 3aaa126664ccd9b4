// Python's expressions as a tree, with no meaning yet.
#pragma once

#include <string>
#include <vector>

#include <stridewise/graph/formats/lexer.hpp>

namespace stridewise {

inline constexpr int max_nesting = 200;

struct Syntax {
  enum class Kind {
    number,
    string,
    name,
    constant,       ///< True, False, None or `...`
    unary,          ///< text parts[0]
    binary,         ///< parts[0] text parts[1]; a chain of comparisons becomes an `and` of them
    conditional,    ///< parts[0] if parts[1] else parts[2]
    call,           ///< text(parts...)
    keyword,        ///< text=parts[0], in a call
    list,           ///< [parts...]
    tuple,          ///< (parts...)
    spread,         ///< ...parts[0], in a list
    subscript,      ///< parts[0][parts[1], ...]
    slice,          ///< parts[0]:parts[1]:parts[2], with None for a part left out
    attribute,      ///< parts[0].text
    comprehension,  ///< [parts[0] clauses...]; each clause is a `loop` or a condition
    generator,      ///< The same without brackets, as a call's argument
    loop,           ///< for text in parts[0]
  };

  Kind kind;
  std::string text;
  std::vector<Syntax> parts;
  Place place;
  int height = 1;
  /// A call written `x.f(...)`, whose first part is `x`.
  bool is_method = false;
};

/// Reads tokens from left to right. Throws PlacedError.
class Parser {
 public:
  /// `text` must outlive the parser.
  explicit Parser(std::string_view text) : tokens_(tokenize(text)) {}

  Syntax expression();
  /// `a, b` without brackets is a tuple.
  Syntax expressions();
  /// The same, and the text that it was read from, up to the next token.
  Syntax expressions(std::string& text);

  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const;
  [[nodiscard]] bool sees(std::string_view sign, std::size_t ahead = 0) const;
  bool accept(std::string_view sign);
  void expect(std::string_view sign);
  /// `what` says what is wanted, for the error.
  Token expect(Token::Kind kind, std::string_view what);
  void skip_newlines();
  [[noreturn]] void fail(std::string_view wanted) const;

 private:
  Syntax operation(int level);
  Syntax comparison();
  Syntax prefixed();
  Syntax postfixed();
  Syntax primary();
  Syntax item();
  Syntax subscript_item();
  Syntax with_clauses(Syntax::Kind kind, Syntax element);
  std::vector<Syntax> items_until(std::string_view close, Syntax (Parser::*read)());
  Syntax nested(Syntax (Parser::*read)());
  Syntax conditional();
  Syntax negation();

  std::vector<Token> tokens_;
  std::size_t position_ = 0;
  int depth_ = 0;
};

}  // namespace stridewise
