#include <cmath>
#include <random>

#include <gmock/gmock.h>
#include <stridewise/verifier/model.hpp>

namespace stridewise {
namespace {

using Floats = std::vector<float>;
using Kind = Verdict::Kind;

constexpr float most_negative = -std::numeric_limits<float>::max();

Floats drawn(std::size_t count, unsigned seed, float least = -1) {
  std::mt19937 random(seed);
  Floats values(count);
  for (float& value : values) value = std::uniform_real_distribution<float>(least, 2)(random);
  return values;
}

struct Builder {
  explicit Builder(const Sizes& shape = {Size::symbol("N"), 4}) : x(graph.add_input("x", DType::f32, shape)) {}

  NodeId number(float value) {
    return graph.add("constant", {std::isinf(value) ? Argument(std::string("-inf")) : to_rational(value), DType::f32});
  }
  NodeId weight(const Floats& values, std::vector<Int> shape) {
    return graph.add("a stored tensor",
                     {make_stored(DType::f32, std::move(shape), std::vector<Number>(values.begin(), values.end()))});
  }
  template <class... Items>
  NodeId operator()(const char* op, const Items&... arguments) {
    return graph.add(op, {Argument(arguments)...});
  }
  Graph giving(NodeId output) {
    graph.outputs = {output};
    return graph;
  }

