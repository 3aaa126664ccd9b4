#include <random>

#include <gtest/gtest.h>
#include <stridewise/algebra/bounds.hpp>
#include <stridewise/algebra/digits.hpp>
#include <stridewise/algebra/substitution.hpp>

namespace stridewise {
namespace {

const Size H = Size::symbol("H");
const Size D = Size::symbol("D");
const Size h = index_variable(0);
const Size d = index_variable(1);
const Size j = index_variable(2);
const Condition facts = all({ge(H, 1), ge(D, 1), in_range(h, H), in_range(d, D), in_range(j, H* D)});

Digits digits_within(const Bounds& bounds) {
  return Digits([&bounds](const Condition& premise) {
    Evidence evidence;
    return bounds.shows(premise, evidence);
  });
}

TEST(Digits, SplitAndJoin) {
  Bounds bounds;
  bounds.assume(facts);
  Digits digits = digits_within(bounds);
  EXPECT_EQ(digits.divide(h * D + d, D).quotient, h);
  EXPECT_EQ(digits.divide(H * D - 1 - h * D - d, D).remainder, D - 1 - d);
  const Division split = digits.divide(j, D);
  EXPECT_EQ(digits.divide(split.remainder * H + split.quotient, H).remainder, split.quotient);
  EXPECT_EQ(digits.recombine(split.quotient * D + split.remainder), j);
}

/// A lemma must hold also at values that break the facts.
TEST(Digits, KeepTheValueAndLemmasAreTrue) {
  Bounds bounds;
  bounds.assume(facts);
  std::mt19937 random(1);
  const auto pick = [&](const std::vector<Size>& options) { return options[random() % options.size()]; };
  const auto below = [&](Int limit) { return static_cast<Int>(random() % limit); };
  const std::vector<Size> places{1, 1, -1, 2, 3, 6, H, D, -D, H * D, D * 2, H + D, D - 1};
  std::size_t lemmas_seen = 0;
  for (int round = 0; round < 1500; ++round) {
    Digits digits = digits_within(bounds);
    std::vector<Size> plain{h, d, j, 1};
    std::vector<Size> simplified = plain;
    for (int step = 0; step < 4; ++step) {
      Size number;
      Size simple;
      for (Int count = 1 + below(3); count > 0; --count) {
        const std::size_t which = random() % plain.size();
        const Size place = pick(places);
        number += place * plain[which];
        simple += place * simplified[which];
      }
      const Size divisor = pick(places);
      const Division division = digits.divide(digits.recombine(simple), divisor);
      plain.insert(plain.end(), {floor_div(number, divisor), floor_mod(number, divisor)});
      simplified.insert(simplified.end(), {division.quotient, division.remainder});
    }
    const std::vector<Condition> lemmas =
        Bounds::lemmas_for(std::array{facts, lt(pick(plain) * H, min(pick(plain), D) * pick(plain))});
    lemmas_seen += lemmas.size();
    for (int trial = 0; trial < 6; ++trial) {
      Bindings at{{"H", 1 + below(6)}, {"D", 1 + below(6)}};
      at.insert({{"$0", below(at["H"])}, {"$1", below(at["D"])}, {"$2", below(at["H"] * at["D"])}});
      for (std::size_t which = 0; which < plain.size(); ++which) {
        ASSERT_EQ(evaluate(simplified[which], at), evaluate(plain[which], at)) << to_string(plain[which]);
      }
      for (auto& [name, value] : at) value = below(9) - 4;
      for (const Condition& lemma : lemmas) ASSERT_TRUE(evaluate(lemma, at)) << to_string(lemma);
    }
  }
  EXPECT_GT(lemmas_seen, 1000U);
}

}  // namespace
}  // namespace stridewise
