#include <algorithm>
#include <numeric>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <stridewise/graph/interpreter.hpp>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/lowering/passes/groups.hpp>
#include <stridewise/lowering/passes/optimize.hpp>
#include <stridewise/verifier/onnx.hpp>
#include <stridewise/verifier/rules/rule.hpp>

namespace stridewise::lowering {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Words = std::vector<std::string>;

Words whats(const std::vector<Note>& notes) {
  Words words(notes.size());
  std::ranges::transform(notes, words.begin(), &Note::what);
  return words;
}

/// The passes on a graph, whose result must be proved equal to it.
struct Optimized : Changes {
  Optimized(const std::string& parameters, const std::string& body, const PassOptions& options = {}) {
    const Graph before = read_graph({"before", fmt::format("graph g({}) {{\n{}\n}}", parameters, body)});
    text = optimized_text(before, options, this);
    const Graph after = read_graph({"after", text});
    EXPECT_EQ(verify(before, after, {.assumptions = options.assumptions}).kind, Verdict::Kind::proved) << body << "\n"
                                                                                                       << text;
    for (const Node& node : after.nodes()) {
      if (!node.operands.empty()) ops.push_back(node.op->name);
    }
  }

  std::string text;
  Words ops;
};

PassOptions with_rules(const std::string& text) {
  PassOptions options;
  for (const RuleText& rule : read_rules({"rules", text})) options.rules.emplace_back(rule);
  return options;
}

TEST(BuiltInRules, AreProvedInEachTypeAtEachRankThatRuns) {
  for (const DType type : rule_types) {
    for (const RuleSet set : rule_sets) {
      for (const RewriteRule& rule : built_in_rules(set, type)) {
        const RuleVerdict result = prove_rule(rule.text(), {{.timeout = std::chrono::minutes(1)}, false});
        EXPECT_EQ(result.verdict.kind, Verdict::Kind::proved) << rule.name() << " in " << info(type).name;
        EXPECT_EQ(result.instance.before[result.instance.before.inputs[0]].type, type);
        if (result.any_rank || rule.text().groups().empty()) continue;
        EXPECT_THAT(rule.proved_ranks(), testing::AllOf(testing::Not(IsEmpty()), testing::IsSubsetOf(result.ranks)))
            << rule.name();
      }
    }
  }
}

TEST(BuiltInRules, NameTheActivationThatTheyAre) {
  int checked = 0;
  for (const RewriteRule& rule : built_in_rules(RuleSet::epilogues, DType::f64)) {
    for (const Activation activation : {Activation::relu, Activation::gelu_erf, Activation::gelu_tanh}) {
      if (!rule.name().starts_with(name_of(activation))) continue;
      const Graph side = rule.text().instantiate({{"P", 0}}).rule.after;
      for (const double x : {-2.7, 0.3, 2.7})
        EXPECT_NEAR(interpret(side, {}, {{"x", {DType::f64, {}, {x}}}}).outputs[0].values[0], activate(activation, x),
                    1e-14)
            << rule.name();
      ++checked;
    }
  }
  EXPECT_GT(checked, 3);
}

TEST(Permutes, FoldIntoEachLayoutOfABatchedProduct) {
  for (const std::string left : {"mk", "km"}) {
    for (const std::string right : {"kn", "nk"}) {
      const std::string letters = fmt::format("{}{}r", left == "mk" ? 'r' : 'c', right == "kn" ? 'r' : 'c');
      const auto product = [&](const char* operands) {
        return fmt::format("return einsum('...{},...{}->...mn', {})", left, right, operands);
      };
      const std::string parameters = "a: f16[P, 8, 8], b: f16[Q, 8, 8]";
      EXPECT_THAT(whats(Optimized(parameters, product("a.mT, b")).rewrites), ElementsAre(letters + "_left"));
      EXPECT_THAT(whats(Optimized(parameters, product("a, transpose(b, [0, 2, 1])")).rewrites),
                  ElementsAre(letters + "_right"));
    }
  }
}

TEST(Permutes, FoldIntoAGemmWithAndWithoutABias) {
  const std::string parameters = "a: f16[4, 8, 8], w: f16[8, 8], v: f16[8, 8], bias: f16[8]";
  for (const char* product : {"a.mT @ w", "a.mT @ w.T", "w @ a.mT", "a @ w.T", "v.T @ w", "v.T @ w.T"}) {
    EXPECT_THAT(Optimized(parameters, fmt::format("return {}", product)).ops, ElementsAre("einsum"));
    EXPECT_THAT(Optimized(parameters, fmt::format("return {} + bias", product)).ops, ElementsAre("einsum", "add"));
  }
}

TEST(Permutes, FoldAsBothOperandsAndIntoEveryConsumer) {
  EXPECT_THAT(Optimized("x: f16[P, 8, 8]", "t = x.mT\nreturn t @ t").ops, ElementsAre("einsum"));
  EXPECT_THAT(Optimized("x: f32[P, 8, 8], y: f32[P, 8, 8]", "t = x.mT\nreturn exp(t), t @ y, y @ t").ops,
              ElementsAre("swapaxes", "exp", "einsum", "einsum"));
}

TEST(Permutes, NeverLowerTheAlignmentOfNarrowTypes) {
  const auto fold = [](const char* type, const char* stored, const char* swapped) {
    return Optimized(fmt::format("a: {0}[P, {2}, {1}], b: {0}[P, {2}, 8]", type, stored, swapped), "return a.mT @ b");
  };
  EXPECT_THAT(whats(fold("f16", "7", "8").held), ElementsAre("rows would be aligned to 2 bytes, and not to 16"));
  EXPECT_THAT(whats(fold("f16", "6", "8").held), ElementsAre("rows would be aligned to 4 bytes, and not to 16"));
  EXPECT_THAT(fold("f16", "M", "8").rewrites, IsEmpty());
  EXPECT_THAT(fold("f16", "8*M", "8").ops, ElementsAre("einsum"));
  EXPECT_THAT(fold("f16", "8", "7").ops, ElementsAre("einsum"));
  EXPECT_THAT(fold("f32", "7", "8").ops, ElementsAre("einsum"));
}

TEST(Permutes, NeverMakeOneGemmABatchPastTheLimit) {
  const auto fold = [](const char* batch, const char* requirement) {
    return Optimized(fmt::format("a: f16[{}, 8, 8], w: f16[8, 8]", batch),
                     fmt::format("{}\nreturn a.mT @ w", requirement));
  };
  EXPECT_THAT(fold("65535", "").ops, ElementsAre("einsum"));
  EXPECT_THAT(whats(fold("65536", "").held), ElementsAre(HasSubstr("exceeds 65535")));
  EXPECT_THAT(whats(fold("P", "").held), ElementsAre(HasSubstr("may exceed 65535")));
  EXPECT_THAT(fold("P", "require P <= 65535").ops, ElementsAre("einsum"));
  EXPECT_THAT(fold("P", "require P <= 65536").rewrites, IsEmpty());
}

TEST(Layouts, AttentionKeepsNoTransposition) {
  const Optimized result("q: f32[B, S, H*D], k: f32[B, S, H*D], v: f32[B, S, H*D]", R"(
    scores = (transpose(reshape(q, [B, S, H, D]), [0, 2, 1, 3]) * 0.125) @ transpose(reshape(k, [B, S, H, D]), [0, 2, 1, 3]).mT
    heads = softmax(scores, -1) @ transpose(reshape(v, [B, S, H, D]), [0, 2, 1, 3])
    return reshape(transpose(heads, [0, 2, 1, 3]), [B, S, H*D]))");
  EXPECT_THAT(result.ops, testing::UnorderedElementsAre("reshape", "reshape", "reshape", "multiply", "einsum",
                                                        "softmax", "einsum", "reshape"));
}

TEST(Layouts, AProductIsNotComputedTwice) {
  EXPECT_THAT(Optimized("a: f32[M, K], b: f32[K, N]", "p = a @ b\nreturn p, p.T").rewrites, IsEmpty());
}

TEST(Chains, ShrinkToTheirFewestSteps) {
  const auto ops = [](const char* chain) {
    return Optimized("x: f32[A, B, C*D]", fmt::format("return exp({})", chain)).ops;
  };
  EXPECT_THAT(ops("transpose(transpose(x, [1, 2, 0]), [2, 0, 1])"), ElementsAre("exp"));
  EXPECT_THAT(ops("moveaxis(x.mT, 0, 1)"), ElementsAre("transpose", "exp"));
  EXPECT_THAT(ops("reshape(ravel(x), [A*C, B*D])"), ElementsAre("reshape", "exp"));
  EXPECT_THAT(ops("reshape(reshape(x, [A*B, C*D]).T, [C*D, A, B])"), ElementsAre("transpose", "exp"));
  EXPECT_THAT(ops("transpose(expand_dims(x, 0), [1, 2, 0, 3])"), ElementsAre("reshape", "exp"));
  EXPECT_THAT(ops("reshape(x.mT, [A, B, C*D]).mT"), ElementsAre("swapaxes", "reshape", "swapaxes", "exp"));
}

TEST(Chains, KeepTheShapeOfAnEmptyTensor) {
  EXPECT_THAT(Optimized("x: f32[2, 0, 2, 6]", "return exp(transpose(transpose(x, [1, 0, 3, 2]), [1, 2, 0, 3]))").ops,
              testing::Contains("exp"));
}

TEST(Chains, KeepTheirMeaningAtRandom) {
  std::mt19937 random(1);
  std::size_t rewrites = 0;
  for (int round = 0; round < 60; ++round) {
    Words shape{"A", "2", "B", "3", "1"};
    std::string chain = "x";
    for (int step = 0; step < 4; ++step) {
      std::vector<std::size_t> order(shape.size());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::shuffle(order, random);
      if (random() % 2 == 0) {
        const Words from = shape;
        std::ranges::transform(order, shape.begin(), [&](std::size_t axis) { return from[axis]; });
        chain = fmt::format("transpose({}, [{}])", chain, fmt::join(order, ", "));
        continue;
      }
      std::string text = fmt::format("{}", fmt::join(std::exchange(shape, {""}), "*"));
      for (const char letter : text)
        letter == '*' && random() % 2 == 0 ? void(shape.emplace_back()) : shape.back().push_back(letter);
      chain = fmt::format("reshape({}, [{}])", chain, fmt::join(shape, ", "));
    }
    const Optimized result("x: f32[A, 2, B, 3, 1]", "return " + chain);
    EXPECT_LE(result.ops.size(), 3) << result.text;
    rewrites += result.rewrites.size();
  }
  EXPECT_GT(rewrites, 60);
}

TEST(Groups, TakeABiasAndEachActivationAfterEitherProduct) {
  const std::string parameters = "a: f16[B, M, 8], w: f16[8, 8], bias: f16[8], one: f16[1]";
  for (const char* product : {"a @ w", "a @ w.T"}) {
    const auto groups = [&](const char* rest) {
      return whats(Optimized(parameters, fmt::format("p = {}\nx = bias + p\nreturn {}", product, rest)).groups);
    };
    EXPECT_THAT(groups("p"), IsEmpty());
    EXPECT_THAT(groups("x"), ElementsAre("bias"));
    EXPECT_THAT(groups("relu(x)"), ElementsAre("bias and relu"));
    EXPECT_THAT(groups("x * (erf(x / sqrt(2)) + 1) * 0.5"), ElementsAre("bias and gelu_erf"));
    EXPECT_THAT(groups("x * 0.5 * (1 + tanh(0.7978845608 * (x + 0.044715 * x**3)))"),
                ElementsAre("bias and gelu_tanh"));
    EXPECT_THAT(groups("x * (erf(x / 1.5) + 1) * 0.5"), ElementsAre("bias"));
    EXPECT_THAT(groups("p + one"), IsEmpty());
  }
}

TEST(Groups, EndAtAnIntermediateThatIsUsedElsewhere) {
  const auto groups = [](const char* rest) {
    return whats(Optimized("a: f32[M, K], w: f32[K, N], bias: f32[N]",
                           fmt::format("p = a @ w\nx = p + bias\ne = erf(x / sqrt(2))\nreturn {}", rest))
                     .groups);
  };
  EXPECT_THAT(groups("relu(x), p"), IsEmpty());
  EXPECT_THAT(groups("relu(x), x"), ElementsAre("bias"));
  EXPECT_THAT(groups("relu(x) + x"), ElementsAre("bias"));
  EXPECT_THAT(groups("0.5 * x * (1 + e), e"), ElementsAre("bias"));
}

TEST(UserRules, ApplyWhereTheirTypesShapesAndRequirementsFit) {
  const PassOptions options = with_rules(R"(rule halves(x: f32[...P, 2*N]) {
    require N >= 4
    sum(reshape(x, [...P, 2, N]), axis=-2) => x[..., :N] + x[..., N:]
  })");
  const auto rewrites = [&](const char* type, Int half) {
    return Optimized(fmt::format("y: {}[N, 3, {}]", type, 2 * half),
                     fmt::format("return sum(reshape(y, [N, 3, 2, {}]), 2)", half), options)
        .rewrites.size();
  };
  EXPECT_EQ(rewrites("f32", 4), 1);
  EXPECT_EQ(rewrites("f32", 3), 0);
  EXPECT_EQ(rewrites("f64", 4), 0);
}

