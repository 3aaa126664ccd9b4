#include <algorithm>

#include <fmt/format.h>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/proof.hpp>
#include <stridewise/verifier/search.hpp>
#include <stridewise/verifier/verify.hpp>

namespace stridewise {
namespace {

constexpr std::size_t max_printed_nodes = 24;
constexpr std::chrono::milliseconds short_search{500};

/// The names that the op `op` is called with in either graph.
std::set<std::string> names_called(const Problem& problem, std::string_view op) {
  std::set<std::string> names;
  for (const Graph* graph : {&problem.before, &problem.after}) {
    const std::vector<bool> live = live_nodes(*graph);
    for (std::size_t position = 0; position < graph->size(); ++position) {
      const Node& node = (*graph)[NodeId{position}];
      if (live[position] && node.op != nullptr && node.op->name == op)
        names.insert(*node.arguments[0].as<std::string>());
    }
  }
  return names;
}

/// Whether some values of a tensor make the node undefined.
bool has_restricted_operand(const Graph& graph, const Node& node) {
  constexpr std::array names{"divide", "floor_divide", "remainder", "reciprocal", "sqrt", "rsqrt", "log"};
  if (std::ranges::count(names, node.op->name) == 0) return false;
  const Node& operand = graph[node.operands.back()];
  return operand.op == nullptr || operand.op->name != "constant";
}

std::vector<std::string> assumptions_of(const Problem& problem, Exactness exactness) {
  std::vector<std::string> lines;
  for (const Condition& fact : conjuncts(problem.assumed)) lines.push_back(to_string(fact));
  for (const Requirement& requirement : problem.before.requirements) {
    if (requirement.needs_values())
      lines.push_back(fmt::format("the indices at {} are in range", problem.before.describe(requirement.place)));
  }
  for (const Condition& fact : conjuncts(problem.defined)) {
    if (fact.nodes() <= max_printed_nodes) {
      lines.push_back(to_string(fact));
    } else {
      lines.emplace_back("the original side is defined");
    }
  }
  const std::vector<bool> live = live_nodes(problem.before);
  for (auto is_live = live.begin(); const Node& node : problem.before.nodes()) {
    if (*is_live++ && node.op != nullptr && has_restricted_operand(problem.before, node)) {
      lines.push_back(fmt::format("{} at {} stays in its domain", node.op->name, problem.before.describe(node.place)));
    }
  }
  if (exactness == Exactness::reals) lines.emplace_back("inputs are finite");
  for (const std::string& name : names_called(problem, "opaque")) lines.push_back(name + " is deterministic");
  std::set<std::string> seen;
  std::erase_if(lines, [&](const std::string& line) { return !seen.insert(line).second; });
  return lines;
}

std::string left_open(const Problem& problem, const std::string& obstacle, bool compared) {
  const std::set<std::string> opaque = names_called(problem, "opaque");
  if (!opaque.empty()) return fmt::format("{}; these ops are opaque: {}", obstacle, fmt::join(opaque, ", "));
  return compared ? obstacle + ", and no counterexample was found" : obstacle;
}

/// False if the time ran out.
bool for_at_most(Solver& solver, Solver::Clock::duration time, const std::function<void()>& action) {
  const Solver::Clock::time_point deadline = std::exchange(solver.deadline, Solver::Clock::now() + time);
  const std::chrono::milliseconds patience = solver.patience;
  bool finished = true;
  try {
    action();
  } catch (const Undecided&) {
    finished = false;
  }
  solver.deadline = deadline;
  solver.patience = patience;
  return finished;
}

}  // namespace

SolverLimits::SolverLimits(Solver& solver, const VerifyOptions& options) : solver_(solver), patience_(solver.patience) {
  solver.deadline = Solver::Clock::now() + options.timeout;
  solver.patience = std::max(options.timeout / 20, std::chrono::milliseconds(1));
  solver.transcript = options.keep_obligations ? &obligations : nullptr;
}

SolverLimits::~SolverLimits() {
  solver_.deadline = Solver::Clock::time_point::max();
  solver_.patience = patience_;
  solver_.transcript = nullptr;
}

Verdict decide(Solver& solver, const Problem& problem, bool shrink) {
  Verdict verdict;
  Search search(solver, problem);
  Proof proof(solver, problem);
  try {
    const std::optional<Bindings> example = search.example();
    if (!example) return {.reason = "no sizes and inputs were found for which the original side is defined"};
    // Cheap steps first. A counterexample at small sizes saves the search for a proof that cannot exist.
    std::optional<Exactness> exactness = proof.attempt(Effort::quick);
    std::optional<Counterexample> found;
    if (!exactness) found = search.among_small_sizes();
    if (!exactness && !found) found = search.among(std::exchange(proof.doubts, {}));
    if (!exactness && !found) {
      // A hard look for a proof can take all the time that it gets, so a short wide search comes before it too.
      const Solver::Clock::duration left = solver.deadline - Solver::Clock::now();
      for_at_most(solver, std::min<Solver::Clock::duration>(left / 10, short_search), [&] { found = search.widely(); });
      if (!found && !for_at_most(solver, left / 3 * 2, [&] { exactness = proof.attempt(Effort::thorough); })) {
        proof.obstacle = "the time limit was reached";
      }
    }
    if (exactness) return {Verdict::Kind::proved, *exactness, assumptions_of(problem, *exactness), *example};
    if (!found) found = search.widely();
    if (!found) found = search.among(proof.doubts);
    if (found)
      return {.kind = Verdict::Kind::refuted,
              .counterexample = shrink ? search.shrunk(std::move(*found)) : std::move(*found)};
    verdict.reason = left_open(problem, proof.obstacle, search.compared());
  } catch (const Undecided& limit) {
    verdict.reason = left_open(problem, limit.what(), false);
  }
  return verdict;
}

Verdict verify(const Graph& before, const Graph& after, const VerifyOptions& options) {
  Solver& solver = thread_solver();
  SolverLimits limits(solver, options);
  try {
    const Problem problem(solver, before, after, options.assumptions, options.allow_empty);
    Verdict verdict = in_file(before.file, [&] { return decide(solver, problem); });
    if (verdict.kind == Verdict::Kind::proved) verdict.obligations = std::move(limits.obligations);
    return verdict;
  } catch (const Undecided& limit) {
    return {.reason = limit.what()};
  }
}

}  // namespace stridewise
