// Elements as they lie in memory (little-endian), and their values.
#pragma once

#include <cstddef>

#include <stridewise/graph/dtype.hpp>

namespace stridewise {

/// Exact, but for 64-bit integers beyond 2^53.
double load_element(DType type, const std::byte* from);

/// A float rounds to the nearest, ties to even, and overflows to infinity (NaN in f8e4m3, which has none).
/// An integer is truncated and wraps.
void store_element(DType type, std::byte* to, double value);

}  // namespace stridewise
