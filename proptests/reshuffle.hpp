// Random chains of reshapes and transposes over symbolic sizes, each with a shorter chain that should equal it.
#pragma once

#include <random>

#include <stridewise/graph/graph.hpp>

namespace stridewise::proptests {

/// Reshape to `shape`, then transpose by `axes`. An axis is the product of the factors that it lists.
struct Shuffle {
  std::vector<std::vector<int>> shape;
  std::vector<int> axes;
};

struct Reshuffle {
  int factors;
  std::vector<std::vector<int>> input;
  std::vector<Shuffle> before;
  /// One transpose of all the factors, and a reshape to the shape that `before` ends in.
  std::vector<Shuffle> after;
};

/// With `wrong`, two factors of the shorter chain are exchanged.
Reshuffle draw_reshuffle(std::mt19937_64& random, int factors, int rounds, bool wrong);

/// The factors are the sizes A, B, ...
Graph as_graph(const Reshuffle& pair, const std::vector<Shuffle>& chain);

}  // namespace stridewise::proptests
