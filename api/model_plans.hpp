// `lower` and `run` for a whole model, in the file "model". docs/optimize.md gives the fields.
#pragma once

#include <stridewise/api/report.hpp>

namespace stridewise::api {

/// The proved plan of each contraction, and the copies between them.
Report lower_model(const Json& request);

/// Runs the model through those plans, and compares its outputs with the interpreter's.
Report run_model(const Json& request);

}  // namespace stridewise::api
