// The forms in which symbolic answers come out. proptests/ holds their meaning against enumeration.
#include <gtest/gtest.h>
#include <stridewise/algebra/reshape.hpp>
#include <stridewise/algebra/view_chain.hpp>

namespace stridewise {
namespace {

const Size A = Size::symbol("A");
const Size B = Size::symbol("B");
const Size C = Size::symbol("C");
const Size N = Size::symbol("N");

Facts knowing(const Condition& assumed = true, Int least = 1) {
  Facts facts;
  facts.declare(Shape<Size>{A, B, C, N}, least);
  return facts.with(assumed);
}

std::string said(const Judgement& judgement) {
  return judgement.verdict == Holds::when ? to_string(judgement.condition) : to_string(judgement.verdict);
}

Condition divides(const Size& divisor, const Size& size) { return eq(floor_mod(size, divisor), 0); }

TEST(Facts, FollowDivisibility) {
  EXPECT_TRUE(knowing(divides(8, N)).proves(divides(4, N) && ge(N, 8)));
  EXPECT_FALSE(knowing(divides(4, N)).proves(divides(8, N)));
  EXPECT_TRUE(knowing(divides(4, N) && divides(6, N)).proves(divides(12, N)));
  EXPECT_TRUE(knowing(divides(8, A * B)).proves(divides(4, A * B * C)));
  EXPECT_TRUE(knowing(divides(A, N)).proves(eq(floor_div(N, A) * A, N) && le(A, N)));
}

TEST(Facts, FollowRangesAndEqualities) {
  EXPECT_TRUE(knowing(gt(A, B) && gt(B, C)).proves(ge(A * N, (C + 2) * N)));
  EXPECT_TRUE(knowing(eq(N, A * B) && le(N, 3) && ge(A, 2)).proves(eq(B, 1)));
  EXPECT_EQ(knowing(le(N, 64)).range(floor_div(N + 7, 8)), (SizeRange{1, 8}));
  EXPECT_EQ(knowing(le(N, 4)).simplify(min(N, 5)), N);
  EXPECT_THROW(judge(eq(A, 2), knowing(gt(A * 2, B * 3) && gt(B * 3, A * 2))), Error);
}

TEST(Judgement, IsNeverWhenForAConstantCondition) {
  EXPECT_EQ(said(judge(divides(2, N * (N + 1)), knowing())), "always");
  EXPECT_EQ(said(judge(eq(A * B, 7) && ge(A, 2) && ge(B, 2), knowing())), "never");
  EXPECT_EQ(said(judge(eq(A * B, 1024), knowing())), "A*B == 1024");
}

TEST(Questions, AttentionHeadsMergeOnlyAtSizesOf1) {
  const Layout<Size> heads = dense<Size>({A, B, C, N}, {0, 2, 1, 3});
  EXPECT_EQ(said(ask_collapse(heads, 0, 1, knowing())), "A == 1 or B == 1 or C == 1");
  EXPECT_EQ(said(ask_collapse(heads, 0, 1, knowing(true, 0))), "A <= 1 or B <= 1 or C <= 1 or N == 0");
  EXPECT_EQ(said(ask_reshape(heads, {A, B, C, 4, -1}, knowing())), "N % 4 == 0");
  EXPECT_THROW(ask_reshape(heads, {A * B * C * N * 2}, knowing()), Error);
}

TEST(Questions, ConditionsGrowPolynomiallyWithRank) {
  for (const std::size_t rank : {8, 16, 32}) {
    Layout<Size> layout;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      layout.append(Size::symbol("N" + std::to_string(axis)), Size::symbol("S" + std::to_string(axis)));
    }
    Facts facts;
    facts.declare(layout);
    const ViewJudgement flat = ask_collapse(layout, 0, rank - 1, facts);
    EXPECT_EQ(flat.verdict, Holds::when);
    EXPECT_LE(flat.condition.nodes(), 5 * rank * rank);
    Shape<Size> backward = layout.shape;
    std::ranges::reverse(backward);
    const ViewJudgement reversed = ask_reshape(layout, backward, facts);
    EXPECT_EQ(reversed.verdict, Holds::when);
    EXPECT_LE(reversed.condition.nodes(), rank * rank * rank * 2);
  }
}

TEST(Questions, OverlapHasAClosedFormOnTheCommonClasses) {
  EXPECT_EQ(said(ask_overlap({{A, B}, {4, 1}}, knowing())), "A >= 2 and B >= 5");
  EXPECT_EQ(said(ask_overlap({{A, B}, {4, 6}}, knowing())), "A >= 4 and B >= 3");
  EXPECT_EQ(said(ask_overlap({{A, B}, {N, 1}}, knowing(ge(N, B)))), "never");
  EXPECT_EQ(said(ask_overlap({{A, floor_div(N + 1, 2)}, {N, 2}}, knowing())), "never");
  EXPECT_EQ(said(ask_overlap({{A, B}, {B * 2, 1}}, {{A, B}, {B * 2, 1}, B}, knowing())), "never");
}

TEST(ViewChain, UndoesAReshapeThatIsNoView) {
  ViewChain chain({{B, A}, {1, B}}, knowing());
  chain.reshape({-1});
  EXPECT_EQ(said(chain.judgement()), "A == 1 or B == 1");
  chain.reshape({B, A});
  chain.take({transpose(chain.current(), {1, 0}), true});
  chain.reshape({-1});
  EXPECT_EQ(said(chain.judgement()), "always");
  EXPECT_EQ(chain.judgement().layout, dense<Size>({A * B}));
}

}  // namespace
}  // namespace stridewise
