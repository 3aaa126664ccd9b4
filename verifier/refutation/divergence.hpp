// Finds the place where two models part, by the values of their nodes in a counterexample.
#pragma once

#include <stridewise/verifier/refutation/findings.hpp>
#include <stridewise/verifier/refutation/judge.hpp>

namespace stridewise {

/// `experiment` must show a difference in the output of `found`. Throws Undecided at the deadline.
Divergence locate(ModelPair& pair, const Experiment& experiment, const Counterexample& found);

}  // namespace stridewise
