// Generators of contractions, and of plans with one thing wrong.
#pragma once

#include <rapidcheck/Gen.h>
#include <stridewise/lowering/check/program.hpp>

namespace stridewise::proptests {

/// On awkward views, in types that `target` has, with at most `most_products` products. They shrink.
rc::Gen<lowering::Contraction> contractions(const lowering::Target& target, Int most_products);

/// As `sample_operation`, in types that `target` has.
rc::Gen<lowering::Operation> operations(const lowering::Target& target, bool with_symbols);

/// `plan` with one field changed, or one step or loop left out or repeated.
rc::Gen<lowering::Plan> corruptions(const lowering::Plan& plan);

}  // namespace stridewise::proptests

namespace stridewise::lowering {

void showValue(const Contraction& contraction, std::ostream& out);
void showValue(const Operation& operation, std::ostream& out);
void showValue(const Plan& plan, std::ostream& out);

}  // namespace stridewise::lowering
