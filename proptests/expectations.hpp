// Files of rules in which a comment above each rule gives its verdict.
#pragma once

#include <stridewise/graph/formats/sw.hpp>

namespace stridewise::proptests {

struct Expectation {
  RuleText rule;
  /// What follows `# expect: `.
  std::string verdict;
  /// The rule's own lines, and the definitions of its file.
  std::string text;
  std::string definitions;
};

/// Of every `.sw` file below the folder, in the order of their paths. Throws Error for a rule without the comment.
std::vector<Expectation> read_expectations(const std::filesystem::path& folder);

/// The text with one token changed or one `require` left out, in every way that still parses as a token.
std::vector<std::string> mutants_of(const std::string& rule);

}  // namespace stridewise::proptests
