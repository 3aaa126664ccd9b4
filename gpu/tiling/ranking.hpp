#pragma once

#include <algorithm>
#include <map>
#include <vector>

namespace stridewise::gpu {

/// Keeps the cheapest option of each kind, so that the runners-up differ from the best in more than details.
template <class Kind, class Option>
class Ranking {
 public:
  void offer(const Kind& kind, double cost, const Option& option) {
    const auto [entry, added] = best_.try_emplace(kind, cost, option);
    if (!added && cost < entry->second.first) entry->second = {cost, option};
  }

  /// The cheapest first.
  [[nodiscard]] std::vector<Option> options() const {
    std::multimap<double, const Option*> by_cost;
    for (const auto& [kind, entry] : best_) by_cost.emplace(entry.first, &entry.second);
    std::vector<Option> sorted;
    sorted.reserve(by_cost.size());
    for (const auto& [cost, option] : by_cost) sorted.push_back(*option);
    return sorted;
  }

  /// The last one, if there are not so many.
  [[nodiscard]] Option at(std::size_t place) const { return options().at(std::min(place, best_.size() - 1)); }

 private:
  std::map<Kind, std::pair<double, Option>> best_;
};

}  // namespace stridewise::gpu
