#include <algorithm>

#include <fmt/format.h>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/expansion.hpp>
#include <stridewise/verifier/parts.hpp>
#include <stridewise/verifier/proof.hpp>

namespace stridewise {
namespace {

constexpr std::size_t least_nodes = 32;
constexpr std::size_t max_candidates = 3;

constexpr double max_replayed_work = 1 << 19;
constexpr double max_replayed_paths = 256;
constexpr int max_failures_in_a_row = 6;
/// One attempt gets this part of the time limit.
constexpr int attempts_per_limit = 40;

std::size_t at(NodeId id) { return static_cast<std::size_t>(id); }

bool is_milestone(const Node& node) {
  return node.op != nullptr && (node.op->name == "matmul" || node.op->name == "opaque");
}

/// A cut at a view would hide that the other side reads the same tensor through another.
bool is_view(const Node& node) {
  constexpr std::array names{"reshape", "transpose", "broadcast_to", "subscript", "flip", "copy"};
  return std::ranges::count(names, node.op->name) > 0;
}

/// The nodes worth a cut, each with a key that its partner probably has too: what it is, how many milestones deep it
/// lies, and the inputs that it reads past the last of them. Keys only guide the search.
std::map<NodeId, std::string> anchors_in(const Graph& graph) {
  const std::vector<bool> live = live_nodes(graph);
  std::vector<int> users(graph.size());
  for (std::size_t position = 0; position < graph.size(); ++position) {
    for (const NodeId operand : graph[NodeId{position}].operands) users[at(operand)] += live[position] ? 1 : 0;
  }
  std::vector<int> depth(graph.size());
  std::vector<std::size_t> inputs(graph.size());  // The greatest hash stands for the set.
  std::map<NodeId, std::string> anchors;
  for (std::size_t position = 0; position < graph.size(); ++position) {
    const Node& node = graph[NodeId{position}];
    if (node.op == nullptr) inputs[position] = std::hash<std::string>{}(node.name);
    for (const NodeId operand : node.operands) {
      depth[position] = std::max(depth[position], depth[at(operand)] + (is_milestone(node) ? 1 : 0));
      inputs[position] = std::max(inputs[position], inputs[at(operand)]);
    }
    if (live[position] && node.op != nullptr && !is_view(node) && (is_milestone(node) || users[position] > 1)) {
      anchors[NodeId{position}] = fmt::format("{} {}{} {} {}", node.op->name, info(node.type).name,
                                              to_string(node.shape), depth[position], inputs[position]);
    }
    if (is_milestone(node)) inputs[position] = 0;
  }
  return anchors;
}

/// Goes through `after` in order, and cuts both graphs at each pair of nodes that it proves equal.
class Sweep {
 public:
  Sweep(Solver& solver, const Graph& before, const Graph& after, std::chrono::milliseconds patience)
      : solver_(solver), before_(before), after_(after), patience_(patience) {
    const Cuts symbols = common_nodes(before, before).first;
    std::map<std::string, std::vector<NodeId>> candidates;
    for (const auto& [id, key] : anchors_in(before)) {
      if (symbols.contains(id)) candidates[key].push_back(id);
    }
    int failures = 0;
    for (const auto& [id, key] : anchors_in(after)) {
      std::vector<NodeId>& open = candidates[key];
      if (open.empty()) continue;
      const auto tried = std::span(open).first(std::min(open.size(), max_candidates));
      const auto partner = std::ranges::find_if(tried, [&, own = id](NodeId other) { return refines(other, own); });
      if (partner == tried.end()) {
        if (failures++ == 0) lost_at = id;
        if (failures == max_failures_in_a_row) return;
        continue;
      }
      failures = 0;
      partners[id] = *partner;
      cuts_before_[*partner] = cuts_after_[id] = symbols.at(*partner);
      open.erase(open.begin() + (partner - tried.begin()));
    }
    if (failures == 0) lost_at.reset();
  }

  /// From nodes of `after` to nodes of `before`.
  std::map<NodeId, NodeId> partners;
  Exactness exactness = Exactness::bits;
  /// The node of `after` from which on no partner was proved.
  std::optional<NodeId> lost_at;

 private:
  bool refines(NodeId old_node, NodeId new_node) {
    const Solver::Clock::time_point deadline = solver_.deadline;
    solver_.deadline = std::min(deadline, Solver::Clock::now() + patience_);
    bool proved = false;
    try {
      proved = prove(old_node, new_node);
    } catch (const Undecided&) {
      proved = false;
    } catch (const Overflow&) {
      proved = false;
    }
    solver_.deadline = deadline;
    return proved;
  }

  bool prove(NodeId old_node, NodeId new_node) {
    const Sizes& shape = before_[old_node].shape;
    if (shape != after_[new_node].shape || before_[old_node].type != after_[new_node].type) return false;
    Scope scope(solver_, true, 0);
    scope.effort = Effort::quick;
    Sizes index;
    Condition ranges;
    for (const Size& extent : shape) {
      index.push_back(extent == 1 ? 0 : scope.new_variable());
      ranges = ranges && in_range(index.back(), extent);
    }
    return !ranges.is_false() && scope.assuming(ranges, [&] {
      const Scalar old_term = Expansion(before_, scope, cuts_before_).read(old_node, index);
      const Scalar new_term = Expansion(after_, scope, cuts_after_).read(new_node, index);
      if (Prover(scope, Exactness::bits).refines(old_term, new_term)) return true;
      if (!Prover(scope, Exactness::reals).refines(old_term, new_term)) return false;
      exactness = Exactness::reals;
      return true;
    });
  }

