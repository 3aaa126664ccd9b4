#pragma once

#include <stridewise/graph/scalar.hpp>

namespace stridewise {

/// The value of a term made only of constants, where it is exact.
std::optional<Rational> constant_value(const Scalar& term);

/// The size that a term is, if it is a size or a whole constant.
std::optional<Size> size_in(const Term& term);

}  // namespace stridewise
