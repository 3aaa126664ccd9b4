#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <stridewise/graph/formats/lexer.hpp>

namespace stridewise {
namespace {

constexpr std::array<std::string_view, 29> signs{"...", "**", "//", "==", "!=", "<=", ">=", "=>", "->", "+",
                                                 "-",   "*",  "/",  "%",  "@",  "<",  ">",  "=",  "(",  ")",
                                                 "[",   "]",  "{",  "}",  ",",  ":",  ".",  "&",  "|"};
constexpr std::array<std::string_view, 10> keywords{"and", "or", "not",  "if",    "else",
                                                    "for", "in", "True", "False", "None"};

constexpr std::size_t max_tokens = 1 << 21;
constexpr std::size_t max_token_bytes = 1 << 16;
constexpr std::string_view no_break_space = "\xC2\xA0";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool starts_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}

/// Whether the text begins with a Unicode sign or space, such as a typeset minus. In a name, it would make a new
/// symbol.
bool begins_with_foreign_sign(std::string_view text) {
  constexpr std::array<std::string_view, 6> prefixes{"\xC2", "\xC3\x97", "\xC3\xB7", "\xE2", "\xE3\x80", "\xEF"};
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

std::size_t name_length(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size() && (starts_name(text[length]) || is_digit(text[length])) &&
         !begins_with_foreign_sign(text.substr(length)))
    ++length;
  return length;
}

/// Takes the letters that follow too, so that `2N` is one bad number.
std::size_t number_length(std::string_view text) {
  std::size_t length = 0;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool exponent_sign = (c == '+' || c == '-') && (text[length - 1] == 'e' || text[length - 1] == 'E');
    if (!is_digit(c) && !starts_name(c) && c != '.' && !exponent_sign) break;
  }
  return length;
}

Token first_token(std::string_view text, Place place) {
  const char c = text.front();
  if (is_digit(c) || (c == '.' && text.size() > 1 && is_digit(text[1]))) {
    return {Token::Kind::number, text.substr(0, number_length(text)), place};
  }
  if (begins_with_foreign_sign(text))
    throw PlacedError(place, "this sign is not ASCII; only names may have other characters");
  if (starts_name(c)) {
    const std::string_view word = text.substr(0, name_length(text));
    return {std::ranges::count(keywords, word) > 0 ? Token::Kind::sign : Token::Kind::name, word, place};
  }
  if (c == '"' || c == '\'') {
    const std::size_t close = text.find_first_of(std::string{c, '\n'}, 1);
    if (close == std::string_view::npos || text[close] != c) throw PlacedError(place, "this string is never closed");
    return {Token::Kind::string, text.substr(1, close - 1), place};
  }
  if (c == '~' || c == '^') return {Token::Kind::sign, text.substr(0, 1), place};
  for (const std::string_view sign : signs) {
    if (text.starts_with(sign)) return {Token::Kind::sign, text.substr(0, sign.size()), place};
  }
  throw PlacedError(place, c > ' ' && c < 0x7f ? fmt::format("unexpected character '{}'", c)
                                               : fmt::format("unexpected byte {:#04x}", static_cast<int>(c)));
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  std::vector<Token> open;
  Place place{1, 1};
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.front() == '\n' || (text.front() == '\r' && !text.starts_with("\r\n"))) {
      const bool blank = !tokens.empty() && tokens.back().kind == Token::Kind::newline;
      if (open.empty() && !blank) tokens.push_back({Token::Kind::newline, text.substr(0, 0), place});
      place = {place.line + 1, 0};
    } else if (text.front() == '#') {
      length = std::min(text.find_first_of("\r\n"), text.size());
    } else if (text.starts_with(no_break_space)) {
      length = no_break_space.size();
    } else if (text.front() != ' ' && text.front() != '\t' && text.front() != '\r' && text.front() != '\f') {
      const Token& token = tokens.emplace_back(first_token(text, place));
      if (tokens.size() > max_tokens)
        throw PlacedError(place, fmt::format("more than the limit of {} names, numbers and signs", max_tokens));
      if (token.text.size() > max_token_bytes)
        throw PlacedError(place, fmt::format("this is longer than the limit of {} bytes", max_token_bytes));
      length = token.text.size() + (token.kind == Token::Kind::string ? 2 : 0);
      if (token.kind == Token::Kind::sign) {
        if (token.text == "(" || token.text == "[") open.push_back(token);
        if ((token.text == ")" || token.text == "]") && !open.empty()) open.pop_back();
        if (token.text == "}" && !open.empty()) break;
      }
    }
    text.remove_prefix(length);
    place.column += static_cast<int>(length);
  }
  if (!open.empty()) throw PlacedError(open.back().place, fmt::format("this '{}' is never closed", open.back().text));
  tokens.push_back({Token::Kind::end, text.substr(0, 0), place});
  return tokens;
}

bool is_name(std::string_view text) {
  return !text.empty() && starts_name(text.front()) && name_length(text) == text.size() &&
         std::ranges::count(keywords, text) == 0;
}

}  // namespace stridewise
