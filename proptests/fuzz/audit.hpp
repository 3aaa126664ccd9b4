// Checks the reader against the generator, and a proof against the interpreter.
#pragma once

#include <stridewise/fuzz/judge.hpp>

namespace stridewise::fuzz {

/// Runs `model` and the pass's result on random inputs, and keeps the former's run. The outcome becomes `disagreement`
/// if either is undefined, if they differ by more than rounded constants explain, or if a shape is not the declared
/// one.
void audit(Judgement& judgement, const onnx::Model& model);

}  // namespace stridewise::fuzz