TEST(UserRules, EndThoughTheyUndoEachOther) {
  const PassOptions options = with_rules(
      "rule turn(a: f32[N], b: f32[N]) {\n a + b => b + a\n}\nrule grow(a: f32[N], b: f32[N]) {\n a + b => (a + 0*b) + "
      "b\n}");
  EXPECT_THAT(Optimized("x: f32[N], y: f32[N]", "return x + y", options).rewrites,
              testing::SizeIs(testing::AllOf(testing::Gt(1), testing::Lt(9))));
  EXPECT_THROW(with_rules("rule r(a: f32[N]) {\n a => a + 0\n}"), Undecided);
}

TEST(Text, KeepsComprehensionsAndNames) {
  const Optimized result("x: f32[M, N]",
                         "same = x.T.T\nrows = [sum(same[i, j] for j in range(N)) for i in range(M)]\ntwice = "
                         "array(rows) * 2\nreturn twice");
  EXPECT_THAT(result.text, testing::AllOf(HasSubstr("twice ="), testing::Not(HasSubstr("transpose"))));
}

struct Model : onnx::Model {
  explicit Model(Int opset = 17) { opsets[""] = opset; }

  void input(const std::string& name, std::vector<onnx::Dimension> shape) {
    graph.inputs.push_back({name, DType::f32, std::move(shape)});
  }
  void weight(const std::string& name, std::vector<Int> shape, DType type = DType::f32,
              std::vector<Number> values = {}) {
    for (Int position = std::ssize(values); position < element_count(shape); ++position)
      values.push_back(std::sin(position + 1));
    graph.initializers.push_back({name, make_stored(type, std::move(shape), values)});
  }
  void node(const std::string& op, Words inputs, const std::string& output,
            std::vector<onnx::Attribute> attributes = {}) {
    graph.nodes.push_back({op, std::move(inputs), {output}, std::move(attributes), "", "node_" + output});
  }
  void transpose(const std::string& input, std::vector<Int> order, const std::string& output) {
    node("Transpose", {input}, output, {{"perm", std::move(order)}});
  }

