// The passes that change a graph: rules, chains of reshapes and transposes, and the layouts around products.
#pragma once

#include <stridewise/lowering/passes/rules.hpp>

namespace stridewise::lowering {

struct PassOptions {
  /// Tried before the built-in ones. The caller has proved them.
  std::vector<RewriteRule> rules;
  /// The result stands for the graph only where these hold.
  std::vector<Condition> assumptions;
  /// Names of passes and of built-in rules that do not run.
  std::set<std::string, std::less<>> skipped;

  [[nodiscard]] bool runs(std::string_view name) const { return !skipped.contains(name); }
};

struct Note {
  std::string node;
  std::string what;

  friend bool operator==(const Note&, const Note&) = default;
};

struct Changes {
  /// Each with the name of its rule or pass.
  std::vector<Note> rewrites;
  /// Transposes that were left beside their product, each with the reason.
  std::vector<Note> held;
  /// Products, each with the steps that joined it.
  std::vector<Note> groups;
};

/// Rewrites the open nodes until nothing applies.
void simplify(Editor& editor, const PassOptions& options, Changes& changes);

}  // namespace stridewise::lowering
