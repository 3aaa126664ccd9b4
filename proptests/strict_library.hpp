// A stand-in for any target's library, which judges each call as it is made and shares no code with the executors.
#pragma once

#include <stridewise/lowering/run/cpu.hpp>

namespace stridewise::proptests {

/// Runs the plan by plain loops, with poison in its scratch. Throws Error at a call that the target would not accept,
/// and at an access outside a buffer.
void run_strictly(const lowering::ProvedPlan& proved, const lowering::Memory& memory);

}  // namespace stridewise::proptests
