// Decides a rule as written: at all its ranks, with the condition that a false one lacks.
#pragma once

#include <stridewise/graph/formats/sw.hpp>
#include <stridewise/verifier/rules/condition.hpp>
#include <stridewise/verifier/verify.hpp>

namespace stridewise {

struct RuleVerdict {
  Verdict verdict;
  /// The instance that the counterexample, the condition and the assumptions speak of.
  Rule instance;
  /// Of a rule with groups: the ranks proved, or the one at which it fails or is left open.
  std::vector<Ranks> ranks;
  bool any_rank = false;
  std::optional<Precondition> precondition;
  /// The text of each `require` that the rule is proved without, taken one at a time.
  std::vector<std::string> unneeded;
  bool identical_sides = false;
};

struct RuleOptions : VerifyOptions {
  /// Look for the condition of a false rule, and for needless requirements of a true one.
  bool explain = true;
};

/// Throws Error for a rule that is ill-formed, whose requirements contradict each other or whose left side is never
/// defined.
RuleVerdict prove_rule(const RuleText& text, const RuleOptions& options = {});

}  // namespace stridewise
