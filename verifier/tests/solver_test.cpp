#include <gtest/gtest.h>
#include <stridewise/graph/formats/expression.hpp>
#include <stridewise/verifier/smt/solver.hpp>

namespace stridewise {
namespace {

bool proves(const char* hypotheses, const char* claim, Effort effort) {
  return thread_solver().proves(parse_condition(hypotheses), parse_condition(claim), effort);
}

TEST(Solver, LemmasMakeDigitsLinear) {
  EXPECT_TRUE(proves("0 <= h < H and 0 <= d < D", "0 <= h*D + d < H*D", Effort::quick));
  EXPECT_TRUE(proves("0 <= d < D and 0 <= e < D and h*D + d == g*D + e", "h == g", Effort::quick));
  EXPECT_TRUE(proves("0 <= i < A*B and B >= 1", "0 <= i // B < A", Effort::quick));
}

TEST(Solver, FalseClaimsAreNotProved) {
  EXPECT_FALSE(proves("0 <= h < H and 0 <= d <= D", "h*D + d < H*D", Effort::thorough));
  EXPECT_FALSE(proves("B != 0", "A % B >= 0", Effort::thorough));
  EXPECT_FALSE(proves("True", "(A*B) // B == A", Effort::thorough));
}

TEST(Solver, FindsTheSmallestModel) {
  const Solver::Answer answer = thread_solver().smallest(parse_condition("K > 32 and K % 32 > 1 and M*K > 70"));
  ASSERT_EQ(answer.verdict, Satisfiable::yes);
  EXPECT_EQ(answer.model, (Bindings{{"K", 34}, {"M", 3}}));
}

}  // namespace
}  // namespace stridewise
