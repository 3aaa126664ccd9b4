#include <algorithm>

#include <stridewise/verifier/assumptions.hpp>
#include <stridewise/verifier/proof.hpp>
#include <stridewise/verifier/search.hpp>
#include <stridewise/verifier/smt/limits.hpp>
#include <stridewise/verifier/verify.hpp>

namespace stridewise {
namespace {

constexpr std::chrono::milliseconds short_search{500};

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
      const Solver::Clock::duration left = time_left(solver);
      for_at_most(solver, std::min<Solver::Clock::duration>(left / 10, short_search), [&] { found = search.widely(); });
      if (!found && !for_at_most(solver, left / 3 * 2, [&] { exactness = proof.attempt(Effort::thorough); })) {
        proof.obstacle = "the time limit was reached";
      }
    }
    if (exactness)
      return {Verdict::Kind::proved, *exactness, assumptions_of(problem, *exactness, restricted_nodes(problem.before)),
              *example};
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

Verdict verify_by(const Method& method, const Graph& before, const Graph& after, const VerifyOptions& options) {
  Solver& solver = thread_solver();
  SolverLimits limits(solver, options);
  try {
    const Problem problem(solver, before, after, options.assumptions, options.allow_empty);
    Verdict verdict = in_file(before.file, [&] { return method(solver, problem); });
    if (verdict.kind == Verdict::Kind::proved) verdict.obligations = std::move(limits.obligations);
    return verdict;
  } catch (const Undecided& limit) {
    return {.reason = limit.what()};
  }
}

Verdict verify(const Graph& before, const Graph& after, const VerifyOptions& options) {
  return verify_by([](Solver& solver, const Problem& problem) { return decide(solver, problem); }, before, after,
                   options);
}

}  // namespace stridewise
