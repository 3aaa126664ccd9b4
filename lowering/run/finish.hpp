// Epilogues on the host.
#pragma once

#include <stridewise/lowering/check/checker.hpp>

namespace stridewise::lowering {

/// The same plan with a Finish after each Gemm that had an epilogue, since BLAS applies none.
Plan with_epilogues_apart(const ProvedPlan& proved);

struct PreparedFinish {
  /// `firsts` are the copy's first elements, and `addends` the address 0 of the contraction's addends.
  void run(const PerOperand<std::byte*>& firsts, const PerAddend<const std::byte*>& addends) const;

  Finish finish;
  DType from, to;
};

}  // namespace stridewise::lowering
