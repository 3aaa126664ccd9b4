// The search for a plan. Nothing here is trusted.
//
// For each choice of operands to copy, the planner picks a chain of loops for each of m, n and k. The loops left over
// become a strided batch, a pointer array, repeats or accumulating calls. A cost model ranks what the target accepts.
#pragma once

#include <stridewise/lowering/check/checker.hpp>
#include <stridewise/lowering/planner/cost.hpp>

namespace stridewise::lowering {

struct Preferences {
  bool no_copy = false;        ///< The fewest copied bytes first, and the least time second.
  bool library_only = false;   ///< Our contraction kernel only where no library call will do.
  bool fuse = false;           ///< Two matmuls back to back as one step of ours, with no whole intermediate.
  bool left_in_place = false;  ///< For overlapping windows, whose copy would be larger than their tensor.
};

struct Candidate {
  Plan plan;
  Cost cost;
};

/// At least one, the best first. Throws Error for a contraction that is not valid, or a type that the target lacks.
std::vector<Candidate> candidates(const Contraction& contraction, const Target& target, Preferences preferences = {});

/// The same for a contraction that is known to be valid. In types that the target lacks, our kernel is the only one.
std::vector<Candidate> search(const Contraction& contraction, const Target& target, Preferences preferences);

/// The best candidate, proved.
ProvedPlan lower(const Contraction& contraction, const Target& target, Preferences preferences = {});

}  // namespace stridewise::lowering
