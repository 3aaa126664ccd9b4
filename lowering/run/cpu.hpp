// Running plans on the host.
#pragma once

#include <cstddef>
#include <memory>

#include <stridewise/lowering/check/checker.hpp>

namespace stridewise::lowering {

/// Where address 0 of each operand lies.
struct Memory {
  const std::byte* left;
  const std::byte* right;
  std::byte* result;
  PerAddend<const std::byte*> addends{};  ///< Those that the contraction's epilogue has.
};

namespace cpu {
struct Machine;
}

/// A plan made ready to run many times, also from several threads at once. Its GEMMs are calls of OpenBLAS, and its
/// nests run on our vector kernels. A plan for another target runs too: narrow floats through copies in f32, and
/// integers in plain loops.
class CpuExecutable {
 public:
  explicit CpuExecutable(const ProvedPlan& proved);
  CpuExecutable(const ProvedPlan& proved, const cpu::Machine& machine);

  /// Throws Error for memory that is misaligned, or a result that overlaps an input. It heeds a Stoppable.
  void run(const Memory& memory) const;

  [[nodiscard]] const ProvedPlan& proved() const;

 private:
  struct Prepared;
  std::shared_ptr<const Prepared> prepared_;
};

/// Prepares the plan and runs it once.
void run_on_cpu(const ProvedPlan& proved, const Memory& memory);

/// One matrix of one call, row-major. `matrices` gives only the leading dimensions and transposes.
void multiply_matrices(const Call& call, const PerOperand<Matrix>& matrices, DType inputs, DType results,
                       const PerOperand<std::byte*>& firsts);

}  // namespace stridewise::lowering