  void assume_positive(const Words& symbols) {
    for (const std::string& symbol : symbols) options.assumptions.push_back(ge(Size::symbol(symbol), 1));
  }

  /// The ops of the result, which must be proved equal, and which a second run must leave alone.
  Words ops(const Words& outputs) {
    for (const std::string& name : outputs) graph.outputs.push_back({name, DType::f32});
    result = onnx::from_bytes(onnx::to_bytes(optimized(*this, options, &changes)));
    const OnnxVerdict proof = verify_onnx(*this, result);
    EXPECT_EQ(proof.verdict.kind, Verdict::Kind::proved) << proof.verdict.reason;
    EXPECT_THAT(proof.when_empty, testing::SizeIs(0));
    EXPECT_EQ(onnx::to_bytes(optimized(result, options)), onnx::to_bytes(result));
    Words names;
    for (const onnx::Operation& operation : result.graph.nodes) names.push_back(operation.op);
    return names;
  }

  PassOptions options;
  Changes changes;
  onnx::Model result;
};

TEST(Onnx, AProductOfMatricesBecomesOneGemm) {
  Model model;
  model.input("a", {"K", "M"});
  model.input("b", {"N", "K"});
  model.input("c", {"N"});
  model.transpose("a", {1, 0}, "at");
  model.transpose("b", {1, 0}, "bt");
  model.node("MatMul", {"at", "bt"}, "p");
  model.node("Add", {"c", "p"}, "y");
  EXPECT_THAT(model.ops({"y"}), ElementsAre("Gemm"));
  EXPECT_EQ(model.result.graph.nodes[0].name, "node_y");
}

