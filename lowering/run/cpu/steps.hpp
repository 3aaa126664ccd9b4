// Which of the CPU's ways runs a step, and what that costs.
#pragma once

#include <stridewise/lowering/contraction.hpp>
#include <stridewise/lowering/run/cpu/boxes.hpp>

namespace stridewise::lowering::cpu {

using Bytes = PerOperand<std::byte*>;

/// It takes the address of the step's first point in each operand.
using PreparedStep = std::function<void(const Bytes& firsts)>;

PreparedStep prepare(const Step& step, DType inputs, DType results, const Machine& machine);

/// A thread keeps so much scratch from call to call.
inline constexpr Int most_kept_scratch_bytes = Int{32} << 20;

Work work_of(const Plan& plan, const Contraction& contraction, const Machine& machine);

}  // namespace stridewise::lowering::cpu
