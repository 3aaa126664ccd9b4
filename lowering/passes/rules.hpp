// Rules of the `.sw` language as rewrites. The left side is the pattern, and nothing else describes it.
#pragma once

#include <stridewise/graph/formats/sw.hpp>
#include <stridewise/lowering/passes/editor.hpp>

namespace stridewise::lowering {

struct Match {
  const Rule* rule;
  /// By node of the left side: the graph's node. Constants, and nodes that the left side does not use, have none.
  std::vector<std::optional<NodeId>> nodes;
  Substitution sizes;
  /// The graph's nodes that the left side computes, each once.
  std::vector<NodeId> covered;

  [[nodiscard]] NodeId input(std::string_view name) const;
  /// Whether nothing but the covered nodes uses `id`.
  [[nodiscard]] bool owns(const Editor& editor, NodeId id) const;
};

/// Copies share their instances, and are safe to use from several threads.
class RewriteRule {
 public:
  /// It applies only at the `proved` ranks, if any are given. Throws Undecided, with the cause, for a rule that cannot
  /// serve as a rewrite.
  explicit RewriteRule(RuleText text, std::vector<Ranks> proved = {});

  [[nodiscard]] const RuleText& text() const;
  [[nodiscard]] const std::string& name() const { return text().name(); }
  [[nodiscard]] std::span<const Ranks> proved_ranks() const;

  /// A match at `root` that `accept` takes. Sums and products match in either order. The rule's requirements hold, and
  /// no value that the pattern computes on its way is used elsewhere; one that it only moves may be.
  [[nodiscard]] std::optional<Match> match(const Editor& editor, NodeId root,
                                           const std::function<bool(const Match&)>& accept) const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

/// Adds the nodes of the right side, and gives its result.
NodeId add_right_side(Editor& editor, const Match& match, Place place);

/// The files of spec/rules/.
enum class RuleSet { permutes, identities, epilogues };
inline constexpr std::array rule_sets{RuleSet::permutes, RuleSet::identities, RuleSet::epilogues};
/// Those files say `f32`, and are read once for each of these types.
inline constexpr std::array rule_types{DType::f64, DType::f32, DType::f16, DType::bf16};

/// None for a type that is not among `rule_types`.
std::span<const RewriteRule> built_in_rules(RuleSet set, DType type = DType::f32);

}  // namespace stridewise::lowering
