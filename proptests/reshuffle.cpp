#include <algorithm>
#include <numeric>

#include <stridewise/proptests/reshuffle.hpp>

namespace stridewise::proptests {
namespace {

using Groups = std::vector<std::vector<int>>;

std::vector<int> identity(std::size_t count) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Groups grouped(std::mt19937_64& random, const std::vector<int>& order, std::size_t least_axes) {
  Groups groups;
  while (groups.size() < least_axes) {
    groups.clear();
    for (const int factor : order) {
      if (groups.empty() || random() % 2 == 0) groups.emplace_back();
      groups.back().push_back(factor);
    }
  }
  return groups;
}

Sizes extents_of(const Groups& groups) {
  Sizes extents;
  for (const std::vector<int>& group : groups) {
    Size& extent = extents.emplace_back(1);
    for (const int factor : group) extent *= Size::symbol(std::string(1, static_cast<char>('A' + factor)));
  }
  return extents;
}

}  // namespace

Reshuffle draw_reshuffle(std::mt19937_64& random, int factors, int rounds, bool wrong) {
  std::vector<int> order = identity(factors);
  Reshuffle pair{factors, grouped(random, order, 1)};
  Groups last;
  for (int round = 0; round < rounds; ++round) {
    Shuffle& step = pair.before.emplace_back(Shuffle{grouped(random, order, 2)});
    step.axes = identity(step.shape.size());
    while (std::ranges::is_sorted(step.axes)) std::ranges::shuffle(step.axes, random);
    order.clear();
    last.clear();
    for (const int axis : step.axes) std::ranges::copy(last.emplace_back(step.shape[axis]), std::back_inserter(order));
  }
  if (wrong) {
    const std::size_t position = random() % (order.size() - 1);
    std::swap(order[position], order[position + 1]);
  }
  Groups apart;
  for (const int factor : identity(factors)) apart.push_back({factor});
  pair.after = {{apart, order}, {last, identity(last.size())}};
  return pair;
}

Graph as_graph(const Reshuffle& pair, const std::vector<Shuffle>& chain) {
  Graph graph;
  NodeId value = graph.add_input("x", DType::f32, extents_of(pair.input));
  for (const Shuffle& step : chain) {
    value = graph.add("reshape", {value, extents_of(step.shape)});
    if (!std::ranges::is_sorted(step.axes)) value = graph.add("transpose", {value, step.axes});
  }
  graph.outputs = {value};
  return graph;
}

}  // namespace stridewise::proptests
