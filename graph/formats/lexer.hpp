// The tokens of the `.sw` language, which are Python's and `=>`.
#pragma once

#include <string_view>
#include <vector>

#include <stridewise/graph/formats/source.hpp>

namespace stridewise {

struct Token {
  enum class Kind { name, number, string, sign, newline, end };

  Kind kind;
  std::string_view text;  ///< A string has no quotes here.
  Place place;
};

/// A line gives a `newline` token only outside round and square brackets. Throws PlacedError.
std::vector<Token> tokenize(std::string_view text);

/// Whether `text` is one name, and no keyword.
bool is_name(std::string_view text);

}  // namespace stridewise
