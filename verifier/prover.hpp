// Proves two terms equal at every point that the scope's facts allow. spec/proofs.md lists the steps.
#pragma once

#include <stridewise/verifier/sums/summand.hpp>

namespace stridewise {

enum class Exactness {
  bits,               ///< Identical but for data movement
  reals,              ///< Equal in exact arithmetic, for finite inputs
  rounded_constants,  ///< The same, once constants that differ by rounding alone are taken as equal
};

class Prover {
 public:
  Prover(Scope& scope, Exactness exactness) : scope_(scope), exactness_(exactness) {}

  /// Whether `after` is defined and equal to `before` wherever `before` is defined. False means not proved.
  bool refines(const Scalar& before, const Scalar& after);

  /// Whether the terms are equal wherever both are defined.
  bool equal(const Scalar& a, const Scalar& b);

  /// Whether each value of `member` is a value of one of `others`. Each summand has one factor.
  bool covered(const Summand& member, std::span<const Summand> others);

 private:
  bool congruent(const Scalar& a, const Scalar& b);
  bool same_loops(const Term& a, const Term& b);
  bool same_sizes(const Sizes& a, const Sizes& b);
  bool same_factor(const Scalar& a, const Scalar& b);
  bool pointwise(const Scalar& a, const Scalar& b, bool with_domain);

  /// Where `left` and `right` have the same product: a condition on the loops of `left`, and the point of `right`.
  struct Overlap {
    Condition where;
    Substitution forward;
    Substitution backward;
  };
  std::optional<Overlap> overlap(const Summand& left, const Summand& right, std::span<const std::size_t> pairing,
                                 bool one_to_one);
  bool vanishes(Sum sum);
  bool cancel_first(Sum& sum, bool whole);
  bool is_empty(const Summand& summand, bool demand);

  Scope& scope_;
  Exactness exactness_;
  int depth_ = 0;
};

/// Proves `refines` under `hypotheses`, which give the ranges of the free variables. A term may use any symbols, and
/// index variables numbered below `first_variable`.
bool prove_equal(Solver& solver, const Condition& hypotheses, int first_variable, const Scalar& before,
                 const Scalar& after, Exactness exactness = Exactness::reals);

}  // namespace stridewise
