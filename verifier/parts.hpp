// Proves a deep graph of constant sizes part by part, so that the time grows with the number of layers and not with
// the number of paths through them.
#pragma once

#include <stridewise/verifier/verify.hpp>

namespace stridewise {

/// `verify`, after each contraction, opaque call and shared node of `after` that is proved to refine one of `before`
/// has been replaced by it. Graphs that are small or have symbols go to `verify` as they are.
Verdict verify_in_parts(const Graph& before, const Graph& after, const VerifyOptions& options = {});

}  // namespace stridewise
