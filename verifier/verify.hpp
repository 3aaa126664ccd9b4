// Decides whether one graph may replace another, for all sizes.
#pragma once

#include <stridewise/verifier/prover.hpp>
#include <stridewise/verifier/replay.hpp>

namespace stridewise {

struct VerifyOptions {
  std::vector<Condition> assumptions;
  /// Sizes start at 0, not at 1.
  bool allow_empty = false;
  std::chrono::milliseconds timeout{10'000};
  /// Keep an SMT-LIB script of each obligation.
  bool keep_obligations = false;
};

struct Verdict {
  enum class Kind { proved, refuted, unknown };

  Kind kind = Kind::unknown;
  /// Of a proof.
  Exactness exactness = Exactness::reals;
  std::vector<std::string> assumptions;
  /// Sizes at which the assumptions hold and BEFORE is defined, so that the proof is of something.
  Bindings example;
  std::vector<std::string> obligations;
  /// The constants that were taken as equal, in words.
  std::vector<std::string> roundings;
  /// Where there are weights: whether the proof used nothing of them but which are equal, and that they are finite.
  std::optional<bool> for_all_weights;

  std::optional<Counterexample> counterexample;
  /// What is left open, where the verdict is unknown.
  std::string reason;
};

/// Proved: wherever `before` is defined, `after` is too, with the same types, shapes and values.
/// Refuted: the interpreter has replayed a counterexample.
/// Throws Error if the inputs do not match, the assumptions contradict each other or `before` is never defined.
Verdict verify(const Graph& before, const Graph& after, const VerifyOptions& options = {});

/// The same, within the solver's own deadline. With `shrink` false a counterexample is returned as found.
Verdict decide(Solver& solver, const Problem& problem, bool shrink = true);

using Method = std::function<Verdict(Solver&, const Problem&)>;
/// Poses the problem, and gives `method` the thread's solver within the limits of `options`.
Verdict verify_by(const Method& method, const Graph& before, const Graph& after, const VerifyOptions& options);

/// Gives a solver the time limit and the transcript of `options` for as long as it lives.
class SolverLimits {
 public:
  SolverLimits(Solver& solver, const VerifyOptions& options);
  SolverLimits(const SolverLimits&) = delete;
  SolverLimits& operator=(const SolverLimits&) = delete;
  ~SolverLimits();

  std::vector<std::string> obligations;

 private:
  Solver& solver_;
  std::chrono::milliseconds patience_;
};

}  // namespace stridewise
