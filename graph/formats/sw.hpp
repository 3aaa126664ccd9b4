// The `.sw` text form of graphs and rules. docs/language.md defines it.
#pragma once

#include <memory>

#include <stridewise/graph/graph.hpp>

namespace stridewise {

/// The number of axes that each group, such as the `...P` of `f32[...P, M]`, stands for.
using Ranks = std::map<std::string, std::size_t>;

/// Where a symbol comes from: it is entry `position` of a vector that is as long as `group`.
struct Component {
  std::string group;
  std::string vector;
  std::size_t position;
};

struct RuleInstance {
  Rule rule;
  std::map<std::string, Component> components;
  /// The text never asks how long a group is, nor picks an entry from one.
  bool uniform = true;
};

/// A rule as written. It has a meaning once its groups have ranks.
class RuleText {
 public:
  struct File;
  RuleText(std::shared_ptr<const File> file, std::size_t position) : file_(std::move(file)), position_(position) {}

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] Place place() const;
  [[nodiscard]] std::vector<std::string> groups() const;
  /// The text of each `require`, in the order of a graph's assumptions.
  [[nodiscard]] std::vector<std::string> requirements() const;
  /// Python that sets `before` and `after`, given the parameters and NumPy's functions.
  [[nodiscard]] std::string as_python() const;
  /// Whether the left side makes sense at these ranks.
  [[nodiscard]] bool has_left_side(const Ranks& ranks) const;
  /// Throws Error with the file and the place, or Undecided for a function that is not known.
  [[nodiscard]] RuleInstance instantiate(const Ranks& ranks = {}) const;

 private:
  std::shared_ptr<const File> file_;
  std::size_t position_;
};

/// These throw Error with the file and the place.
std::vector<RuleText> read_rules(const Source& source);
/// The file must hold one graph.
Graph read_graph(const Source& source);

/// Text that reads back with the same meaning. Names that the language cannot spell are replaced.
std::string print_graph(const Graph& graph);
std::string print_rule(const Rule& rule);

}  // namespace stridewise
