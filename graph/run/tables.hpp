// Evaluates a term at all points of its loops at once.
//
// A table is a Values with one axis for each loop variable of the term, of extent 1 where it does not depend on that
// variable. So the row sum of a softmax is computed once a row, and a read at an affine index is a view.
#pragma once

#include <stridewise/graph/run/evaluator.hpp>

namespace stridewise {

/// The term at every point of `shape`, whose axes are `variables`. Nothing where a table would be too large, or an
/// index too great for a double: the Evaluator can do those.
std::optional<Values> tabulate(const Scalar& term, std::span<const Size> variables, const Extents& shape,
                               const Bindings& sizes, const FindValues& find, Precision precision, Budget& budget);

/// The sum of `left * right` over the axes `summed`, of which both have the full extents.
template <class Real>
Values packed_product(const Values& left, const Values& right, std::span<const std::size_t> summed, Budget& budget);

/// A view that has only these axes, in this order. The others must be of extent 1.
Values with_axes(const Values& table, std::span<const std::size_t> axes);

}  // namespace stridewise
