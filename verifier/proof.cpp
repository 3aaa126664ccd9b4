#include <algorithm>

#include <fmt/core.h>
#include <stridewise/verifier/proof.hpp>
#include <stridewise/verifier/smt/limits.hpp>
#include <stridewise/verifier/sums/correspondence.hpp>
#include <stridewise/verifier/sums/signs.hpp>

namespace stridewise {
namespace {

/// Graphs with fewer nodes than this together are expanded whole.
constexpr std::size_t least_nodes_to_cut = 32;
constexpr int max_case_depth = 12;
constexpr std::size_t max_clamps = 4;
constexpr std::size_t max_doubts = 48;
constexpr std::chrono::milliseconds quick_patience{100};

/// A requirement's truth is `all(1 if condition else 0 for loops)`.
Condition condition_in(const Term& truth) {
  const Term& body = *truth.operands[0];
  return body.kind == Term::Kind::choice ? body.condition : Condition(*body.number != 0);
}

/// A requirement that implies this one, and that asks for no point of its own.
Requirement with_witness(Requirement requirement) {
  if (requirement.some.empty()) return requirement;
  requirement.condition = implies(std::exchange(requirement.reached, true),
                                  at_either_end(std::exchange(requirement.some, {}), requirement.condition));
  return requirement;
}

}  // namespace

std::string output_name(const Graph& graph, std::size_t output) {
  if (output < graph.output_names.size()) return graph.output_names[output];
  const Node& node = graph[graph.outputs[output]];
  return node.name.empty() || node.op == nullptr ? fmt::format("output {}", output) : node.name;
}

Proof::Proof(Solver& solver, const Problem& problem, bool with_cuts) : solver_(solver), problem_(problem) {
  if (with_cuts && problem.before.size() + problem.after.size() >= least_nodes_to_cut) {
    std::pair<Cuts, Cuts> common = common_nodes(problem.before, problem.after);
    if (!common.first.empty()) cuts_.push_back(std::move(common));
  }
  cuts_.emplace_back();  // A cut hides what its node is made of, so a proof that fails is tried again without.
}

std::optional<Exactness> Proof::attempt(Effort effort, const Condition& narrowing) {
  const Case given = solved(solver_, {problem_.given() && narrowing, {}});
  return effort == Effort::quick ? directly(given, effort) : by_cases(given, 0);
}

std::optional<Exactness> Proof::by_cases(const Case& given, int depth) {
  if (solver_.check(given.facts, Effort::quick).verdict == Satisfiable::no) return Exactness::bits;
  std::vector<Case> cases = depth < max_case_depth ? split(solver_, given) : std::vector<Case>();
  if (cases.empty() && depth < max_case_depth) cases = split_by_clamps(given);
  if (cases.empty()) return directly(given, Effort::thorough);
  Exactness weakest = Exactness::bits;
  for (const Case& part : cases) {
    std::optional<Exactness> exactness = part.facts.is_false() ? Exactness::bits : directly(part, Effort::quick);
    if (!exactness) exactness = by_cases(part, depth + 1);
    if (!exactness) return std::nullopt;
    weakest = std::max(weakest, *exactness);
  }
  return weakest;
}

/// Splits on whether a slice is clamped or an axis broadcast, where there are few such questions.
std::vector<Case> Proof::split_by_clamps(const Case& given) {
  Scope scope(solver_, given.facts, 0, given.definitions);
  std::vector<Condition> open;
  for (const Graph* graph : {&problem_.before, &problem_.after}) {
    for (const Node& node : graph->nodes()) {
      for (const Size& extent : node.loop_variables.empty() ? node.shape : Sizes()) {
        for_each_atom(scope.simplify(extent), [&](const Atom& atom) {
          if (atom.kind() < Atom::Kind::minimum || atom.kind() > Atom::Kind::select) return;
          const Condition test =
              atom.kind() == Atom::Kind::select ? atom.condition() : le(atom.operands()[0], atom.operands()[1]);
          if (std::ranges::count(open, test) == 0) open.push_back(test);
        });
      }
    }
  }
  if (open.empty() || open.size() > max_clamps) return {};
  return {solved(solver_, {given.facts && open[0], given.definitions}),
          solved(solver_, {given.facts && !open[0], given.definitions})};
}

std::optional<Exactness> Proof::directly(const Case& given, Effort effort) {
  for (const std::pair<Cuts, Cuts>& cuts : cuts_) {
    Scope scope(solver_, given.facts, std::max(problem_.before.variable_count(), problem_.after.variable_count()),
                given.definitions);
    scope.effort = effort;
    std::optional<Exactness> exactness;
    try {
      const Limits limits(solver_, time_left(solver_), effort == Effort::quick ? quick_patience : solver_.patience);
      exactness = within(scope, cuts);
    } catch (const Undecided& limit) {
      obstacle = limit.what();
    } catch (const Overflow&) {
      obstacle = "a coefficient in the proof overflows 64 bits";
    }

    if (exactness) return exactness;
    for (const Condition& doubt : scope.doubts) {
      if (doubts.size() < max_doubts) doubts.emplace_back(given, doubt);
    }
    solver_.check_deadline();
  }
  return std::nullopt;
}

bool Proof::is_met(Scope& scope, const Requirement& written, Expansion& before, Expansion& after) {
  obstacle = fmt::format("{} may be {}: {}", problem_.after.describe(written.place),
                         written.is_limit ? "beyond what is modelled" : "undefined", written.failure);
  const auto same = [&](const Requirement& other) {
    return std::tie(other.condition, other.loops, other.some, other.reached) ==
           std::tie(written.condition, written.loops, written.some, written.reached);
  };
  if (!written.some.empty() && std::ranges::any_of(problem_.before.requirements, same)) return true;
  const Requirement requirement = with_witness(written);
  if (requirement.loops.empty() && !requirement.needs_values()) {
    return scope.evident(requirement.condition) || scope.demands(scope.simplify(requirement.condition));
  }
  const Scalar asked = after.truth_of(requirement);
  const Condition condition = condition_in(*asked);
  return condition.is_true() || scope.assuming(ranges_of(asked->loops), [&] {
    // Any one round of a requirement of BEFORE is a fact. Which round is a guess.
    Condition known;
    for (const Requirement& other : problem_.before.requirements) {
      if (!other.is_fact() || other.needs_values() != requirement.needs_values() ||
          (other.loops.empty() && !other.needs_values()) || std::ranges::count(other.loops, Size(0), &Loop::extent) > 0)
        continue;
      const Scalar given = before.truth_of(other);
      Sizes equations;
      add_equations(anchors_of(condition), anchors_of(condition_in(*given)), equations);
      const Substitution round = solve(scope, equations, given->loops, asked->loops);
      known = known && substitute(implies(ranges_of(given->loops), condition_in(*given)), round);
    }
    return scope.assuming(known, [&] { return scope.demands(scope.simplify(condition)); });
  });
}

bool Proof::same_shape(Scope& scope, std::size_t output) {
  const Node& left = problem_.before[problem_.before.outputs[output]];
  const Node& right = problem_.after[problem_.after.outputs[output]];
  obstacle = fmt::format("{} may differ in type or shape", output_name(problem_.before, output));
  return left.type == right.type && std::ranges::equal(left.shape, right.shape, [&](const Size& a, const Size& b) {
           return a == b || scope.demands(eq(scope.simplify(a), scope.simplify(b)));
         });
}

std::optional<Exactness> Proof::within(Scope& scope, const std::pair<Cuts, Cuts>& cuts) {
  const Graph& first = problem_.before;
  const Graph& second = problem_.after;
  obstacle = "the numbers of outputs differ";
  if (first.outputs.size() != second.outputs.size()) return std::nullopt;
  {
    Expansion before(first, scope, cuts.first);
    Expansion after(second, scope, cuts.second);
    for (const Requirement& requirement : problem_.after.requirements) {
      if (!is_met(scope, requirement, before, after)) return std::nullopt;
    }
  }
  Exactness weakest = Exactness::bits;
  for (std::size_t output = 0; output < first.outputs.size(); ++output) {
    if (!same_shape(scope, output)) return std::nullopt;
    obstacle = fmt::format("no proof was found that {} keeps its values", output_name(first, output));
    Sizes index;
    Condition ranges;
    for (const Size& written : first[first.outputs[output]].shape) {
      const Size extent = scope.simplify(written);
      index.push_back(extent == 1 ? 0 : scope.new_variable());
      ranges = ranges && in_range(index.back(), extent);
    }
    const bool proved = ranges.is_false() || scope.assuming(ranges, [&] {
      const Scalar before = Expansion(first, scope, cuts.first).read(first.outputs[output], index);
      const Scalar after = Expansion(second, scope, cuts.second).read(second.outputs[output], index);
      if (Prover(scope, Exactness::bits).refines(before, after)) return true;
      weakest = Exactness::reals;
      return Prover(scope, Exactness::reals).refines(before, after) || scope.demands(false);
    });
    if (!proved) return std::nullopt;
  }
  return weakest;
}

}  // namespace stridewise