TEST(Onnx, AGemmKeepsItsScales) {
  Model model;
  model.input("a", {"K", "M"});
  model.input("b", {"N", "K"});
  model.input("c", {"M", "N"});
  model.transpose("a", {1, 0}, "at");
  model.node("Gemm", {"at", "b", "c"}, "y", {{"alpha", 0.3F}, {"beta", 2.0F}, {"transB", Int{1}}});
  EXPECT_THAT(model.ops({"y"}), ElementsAre("Gemm"));
}

TEST(Onnx, WritesNoEinsumOnAnAxisThatMayBeEmpty) {
  Model model(12);
  model.input("a", {"P", "M", "K-1"});
  model.input("b", {"P", "N", "K-1"});
  model.input("unused", {"K"});
  model.assume_positive({"P", "M", "N", "K"});
  model.transpose("b", {0, 2, 1}, "bt");
  model.node("MatMul", {"a", "bt"}, "y");
  EXPECT_THAT(model.ops({"y"}), ElementsAre("Transpose", "MatMul"));
}

TEST(Onnx, WritesAnEinsumOnlyWhereNoSizeCanBeZero) {
  const auto with_batch = [](const onnx::Dimension& batch, const Words& positive) {
    Model model;
    model.input("a", {batch, 2, 3});
    model.input("b", {batch, 4, 3});
    model.assume_positive(positive);
    model.transpose("b", {0, 2, 1}, "bt");
    model.node("MatMul", {"a", "bt"}, "y");
    const Words ops = model.ops({"y"});
    return std::pair(ops, whats(model.changes.held));
  };
  using testing::Pair;
  EXPECT_THAT(with_batch("B", {}), Pair(ElementsAre("Transpose", "MatMul"), ElementsAre(HasSubstr("a size is 0"))));
  EXPECT_THAT(with_batch("B", {"B"}), Pair(ElementsAre("Einsum"), IsEmpty()));
  EXPECT_THAT(with_batch(5, {}), Pair(ElementsAre("Einsum"), IsEmpty()));
}

