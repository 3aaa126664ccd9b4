// Running programs on the host.
#pragma once

#include <stridewise/lowering/check/program.hpp>
#include <stridewise/lowering/run/cpu.hpp>

namespace stridewise::lowering {

using PlanRunner = std::function<void(const ProvedPlan&, const Memory&)>;

/// Allocates the temporaries, and gives each stage to `run`. Throws Error for memory that is misaligned, or an output
/// that overlaps another tensor.
void run_stages(const BoundProgram& bound, const Tensors& tensors, const PlanRunner& run);

/// The same, with `run_on_cpu` for each stage.
void run_on_cpu(const BoundProgram& bound, const Tensors& tensors);

}  // namespace stridewise::lowering
