// Weights that two models hold in nearly the same form.
#pragma once

#include <stridewise/verifier/problem.hpp>

namespace stridewise {

struct ChangedElements {
  Int count = 0;
  /// The row-major position of the greatest change.
  Int greatest = 0;
};

/// Among tensors of one type and shape.
ChangedElements changed_elements(const Stored& before, const Stored& after);

/// The coordinates of changed elements in weights of which few have changed. Only the right token, or a sequence that
/// is long enough, reads such an element of an embedding.
std::vector<Int> coordinates_of_changes(const Problem& problem);

}  // namespace stridewise
