// A proof that sweeps the two graphs in each case, and never expands one whole.
#pragma once

#include <stridewise/verifier/model/sweep.hpp>
#include <stridewise/verifier/proof.hpp>

namespace stridewise::model {

class ModelProof : public Proof {
 public:
  ModelProof(Solver& solver, const Problem& problem) : Proof(solver, problem, false), statics_(problem, solver) {}

  /// Tries all sizes at once, and a thorough attempt then splits them into cases. Throws Undecided at the deadline.
  std::optional<Grounds> prove(Effort effort);

  /// A floor or a comparison of constants that only one side computes, and that a rounding decides. A run in exact
  /// arithmetic may then take the other way than the model does.
  std::optional<std::string> undecided_jump();

  /// By node of AFTER: the node of BEFORE that the first sweep proved it a view of.
  std::vector<std::optional<NodeId>> partners;

 private:
  std::optional<Exactness> directly(const Case& given, Effort effort) override;
  bool is_implied(Sweep& sweep, const Requirement& requirement, std::set<Key>& known);
  bool holds_of_constants(Sweep& sweep, const Requirement& requirement);
  bool sweeps(Sweep& sweep);

  Statics statics_;
  Grounds grounds_;
};

}  // namespace stridewise::model
