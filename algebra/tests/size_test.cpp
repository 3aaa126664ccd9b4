#include <limits>

#include <gtest/gtest.h>
#include <stridewise/algebra/substitution.hpp>

namespace stridewise {
namespace {

const Size A = Size::symbol("A");
const Size B = Size::symbol("B");

TEST(Size, EqualPolynomialsHaveOneForm) {
  EXPECT_EQ((A + B) * (A - B), A * A - B * B);
  EXPECT_EQ(exact_quotient(A * A - B * B, A + B), A - B);
  EXPECT_EQ(exact_quotient(A * B + 1, A), std::nullopt);
}

TEST(Size, DivisionByAConstantFloorsAsPythonDoes) {
  for (Int divisor = -6; divisor <= 6; ++divisor) {
    for (Int constant = -7; constant <= 7; ++constant) {
      const Size dividend = A * 4 - B * 6 + constant;
      for (Int a = -3; a <= 3; ++a) {
        const Bindings at{{"A", a}, {"B", 2 - a}};
        const Int value = evaluate(dividend, at);
        EXPECT_EQ(evaluate(floor_div(dividend, divisor), at), floor_div(value, divisor));
        EXPECT_EQ(evaluate(floor_mod(dividend, divisor), at), floor_mod(value, divisor));
      }
    }
  }
  EXPECT_EQ(floor_div(Int{-7}, Int{2}), -4);
  EXPECT_EQ(floor_mod(Int{7}, Int{-2}), -1);
}

TEST(Size, OverflowIsAnError) {
  EXPECT_THROW(A * std::numeric_limits<Int>::max() * 2, Overflow);
  EXPECT_THROW(evaluate(A * A, {{"A", Int{1} << 32}}), Overflow);
}

TEST(Size, PrintsWithPythonsPrecedence) {
  EXPECT_EQ(to_string(-floor_div(A, B)), "-(A // B)");
  EXPECT_EQ(to_string(floor_div(A + 1, B * 2) * 3), "3*((A + 1) // (2*B))");
  EXPECT_EQ(to_string(select(eq(A, 1), B, A) + 1), "(B if A == 1 else A) + 1");
  EXPECT_EQ(to_string(eq(B, 1) || (le(A, 32) && gt(A, B))), "B == 1 or (A <= 32 and A > B)");
}

}  // namespace
}  // namespace stridewise
