// Looks for the sizes at which two models that differ do agree.
#pragma once

#include <stridewise/verifier/refutation/findings.hpp>
#include <stridewise/verifier/refutation/judge.hpp>

namespace stridewise {

/// Nothing if they agreed nowhere, or no short condition fits what was seen. Throws Undecided at the deadline.
std::optional<SizesOfAgreement> observe_agreement(Judge& judge, const Problem& problem, const Sighting& sighting);

/// Whether the graphs are proved equal wherever `condition` holds. Throws Undecided at the deadline.
bool proves_agreement(Solver& solver, const Problem& problem, const Condition& condition);

}  // namespace stridewise
