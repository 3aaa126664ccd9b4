// Runs both graphs at given sizes and looks for a difference that rounding cannot explain.
#pragma once

#include <stridewise/graph/interpreter.hpp>
#include <stridewise/verifier/problem.hpp>

namespace stridewise {

struct Findings;

struct Counterexample {
  enum class Kind { shape, undefined, value };

  Kind kind;
  std::string reason;
  Bindings sizes;
  /// Those that are too large to hold are given by a formula.
  Arrays inputs;
  int input_kind = 0;
  std::size_t output = 0;
  /// Whether it is one element that differs, and so the next three have a meaning.
  bool has_element = false;
  std::vector<Int> index;
  Number before = 0;
  Number after = 0;
  /// Where the two computations part, going back from the output.
  std::optional<std::pair<NodeId, NodeId>> first_difference;
  /// The place in AFTER of the requirement that fails, if one does.
  std::optional<Place> undefined_at;
  /// Of a pair of models, in place of `first_difference`.
  std::shared_ptr<const Findings> findings;
};

struct Replay {
  /// The assumptions hold, and BEFORE is defined for some of the inputs tried. Of a graph that is too large to run,
  /// or has an opaque op, only the requirements on sizes were checked.
  bool admitted = false;
  /// Some values of both graphs were compared.
  bool compared = false;
  std::optional<Counterexample> difference;
};

/// How many kinds of input there are to try: plain ones first, then ties, zeros, large ones and the edges of a type.
inline constexpr int input_kinds = 13;
inline constexpr int plain_input_kinds = 4;
/// Runs are slow past this size, and a fault that needs one seldom needs special values too.
inline constexpr Int large_size = 600;

/// The counterexample that a failed requirement of `after` makes. Throws Undecided if that is only a limit.
Counterexample undefined_by(const Graph& after, const Requirement& requirement);
/// A difference in the number, the types or the shapes of the outputs.
std::optional<Counterexample> differing_outputs(const Problem& problem, const Bindings& sizes);

/// These stop at the deadline of `solver`.
Replay replay(const Solver& solver, const Problem& problem, const Bindings& sizes, int kinds);
/// `admitted` alone.
bool admits(const Solver& solver, const Problem& problem, const Bindings& sizes);
/// Whether a requirement fails, or an output has an undefined element.
bool has_undefined(const Run& run);

}  // namespace stridewise