TEST(Onnx, LeavesAnIdentityOnlyWhereTwoOutputsAreOneValue) {
  Model model;
  model.input("x", {"M", "N"});
  model.transpose("x", {1, 0}, "t");
  model.node("Relu", {"t"}, "r");
  model.transpose("r", {1, 0}, "y");
  EXPECT_THAT(Model(model).ops({"y"}), ElementsAre("Relu"));
  model.node("Exp", {"y"}, "e");
  model.node("Neg", {"e"}, "n");
  model.node("Identity", {"e"}, "first");
  model.node("Identity", {"e"}, "second");
  EXPECT_THAT(model.ops({"n", "first", "second"}), ElementsAre("Relu", "Exp", "Neg", "Identity"));
}

TEST(Onnx, StaysWithinItsOpset) {
  for (const Int opset : {11, 12}) {
    Model model(opset);
    model.input("a", {"P", "M", "K"});
    model.input("b", {"Q", "N", "K"});
    model.assume_positive({"P", "Q", "M", "N", "K"});
    model.transpose("b", {0, 2, 1}, "bt");
    model.node("MatMul", {"a", "bt"}, "y");
    EXPECT_EQ(model.ops({"y"}), (opset == 11 ? Words{"Transpose", "MatMul"} : Words{"Einsum"}));
    EXPECT_EQ(model.result.opsets, model.opsets);
  }
}