  Solver& solver_;
  const Graph& before_;
  const Graph& after_;
  std::chrono::milliseconds patience_;
  Cuts cuts_before_;
  Cuts cuts_after_;
};

std::optional<NodeId> twin_input(const Graph& graph, const Node& input) {
  const auto twin = std::ranges::find_if(graph.inputs, [&](NodeId id) {
    return graph[id].name == input.name && graph[id].type == input.type && graph[id].shape == input.shape;
  });
  return twin == graph.inputs.end() ? std::nullopt : std::optional(*twin);
}

bool is_worth_a_sweep(const Graph& before, const Graph& after) {
  const auto is_plain = [](const Graph& graph) {
    return graph.sizes.empty() && graph.integers.empty() && graph.assumptions.empty() && graph.requirements.empty() &&
           graph.variable_count() == 0;
  };
  if (before.size() < least_nodes || !is_plain(before) || !is_plain(after)) return false;
  if (!std::ranges::all_of(after.inputs, [&](NodeId id) { return twin_input(before, after[id]).has_value(); }))
    return false;
  const Cuts common = common_nodes(before, after).second;
  return !std::ranges::all_of(after.outputs, [&](NodeId id) { return common.contains(id); });
}

Argument renumbered(const Argument& argument, const std::vector<NodeId>& numbers) {
  if (const auto* id = argument.as<NodeId>()) return numbers[at(*id)];
  if (argument.as<Arguments>() == nullptr) return argument;
  Arguments items;
  for (const Argument& item : *argument.as<Arguments>()) items.push_back(renumbered(item, numbers));
  return items;
}

/// `after`, with the nodes of `before` in place of those that have a partner. `after` refines it.
Graph stitched(const Graph& before, const Graph& after, const std::map<NodeId, NodeId>& partners) {
  Graph graph = before;
  std::vector<NodeId> numbers;
  for (std::size_t position = 0; position < after.size(); ++position) {
    const Node& node = after[NodeId{position}];
    if (node.op == nullptr) {
      numbers.push_back(*twin_input(before, node));
    } else if (partners.contains(NodeId{position})) {
      numbers.push_back(partners.at(NodeId{position}));
    } else {
      numbers.push_back(graph.add(node.op->name, *renumbered(node.arguments, numbers).as<Arguments>(), node.place));
    }
  }
  graph.outputs.clear();
  for (const NodeId output : after.outputs) graph.outputs.push_back(numbers[at(output)]);
  return graph;
}

/// Whether a whole run is cheap, or else one element depends on the inputs through few paths.
bool can_be_replayed(const Graph& graph) {
  std::vector<double> paths(graph.size(), 1);
  double work = 0;
  for (std::size_t position = 0; position < graph.size(); ++position) {
    const Node& node = graph[NodeId{position}];
    for (const NodeId operand : node.operands) paths[position] += paths[at(operand)];
    const bool contracts = node.op != nullptr && node.op->name == "matmul";
    const Int terms = contracts ? graph[node.operands[0]].shape.back().constant_term() : 1;
    work += static_cast<double>(product(node.shape).constant_term()) * static_cast<double>(terms);
  }
  return work <= max_replayed_work || std::ranges::max(paths) <= max_replayed_paths;
}

bool is_quickly_proved(const Graph& before, const Graph& after, const VerifyOptions& options) {
  Solver& solver = thread_solver();
  const SolverLimits limits(solver, options);
  try {
    const Problem problem(solver, before, after, options.assumptions, options.allow_empty);
    return Proof(solver, problem).attempt(Effort::quick).has_value();
  } catch (const Undecided&) {
    return false;
  }
}

}  // namespace

Verdict verify_in_parts(const Graph& before, const Graph& after, const VerifyOptions& options) {
  if (!is_worth_a_sweep(before, after)) return verify(before, after, options);
  const Solver::Clock::time_point start = Solver::Clock::now();
  const auto with_share_of_time_left = [&](int divisor) {
    VerifyOptions share = options;
    share.timeout =
        (options.timeout - std::chrono::floor<std::chrono::milliseconds>(Solver::Clock::now() - start)) / divisor;
    return share;
  };
  std::optional<SolverLimits> limits(std::in_place, thread_solver(), with_share_of_time_left(2));
  const Sweep sweep(thread_solver(), before, after, options.timeout / attempts_per_limit);
  const std::vector<std::string> obligations = std::move(limits->obligations);
  limits.reset();

  const bool replayable = can_be_replayed(before) && can_be_replayed(after);
  if (replayable && sweep.lost_at) {
    const Problem problem(thread_solver(), before, after, options.assumptions, options.allow_empty);
    if (std::optional<Counterexample> found = replay(thread_solver(), problem, {}, plain_input_kinds).difference)
      return {.kind = Verdict::Kind::refuted, .counterexample = std::move(found)};
  }
  const Graph rest = stitched(before, after, sweep.partners);
  Verdict verdict{.reason = "no proof was found, and the graphs are too large to search for a counterexample"};
  if (replayable || is_quickly_proved(before, rest, with_share_of_time_left(4)))
    verdict = verify(before, rest, with_share_of_time_left(1));
  if (verdict.kind == Verdict::Kind::proved) {
    if (verdict.exactness < sweep.exactness) verdict.assumptions.emplace_back("inputs are finite");
    verdict.exactness = std::max(verdict.exactness, sweep.exactness);
    verdict.obligations.insert(verdict.obligations.end(), obligations.begin(), obligations.end());
    return verdict;
  }
  // A counterexample must be one of the graphs as they were given.
  if (verdict.kind == Verdict::Kind::refuted) return verify(before, after, options);
  if (sweep.lost_at) {
    const Node& node = after[*sweep.lost_at];
    verdict.reason = fmt::format("from {} at line {} on, no node was proved equal to one before; {}",
                                 node.name.empty() ? node.op->name : node.name, node.place.line, verdict.reason);
  }
  return verdict;
}

}  // namespace stridewise
