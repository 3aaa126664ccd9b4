// Chains of reshapes and transposes. One whose reshapes only split and merge digits permutes the digits of its source,
// so it equals at most a reshape, a transposition and another reshape.
#pragma once

#include <stridewise/lowering/passes/editor.hpp>

namespace stridewise::lowering {

/// Adds a cheaper equal of the chain that ends in `last`, if it finds one.
std::optional<NodeId> shorter_chain(Editor& editor, NodeId last);

/// Adds `transpose(reshape(x))` for a node that is `reshape(transpose(x))`, if the reshape merges no moved axes.
std::optional<NodeId> with_permutation_last(Editor& editor, NodeId reshape);

}  // namespace stridewise::lowering
