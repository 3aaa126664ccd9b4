#include <gtest/gtest.h>
#include <stridewise/algebra/questions.hpp>
#include <stridewise/graph/formats/expression.hpp>
#include <stridewise/verifier/views.hpp>

namespace stridewise {
namespace {

/// The verdict on a condition that the algebra alone leaves open.
Judgement by_z3(const char* condition, const char* assumed = "True") {
  const Facts facts = Facts().with(parse_condition(assumed));
  const Judgement open = judge(parse_condition(condition), facts);
  EXPECT_EQ(open.verdict, Holds::unknown) << condition;
  return settled(open, facts);
}

TEST(Settle, DecidesVerdicts) {
  const char* const cycle = "2*A > 3*B and 3*B > 5*C and 5*C > 7*D and 7*D > 2*A";
  EXPECT_EQ(by_z3(cycle).verdict, Holds::never);
  EXPECT_EQ(by_z3("2*A <= 3*B or 3*B <= 5*C or 5*C <= 7*D or 7*D <= 2*A").verdict, Holds::always);
  EXPECT_THROW(by_z3("True", cycle), Error);
  const Judgement rare = by_z3("1009*A + 2003*B == 1");
  EXPECT_EQ(rare.verdict, Holds::when);
  EXPECT_TRUE(evaluate(rare.condition, *rare.holds_at));
}

TEST(Settle, ClosesOpenCases) {
  const Layout<Size> layout{parse_sizes("A, B, C"), {100003, 200009, 300012}};
  Facts facts;
  facts.declare(layout);
  facts.assume(parse_condition("A <= 1000 and B <= 1000 and C <= 1000"));
  Judgement overlap = ask_overlap(layout, facts);
  ASSERT_TRUE(overlap.open);
  settle(overlap, facts, std::chrono::minutes(1));
  EXPECT_EQ(to_string(overlap.condition), "A >= 2 and B >= 2 and C >= 2");
  EXPECT_EQ(overlap.verdict, Holds::when);
}

}  // namespace
}  // namespace stridewise
