// Refutes a pair of whole models, whose constants may differ by rounding without that being a fault.
#pragma once

#include <stridewise/verifier/cases.hpp>
#include <stridewise/verifier/replay.hpp>

namespace stridewise {

/// What a failed proof leaves for the search. Either part may be empty.
struct Lead {
  /// By node of AFTER: the node of BEFORE that it is proved equal to, up to layout.
  std::vector<std::optional<NodeId>> partners;
  /// Claims that were left open, negated.
  std::vector<std::pair<Case, Condition>> doubts;
  /// Once a difference shows, it may be confirmed, shrunk and located until then, even past the solver's deadline.
  Solver::Clock::time_point follow_until;
};

struct Refutation {
  /// At the smallest sizes that were found to have one.
  std::optional<Counterexample> counterexample;
  /// Whether any values of the two graphs were compared.
  bool compared = false;
};

/// Returns what it has at the deadline of `solver`.
Refutation refute_model(Solver& solver, const Problem& problem, const Lead& lead);

/// Sizes at which the assumptions hold, and BEFORE's requirements too for some integer inputs. It runs only the nodes
/// that those need. Throws Error if it is proved that there are no such sizes.
std::optional<Bindings> model_example(Solver& solver, const Problem& problem);

}  // namespace stridewise
