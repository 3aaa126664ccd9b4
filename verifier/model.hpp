// Verifies graphs that are too large to expand, and graphs with weights. Time is linear in the graphs.
#pragma once

#include <stridewise/verifier/verify.hpp>

namespace stridewise {

/// As `verify`, and constants that differ by rounding alone may be taken as equal.
Verdict verify_model(const Graph& before, const Graph& after, const VerifyOptions& options = {});

/// As `verify`, for graphs of any depth: constants are what they are written as.
Verdict verify_exactly(const Graph& before, const Graph& after, const VerifyOptions& options = {});

}  // namespace stridewise
