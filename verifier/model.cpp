#include <algorithm>

#include <fmt/core.h>
#include <stridewise/verifier/assumptions.hpp>
#include <stridewise/verifier/model.hpp>
#include <stridewise/verifier/model/model_proof.hpp>
#include <stridewise/verifier/refutation/findings.hpp>
#include <stridewise/verifier/refutation/model.hpp>
#include <stridewise/verifier/smt/limits.hpp>

namespace stridewise {
namespace {

/// The parts of the time left for the first search for a counterexample, and for the hard look for a proof after it.
constexpr int first_search_share = 8;
constexpr int thorough_share = 3;
/// Of both graphs together.
constexpr std::size_t most_nodes_to_expand = 100;

/// The nodes within a comprehension or a branch are no whole tensors.
bool is_flat(const Graph& graph) { return std::ranges::none_of(graph.nodes(), &Node::nested); }

/// An op's own rounding is no part of exact arithmetic, and a cast's is. So a pass that computes an op in a wider type
/// and casts the result back makes a faint gap, which is no fault.
bool only_moves_roundings(const Problem& problem, const Counterexample& found) {
  if (!found.findings || !found.findings->is_faint) return false;
  const auto narrowings = [](const Graph& graph, DType type) {
    return std::ranges::count_if(graph.nodes(), [&](const Node& node) {
      return node.is("astype") && node.type == type && !holds_exactly(type, graph[node.operands[0]].type);
    });
  };
  const DType type = problem.before[problem.before.outputs[found.output]].type;
  return narrowings(problem.after, type) > narrowings(problem.before, type);
}

Verdict proved(const Problem& problem, const model::Grounds& grounds, Bindings example) {
  std::vector<NodeId> restricted;
  restricted.reserve(grounds.restricted.size());
  for (const model::Ref ref : grounds.restricted) restricted.push_back(NodeId{ref});
  Verdict verdict{Verdict::Kind::proved, grounds.exactness, assumptions_of(problem, grounds.exactness, restricted),
                  std::move(example)};
  if (grounds.exactness != Exactness::bits && !grounds.masked.empty()) {
    verdict.assumptions.push_back(
        fmt::format("each row of a masked softmax, as at {}, has a finite greatest element",
                    problem.before.describe(problem.before[NodeId{*grounds.masked.begin()}].place)));
  }
  std::set<std::string> seen;
  std::ranges::copy_if(grounds.roundings, std::back_inserter(verdict.roundings),
                       [&](const std::string& line) { return seen.insert(line).second; });
  if (std::ranges::any_of(problem.before.nodes(),
                          [](const Node& node) { return node.stored() != nullptr && is_float(node.type); }))
    verdict.for_all_weights = !grounds.needs_weights;
  return verdict;
}

Verdict decide_model(Solver& solver, const Problem& problem) {
  const std::optional<Bindings> example = model_example(solver, problem);
  if (!example) return {.reason = "no sizes and inputs were found for which the original side is defined"};
  const Solver::Clock::time_point start = Solver::Clock::now();
  model::ModelProof proof(solver, problem);
  solver.deadline += Solver::Clock::now() - start;  // Reading the weights is no part of the search.
  std::optional<model::Grounds> grounds;
  Refutation refutation;
  bool compared = false;
  const Solver::Clock::time_point deadline = solver.deadline;
  const auto prove = [&](Effort effort, int share) {
    const std::string earlier = proof.obstacle;
    const std::string late = "the time limit was reached";
    if (!for_at_most(solver, time_left(solver) / share, [&] { grounds = proof.prove(effort); }))
      proof.obstacle = earlier.empty() || earlier == late ? late : earlier + "; " + late;
    return grounds.has_value();
  };
  const auto refute = [&](int share) {
    proof.partners.resize(problem.after.size());
    for_at_most(solver, time_left(solver) / share,
                [&] { refutation = refute_model(solver, problem, {proof.partners, proof.doubts, deadline}); });
    compared |= refutation.compared;
    return refutation.counterexample.has_value();
  };
  if (!(prove(Effort::quick, 2) || refute(first_search_share) || prove(Effort::thorough, thorough_share) || refute(1)))
    return {.reason = left_open(problem, proof.obstacle, compared)};
  if (grounds) return proved(problem, *grounds, *example);
  const Counterexample& found = *refutation.counterexample;
  const bool by_sizes =
      found.kind == Counterexample::Kind::shape || failed_requirement(problem.after, found.sizes) != nullptr;
  if (const std::optional<std::string> jump = by_sizes ? std::nullopt : proof.undecided_jump())
    return {.reason =
                fmt::format("the sides differ in exact arithmetic, but a rounding decides the value of {}", *jump)};
  if (only_moves_roundings(problem, found))
    return {.reason =
                "the rewritten side casts from a wider type, and no gap was found that is larger than the output's "
                "roundings"};
  return {.kind = Verdict::Kind::refuted, .counterexample = std::move(refutation.counterexample)};
}

/// Expanding a graph whole can take a time that is exponential in its depth, so a deep one is first swept as a model.
Verdict decide_exactly(Solver& solver, const Problem& problem) {
  Verdict swept;
  for_at_most(solver, time_left(solver) / 3 * 2, [&] { swept = decide_model(solver, problem); });
  const bool exact = swept.kind == Verdict::Kind::proved && swept.exactness != Exactness::rounded_constants;
  return exact || swept.kind == Verdict::Kind::refuted ? swept : decide(solver, problem);
}

}  // namespace

Verdict verify_exactly(const Graph& before, const Graph& after, const VerifyOptions& options) {
  const bool deep = before.size() + after.size() > most_nodes_to_expand;
  return deep && !options.allow_empty && is_flat(before) && is_flat(after)
             ? verify_by(decide_exactly, before, after, options)
             : verify(before, after, options);
}

Verdict verify_model(const Graph& before, const Graph& after, const VerifyOptions& options) {
  return is_flat(before) && is_flat(after) ? verify_by(decide_model, before, after, options)
                                           : verify(before, after, options);
}

}  // namespace stridewise
