// When a few ranks of a rule's groups stand for all. spec/proofs.md has the argument.
#pragma once

#include <stridewise/graph/formats/sw.hpp>

namespace stridewise {

/// For each group a rank `b` such that the rule holds at every rank if it holds where each group has rank 0 or `b`.
/// Nothing if the argument does not cover the rule.
std::optional<Ranks> sufficient_ranks(const RuleText& text);

}  // namespace stridewise
