// Running plans on the host.
#pragma once

#include <cstddef>

#include <stridewise/lowering/check/checker.hpp>

namespace stridewise::lowering {

/// Where address 0 of each operand lies.
struct Memory {
  const std::byte* left;
  const std::byte* right;
  std::byte* result;
};

/// Makes the plan's calls on OpenBLAS. A plan for another target runs too, a matrix at a time, and in plain loops
/// where its types are not BLAS's. Throws Error for memory that is misaligned, or a result that overlaps an input.
void run_on_cpu(const ProvedPlan& proved, const Memory& memory);

/// One matrix of one call, row-major. `matrices` gives only the leading dimensions and transposes.
void multiply_matrices(const Call& call, const PerOperand<Matrix>& matrices, DType inputs, DType results,
                       const PerOperand<std::byte*>& firsts);

}  // namespace stridewise::lowering
