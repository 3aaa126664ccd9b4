#include <fmt/core.h>
#include <gmock/gmock.h>
#include <stridewise/graph/formats/expression.hpp>
#include <stridewise/graph/formats/sw.hpp>
#include <stridewise/verifier/rules/rule.hpp>

namespace stridewise {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using Kind = Verdict::Kind;

Graph graph(const std::string& parameters, const std::string& body) {
  return read_graph({"g.sw", fmt::format("graph g({}) {{\n{}\n}}", parameters, body)});
}

/// Layers that the two graphs share, long enough to be cut.
std::string layers(const std::string& step) {
  std::string body = "y = x\n";
  for (int layer = 0; layer < 40; ++layer) body += "y = " + step + "\n";
  return body;
}

TEST(Verify, InputsMatchByNameAndSymbolsByPlace) {
  const Graph before = graph("a: f32[M, K], b: f32[K, N]", "return a @ b");
  EXPECT_EQ(verify(before, graph("b: f32[S, T], a: f32[R, S]", "return a @ b")).kind, Kind::proved);
  EXPECT_EQ(verify(before, graph("a: f32[1, K], b: f32[K, N]", "return a @ b")).kind, Kind::refuted);
  EXPECT_EQ(verify(before, graph("a: f32[M, K], b: f32[K, N]", "require K % 2 == 0\nreturn a @ b")).kind,
            Kind::refuted);
  EXPECT_THROW(verify(before, graph("c: f32[M, N]", "return c")), Error);
  EXPECT_THROW(verify(before, graph("a: f16[M, K]", "return a")), Error);
}

TEST(Verify, AssumptionsNarrowAndEmptySizesWiden) {
  const Graph before = graph("x: f32[M, N]", "return x");
  const Graph after = graph("x: f32[M, N]", "return reshape(x, [M, -1])[:, :64]");
  EXPECT_EQ(verify(before, after).counterexample.value().sizes, (Bindings{{"M", 1}, {"N", 65}}));
  VerifyOptions options{{parse_condition("N <= 64")}};
  EXPECT_THAT(verify(before, after, options).assumptions, Contains("N <= 64"));
  options.allow_empty = true;
  EXPECT_EQ(verify(before, after, options).counterexample.value().sizes.at("M"), 0);
  EXPECT_THROW(verify(before, after, {{parse_condition("N < 1")}}), Error);
  EXPECT_THROW(verify(before, after, {{parse_condition("Q < 9")}}), Error);
}

TEST(Verify, SharedLayersAreNeverExpanded) {
  const std::string shared = layers("softmax(y @ y, axis=1) + y");
  EXPECT_EQ(
      verify(graph("x: f32[N, N]", shared + "return (y @ x).T"), graph("x: f32[N, N]", shared + "return x.T @ y.T"))
          .kind,
      Kind::proved);
}

TEST(Verify, ACutKeepsItsDomainAndItsInfinities) {
  for (const char* step : {"sqrt(y)", "y + inf"}) {
    const std::string shared = layers(step);
    EXPECT_NE(verify(graph("x: f32[N]", shared + "return x"), graph("x: f32[N]", shared + "return x + 0*y")).kind,
              Kind::proved)
        << step;
  }
}

TEST(Verify, ADeadNodeKeepsItsRequirement) {
  EXPECT_EQ(verify(graph("x: f32[N]", "return x"), graph("x: f32[N]", "dead = reshape(x, [2, -1])\nreturn x")).kind,
            Kind::refuted);
}

TEST(Verify, AnOpaqueOpMovesOnlyAlongTheAxesThatItLeaves) {
  const Graph before = graph("x: f32[N, N]", "return opaque('f', [x], f32, [N, N], [1])");
  const Verdict moved = verify(before, graph("x: f32[N, N]", "return opaque('f', [x.T], f32, [N, N], [0]).T"));
  EXPECT_THAT(moved.assumptions, Contains("f is deterministic"));
  for (const char* other : {"opaque('f', [x], f32, [N, N], [0])", "opaque('g', [x], f32, [N, N], [1])",
                            "flip(opaque('f', [flip(x, 1)], f32, [N, N], [1]), 1)", "opaque('f', [x], f32, [N, N])"}) {
    const Verdict verdict = verify(before, graph("x: f32[N, N]", std::string("return ") + other));
    EXPECT_EQ(verdict.kind, Kind::unknown) << other;
    EXPECT_THAT(verdict.reason, HasSubstr("opaque: f"));
  }
}

TEST(Verify, GraphsTooLargeToRunAreRefutedByOneElement) {
  const Verdict verdict =
      verify(graph("x: f32[8, 4096, 4096]", "return x @ x"), graph("x: f32[8, 4096, 4096]", "return x @ x.mT"));
  ASSERT_EQ(verdict.kind, Kind::refuted);
  EXPECT_NE(verdict.counterexample->before, verdict.counterexample->after);
}

TEST(Verify, NamesWhereTheGraphsPart) {
  const Graph before = graph("x: f32[N, N]", "a = exp(x)\nb = softmax(a, axis=1)\nreturn b @ x");
  const Graph after = graph("x: f32[N, N]", "c = exp(x)\nd = softmax(c, axis=0)\nreturn d @ x");
  const auto [left, right] = verify(before, after).counterexample.value().first_difference.value();
  EXPECT_EQ(before[left].name + after[right].name, "bd");
}

TEST(Rule, NotesWhatItDoesNotNeed) {
  const auto rule = [](const char* text) { return prove_rule(read_rules({"r.sw", text}).front()); };
  const RuleVerdict result = rule("rule r(x: f32[N], k: int) {\n require N % 2 == 0\n require k >= N\n x[:k] => x\n}");
  EXPECT_THAT(result.unneeded, ElementsAre("N % 2 == 0"));
  EXPECT_FALSE(result.identical_sides);
  EXPECT_TRUE(rule("rule r(x: f32[N]) {\n exp(x) => np.exp(x)\n}").identical_sides);
}

}  // namespace
}  // namespace stridewise
