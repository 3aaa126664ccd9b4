// Finds the place where two models part, by the values of their nodes in a counterexample.
#pragma once

#include <stridewise/verifier/refutation/findings.hpp>
#include <stridewise/verifier/refutation/judge.hpp>

namespace stridewise {

/// Throws Undecided at the deadline.
Divergence locate(ModelPair& pair, const Sighting& sighting);

}  // namespace stridewise
