// The search for plans at symbolic sizes. Nothing here is trusted.
//
// It plans at typical sizes, lifts that plan and has it proved, which gives its guard. Then it does the same at sizes
// that no guard admits yet. The last case is our kernel on the loops as written, which needs no guard.
#pragma once

#include <stridewise/lowering/check/guarded.hpp>
#include <stridewise/lowering/planner/planner.hpp>

namespace stridewise::lowering {

/// Sizes within the facts: those that are given, and for the rest values that have nothing in common by chance.
/// Throws Error if the facts contradict each other or those given, and Undecided if no sizes are found.
Bindings typical_sizes(std::span<const Layout<Size>> layouts, const SizeSpace& space, const Bindings& given = {});

/// Throws Error, with an example at the typical sizes, if two elements share an address at all sizes.
void check_can_be_one_to_one(const Layout<Size>& output, const Facts& facts, const Bindings& typical);

/// As `search` is to `lower`: the types need not be the target's.
GuardedPlan search(const ContractionOf<Size>& contraction, const Target& target, const SizeSpace& space,
                   Preferences preferences, const Bindings& typical);

/// Costs are compared at the `typical` sizes. Throws Error for a contraction that is valid at no sizes.
GuardedPlan lower(const ContractionOf<Size>& contraction, const Target& target, const Facts& facts = {},
                  Preferences preferences = {}, const Bindings& typical = {});

}  // namespace stridewise::lowering
