// Verifies two ONNX models as they are.
//
// A model is read into a graph for sizes of at least 1, since Reshape gives 0 a meaning of its own. Each set of symbols
// that are 0 is another pair of graphs, and so is each set of inputs with changed defaults that the caller leaves out.
#pragma once

#include <stridewise/graph/formats/onnx.hpp>
#include <stridewise/verifier/verify.hpp>

namespace stridewise {

struct OnnxOptions {
  VerifyOptions verify;
  /// GELU's tanh form counts as its erf form.
  bool allow_gelu_tanh = false;
  /// Without `allow_empty`: look for a difference with each symbol at 0.
  bool try_empty = true;
};

struct OnnxVerdict {
  Verdict verdict;
  /// The graphs that the verdict speaks of.
  Graph before;
  Graph after;
  /// Beside a proof: refutations at sizes that it leaves out, each with one symbol at 0.
  std::vector<OnnxVerdict> when_empty;
};

/// Throws Error as `verify` does.
OnnxVerdict verify_onnx(const onnx::Model& before, const onnx::Model& after, const OnnxOptions& options = {});

}  // namespace stridewise
