// Formulas in the symbols of a tensor's axes.
#pragma once

#include <stridewise/graph/graph.hpp>

namespace stridewise {

/// The formula with `index` in place of the symbols of the axes.
Size at_index(const Size& formula, const Sizes& index);

/// `first + step*i + ...`, if that gives every element of an integer tensor.
std::optional<Size> affine_form(const Stored& data);

}  // namespace stridewise
