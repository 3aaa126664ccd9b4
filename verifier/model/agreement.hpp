// Whether two tables of constants are the same, or the same but for rounding.
#pragma once

#include <stridewise/verifier/model/tables.hpp>
#include <stridewise/verifier/prover.hpp>

namespace stridewise::model {

struct Agreement {
  Exactness exactness = Exactness::bits;
  /// With rounding: two elements that are taken as equal.
  Number before = 0;
  Number after = 0;
  bool single = true;
};

/// Law rounded-constant: each pair of elements is within the sum of their bounds. Nothing if one is not, or
/// if a bound is more than `max_roundings` of its value.
std::optional<Agreement> agreement_of(const Table& before, const Table& after, const Extents& extents,
                                      Number max_roundings = std::numeric_limits<Number>::infinity());

}  // namespace stridewise::model
