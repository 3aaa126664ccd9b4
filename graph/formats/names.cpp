#include <algorithm>
#include <array>
#include <locale>

#include <fmt/core.h>
#include <stridewise/graph/formats/lexer.hpp>
#include <stridewise/graph/formats/names.hpp>

namespace stridewise {
namespace {

using Codes = std::pair<char32_t, char32_t>;

/// File systems allow 255 bytes.
constexpr std::size_t max_file_name = 240;
constexpr std::size_t max_hash_bytes = 18;

/// A byte that is not UTF-8 counts as this control character.
constexpr char32_t no_character = 0;

/// Controls, marks of direction, line separators, surrogates and what lies past Unicode.
constexpr auto unprintable = std::to_array<Codes>({{0, 0x1f},
                                                   {0x7f, 0x9f},
                                                   {0x61c, 0x61c},
                                                   {0x200e, 0x200f},
                                                   {0x2028, 0x202e},
                                                   {0x2066, 0x2069},
                                                   {0xd800, 0xdfff},
                                                   {0x110000, 0xffffffff}});

/// Letters that Python takes as they are. It refuses some others, and takes some for another spelling of these.
constexpr auto python_letters = std::to_array<Codes>({{'0', '9'},
                                                      {'A', 'Z'},
                                                      {'_', '_'},
                                                      {'a', 'z'},
                                                      {0xc0, 0xd6},
                                                      {0xd8, 0xf6},
                                                      {0xf8, 0x131},
                                                      {0x391, 0x3a1},
                                                      {0x3a3, 0x3c9},
                                                      {0x400, 0x45f},
                                                      {0x3041, 0x3096},
                                                      {0x30a1, 0x30fa},
                                                      {0x4e00, 0x9fa5},
                                                      {0xac00, 0xd7a3}});

/// Python's keywords that the language lacks, and the replay's own names.
constexpr auto python_words = std::to_array<std::string_view>(
    {"as",     "assert",  "async", "await",  "break",  "class",  "continue", "def",      "del",     "elif",
     "except", "finally", "from",  "global", "import", "is",     "lambda",   "nonlocal", "pass",    "raise",
     "return", "try",     "while", "with",   "yield",  "before", "after",    "builtins", "hasattr", "print"});

/// Removes the first character from the text, and gives its code and its bytes.
std::pair<char32_t, std::string_view> take_character(std::string_view& text) {
  const auto& decoder = std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  const auto* const first = reinterpret_cast<const char8_t*>(text.data());
  const char8_t* next = first;
  std::mbstate_t state{};
  char32_t code = no_character;
  char32_t* end = nullptr;
  decoder.in(state, first, first + text.size(), next, &code, &code + 1, end);
  const std::string_view bytes = text.substr(0, std::max<std::ptrdiff_t>(next - first, 1));
  text.remove_prefix(bytes.size());
  return {code, bytes};
}

bool is_among(const auto& ranges, char32_t code) {
  return std::ranges::any_of(ranges, [&](const Codes& range) { return range.first <= code && code <= range.second; });
}

std::string hexadecimal(std::string_view bytes, std::string_view before_each) {
  std::string digits;
  for (const char byte : bytes) digits += fmt::format("{}{:02X}", before_each, static_cast<unsigned char>(byte));
  return digits;
}

/// Stops before the character that would take the result past `most` bytes.
std::string escaped(std::string_view text, std::string_view sign, std::string_view special,
                    std::size_t most = std::string::npos) {
  std::string result;
  while (!text.empty()) {
    const auto [code, bytes] = take_character(text);
    const bool stays = !is_among(unprintable, code) && special.find(bytes) == std::string_view::npos;
    const std::string spelt = stays ? std::string(bytes) : hexadecimal(bytes, sign);
    if (result.size() + spelt.size() > most) break;
    result += spelt;
  }
  return result;
}

}  // namespace

std::string visible(std::string_view text) { return escaped(text, "\\x", ""); }

std::string file_name(std::string_view name) {
  const std::string_view special = name == "." || name == ".." ? "." : "/\\%";
  std::string whole = escaped(name, "%", special);
  if (whole.size() <= max_file_name) return whole;
  return fmt::format("{}%~{:016X}", escaped(name, "%", special, max_file_name - max_hash_bytes),
                     std::hash<std::string_view>()(name));
}

std::string python_name(std::string_view name) {
  constexpr std::string_view in_digits = "hex_";
  bool is_plain = !name.starts_with("__") && !name.starts_with(in_digits);
  for (std::string_view rest = name; is_plain && !rest.empty();)
    is_plain = is_among(python_letters, take_character(rest).first);
  if (!is_plain) return std::string(in_digits) + hexadecimal(name, "");
  const bool is_taken = std::ranges::count(python_words, name.substr(0, name.find_last_not_of('_') + 1)) > 0;
  return std::string(name) + (is_taken ? "_" : "");
}

std::string python_text(std::string_view expression) {
  std::string text;
  const char* end = expression.data();
  for (const Token& token : tokenize(expression)) {
    if (token.kind == Token::Kind::newline || token.kind == Token::Kind::end) continue;
    const int quotes = token.kind == Token::Kind::string ? 1 : 0;
    // Comments, line ends and unusual spaces become one space.
    if (token.text.data() - quotes > end) text += ' ';
    end = token.text.data() + token.text.size() + quotes;
    text += token.kind == Token::Kind::name ? python_name(token.text)
            : quotes > 0                    ? '"' + escaped(token.text, "\\x", "\"\\") + '"'
                                            : std::string(token.text);
  }
  return text;
}

}  // namespace stridewise
