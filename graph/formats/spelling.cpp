#include <algorithm>
#include <cctype>
#include <vector>

#include <stridewise/graph/formats/spelling.hpp>

namespace stridewise {
namespace {

constexpr std::size_t longest_word = 64;
constexpr std::size_t letters_for_an_edit = 5;

std::string letters_of(std::string_view word) {
  std::string letters;
  for (const unsigned char letter : word) {
    if (letter != '-' && letter != '_') letters += static_cast<char>(std::tolower(letter));
  }
  return letters;
}

/// An edit adds, drops or changes a letter, or swaps two neighbours.
std::size_t edits_between(const std::string& from, const std::string& to) {
  std::vector edits(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      std::size_t& least = edits[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      least = std::min(
          {edits[i - 1][j] + 1, edits[i][j - 1] + 1, edits[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
        least = std::min(least, edits[i - 2][j - 2] + 1);
    }
  }
  return edits.back().back();
}

}  // namespace

std::string spelling_hint(std::string_view word, std::span<const std::string> names) {
  if (word.size() > longest_word) return "";
  std::string hint;
  std::size_t too_many = word.size() / letters_for_an_edit + 1;
  for (const std::string& name : names) {
    if (const std::size_t edits = edits_between(letters_of(word), letters_of(name)); edits < too_many) {
      too_many = edits;
      hint = "; did you mean '" + name + "'?";
    }
  }
  return hint;
}

}  // namespace stridewise
