// Judges a pass on many models, shrinks the faults and groups them.
#pragma once

#include <stridewise/fuzz/judge.hpp>

namespace stridewise::fuzz {

struct Finding {
  Trial trial;
  /// Of the specimen that it was first seen on.
  Int index;
  /// The outcome and the ops that the pass changed: `wrong-values-Gemm-Transpose`.
  std::string label;
  /// How many specimens were taken to have this fault.
  Int count = 1;
};

struct Tally {
  std::map<Outcome, Int> outcomes;
  Int graphs = 0;
  /// The pass changed a node.
  Int changed = 0;
  /// Both models ran in the interpreter.
  Int audited = 0;
  /// By the gist of the reason.
  std::map<std::string, Int> unknown;
  std::map<std::string, Int> rejected;
  std::vector<Finding> findings;
};

struct Campaign {
  /// Called once in each job.
  std::function<Pass()> make_pass;
  JudgeOptions judging;
  std::uint64_t seed = 0;
  Int most_steps = 6;
  /// The specimens are those below `end` from `first` on, in steps of `stride`.
  Int first = 0;
  Int stride = 1;
  Int end = std::numeric_limits<Int>::max();
  Int jobs = 1;
  /// Treat `unknown` as something to shrink and keep. It is still no fault.
  bool shrinks_unknown = false;
  /// Whether to draw no more specimens, and whether to stop shrinking too.
  std::function<bool(const Tally&)> is_over = [](const Tally&) { return false; };
  std::function<bool()> should_stop = [] { return false; };

  // No two calls of these, or of `is_over`, overlap.
  std::function<void(const Tally&, Int index, const Trial&)> on_trial;
  /// Before the trial is shrunk, and with `false` once `on_finding` has what is worth keeping of it.
  std::function<void(Int index, const Trial&, bool pending)> on_shrinking;
  /// A new finding, or a smaller form of one.
  std::function<void(const Finding&)> on_finding;
};

/// Throws what a pass or a callback throws, once every job has ended.
Tally run(const Campaign& campaign);

}  // namespace stridewise::fuzz
