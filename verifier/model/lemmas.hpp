// Proofs about one cone, each made once for all the cones that look alike.
#pragma once

#include <stridewise/verifier/cases.hpp>
#include <stridewise/verifier/model/cone.hpp>
#include <stridewise/verifier/model/folding.hpp>
#include <stridewise/verifier/model/match.hpp>
#include <stridewise/verifier/model/probe.hpp>

namespace stridewise::model {

/// A scope for proofs about plain indices.
Scope scope_of(Solver& solver, const Problem& problem, const Case& given);

class Lemmas {
 public:
  Lemmas(Valuation& values, Tables& tables, Solver& solver, const Case& given, Effort effort)
      : values_(values),
        tables_(tables),
        solver_(solver),
        given_(given),
        effort_(effort),
        probe_(solver, given.facts) {}

  /// What the laws may take for granted of a node whose operands have their summaries.
  Summary summary_of(Ref ref);

  struct Terms {
    /// The second root must equal the first at each index, and not just at some.
    bool same_layout;
    bool may_round;
  };
  /// That the second root of the cone is a view of the first.
  std::optional<Match> prove(const Cone& cone, Terms terms);

  /// Formulas whose models are likely counterexamples.
  std::vector<Condition> doubts;

 private:
  enum class Layout { same, flat, by_reads };

  struct Lemma {
    /// Where the first root is read, at the plain index of the second. Nothing if there is no such guess.
    std::optional<Sizes> index;
    std::optional<Exactness> exactness;
    /// Without an exact proof: what is left to the numbers.
    std::optional<std::vector<Fold>> folds;
    bool needs_weights = false;
    std::optional<Id> view;
  };

  std::optional<Sizes> guess(Scope& scope, const Cone& cone, Layout layout, std::span<const Loop> free) const;
  Lemma attempt(const Cone& cone, Layout layout, const Lemma* failed);
  void compare(Scope& scope, const Cone& cone, std::span<const Loop> free, Lemma& lemma);
  bool numbers_agree(const Cone& cone, std::span<const Fold> folds, Match& match);

  Valuation& values_;
  Tables& tables_;
  Solver& solver_;
  const Case& given_;
  Effort effort_;
  Probe probe_;
  Solver::Clock::duration wasted_{};
  std::unordered_map<Key, Summary> summaries_;
  std::unordered_map<Key, Lemma> lemmas_;
};

}  // namespace stridewise::model