TEST(Onnx, KeepsWorkingOnEmptyInputs) {
  for (const Int opset : {13, 14}) {
    Model model(opset);
    model.input("x", {"M", 1, "N", 1});
    model.transpose("x", {1, 0, 3, 2}, "y");
    EXPECT_EQ(model.ops({"y"}).back(), opset == 13 ? "Transpose" : "Reshape");
  }
}

TEST(Onnx, ALayerBecomesOneCallOnItsTurnedWeight) {
  Model model;
  model.input("x", {"B", "S", 3});
  model.weight("w", {4, 3});
  model.weight("bias", {4});
  model.transpose("w", {1, 0}, "wt");
  model.node("MatMul", {"x", "wt"}, "p");
  model.node("Identity", {"p"}, "same");
  model.node("Add", {"same", "bias"}, "z");
  model.node("Relu", {"z"}, "y");
  EXPECT_THAT(model.ops({"y"}), ElementsAre("MatMulBiasRelu"));
  EXPECT_EQ(model.result.graph.initializers.size(), 2);
}

TEST(Onnx, AValueOfWhichOnlyTheShapeIsReadIsUsedElsewhere) {
  Model model;
  model.input("x", {"B", "S", 3});
  model.weight("w", {3, 4});
  model.node("MatMul", {"x", "w"}, "p");
  model.node("Relu", {"p"}, "y");
  model.node("Shape", {"p"}, "s");
  model.node("Cast", {"s"}, "extents", {{"to", Int{1}}});
  EXPECT_THAT(model.ops({"y", "extents"}), ElementsAre("MatMul", "Relu", "Shape", "Cast"));
}

TEST(Onnx, KeepsUnknownOpsAndOutputsThatAreInputs) {
  Model model;
  model.opsets["mine"] = 1;
  model.input("x", {"M", "N"});
  model.transpose("x", {1, 0}, "t");
  model.transpose("t", {1, 0}, "y");
  model.graph.nodes.push_back({"Mystery", {"y"}, {"z"}, {{"level", Int{3}}}, "mine", "kept"});
  EXPECT_THAT(model.ops({"y", "z"}), ElementsAre("Identity", "Mystery"));
  EXPECT_EQ(model.result.graph.nodes[1].name, "kept");
}

TEST(Onnx, AComputedShapeBecomesConstantsOrIsComputedAnew) {
  Model model;
  model.input("x", {"B", "S", 6});
  model.weight("tail", {2}, DType::i64, {2, 3});
  model.node("Shape", {"x"}, "head", {{"end", Int{2}}});
  model.node("Concat", {"head", "tail"}, "shape", {{"axis", Int{0}}});
  model.node("Reshape", {"x", "shape"}, "split");
  EXPECT_THAT(Model(model).ops({"split"}), ElementsAre("Reshape"));
  model.weight("first", {1}, DType::i64, {0});
  model.node("Unsqueeze", {"split", "first"}, "y");
  EXPECT_EQ(std::ranges::count(model.ops({"y"}), "Unsqueeze"), 0);
}

}  // namespace
}  // namespace stridewise::lowering
