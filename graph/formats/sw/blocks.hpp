// A `.sw` file as syntax: a list of rules, graphs and definitions.
#pragma once

#include <optional>

#include <stridewise/graph/formats/syntax.hpp>

namespace stridewise::sw {

struct Declaration {
  std::string name;
  Place place;
  std::optional<Syntax> type;  ///< The parameters of a `def` have none.
};

/// `targets = value`, or `require value` where there are no targets.
struct Statement {
  std::vector<std::string> targets;
  Syntax value;
  std::string text;  ///< Of the value
};

struct Block {
  enum class Kind { rule, graph, definition };

  Kind kind;
  std::string name;
  Place place;
  std::vector<Declaration> parameters;
  std::vector<Statement> statements;
  /// The two sides of a rule, or what is returned.
  std::vector<Statement> results;
};

/// Throws PlacedError.
std::vector<Block> parse_blocks(std::string_view text);

}  // namespace stridewise::sw
