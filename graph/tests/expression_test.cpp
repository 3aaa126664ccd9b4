#include <gmock/gmock.h>
#include <stridewise/algebra/substitution.hpp>
#include <stridewise/graph/formats/expression.hpp>

namespace stridewise {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Expression, HasPythonsValue) {
  const Bindings at{{"A", 7}, {"B", -2}};
  for (const auto& [text, value] : std::vector<std::pair<const char*, Int>>{{"A // B", -4},
                                                                            {"-A // 2", -4},
                                                                            {"A % B", -1},
                                                                            {"2*A % 4", 2},
                                                                            {"-B**2", -4},
                                                                            {"A - B - 1", 8},
                                                                            {"min(A, B, 0)", -2},
                                                                            {"A if B < 0 < A else B", 7},
                                                                            {"(A > 1) + 1", 2},
                                                                            {"A and B", -2},
                                                                            {"not A == 7 or B == 1", 0}}) {
    const Size size = parse_size(text);
    EXPECT_EQ(evaluate(size, at), value) << text;
    EXPECT_EQ(parse_size(to_string(size)), size) << text;
  }
}

TEST(Expression, ADivisorIsDemandedOnlyWhereItIsReached) {
  Condition defined;
  parse_size("0 if B == 0 else A // B", &defined);
  EXPECT_TRUE(defined.is_true());
  parse_size("A % B", &defined);
  EXPECT_EQ(to_string(defined), "B != 0");
}

TEST(Expression, BadTextNamesItsCause) {
  for (const auto& [text, cause] :
       std::vector<std::pair<std::string, const char*>>{{"A / 2", "'/' has no meaning"},
                                                        {"A // 0", "division by zero"},
                                                        {"(A", "never closed"},
                                                        {"2N", "'2N'"},
                                                        {"", "expected an expression"},
                                                        {"99999999999999999999", "overflows"},
                                                        {std::string(100000, '-') + "1", "nested deeper"}}) {
    EXPECT_THAT([&bad = text] { parse_size(bad); }, ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace stridewise
