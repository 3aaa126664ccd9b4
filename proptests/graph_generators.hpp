// The fuzzer's models as a rapidcheck generator, for a compiler's own tests.
#pragma once

#include <rapidcheck/Gen.h>
#include <stridewise/fuzz/judge.hpp>

namespace stridewise::proptests {

/// Valid ONNX models with constant or symbolic sizes. They grow with rapidcheck's size, and they shrink.
rc::Gen<fuzz::Specimen> graphs(Int most_steps = 6);

/// The body of a property: draws a model, and fails if `pass` throws or its result is refuted.
/// A case whose verdict is unknown is discarded.
void assert_preserves_meaning(const fuzz::Rewrite& pass, const fuzz::JudgeOptions& options = {});

}  // namespace stridewise::proptests

namespace stridewise::fuzz {

void showValue(const Specimen& specimen, std::ostream& out);

}  // namespace stridewise::fuzz
