// An optimiser under test: a function, a program that runs once for each model, or a worker that stays.
#pragma once

#include <chrono>
#include <functional>

#include <stridewise/graph/formats/onnx/model.hpp>

namespace stridewise::fuzz {

struct PassResult {
  enum class Kind {
    done,
    rejected,    ///< The optimiser does not take the model even with its passes off
    failed,      ///< It ended with an error
    died,        ///< It was killed by a signal
    hung,        ///< It ran past the time limit
    unreadable,  ///< What it wrote is no model
    stopped,     ///< The campaign ended first
  };

  Kind kind = Kind::done;
  onnx::Model model;
  std::string message;
  /// The file, where it is unreadable.
  std::string bytes;
};

/// One thread calls it.
using Pass = std::function<PassResult(const onnx::Model&)>;
using Rewrite = std::function<onnx::Model(const onnx::Model&)>;

/// An exception is a failure. There is no time limit.
Pass function_pass(Rewrite rewrite);

struct PassLimits {
  std::chrono::duration<double> per_run{10};
  /// Asked every few milliseconds while a program runs.
  std::function<bool()> should_stop = [] { return false; };
};

/// The exit status by which a program rejects a model.
inline constexpr int rejection_status = 77;

/// `command` is split into words at blanks outside quotes, and then `{in}` and `{out}` are replaced. No shell runs.
/// Throws Error if either is missing, and the pass throws it if the program cannot be started.
Pass program_pass(const std::string& command, PassLimits limits);

/// The worker prints `ready`. Then it reads two lines for each model, the file to read and the file to write, and
/// answers `done`, `rejected WHY` or `failed WHY`. Other lines are passed over. It is restarted after a crash or a
/// hang.
Pass worker_pass(const std::string& command, PassLimits limits);

}  // namespace stridewise::fuzz
