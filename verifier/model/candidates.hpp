// Guesses which values of BEFORE a node of AFTER may hold. Nothing here is trusted.
//
// A partner is made from the same shared nodes, so it lies a few steps downstream of them, and its cone has as many
// contractions and functions on one side as on the other.
#pragma once

#include <stridewise/verifier/model/cone.hpp>
#include <stridewise/verifier/smt/solver.hpp>

namespace stridewise::model {

class Candidates {
 public:
  /// `values` must have all of BEFORE.
  explicit Candidates(const Valuation& values);

  /// The likeliest first.
  [[nodiscard]] std::vector<Cone> cones_for(Value value, Id bulk, Effort effort) const;

 private:
  [[nodiscard]] std::vector<Ref> shared_nodes_under(Ref ref) const;
  [[nodiscard]] std::vector<Ref> downstream_of(std::span<const Ref> starts, std::size_t limit) const;

  const Valuation& values_;
  /// By base: the nodes that read it, and its slices.
  std::vector<std::vector<Ref>> users_;
  std::vector<bool> anchors_;
};

}  // namespace stridewise::model
