#include <cmath>

#include <gmock/gmock.h>
#include <stridewise/verifier/refutation/findings.hpp>
#include <stridewise/verifier/refutation/model.hpp>

namespace stridewise {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const Size batch = Size::symbol("batch");
const Size seq = Size::symbol("seq");

/// Float32 numbers near `centre`.
std::vector<Number> weights(std::size_t count, std::size_t seed, Number centre = 0) {
  std::vector<Number> values(count);
  for (Number& value : values) {
    seed = hash_combine(seed, 0x5eed);
    value = round_to(DType::f32, centre + static_cast<Number>(seed % 100003) / 100003 - 0.5L);
  }
  return values;
}

/// Builds a graph whose nodes have the names that they are given.
struct Builder {
  NodeId add(const std::string& op, Arguments arguments, const std::string& name = "") {
    const NodeId id = graph.add(op, std::move(arguments));
    graph.rename(id, name);
    return id;
  }
  NodeId stored(const std::vector<Int>& shape, const std::vector<Number>& values, const std::string& name = "") {
    return add("a stored tensor", {make_stored(DType::f32, shape, values)}, name);
  }
  NodeId number(Number value) { return stored({}, {value}); }
  Graph finish(NodeId result) {
    graph.outputs = {result};
    return graph;
  }

  Graph graph;
};

std::optional<Counterexample> refuted(const Graph& before, const Graph& after, const Lead& lead = {}) {
  Solver& solver = thread_solver();
  const Refutation refutation = refute_model(solver, Problem(solver, before, after, {}, false), lead);
  EXPECT_TRUE(refutation.compared);
  return refutation.counterexample;
}

struct Encoder {
  Number epsilon = 1e-12L;
  /// Nothing for the exact root of 2.
  std::optional<Number> root = std::sqrt(2.0L);
  Number moved = 0;
  Int softmax_axis = -1;

