// A few numbers that stand for the values of each node, so that whole runs need not be kept to be compared.
#pragma once

#include <stridewise/verifier/refutation/pair.hpp>

namespace stridewise {

struct Sketch {
  /// Sums of the elements, with random factors that depend on the row-major position.
  using Sums = std::array<Number, 8>;

  Extents shape;
  Int count = 0;
  /// Without and with the perturbation. Both are 0 where the graph could not be run.
  Sums plain{};
  Sums moved{};
  /// It has two different elements and one that is neither 0 nor 1, and so is not met twice by chance.
  bool is_telling = false;
  /// The part of its magnitude that the run's own rounding explains.
  Number precision = 0;

  /// Whether rounding explains how the elements, in row-major order, differ from those of `other`.
  [[nodiscard]] bool has_elements_of(const Sketch& other) const;
  [[nodiscard]] bool is_among(std::span<const Sketch> others) const;
};

using Sketches = std::map<NodeId, Sketch>;

/// Fills in those that `sketches` has for each side.
void take_sketches(ModelPair& pair, const Experiment& experiment, std::array<Sketches, 2>& sketches);

}  // namespace stridewise
