// `verify` for two ONNX files, which `trace` does for each pass too.
#pragma once

#include <stridewise/api/report.hpp>
#include <stridewise/verifier/onnx.hpp>

namespace stridewise::api {

/// The options of verdict.hpp, and "allow".
OnnxOptions onnx_options(const Json& request);

/// Evidence is saved under `name`.
Report compare_models(const onnx::Model& before, const onnx::Model& after, const Json& request,
                      const std::string& name = "");

}  // namespace stridewise::api
