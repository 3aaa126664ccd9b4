// Judging someone else's GEMM call against the matmul that it is meant to compute.
#pragma once

#include <optional>
#include <string>

#include <stridewise/lowering/check/checker.hpp>

namespace stridewise::lowering {

/// One strided batched GEMM. Each pointer starts at its layout's offset.
struct ForeignCall {
  Int m = 0, n = 0, k = 0, batch = 1;
  PerOperand<Int> leading{};
  PerOperand<Int> batch_strides{};
  bool transpose_a = false;
  bool transpose_b = false;
  bool column_major = false;
  /// The width of the signed integer in which the kernel computes element offsets.
  Int offset_bits = 64;
  /// The call's A is the right operand and its B the left, as when a column-major library computes a row-major product.
  bool b_first = false;
};

struct CallFault {
  std::string reason;
  /// An element of the result that comes out wrong, where that is the fault.
  std::optional<Shape<Int>> element;
  /// The call's batch, row and column (for an offset that overflows, also k) at which it goes wrong.
  std::optional<Shape<Int>> position;
};

/// Nothing if the checker proves the call. Throws Undecided if it is neither proved nor refuted.
std::optional<CallFault> find_fault(const Contraction& contraction, const Target& target, const ForeignCall& call);

}  // namespace stridewise::lowering