  [[nodiscard]] Graph graph() const {
    Builder b;
    std::vector<Number> table = weights(8000, 1);
    table[777 * 8 + 3] += moved;
    const NodeId ids = b.graph.add_input("ids", DType::i64, {batch, seq});
    const NodeId mask = b.add("astype", {b.graph.add_input("mask", DType::i64, {batch, seq}), DType::f32});
    NodeId x = b.add("take", {b.stored({1000, 8}, table, "table"), ids, 0}, "embedded");
    const NodeId scores = b.add("matmul", {x, b.add("swapaxes", {x, 1, 2})});
    const NodeId masked = b.add("multiply", {scores, b.add("expand_dims", {mask, 1})});
    x = b.add("matmul", {b.add("softmax", {masked, softmax_axis}, "attention"), x});
    const NodeId divisor = root ? b.number(*root) : b.add("sqrt", {b.number(2)});
    x = b.add("erf", {b.add("divide", {b.add("matmul", {x, b.stored({8, 8}, weights(64, 2, 2))}), divisor}, "scaled")});
    NodeId variance = b.add("mean", {b.add("square", {x}), -1, 1});
    if (epsilon != 0) variance = b.add("add", {variance, b.number(epsilon)}, "guarded");
    return b.finish(b.add("divide", {x, b.add("sqrt", {variance}, "deviation")}));
  }
};

std::string first(const Site& site) { return site.origins.at(site.first.value()).name; }

TEST(Refutation, NamesTheNodeAndTheSizesAtWhichItDoesNoHarm) {
  const Counterexample found = refuted(Encoder().graph(), Encoder{.softmax_axis = -2}.graph()).value();
  EXPECT_EQ(found.sizes, (Bindings{{"batch", 1}, {"seq", 2}}));
  EXPECT_THAT(found.inputs.at("mask").values, ElementsAre(1, 0));
  EXPECT_THAT(found.inputs.at("ids").values, testing::Each(testing::AllOf(testing::Ge(2), testing::Lt(1000))));
  const Findings& findings = *found.findings;
  EXPECT_EQ(first(findings.divergence.after), "attention");
  EXPECT_THAT(findings.divergence.differences, ElementsAre("axis is -1 before and -2 after"));
  EXPECT_EQ(findings.agreement.value().condition, eq(seq, 1));
  EXPECT_FALSE(findings.is_faint);
}

TEST(Refutation, FindsTheTokenThatReadsAMovedWeight) {
  const Counterexample found = refuted(Encoder().graph(), Encoder{.moved = 0.01L}.graph()).value();
  EXPECT_THAT(found.inputs.at("ids").values, ElementsAre(777));
  EXPECT_THAT(found.findings->divergence.differences,
              ElementsAre(HasSubstr("'table' differs in 1 of 8000 elements, most at [777, 3]")));
}

TEST(Refutation, SeesADroppedEpsilonBesideARoundedConstant) {
  for (const Number epsilon : {1e-12L, 1e-14L}) {
    const Counterexample found =
        refuted(Encoder{.epsilon = epsilon}.graph(), Encoder{.epsilon = 0, .root = std::nullopt}.graph()).value();
    EXPECT_TRUE(found.findings->is_faint);
    EXPECT_EQ(first(found.findings->divergence.before), "guarded");
  }
}

TEST(Refutation, TellsAShortConstantFromARoundedOne) {
  EXPECT_FALSE(refuted(Encoder().graph(), Encoder{.root = std::nullopt}.graph()));
  EXPECT_FALSE(refuted(Encoder().graph(), Encoder{.root = std::sqrt(2.0L) + 0x1p-22L}.graph()));
  const Counterexample found = refuted(Encoder().graph(), Encoder{.root = 1.4142L}.graph()).value();
  EXPECT_EQ(first(found.findings->divergence.after), "scaled");
}

/// `(x @ w - mean) * scale + shift`, where the mean and the shift are large and nearly cancel.
Graph normalised(std::size_t seed, bool folded, bool guarded = false) {
  const std::vector<Number> mean = weights(4, seed + 1, 900);
  const std::vector<Number> scale = weights(4, seed + 2, 1);
  std::vector<Number> w = weights(16, seed);
  std::vector<Number> shift = weights(4, seed + 3);
  for (std::size_t at = 0; at < 4; ++at) shift[at] = round_to(DType::f32, shift[at] + mean[at] * scale[at]);
  Builder b;
  NodeId x = b.graph.add_input("x", DType::f32, {batch, 4});
  if (folded) {
    for (std::size_t at = 0; at < w.size(); ++at) w[at] *= scale[at % 4];
    for (std::size_t at = 0; at < 4; ++at) shift[at] -= round_to(DType::f32, mean[at] * scale[at]);
  }
  x = b.add("matmul", {x, b.stored({4, 4}, w)});
  if (!folded) x = b.add("multiply", {b.add("subtract", {x, b.stored({4}, mean)}), b.stored({4}, scale)});
  x = b.add("add", {x, b.stored({4}, shift)}, "normalised");
  return b.finish(b.add("tanh", {guarded ? b.add("add", {x, b.number(1e-9L)}) : x}));
}

TEST(Refutation, NeverRefutesAFoldWhateverItsRounding) {
  for (std::size_t seed = 0; seed < 40; seed += 4)
    EXPECT_FALSE(refuted(normalised(seed, false), normalised(seed, true))) << seed;
}

TEST(Refutation, NeverRefutesScalarsThatWereMultipliedOut) {
  for (std::size_t seed = 0; seed < 30; ++seed) {
    const std::vector<Number> factors = weights(3, seed, 1);
    const auto scaled = [](const std::vector<Number>& by) {
      Builder b;
      NodeId x = b.graph.add_input("x", DType::f32, {1});
      for (const Number factor : by) x = b.add("multiply", {x, b.number(factor)});
      return b.finish(x);
    };
    const Number product = round_to(DType::f32, factors[0] * factors[1]) * factors[2];
    EXPECT_FALSE(refuted(scaled(factors), scaled({product}))) << seed;
  }
}

TEST(Refutation, PartnersTakeAwayTheRoundingThatCoversAFault) {
  const Graph before = normalised(0, false, true);
  const Graph after = normalised(0, true);
  const auto normalised_in = [](const Graph& graph) {
    return static_cast<std::size_t>(std::ranges::find(graph.nodes(), "normalised", &Node::name) -
                                    graph.nodes().begin());
  };
  EXPECT_FALSE(refuted(before, after));
  Lead lead;
  lead.partners.resize(after.size());
  lead.partners[normalised_in(after)] = NodeId{normalised_in(before)};
  EXPECT_TRUE(refuted(before, after, lead));
}

TEST(Refutation, AnExampleMeetsTheRequirementsOnValues) {
  Builder b;
  const NodeId steps = b.add("cumsum", {b.graph.add_input("steps", DType::i64, {seq}), 0});
  const NodeId one = b.add("constant", {1, DType::i64});
  const NodeId rows = b.add("take", {b.stored({9}, weights(9, 1)), b.add("subtract", {steps, one}), 0});
  const Graph graph = b.finish(b.add("reshape", {rows, Sizes{-1, 4}}));
  Solver& solver = thread_solver();
  EXPECT_EQ(model_example(solver, Problem(solver, graph, graph, {}, false)), (Bindings{{"seq", 4}}));
  EXPECT_EQ(model_example(solver, Problem(solver, graph, graph, std::array{eq(seq, 0x40)}, false)), std::nullopt);
  EXPECT_THROW(model_example(solver, Problem(solver, graph, graph, std::array{eq(seq, 3)}, false)), Error);
}

}  // namespace
}  // namespace stridewise
