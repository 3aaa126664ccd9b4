// Adding a contraction's epilogue to a plan for its sums.
#pragma once

#include <stridewise/lowering/contraction.hpp>
#include <stridewise/lowering/target.hpp>

namespace stridewise::lowering {

/// The plan with the whole epilogue in its library calls, if those can apply it.
std::optional<Plan> with_fused_epilogue(const Plan& plan, const Contraction& contraction, const Indices& indices,
                                        const Target& target);

/// Where the result's type would round the sums before their epilogue: the contraction into dense memory of the
/// compute type.
std::optional<Contraction> unrounded(const Contraction& contraction);

/// The plan with the epilogue as its last step. It is a plan for `wide`, if there is that.
Plan with_finish(Plan plan, const Indices& indices, const std::optional<Contraction>& wide);

}  // namespace stridewise::lowering
