// Each rule in a file gets the verdict written above it, and other programs agree with how it got there.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <stridewise/graph/formats/expression.hpp>
#include <stridewise/verifier/rules/rule.hpp>
#include <stridewise/verifier/rules/script.hpp>
#include <stridewise/verifier/search.hpp>

#include "rule_files.hpp"

namespace stridewise::proptests {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr std::string_view exactly = "refuted exactly when ";

RuleOptions patient(bool explain) { return {{.timeout = std::chrono::seconds(60)}, explain}; }

std::string described(const RuleVerdict& result) {
  if (result.verdict.kind == Verdict::Kind::refuted) return "refuted";
  if (result.verdict.kind == Verdict::Kind::unknown) return "unknown: " + result.verdict.reason;
  return fmt::format("proved {} {}", result.verdict.exactness == Exactness::bits ? "bits" : "reals",
                     result.any_rank ? "any-rank" : "fixed-ranks");
}

void check(const Expectation& expected) {
  SCOPED_TRACE(expected.rule.name());
  if (expected.verdict.starts_with("error ")) {
    EXPECT_THAT([&] { prove_rule(expected.rule); },
                testing::ThrowsMessage<Error>(HasSubstr(expected.verdict.substr(6))));
  } else if (!expected.verdict.starts_with(exactly)) {
    EXPECT_THAT(described(prove_rule(expected.rule, expected.verdict == "unknown" ? RuleOptions() : patient(false))),
                StartsWith(expected.verdict));
  } else {
    const RuleVerdict result = prove_rule(expected.rule, patient(true));
    ASSERT_TRUE(result.precondition && result.precondition->exact) << described(result);
    const Condition found = result.precondition->condition;
    const Condition wanted = parse_condition(expected.verdict.substr(exactly.size()));
    const Problem problem(thread_solver(), result.instance.before, result.instance.after, {}, false);
    EXPECT_TRUE(thread_solver().proves(problem.given(), implies(found, wanted) && implies(wanted, found)))
        << to_string(found);
  }
}

TEST(Verdicts, OfTheTestRules) { std::ranges::for_each(test_rules(), check); }

TEST(Verdicts, OfTheExamples) { std::ranges::for_each(example_rules(), check); }

TEST(Verdicts, SurvivePrintingAndReadingBack) {
  for (const Expectation& expected : test_rules()) {
    if (!expected.verdict.starts_with("proved")) continue;
    const Rule rule = expected.rule.instantiate(ranks_of(expected.rule, 2)).rule;
    const std::string text = print_rule(rule);
    SCOPED_TRACE(text);
    const Rule again = read_rules({"printed", text}).front().instantiate().rule;
    const Graph alone = read_graph({"printed", print_graph(rule.before)});
    for (const auto& [from, to] : {std::pair(&rule.before, &again.before), std::pair(&again.before, &rule.before),
                                   std::pair(&rule.after, &again.after), std::pair(&alone, &rule.before)}) {
      const Verdict verdict = verify(*from, *to);
      EXPECT_TRUE(verdict.kind == Verdict::Kind::proved && verdict.exactness == Exactness::bits) << verdict.reason;
    }
  }
}

TEST(Verdicts, HaveObligationsThatCvc5Confirms) {
  std::set<std::string> obligations;
  for (const Expectation& expected : test_rules()) {
    if (!expected.verdict.starts_with("proved")) continue;
    RuleOptions options = patient(false);
    options.keep_obligations = true;
    const RuleVerdict result = prove_rule(expected.rule, options);
    obligations.insert(result.verdict.obligations.begin(), result.verdict.obligations.end());
  }
  ASSERT_GT(obligations.size(), 100U);
  std::string all_unsat;
  for (std::size_t count = 0; count < obligations.size(); ++count) all_unsat += "unsat\n";
  EXPECT_EQ(output_of(STRIDEWISE_CVC5 " --lang smt2 --tlimit-per 60000",
                      fmt::format("{}", fmt::join(obligations, "(reset)\n"))),
            all_unsat);
}

/// Runs each script in a scope of its own, and prints the name of each whose `claim` is false or that fails.
std::string failing_in_numpy(const std::vector<std::array<std::string, 3>>& cases) {
  std::string program = R"(import contextlib, io, warnings
import numpy as np
warnings.simplefilter("ignore")
def parts(value): return [np.asarray(part) for part in (value if isinstance(value, tuple) else [value])]
def same(a, b, tolerance=1e-12): return len(a) == len(b) and all(x.shape == y.shape and np.allclose(x, y, tolerance, tolerance) for x, y in zip(a, b))
def check(name, script, claim):
    scope = {}
    try:
        with contextlib.redirect_stdout(io.StringIO()): exec(script, scope)
    except (ArithmeticError, IndexError, ValueError): pass
    if not eval(claim, {"parts": parts, "same": same, "np": np, **{k: scope.get(k) for k in ("before", "after")}}): print(name)
)";
  for (const auto& [name, script, claim] : cases)
    program += fmt::format("check('{}', r'''{}''', '{}')\n", name, script, claim);
  return output_of(STRIDEWISE_PYTHON, program + "print('done')\n");
}