  Graph graph;
  NodeId x;
};

Verdict verdict_of(const Graph& before, const Graph& after) {
  return verify_model(before, after, {.timeout = std::chrono::milliseconds(2000)});
}

std::optional<Exactness> proof_of(const Graph& before, const Graph& after) {
  const Verdict verdict = verdict_of(before, after);
  return verdict.kind == Kind::proved ? std::optional(verdict.exactness) : std::nullopt;
}

Graph scaled(const char* op, float by, const char* then = "tanh") {
  Builder b;
  return b.giving(b(then, b(op, b.x, b.number(by))));
}

TEST(Folding, AReciprocalIsExactOrRoundedOrWrong) {
  EXPECT_EQ(proof_of(scaled("divide", 4), scaled("multiply", 0.25F)), Exactness::reals);
  const Verdict rounded = verdict_of(scaled("divide", 2.828427F), scaled("multiply", 1 / 2.828427F));
  EXPECT_EQ(rounded.exactness, Exactness::rounded_constants);
  EXPECT_THAT(rounded.roundings, testing::ElementsAre(testing::HasSubstr("0.35355")));
  EXPECT_EQ(proof_of(scaled("divide", 2.828427F), scaled("multiply", 0.353554F)), std::nullopt);
}

TEST(Folding, TwoLiteralsAreNeverOneRounding) {
  EXPECT_EQ(proof_of(scaled("multiply", 0.3F), scaled("multiply", std::nextafter(0.3F, 1.0F))), std::nullopt);
}

TEST(Folding, ARoundingNeverFeedsAJump) {
  for (const char* jump : {"floor", "ceil", "rint"})
    EXPECT_EQ(proof_of(scaled("divide", 3.3F, jump), scaled("multiply", 1 / 3.3F, jump)), std::nullopt) << jump;
}

TEST(Folding, ACopyOfARoundedNodeNeverFeedsAJump) {
  const auto graph = [](const char* op, float by) {
    Builder b;
    b.graph.outputs = {b("tanh", b(op, b.x, b.number(by))), b("floor", b(op, b.x, b.number(by)))};
    return b.graph;
  };
  EXPECT_EQ(proof_of(graph("divide", 3.3F), graph("multiply", 1 / 3.3F)), std::nullopt);
}

TEST(Folding, AnExpressionThatLosesItsDigitsMatchesNothingElsewhere) {
  const auto graph = [](float scale) {
    Builder b;
    const NodeId loose = b("subtract", b("add", b.number(1e7F), b.number(1.25F)), b.number(1e7F));
    b.graph.outputs = {b("tanh", b("multiply", b.x, b.number(scale))), b("add", b.x, loose)};
    return b.graph;
  };
  EXPECT_EQ(proof_of(graph(1.1F), graph(1.25F)), std::nullopt);
  EXPECT_EQ(proof_of(graph(1.25F), graph(1.1F)), std::nullopt);
}

TEST(Folding, AJumpThatARoundingDecidesNeitherProvesNorRefutes) {
  const auto times = [](const std::function<NodeId(Builder&)>& factor) {
    Builder b;
    return b.giving(b("multiply", b.x, factor(b)));
  };
  const Graph floored = times([](Builder& b) { return b("floor", b("multiply", b.number(0.7F), b.number(10))); });
  const Graph compared = times([](Builder& b) {
    return b("astype", b("equal", b("multiply", b.number(0.1F), b.number(3)), b.number(0.1F * 3)), DType::f32);
  });
  EXPECT_EQ(verdict_of(floored, times([](Builder& b) { return b.number(7); })).kind, Kind::unknown);
  EXPECT_EQ(verdict_of(compared, times([](Builder& b) { return b.number(1); })).kind, Kind::unknown);
  EXPECT_NE(proof_of(compared, times([](Builder& b) { return b.number(0); })), Exactness::bits);
}

TEST(Folding, ARoundingNeverDecidesWhatIsNaN) {
  const auto tested = [](bool folded) {
    Builder b;
    const NodeId edge = folded ? b.number(std::nextafter(7.0F, 0.0F)) : b("multiply", b.number(0.7F), b.number(10));
    return b.giving(b("isnan", b("sqrt", b("subtract", b.x, edge))));
  };
  EXPECT_EQ(proof_of(tested(false), tested(true)), std::nullopt);
}

TEST(Folding, NoBoundGrowsWithTheLengthOfASumOrThroughAnUnderflow) {
  constexpr Int length = 2048;
  const auto half = [](Builder& b, NodeId id) { return b("astype", id, DType::f16); };
  const auto weighted = [&](std::optional<float> folded) {
    Builder b;
    Floats terms = drawn(length, 1, 1);
    const NodeId total = folded ? half(b, b.number(*folded)) : b("sum", half(b, b.weight(terms, {length})));
    return b.giving(b("tanh", b("multiply", half(b, b.x), total)));
  };
  EXPECT_EQ(proof_of(weighted({}), weighted(2800)), std::nullopt);

  Builder b;
  NodeId chain = b.x;
  for (const float factor : {1e-30F, 1e-20F, 1e25F, 0.99e25F}) chain = b("multiply", chain, b.number(factor));
  EXPECT_EQ(proof_of(b.giving(b("tanh", chain)), scaled("multiply", -30)), std::nullopt);
}

TEST(Folding, AWeightThatHappensToBeTriangularIsOfTheseWeights) {
  const auto product = [](bool cut) {
    Builder b;
    const NodeId w = b.weight({1, 2, 3, 4, 0, 5, 6, 7, 0, 0, 8, 9, 0, 0, 0, 2}, {4, 4});
    return b.giving(b("matmul", b.x, cut ? b("triu", w) : w));
  };
  EXPECT_EQ(verdict_of(product(false), product(true)).for_all_weights, false);
  EXPECT_EQ(verdict_of(product(true), product(true)).for_all_weights, true);
}

TEST(Folding, ADroppedEpsilonIsNoRounding) {
  Builder b;
  const Graph before = b.giving(b("tanh", b("add", b("multiply", b.x, b.number(0.3F)), b.number(1e-12F))));
  EXPECT_EQ(proof_of(before, scaled("multiply", 0.3F)), std::nullopt);
}

Graph masked(float fill, const char* op, float by) {
  Builder b;
  const NodeId scores = b("add", b(op, b.x, b.number(by)), b.weight({0, fill, 0, fill}, {4}));
  return b.giving(b(op, b("softmax", scores, -1), b.number(by)));
}

TEST(Folding, AMaskedSoftmaxIsFiniteAgainAndKeepsItsMask) {
  const Verdict verdict = verdict_of(masked(most_negative, "divide", 4), masked(most_negative, "multiply", 0.25F));
  EXPECT_EQ(verdict.kind, Kind::proved);
  EXPECT_THAT(verdict.assumptions, testing::Contains(testing::HasSubstr("masked softmax")));
  EXPECT_EQ(proof_of(masked(most_negative, "divide", 4), masked(-std::numeric_limits<float>::infinity(), "divide", 4)),
            std::nullopt);
}

TEST(Folding, AnExtremeWeightGetsNoRingLaws) {
  Builder b;
  const NodeId mask = b.weight({0, most_negative, 1, 2}, {4});
  Builder plain;
  EXPECT_EQ(proof_of(b.giving(b("subtract", b("add", b.x, mask), mask)), plain.giving(plain.x)), std::nullopt);
}

Floats transposed(const Floats& matrix, std::size_t rows) {
  Floats result;
  for (std::size_t column = 0; column < matrix.size() / rows; ++column) {
    for (std::size_t row = 0; row < rows; ++row) result.push_back(matrix[row * (matrix.size() / rows) + column]);
  }
  return result;
}

TEST(Folding, WeightsMatchByValueThroughATranspose) {
  const Floats w = drawn(std::size_t{4} * 150, 1);
  Builder b;
  const Graph before = b.giving(b("matmul", b.x, b("transpose", b.weight(w, {150, 4}))));
  const auto folded = [](const Floats& values) {
    Builder a;
    return a.giving(a("matmul", a.x, a.weight(values, {4, 150})));
  };
  const Verdict verdict = verdict_of(before, folded(transposed(w, 150)));
  EXPECT_EQ(verdict.exactness, Exactness::bits);
  EXPECT_EQ(verdict.for_all_weights, true);
  EXPECT_EQ(verdict_of(before, folded(w)).kind, Kind::refuted);
  for (const std::size_t position : {0, 77, 449, 599}) {
    Floats moved = transposed(w, 150);
    moved[position] = std::nextafter(moved[position], 9.0F);
    EXPECT_EQ(proof_of(before, folded(moved)), std::nullopt) << position;
  }
}

TEST(Folding, ABatchNormFoldsIntoAConvolution) {
  constexpr std::size_t filters = 8;
  constexpr std::size_t taps = 36;
  const Sizes image{Size::symbol("N"), 4, Size::symbol("H"), Size::symbol("W")};
  const Floats w = drawn(filters * taps, 1);
  const Floats gain = drawn(filters, 2);
  const Floats variance = drawn(filters, 3, 0.1F);
  const Floats mean = drawn(filters, 4);
  Floats shift(filters);  // It nearly cancels, so the folded bias is off by many roundings of itself.
  Floats folded = w;
  Floats bias(filters);
  for (std::size_t filter = 0; filter < filters; ++filter) {
    const float scale = gain[filter] / std::sqrt(variance[filter] + 1e-5F);
    shift[filter] = mean[filter] * scale * 1.0001F;
    bias[filter] = shift[filter] - mean[filter] * scale;
    for (std::size_t tap = 0; tap < taps; ++tap) folded[filter * taps + tap] *= scale;
  }
  Builder b(image);
  const auto channel = [&](const Floats& values) { return b.weight(values, {filters, 1, 1}); };
  const NodeId centred = b("subtract", b("conv", b.x, b.weight(w, {filters, 4, 3, 3}), 1, 1), channel(mean));
  const NodeId normal = b("divide", centred, b("sqrt", b("add", channel(variance), b.number(1e-5F))));
  const Graph before = b.giving(b("relu", b("add", b("multiply", normal, channel(gain)), channel(shift))));
  const auto after = [&](const Floats& kernel, const Floats& offset) {
    Builder a(image);
    return a.giving(a("relu", a("add", a("conv", a.x, a.weight(kernel, {filters, 4, 3, 3}), 1, 1),
                                a.weight(offset, {filters, 1, 1}))));
  };
  const Verdict verdict = verdict_of(before, after(folded, bias));
  EXPECT_EQ(verdict.kind, Kind::proved) << verdict.reason;
  EXPECT_EQ(verdict.exactness, Exactness::rounded_constants);
  EXPECT_EQ(verdict.for_all_weights, false);
  for (const std::size_t position : {0, 100, 287}) {
    Floats moved = folded;
    moved[position] *= 1.00001F;
    EXPECT_EQ(proof_of(before, after(moved, bias)), std::nullopt) << position;
  }
  bias[5] += 1e-4F;
  EXPECT_EQ(proof_of(before, after(folded, bias)), std::nullopt);
}

TEST(Folding, ThreeProjectionsFuseIntoOne) {
  const std::array parts{drawn(12, 1), drawn(12, 2), drawn(12, 3)};
  const auto attended = [](Builder& b, const std::array<NodeId, 3>& qkv) {
    return b.giving(b("matmul", b("softmax", b("matmul", qkv[0], b("transpose", qkv[1])), -1), qkv[2]));
  };
  Builder b;
  std::array<NodeId, 3> apart{};
  for (std::size_t part = 0; part < 3; ++part)
    apart.at(part) = b("matmul", b.x, b.weight(transposed(parts.at(part), 3), {4, 3}));
  const auto fused = [&](std::array<std::size_t, 3> order) {
    Floats all;
    for (const std::size_t part : order) all.insert(all.end(), parts.at(part).begin(), parts.at(part).end());
    Builder a;
    const NodeId whole = a("matmul", a.x, a.weight(transposed(all, 9), {4, 9}));
    const auto slice = [&](Int first) {
      return a("subscript", whole, Arguments{Arguments(3), Arguments{first, first + 3, {}}});
    };
    return attended(a, {slice(0), slice(3), slice(6)});
  };
  EXPECT_EQ(proof_of(attended(b, apart), fused({0, 1, 2})), Exactness::reals);
  EXPECT_EQ(proof_of(fused({0, 1, 2}), b.graph), Exactness::reals);
  EXPECT_EQ(proof_of(b.graph, fused({1, 0, 2})), std::nullopt);
}

}  // namespace
}  // namespace stridewise
