#pragma once

#include <stridewise/graph/scalar.hpp>

namespace stridewise {

/// The value of a term made only of constants, where it is exact.
std::optional<Rational> constant_value(const Scalar& term);

}  // namespace stridewise
