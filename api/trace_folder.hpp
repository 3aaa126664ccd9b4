// `trace` on a folder that has a model for each pass.
#pragma once

#include <stridewise/api/gemm_violations.hpp>

namespace stridewise::api {

/// Each ONNX file of the folder "log" is compared with the one before by `verify`. Runs of digits in their names are
/// ordered as numbers.
Report trace_folder(const Json& request, Violations& violations);

}  // namespace stridewise::api
