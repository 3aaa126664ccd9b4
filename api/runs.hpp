// Requests that run plans. docs/lowering.md and docs/gpu.md give their fields.
#pragma once

#include <stridewise/api/report.hpp>

namespace stridewise::api {

/// Plans a contraction, runs it on the CPU or a GPU, and compares the result with a reference.
Report run(const Json& request);

/// Compares someone else's result, in a .npy file, with the reference. It needs no GPU.
Report judge_result(const Json& request);

/// Runs the cases of gpu/check/ on the first CUDA device.
Report gpu_check(const Json& request);

}  // namespace stridewise::api
