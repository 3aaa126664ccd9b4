// Finds the static node of BEFORE that a constant of AFTER was folded from, by its values alone.
#pragma once

#include <stridewise/verifier/model/match.hpp>

namespace stridewise::model {

class Constants {
 public:
  /// `values` must have all of BEFORE.
  Constants(Valuation& values, Tables& tables);

  std::optional<Match> match(Ref ref);

 private:
  /// The sum of the first and the last element, which no reshape changes.
  double corners_of(Ref ref);
  Table table_of(Ref ref, const Sizes& index, const Extents& extents);
  std::optional<Match> compared(Ref old_node, const Sizes& old_index, Ref new_node);

  Valuation& values_;
  Tables& tables_;
  /// By bulk. Nodes are filed by their corners once a constant of that bulk asks.
  std::unordered_map<Id, std::vector<Ref>> waiting_;
  std::unordered_map<Id, std::multimap<double, Ref>> filed_;
};

}  // namespace stridewise::model
