// Ways to rewrite loops that keep the set of (left, right, result) addresses, and keep the witnesses true.
#pragma once

#include <stridewise/lowering/plan.hpp>

namespace stridewise::lowering {

/// 96 MiB of pointers.
inline constexpr Int longest_pointer_array = Int{1} << 22;
inline constexpr Int padded_row_bytes = 16;

/// Of a size that passes a library's limit. A multiple of 256 keeps the pieces aligned.
constexpr Int longest_piece(Int limit) { return limit - (limit > 256 ? limit % 256 : 0); }

/// Whether one step of `outer` continues in `operand` where `inner` ends.
bool continues(const Loop& outer, const Loop& inner, Operand operand);

/// One loop for `outer` and `inner`, with the strides of `inner`.
Loop fuse(const Loop& outer, const Loop& inner);

/// Without loops of extent 1, fused wherever all operands allow, and with the greatest stride of `guide` first.
Loops coalesce(Loops loops, Operand guide);

/// Coalesced, with each loop running towards higher addresses of the first operand that it moves in, the result first.
Nest normalize(Nest nest);
/// The same, but that summed loops are not fused.
Nest with_sums_apart(const Nest& nest);

/// The loop that moves `operand` by the fewest elements, among those that move it.
const Loop* fastest(std::span<const Loop> loops, Operand operand);

/// The most elements, in up to 16 bytes, that every access to `operand` can take at once.
Int vector_width(const Nest& nest, Operand operand, Int element_bytes, Int buffer_alignment);

/// The same products, with their factors in the other order.
Nest with_inputs_exchanged(Nest nest);

/// The kept loops, then the summed ones.
Loops all_loops(const Nest& nest);

}  // namespace stridewise::lowering
