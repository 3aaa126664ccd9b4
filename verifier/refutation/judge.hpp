// Tells a difference between two models from what rounding explains, be it of constants or of the run itself.
#pragma once

#include <stridewise/verifier/refutation/inputs.hpp>
#include <stridewise/verifier/refutation/pair.hpp>
#include <stridewise/verifier/replay.hpp>

namespace stridewise {

/// A counterexample, and how it was seen.
struct Sighting {
  Counterexample counterexample;
  /// Its perturbation is the one that changed the gap most.
  Experiment experiment;
  /// The gap, as a part of the output's greatest magnitude. It is infinite where it is no matter of degree.
  Number size = 0;
};

class Judge {
 public:
  Judge(const Solver& solver, const Problem& problem, ModelPair& pair)
      : inputs(problem.before), solver_(solver), problem_(problem), pair_(pair) {}

  /// As the function of this name, with as many kinds of input as the models allow. With no kinds, it only admits.
  Replay replay(const Bindings& sizes, int kinds);
  /// With one kind of input. Throws Undecided past the limits.
  std::optional<Sighting> compare(const Bindings& sizes, int kind);
  /// Whether the outputs, or `only` one, are within `tolerance`, as a part of their magnitude. Nothing if BEFORE is
  /// undefined.
  std::optional<bool> seem_equal(const Bindings& sizes, int kind, Number tolerance,
                                 std::optional<std::size_t> only = {});
  Experiment experiment_at(const Bindings& sizes, int kind);
  /// Of a counterexample that this judge returned.
  [[nodiscard]] const Sighting& sighting_of(const Counterexample& found) const { return sightings_.at(found.sizes); }

  ModelInputs inputs;
  /// Also follows up gaps that double precision cannot tell from its own rounding, and those that roundings cover.
  bool looks_closely = false;
  /// Is told of a gap that is too wide for any rounding, before the work of confirming it.
  std::function<void()> on_promising_gap;

 private:
  struct Gap;
  using Runs = std::array<Run, 2>;

  std::optional<Runs> both(const Experiment& experiment);
  std::optional<Counterexample> by_shapes(const Bindings& sizes);
  std::optional<Sighting> by_values(Experiment experiment, Runs runs);
  bool outlasts_perturbation(Experiment& experiment, const Gap& gap);
  bool outlasts_precision(Experiment experiment, const Gap& gap);

  const Solver& solver_;
  const Problem& problem_;
  ModelPair& pair_;
  std::map<Bindings, Sighting> sightings_;
  /// The kinds of input that showed nothing.
  std::set<std::tuple<Bindings, int, bool, std::vector<Int>>> cleared_;
  Replay state_;
};

}  // namespace stridewise
