// Random contractions on awkward views, for property tests and for the check of a GPU.
#pragma once

#include <functional>

#include <stridewise/lowering/operation.hpp>

namespace stridewise::lowering {

/// Gives an integer from 0 to `count - 1`. Smaller draws make simpler contractions.
using Draw = std::function<Int(Int count)>;

/// Any roles of indices (also diagonals, and sums within one operand), and layouts that are permuted, padded, stepped,
/// reversed, broadcast or self-overlapping. Sizes lean towards 1 and the edges of tiles, and their product is at most
/// `most_products`. The types are left to the caller.
Contraction sample_contraction(const Draw& draw, Int most_products);

/// One such layout.
Layout<Int> sample_view(const Draw& draw, const Shape<Int>& shape, bool may_overlap);

/// A small einsum of one to five operands, a convolution in either direction or two matmuls, on such layouts and often
/// with an epilogue. Some of its sizes are symbols, if that is asked for; they may take any value from 0.
Operation sample_operation(const Draw& draw, DType inputs, DType results, bool with_symbols);

}  // namespace stridewise::lowering
