// Checks a compiler's log pass by pass.
#pragma once

#include <stridewise/api/report.hpp>

namespace stridewise::api {

/// Reads the file "log", and gives a step for each dump after the first: whether it computes what the dump before
/// does, and the matmuls in it that one strided batched call of "target" cannot run.
/// "log" may also be a folder of ONNX files.
/// The other options are those of verdict.hpp. docs/trace.md lists the fields of the report.
Report trace(const Json& request);

}  // namespace stridewise::api