TEST(Verdicts, HaveCounterexamplesThatReplayInNumPy) {
  std::vector<std::array<std::string, 3>> cases;
  for (const Expectation& expected : test_rules()) {
    if (!expected.verdict.starts_with("refuted")) continue;
    const RuleVerdict result = prove_rule(expected.rule, patient(false));
    const std::optional<std::string> script =
        numpy_script(expected.rule, result.instance, result.verdict.counterexample.value());
    if (!script) continue;
    cases.push_back(
        {expected.rule.name(), *script,
         "before is not None and (after is None or not same(parts(before), parts(after), 1e-15) or before.dtype "
         "!= after.dtype)"});
  }
  ASSERT_GT(cases.size(), 25U);
  EXPECT_EQ(failing_in_numpy(cases), "done\n");
}

TEST(Meanings, AreNumPys) {
  std::vector<std::array<std::string, 3>> cases;
  for (const Expectation& expected : test_rules()) {
    if (expected.verdict.starts_with("error") || expected.verdict == "unknown") continue;
    const Rule rule = expected.rule.instantiate(ranks_of(expected.rule, 2)).rule;
    const Problem problem(thread_solver(), rule.before, rule.after, {}, false);
    for (const Bindings& sizes : Search(thread_solver(), problem).draw(12, 4)) {
      const Arrays inputs = make_inputs(rule.before, sizes, [next = 0](const Node& input) mutable {
        next = (next * 5 + 3) % 16;
        return is_float(input.type) ? (next - 7.5) / 4 : next % 2;
      });
      const std::optional<std::string> script = numpy_script(expected.rule, rule, {.sizes = sizes, .inputs = inputs});
      for (const auto& [side, graph] : {std::pair("before", &rule.before), std::pair("after", &rule.after)}) {
        std::vector<std::string> outputs;
        for (const Array& output : interpret(*graph, sizes, inputs).outputs) {
          const std::vector<double> values(output.values.begin(), output.values.end());
          if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) break;
          outputs.push_back(
              fmt::format("np.reshape([{}], [{}])", fmt::join(values, ", "), fmt::join(output.shape, ", ")));
        }
        if (!script || outputs.size() != graph->outputs.size()) break;
        cases.push_back({fmt::format("{} {}", expected.rule.name(), side), *script,
                         fmt::format("same(parts({}), [{}], {})", side, fmt::join(outputs, ", "),
                                     script->find("float32)") == std::string::npos ? 1e-12 : 1e-5)});
      }
    }
  }
  ASSERT_GT(cases.size(), 1000U);
  EXPECT_EQ(failing_in_numpy(cases), "done\n");
}

}  // namespace
}  // namespace stridewise::proptests
