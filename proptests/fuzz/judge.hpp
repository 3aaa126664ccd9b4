// Runs a pass on one model, and says what came of it.
#pragma once

#include <stridewise/fuzz/pass.hpp>
#include <stridewise/fuzz/specimen.hpp>
#include <stridewise/verifier/onnx.hpp>

namespace stridewise::fuzz {

/// From `wrong_values` on they are faults. A `disagreement` is ours: the interpreter contradicts a proof.
enum class Outcome {
  stopped,
  rejected,
  identical,
  proved,
  unknown,
  wrong_values,
  wrong_shapes,
  invalid_output,
  crash,
  hang,
  disagreement
};

constexpr bool is_fault(Outcome outcome) { return outcome >= Outcome::wrong_values; }
/// `wrong-values`
std::string_view name_of(Outcome outcome);

struct JudgeOptions {
  std::chrono::milliseconds timeout{2000};
  /// Run both models of each proved pair in the interpreter, at sizes and inputs that the verifier has not chosen.
  bool audit = false;
};

struct Judgement {
  Outcome outcome;
  std::string message;
  PassResult result;
  /// Where the verifier ran.
  std::optional<OnnxVerdict> verdict;
  /// Of an audit's run of the original.
  Arrays inputs;
  Arrays outputs;
};

Judgement judge(const Pass& pass, const onnx::Model& model, const JudgeOptions& options = {});

/// The nodes of `before` that `after` does not have as they were.
std::vector<const onnx::Operation*> nodes_changed(const onnx::Model& before, const onnx::Model& after);

struct Trial {
  Specimen specimen;
  Judgement judgement;
};

/// The same outcome, on a model none of whose simplifications has it, unless `should_stop` ends the search.
/// Where a part of that model gets a wrong shape or no valid graph, it is that part, with its own outcome.
Trial shrunk(Trial trial, const Pass& pass, const JudgeOptions& options, const std::function<bool()>& should_stop);

/// The message without its numbers and quoted names, so that one cause gives one text.
std::string gist_of(const std::string& message);

}  // namespace stridewise::fuzz
