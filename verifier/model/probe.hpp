// Evaluates two terms at a point, so that no time goes into the proof of what is plainly false. It proves nothing.
#pragma once

#include <stridewise/graph/scalar.hpp>
#include <stridewise/verifier/smt/solver.hpp>

namespace stridewise::model {

class Probe {
 public:
  Probe(Solver& solver, const Condition& facts) : solver_(solver), facts_(facts) {}

  /// Whether they differ by far more than a rounding, with made-up elements for the tensors that they read.
  bool tells_apart(const Scalar& a, const Scalar& b, std::span<const Loop> free);

 private:
  const std::optional<Bindings>& sizes();

  Solver& solver_;
  Condition facts_;
  bool sought_ = false;
  std::optional<Bindings> sizes_;
};

}  // namespace stridewise::model
