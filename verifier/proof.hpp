// Proves that the second graph of a problem refines the first: it is defined, with the same shapes and values.
#pragma once

#include <stridewise/verifier/cases.hpp>
#include <stridewise/verifier/expansion.hpp>
#include <stridewise/verifier/problem.hpp>
#include <stridewise/verifier/prover.hpp>

namespace stridewise {

class Proof {
 public:
  Proof(Solver& solver, const Problem& problem) : Proof(solver, problem, true) {}
  Proof(const Proof&) = delete;
  Proof& operator=(const Proof&) = delete;
  virtual ~Proof() = default;

  /// The exactness proved for all sizes that satisfy `narrowing` too. A quick attempt makes no split into cases.
  /// Throws Undecided only at the deadline.
  std::optional<Exactness> attempt(Effort effort, const Condition& narrowing = true);

  /// What the last failure left open.
  std::string obstacle;
  /// For each claim that failed, the case and a formula whose models are likely counterexamples.
  std::vector<std::pair<Case, Condition>> doubts;

 protected:
  Proof(Solver& solver, const Problem& problem, bool with_cuts);

  /// The proof of one case.
  virtual std::optional<Exactness> directly(const Case& given, Effort effort);
  /// Whether a requirement of AFTER follows from the facts and the requirements of BEFORE.
  bool is_met(Scope& scope, const Requirement& written, Expansion& before, Expansion& after);
  bool same_shape(Scope& scope, std::size_t output);

  Solver& solver_;
  const Problem& problem_;

 private:
  std::optional<Exactness> by_cases(const Case& given, int depth);
  std::vector<Case> split_by_clamps(const Case& given);
  std::optional<Exactness> within(Scope& scope, const std::pair<Cuts, Cuts>& cuts);

  /// The cuts to try, in order.
  std::vector<std::pair<Cuts, Cuts>> cuts_;
};

/// `output 1`, or the user's name for it.
std::string output_name(const Graph& graph, std::size_t output);

}  // namespace stridewise
