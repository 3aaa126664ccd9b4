#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <stridewise/graph/formats/syntax.hpp>

namespace stridewise {
namespace {

using Kind = Syntax::Kind;

/// The signs that group from the left, loosest first. `not` and comparisons come between `and` and `|`.
constexpr std::array<std::array<std::string_view, 5>, 7> levels{
    {{"or"}, {"and"}, {"|"}, {"^"}, {"&"}, {"+", "-"}, {"*", "@", "/", "//", "%"}}};
constexpr int bitwise_level = 2;
constexpr std::array<std::string_view, 6> comparisons{"==", "!=", "<", "<=", ">", ">="};

void check_nesting(int depth, Place place) {
  if (depth > max_nesting) throw PlacedError(place, fmt::format("nested deeper than the limit of {}", max_nesting));
}

Syntax tree(Kind kind, std::string_view text, Place place, std::vector<Syntax> parts) {
  int height = 0;
  for (const Syntax& part : parts) height = std::max(height, part.height);
  check_nesting(height, place);
  return {kind, std::string(text), std::move(parts), place, height + 1};
}

template <std::same_as<Syntax>... Parts>
Syntax tree(Kind kind, std::string_view text, Place place, Parts... parts) {
  std::vector<Syntax> moved;
  moved.reserve(sizeof...(parts));
  (moved.push_back(std::move(parts)), ...);
  return tree(kind, text, place, std::move(moved));
}

bool is_one_of(const Token& token, const auto& signs) {
  return token.kind == Token::Kind::sign && std::ranges::find(signs, token.text) != signs.end();
}

}  // namespace

const Token& Parser::peek(std::size_t ahead) const { return tokens_[std::min(position_ + ahead, tokens_.size() - 1)]; }

bool Parser::sees(std::string_view sign, std::size_t ahead) const {
  return peek(ahead).kind == Token::Kind::sign && peek(ahead).text == sign;
}

bool Parser::accept(std::string_view sign) {
  if (!sees(sign)) return false;
  ++position_;
  return true;
}

void Parser::expect(std::string_view sign) {
  if (!accept(sign)) fail(fmt::format("'{}'", sign));
}

Token Parser::expect(Token::Kind kind, std::string_view what) {
  if (peek().kind != kind) fail(what);
  return tokens_[position_++];
}

void Parser::skip_newlines() {
  while (peek().kind == Token::Kind::newline) ++position_;
}

void Parser::fail(std::string_view wanted) const {
  std::string found = fmt::format("'{:.80}'", peek().text);
  if (peek().kind == Token::Kind::newline) found = "the end of the line";
  if (peek().kind == Token::Kind::end) found = "the end of the text";
  throw PlacedError(peek().place, fmt::format("expected {}, found {}", wanted, found));
}

Syntax Parser::nested(Syntax (Parser::*read)()) {
  check_nesting(++depth_, peek().place);
  Syntax result = (this->*read)();
  --depth_;
  return result;
}

Syntax Parser::expression() { return nested(&Parser::conditional); }

Syntax Parser::expressions() {
  const Place place = peek().place;
  std::vector<Syntax> parts;
  do parts.push_back(expression());
  while (accept(","));
  return parts.size() == 1 ? std::move(parts[0]) : tree(Kind::tuple, "", place, std::move(parts));
}

Syntax Parser::expressions(std::string& text) {
  const auto start_of = [](const Token& token) {
    return token.text.data() - (token.kind == Token::Kind::string ? 1 : 0);
  };
  const char* first = start_of(peek());
  Syntax syntax = expressions();
  text.assign(first, start_of(peek()));
  text.erase(text.find_last_not_of(" \t\r") + 1);
  return syntax;
}

Syntax Parser::conditional() {
  Syntax value = operation(0);
  const Place place = peek().place;
  if (!accept("if")) return value;
  Syntax condition = operation(0);
  expect("else");
  return tree(Kind::conditional, "", place, std::move(value), std::move(condition), expression());
}

Syntax Parser::operation(int level) {
  if (level == static_cast<int>(levels.size())) return prefixed();
  const auto operand = [&] { return level + 1 == bitwise_level ? negation() : operation(level + 1); };
  Syntax left = operand();
  while (is_one_of(peek(), levels.at(level))) {
    const Token sign = tokens_[position_++];
    left = tree(Kind::binary, sign.text, sign.place, std::move(left), operand());
  }
  return left;
}

Syntax Parser::negation() {
  const Place place = peek().place;
  return accept("not") ? tree(Kind::unary, "not", place, nested(&Parser::negation)) : comparison();
}

Syntax Parser::comparison() {
  Syntax left = operation(bitwise_level);
  std::vector<Syntax> chain;
  while (is_one_of(peek(), comparisons)) {
    const Token sign = tokens_[position_++];
    Syntax right = operation(bitwise_level);
    const bool continues = is_one_of(peek(), comparisons);
    // A middle operand is written twice, which nesting would compound.
    if (continues && right.height > 16)
      throw PlacedError(sign.place, "the middle of this chain of comparisons is too deep");
    Syntax next = continues ? right : Syntax{};
    chain.push_back(tree(Kind::binary, sign.text, sign.place, std::move(left), std::move(right)));
    if (chain.size() == 2) chain = {tree(Kind::binary, "and", sign.place, std::move(chain))};
    left = std::move(next);
  }
  return std::move(chain.empty() ? left : chain[0]);
}

Syntax Parser::prefixed() {
  const Token sign = peek();
  if (accept("-") || accept("+") || accept("~")) {
    return tree(Kind::unary, sign.text, sign.place, nested(&Parser::prefixed));
  }
  Syntax base = postfixed();
  const Place place = peek().place;
  if (!accept("**")) return base;
  return tree(Kind::binary, "**", place, std::move(base), nested(&Parser::prefixed));
}

Syntax Parser::postfixed() {
  Syntax value = primary();
  while (true) {
    const Place place = peek().place;
    if (accept("[")) {
      std::vector<Syntax> parts = items_until("]", &Parser::subscript_item);
      parts.insert(parts.begin(), std::move(value));
      value = tree(Kind::subscript, "", place, std::move(parts));
    } else if (accept(".")) {
      const Token name = expect(Token::Kind::name, "a name");
      if (accept("(")) {  // x.f(a) is f(x, a)
        std::vector<Syntax> parts = items_until(")", &Parser::item);
        parts.insert(parts.begin(), std::move(value));
        value = tree(Kind::call, name.text, name.place, std::move(parts));
        value.is_method = true;
      } else {
        value = tree(Kind::attribute, name.text, place, std::move(value));
      }
    } else {
      return value;
    }
  }
}

Syntax Parser::primary() {
  const Token token = peek();
  if (token.kind == Token::Kind::number || token.kind == Token::Kind::string || token.kind == Token::Kind::name) {
    ++position_;
    if (token.kind == Token::Kind::name) {
      if (accept("(")) return tree(Kind::call, token.text, token.place, items_until(")", &Parser::item));
      return tree(Kind::name, token.text, token.place);
    }
    return tree(token.kind == Token::Kind::number ? Kind::number : Kind::string, token.text, token.place);
  }
  if (accept("True") || accept("False") || accept("None")) return tree(Kind::constant, token.text, token.place);
  if (accept("...")) {
    if (peek().kind != Token::Kind::name && !sees("(")) return tree(Kind::constant, token.text, token.place);
    return tree(Kind::spread, "", token.place, nested(&Parser::postfixed));
  }
  if (accept("[")) {
    std::vector<Syntax> parts = items_until("]", &Parser::item);
    if (parts.size() != 1 || parts[0].kind != Kind::generator)
      return tree(Kind::list, "", token.place, std::move(parts));
    return tree(Kind::comprehension, "", token.place, std::move(parts[0].parts));
  }
  if (!accept("(")) fail("an expression");
  std::vector<Syntax> parts = items_until(")", &Parser::item);
  const bool grouping = parts.size() == 1 && tokens_[position_ - 2].text != ",";
  return grouping ? std::move(parts[0]) : tree(Kind::tuple, "", token.place, std::move(parts));
}

std::vector<Syntax> Parser::items_until(std::string_view close, Syntax (Parser::*read)()) {
  std::vector<Syntax> items;
  while (!accept(close)) {
    items.push_back((this->*read)());
    if (!sees(close) && !accept(",")) fail(fmt::format("',' or '{}'", close));
  }
  return items;
}

Syntax Parser::item() {
  const Token first = peek();
  if (first.kind == Token::Kind::name && sees("=", 1)) {
    position_ += 2;
    return tree(Kind::keyword, first.text, first.place, expression());
  }
  Syntax value = expression();
  return sees("for") ? with_clauses(Kind::generator, std::move(value)) : std::move(value);
}

Syntax Parser::with_clauses(Kind kind, Syntax element) {
  const Place place = element.place;
  std::vector<Syntax> parts;
  parts.push_back(std::move(element));
  check_nesting(++depth_, place);
  while (sees("for") || sees("if")) {
    check_nesting(static_cast<int>(parts.size()), peek().place);
    if (accept("if")) {
      parts.push_back(operation(0));
      continue;
    }
    expect("for");
    const Token variable = expect(Token::Kind::name, "a loop variable");
    expect("in");
    parts.push_back(tree(Kind::loop, variable.text, variable.place, operation(0)));
  }
  --depth_;
  return tree(kind, "", place, std::move(parts));
}

Syntax Parser::subscript_item() {
  const Place place = peek().place;
  const auto bound = [&] {
    return sees(":") || sees(",") || sees("]") ? tree(Kind::constant, "None", place) : expression();
  };
  Syntax start = sees(":") ? bound() : expression();
  if (!accept(":")) return start;
  Syntax stop = bound();
  Syntax step = accept(":") ? bound() : tree(Kind::constant, "None", place);
  return tree(Kind::slice, "", place, std::move(start), std::move(stop), std::move(step));
}

}  // namespace stridewise
