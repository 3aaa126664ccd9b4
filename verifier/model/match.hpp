#pragma once

#include <stridewise/verifier/model/agreement.hpp>
#include <stridewise/verifier/model/valuation.hpp>

namespace stridewise::model {

/// A node of AFTER has this value of BEFORE, wherever that is defined.
struct Match {
  Value value;
  Exactness exactness = Exactness::bits;
  /// The constants that are taken as equal.
  std::vector<Agreement> roundings;
  /// It would not hold for other weights.
  bool needs_weights = false;
};

}  // namespace stridewise::model
