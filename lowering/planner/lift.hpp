// From a plan at some sizes to the same plan at all. The witnesses tell which indices each loop stands for.
#pragma once

#include <stridewise/algebra/facts.hpp>
#include <stridewise/lowering/contraction.hpp>
#include <stridewise/lowering/target.hpp>

namespace stridewise::lowering {

/// `plan` is one for the contraction at `sizes`. What rested on a coincidence among those is for the checker to refuse.
/// A batch that the facts do not bound is split; a pointer array that could well pass its limit gives nothing.
std::optional<PlanOf<Size>> lift(const Plan& plan, const IndicesOf<Size>& indices, const Bindings& sizes,
                                 const Target& target, const Facts& facts);

}  // namespace stridewise::lowering
