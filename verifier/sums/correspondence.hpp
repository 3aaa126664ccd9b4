// Guesses which point of one sum goes with which point of another. Nothing here is trusted: a wrong guess only
// makes the overlap of the two sums small.
#pragma once

#include <stridewise/verifier/sums/summand.hpp>

namespace stridewise {

/// A place where a term reads a tensor. The variables that the term binds are 0 in it.
struct Anchor {
  std::string tensor;
  Sizes index;
  Sizes extents;
};

/// In the order of the term, each once.
std::vector<Anchor> anchors_of(const Scalar& term);
std::vector<Anchor> anchors_of(const Condition& condition);

/// Sizes that are 0 where the two lists read the same elements.
void add_equations(std::span<const Anchor> a, std::span<const Anchor> b, Sizes& equations);

/// Values for the `unknowns` that make the equations hold, where digits can tell. The others take a `known` variable
/// of the same extent. No value mentions an unknown.
Substitution solve(Scope& scope, Sizes equations, std::span<const Loop> unknowns, std::span<const Loop> known);

/// Ways to give each factor of `a` a factor of `b` of the same form, the likeliest first. Entry `i` is that of `a[i]`.
std::vector<std::vector<std::size_t>> pairings(std::span<const Factor> a, std::span<const Factor> b);

}  // namespace stridewise
