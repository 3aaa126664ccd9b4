// What the reader makes of an ONNX model.
#pragma once

#include <stridewise/api/report.hpp>

namespace stridewise::api {

/// The request has "model", and may have "assume", "trust_shapes" and "defaults_are_constants".
/// The report has "inputs", "outputs", "values", "constraints", "premises" and "unsupported".
Report inspect(const Json& request);

}  // namespace stridewise::api
