// Division, roots, logarithms, powers and extrema have domains, and a rewrite may not narrow them.
#pragma once

#include <stridewise/verifier/prover.hpp>

namespace stridewise {

/// What the sizes must satisfy for the term to be defined: that the count of a mean is not 0, say.
Condition size_domain(Scope& scope, const Scalar& term);

/// Whether `wider` is defined wherever `narrower` is: each of its demands is plainly met, or is one of `narrower`'s.
bool domain_includes(Prover& prover, Scope& scope, const Scalar& wider, const Scalar& narrower);

}  // namespace stridewise
