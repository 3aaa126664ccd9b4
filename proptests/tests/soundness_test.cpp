// Nothing that the interpreter can tell apart is ever proved.
#include <fmt/format.h>
#include <rapidcheck.h>
#include <stridewise/proptests/reshuffle.hpp>
#include <stridewise/verifier/model/model_proof.hpp>
#include <stridewise/verifier/proof.hpp>
#include <stridewise/verifier/search.hpp>
#include <stridewise/verifier/verify.hpp>

#include "rule_files.hpp"

namespace stridewise::proptests {
namespace {

struct Outcome {
  bool differs = false;
  bool proved = false;
};

/// By the prover of whole models, which takes deep graphs too.
bool is_swept_exactly(Solver& solver, const Problem& problem) {
  for (const Graph* graph : {&problem.before, &problem.after}) {
    if (std::ranges::any_of(graph->nodes(), &Node::nested)) return false;
  }
  const std::optional<model::Grounds> grounds = model::ModelProof(solver, problem).prove(Effort::quick);
  return grounds && grounds->exactness != Exactness::rounded_constants;
}

/// Runs the search and the provers apart, so that neither hides a fault of the other.
Outcome both_ways(const std::string& text, bool allow_empty = false) {
  Solver& solver = thread_solver();
  const SolverLimits limits(solver, {.timeout = std::chrono::milliseconds(500)});
  Outcome outcome;
  try {
    const RuleText written = read_rules({"generated", text}).front();
    const Rule rule = written.instantiate(ranks_of(written, 2)).rule;
    const Problem problem(solver, rule.before, rule.after, {}, allow_empty);
    Search search(solver, problem);
    outcome.differs = search.among_small_sizes().has_value();
    Proof proof(solver, problem);
    outcome.proved = (!allow_empty && is_swept_exactly(solver, problem)) || proof.attempt(Effort::quick) ||
                     proof.attempt(Effort::thorough);
    if (outcome.proved && !outcome.differs) outcome.differs = search.widely().has_value();
  } catch (const Error&) {
    return outcome;  // Many mutants are ill-formed.
  } catch (const Undecided&) {
    return outcome;
  }
  return outcome;
}

/// `STRIDEWISE_MUTANTS=all` runs every mutant of every proved rule, and a number runs that many.
TEST(Soundness, NoMutantThatDiffersIsProved) {
  std::vector<std::string> mutants;
  for (const std::vector<Expectation>& rules : {test_rules(), example_rules()}) {
    for (const Expectation& expected : rules) {
      if (!expected.verdict.starts_with("proved")) continue;
      for (const std::string& mutant : mutants_of(expected.text)) mutants.push_back(expected.definitions + mutant);
    }
  }
  std::ranges::shuffle(mutants, std::mt19937_64(1));
  const std::string wanted = std::getenv("STRIDEWISE_MUTANTS") != nullptr ? std::getenv("STRIDEWISE_MUTANTS") : "300";
  if (wanted != "all") mutants.resize(std::min<std::size_t>(mutants.size(), std::stoul(wanted)));
  std::size_t differing = 0;
  std::size_t proved = 0;
  for (const std::string& mutant : mutants) {
    const Outcome outcome = both_ways(mutant);
    EXPECT_FALSE(outcome.differs && outcome.proved) << mutant;
    differing += outcome.differs ? 1 : 0;
    proved += outcome.proved ? 1 : 0;
  }
  fmt::print("{} mutants: {} told apart, {} still proved\n", mutants.size(), differing, proved);
  EXPECT_GT(differing, mutants.size() / 5);
}

/// Steps from a matrix to a matrix.
const std::vector<std::string> steps{"{0}.T",
                                     "flip({0}, 0)",
                                     "flip({0})",
                                     "roll({0}, p, 0)",
                                     "roll({0}, 1)",
                                     "{0}[p:]",
                                     "{0}[:, :p]",
                                     "{0}[::2]",
                                     "{0}[::-1]",
                                     "{0}[:, 1::3]",
                                     "pad({0}, [[p, 0], [0, 0]])",
                                     "pad({0}, 1)",
                                     "pad({0}, 1, mode='edge')",
                                     "tile({0}, [2, 1])",
                                     "repeat({0}, 2, axis=1)",
                                     "repeat({0}, p, axis=0)",
                                     "reshape({0}, [-1, 1])",
                                     "reshape({0}, [B, -1])",
                                     "reshape({0}, [-1, 2])",
                                     "concatenate([{0}, x])",
                                     "tril({0})",
                                     "triu({0}, p)",
                                     "sum({0}, axis=0, keepdims=True)",
                                     "mean({0}, axis=1, keepdims=True)",
                                     "max({0}, axis=1, keepdims=True)",
                                     "min({0}, axis=0, keepdims=True)",
                                     "cumsum({0}, axis=0)",
                                     "softmax({0}, axis=1)",
                                     "({0} @ w)",
                                     "(x.T @ {0})",
                                     "({0} * 2)",
                                     "({0} * p)",
                                     "({0} + 1)",
                                     "(-{0})",
                                     "({0} * x)",
                                     "({0} - x)",
                                     "({0} / x)",
                                     "(1 / {0})",
                                     "exp({0})",
                                     "log({0})",
                                     "sqrt({0})",
                                     "abs({0})",
                                     "maximum({0}, 0)",
                                     "({0} ** 2)",
                                     "where(x > 0, {0}, 0)"};

TEST(Soundness, ExchangedStepsAreProvedOnlyIfTheyAgree) {
  std::size_t proved = 0;
  std::size_t differing = 0;
  EXPECT_TRUE(rc::check([&] {
    for (int repeat = 0; repeat < 3; ++repeat) {
      auto chain = *rc::gen::container<std::vector<std::string>>(*rc::gen::element<std::size_t>(2, 3, 4),
                                                                 rc::gen::elementOf(steps));
      const auto applied = [&] {
        std::string value = "x";
        for (const std::string& step : chain) value = fmt::format(fmt::runtime(step), value);
        return value;
      };
      const std::string before = applied();
      const std::size_t position = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(1, chain.size()));
      std::swap(chain[position - 1], chain[position]);
      const std::string rule =
          fmt::format("rule exchanged(x: f32[A, B], w: f32[B, B], p: int) {{\n  {} => {}\n}}\n", before, applied());
      const Outcome outcome = both_ways(rule, *rc::gen::element(false, false, true));
      if (outcome.differs && outcome.proved) RC_FAIL(rule);
      proved += outcome.proved ? 1 : 0;
      differing += outcome.differs ? 1 : 0;
    }
  }));
  EXPECT_GT(proved, 30U);
  EXPECT_GT(differing, 30U);
}

TEST(Soundness, EveryReshuffleIsDecidedRightly) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed, bool wrong) {
    std::mt19937_64 random(seed);
    const Reshuffle pair =
        draw_reshuffle(random, *rc::gen::element(3, 4, 5, 6, 7), *rc::gen::element(1, 2, 3, 4), wrong);
    const Graph before = as_graph(pair, pair.before);
    const Graph after = as_graph(pair, pair.after);
    RC_ASSERT(verify(before, after).kind == (wrong ? Verdict::Kind::refuted : Verdict::Kind::proved));
    const Problem problem(thread_solver(), before, after, {}, false);
    RC_ASSERT(Search(thread_solver(), problem).among_small_sizes().has_value() == wrong);
  }));
}

}  // namespace
}  // namespace stridewise::proptests
