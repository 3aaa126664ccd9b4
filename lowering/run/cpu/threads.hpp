// The CPU executor's threads.
#pragma once

#include <functional>

#include <stridewise/algebra/size.hpp>

namespace stridewise::lowering::cpu {

/// As many as OpenBLAS uses: one for each core that the process may run on, or `OMP_NUM_THREADS`.
Int thread_count();

/// Shares 0 to `count - 1` out in ranges, and returns when all are done. The first exception from
/// `work` ends the job, and is thrown here. Every thread has the caller's Stoppable.
/// The caller works too and waits only for ranges that another thread has begun, so a busy core delays nothing.
void share_out(Int count, const std::function<void(Int first, Int end)>& work);

}  // namespace stridewise::lowering::cpu
