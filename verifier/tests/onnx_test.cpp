#include <numbers>

#include <gmock/gmock.h>
#include <stridewise/graph/formats/onnx/model.hpp>
#include <stridewise/verifier/onnx.hpp>
#include <stridewise/verifier/refutation/findings.hpp>

namespace stridewise {
namespace {

using Kind = Verdict::Kind;
using testing::Contains;
using testing::HasSubstr;

onnx::Constant floats(std::string name, const std::vector<Number>& values, std::vector<Int> shape = {}) {
  return {std::move(name), make_stored(DType::f32, std::move(shape), values)};
}

onnx::Constant integers(std::string name, const std::vector<Number>& values) {
  return {std::move(name), make_stored(DType::i64, {std::ssize(values)}, values)};
}

/// From `x: f32[N, 4]` to `y`.
onnx::Model model(std::vector<onnx::Operation> nodes, std::vector<onnx::Constant> constants = {}) {
  const onnx::ValueInfo x{"x", DType::f32, {{std::string("N"), Int{4}}}};
  return {.opsets = {{"", 20}, {"custom", 1}}, .graph = {"", {x}, {{"y"}}, std::move(nodes), std::move(constants)}};
}

OnnxVerdict verified(const onnx::Model& before, const onnx::Model& after, OnnxOptions options = {}) {
  options.verify.timeout = std::chrono::seconds(4);
  return verify_onnx(before, after, options);
}

onnx::Model gelu(const char* form) { return model({{"Gelu", {"x"}, {"y"}, {{"approximate", std::string(form)}}}}); }

onnx::Model spelled_gelu(Number root) {
  return model({{"Div", {"x", "root"}, {"u"}},
                {"Erf", {"u"}, {"e"}},
                {"Add", {"e", "one"}, {"g"}},
                {"Mul", {"x", "g"}, {"twice"}},
                {"Mul", {"twice", "half"}, {"y"}}},
               {floats("root", {root}), floats("one", {1}), floats("half", {0.5})});
}

TEST(Onnx, AFusedGeluHasTheExactRoot) {
  EXPECT_EQ(verified(spelled_gelu(std::numbers::sqrt2), gelu("none")).verdict.exactness, Exactness::rounded_constants);
  EXPECT_EQ(verified(spelled_gelu(1.4142), gelu("none")).verdict.kind, Kind::refuted);
}

TEST(Onnx, TheTanhFormOfGeluIsADifferenceUnlessAllowed) {
  EXPECT_EQ(verified(gelu("none"), gelu("tanh")).verdict.kind, Kind::refuted);
  for (const onnx::Model& before : {gelu("none"), spelled_gelu(std::numbers::sqrt2)}) {
    const Verdict verdict = verified(before, gelu("tanh"), {.allow_gelu_tanh = true}).verdict;
    EXPECT_EQ(verdict.kind, Kind::proved) << verdict.reason;
    EXPECT_NE(verdict.exactness, Exactness::bits);
    EXPECT_THAT(verdict.assumptions, Contains(HasSubstr("tanh form")));
  }
  EXPECT_EQ(verified(spelled_gelu(1.4142), gelu("tanh"), {.allow_gelu_tanh = true}).verdict.kind, Kind::refuted);
}

onnx::Model in_opset(Int opset, onnx::Model given) {
  given.opsets[""] = opset;
  return given;
}

TEST(Onnx, ARewriteMayNotUseWhatTheOpsetLacks) {
  const auto fault = [](const onnx::Model& before, const onnx::Model& after) {
    const Verdict verdict = verified(before, after).verdict;
    return verdict.kind == Kind::refuted ? verdict.counterexample->reason : "none";
  };
  EXPECT_THAT(fault(in_opset(17, spelled_gelu(std::numbers::sqrt2)), in_opset(17, gelu("none"))),
              HasSubstr("opset 17 has no Gelu"));

  const auto on_integers = [](Int opset, onnx::Operation node) {
    onnx::Model result = in_opset(opset, model({std::move(node)}, {integers("zero", {0})}));
    result.graph.inputs[0].type = DType::i64;
    return result;
  };
  const onnx::Operation max{"Max", {"x", "zero"}, {"y"}};
  const onnx::Operation relu{"Relu", {"x"}, {"y"}};
  EXPECT_THAT(fault(on_integers(13, max), on_integers(13, relu)), HasSubstr("opset 13 has no Relu on i64"));
  EXPECT_EQ(verified(on_integers(13, max), on_integers(14, relu)).verdict.kind, Kind::proved);

  // Whatever runs this original runs the rewrite too.
  const Verdict lenient = verified(on_integers(13, relu), on_integers(12, relu)).verdict;
  EXPECT_EQ(lenient.kind, Kind::proved);
  EXPECT_THAT(lenient.assumptions, Contains(HasSubstr("Relu on i64")));

  onnx::Model misdeclared = model({relu});
  misdeclared.graph.outputs[0].type = DType::f16;
  EXPECT_THAT(fault(model({relu}), misdeclared), HasSubstr("'y' is f32, but the file declares it f16"));
}

TEST(Onnx, AFusedQuantisedProductIsItsSteps) {
  const auto with_weights = [](std::vector<onnx::Operation> nodes) {
    onnx::Model result =
        model(std::move(nodes), {floats("scale", {0.25}),
                                 {"zero", make_stored(DType::i8, {}, std::vector<Number>{3})},
                                 {"w", make_stored(DType::i8, {4, 2}, std::vector<Number>{1, -2, 3, 4, 5, 6, -7, 9})}});
    result.opsets["com.microsoft"] = 1;
    return result;
  };
  const onnx::Model apart = with_weights({{"DynamicQuantizeLinear", {"x"}, {"q", "q_scale", "q_zero"}},
                                          {"MatMulInteger", {"q", "w", "q_zero", "zero"}, {"whole"}},
                                          {"Cast", {"whole"}, {"real"}, {{"to", Int{1}}}},
                                          {"Mul", {"q_scale", "scale"}, {"both"}},
                                          {"Mul", {"real", "both"}, {"y"}}});
  const auto fused = [&](const char* zero) {
    return with_weights({{"DynamicQuantizeMatMul", {"x", "w", "scale", zero}, {"y"}, {}, "com.microsoft"}});
  };
  EXPECT_EQ(verified(apart, fused("zero")).verdict.kind, Kind::proved);
  EXPECT_EQ(verified(apart, fused("")).verdict.kind, Kind::refuted);
}

TEST(Onnx, ARecurrentOpKeepsItsShape) {
  const auto after_recurrence = [](const char* op, std::vector<std::string> inputs) {
    return model({{"Unsqueeze", {"x", "one"}, {"steps"}},
                  {"RNN", {"steps", "w", "r"}, {"states"}, {{"hidden_size", Int{1}}}},
                  {op, std::move(inputs), {"y"}}},
                 {integers("one", {1}), integers("shape", {-1, 1, 1, 1}), floats("w", {1, 2, 3, 4}, {1, 1, 4}),
                  floats("r", {2}, {1, 1, 1})});
  };
  EXPECT_EQ(
      verified(after_recurrence("Reshape", {"states", "shape"}), after_recurrence("Identity", {"states"})).verdict.kind,
      Kind::proved);
}

TEST(Onnx, AnOpaqueOpMayRestateItsDefaults) {
  const auto unique = [](std::vector<onnx::Attribute> attributes) {
    return model({{"Unique", {"x"}, {"y"}, std::move(attributes)}});
  };
  EXPECT_EQ(verified(unique({}), unique({{"sorted", Int{1}}})).verdict.kind, Kind::proved);
  EXPECT_EQ(verified(unique({}), unique({{"sorted", Int{0}}})).verdict.kind, Kind::unknown);
}

TEST(Onnx, NoNodeIsBlamedForAnInputThatDoesNotFit) {
  const onnx::Model before = model({{"Relu", {"x"}, {"y"}}});
  onnx::Model after = before;
  after.graph.inputs[0].shape->front() = Int{5};
  const Verdict verdict = verified(before, after).verdict;
  ASSERT_EQ(verdict.kind, Kind::refuted);
  EXPECT_FALSE(verdict.counterexample->findings->divergence.after.first);
}

TEST(Onnx, ARewriteThatDoesNotLoadIsRefuted) {
  const onnx::Model before = model({{"Relu", {"x"}, {"t"}}, {"Neg", {"t"}, {"y"}}});
  const auto verdict_after = [&](const std::function<void(onnx::Body&)>& edit) {
    onnx::Model after = before;
    edit(after.graph);
    return verified(before, after).verdict.kind;
  };
  EXPECT_EQ(verdict_after([](onnx::Body& body) { body.nodes[0].name = body.nodes[1].name = "twin"; }), Kind::refuted);
  EXPECT_EQ(verdict_after([](onnx::Body& body) { body.value_info = {{"t", DType::f16}}; }), Kind::refuted);
  EXPECT_EQ(verdict_after(
                [](onnx::Body& body) { body.value_info = {{"t", DType::f16}, {"t", DType::f32}, {"x", DType::f16}}; }),
            Kind::proved);

  const auto summed = [](std::vector<Int> shape) {
    return model({{"ReduceSum", {"x", "axes"}, {"y"}}},
                 {{"axes", make_stored(DType::i64, std::move(shape), std::vector<Number>{1})}});
  };
  EXPECT_EQ(verified(summed({1}), summed({})).verdict.kind, Kind::refuted);
}

TEST(Onnx, WhatCallersMustDoIsAnAssumption) {
  onnx::Model before = model({{"Relu", {"x"}, {"y"}}});
  before.graph.inputs.push_back({"unused", DType::f32, {{Int{1}}}});
  onnx::Model after = in_opset(21, model({{"Relu", {"x"}, {"z"}}}));
  after.graph.outputs = {{"z", DType::f32, {{Int{1}, Int{5}}}}};
  after.ir_version = 10;
  const Verdict verdict = verified(before, after).verdict;
  EXPECT_EQ(verdict.kind, Kind::proved);
  for (const char* text : {"IR version 10", "opset 21", "'y' is now 'z'", "pass 'unused'", "wrong shapes"})
    EXPECT_THAT(verdict.assumptions, Contains(HasSubstr(text)));
}

TEST(Onnx, AFunctionIsReadInTheModelsOpset) {
  const onnx::Operation softmax{"Softmax", {"x"}, {"y"}, {{"axis", Int{0}}}};
  onnx::Model after = model({{"Call", {"x"}, {"y"}, {}, "custom"}});
  after.functions = {{"custom", "", {"Call", {{"x"}}, {{"y"}}, {softmax}}, {{"", 12}}}};
  EXPECT_EQ(verified(in_opset(12, model({softmax})), after).verdict.kind, Kind::refuted);
  EXPECT_EQ(verified(model({softmax}), after).verdict.kind, Kind::proved);
}

TEST(Onnx, AnOddZeroPointMovesTheTiesOfAFusedSum) {
  const auto verdict_at = [](Number zero) {
    const std::vector<onnx::Constant> constants{floats("half", {0.5}),
                                                floats("one", {1}),
                                                {"none", make_stored(DType::u8, {}, std::vector<Number>{0})},
                                                {"zero", make_stored(DType::u8, {}, std::vector{zero})}};
    onnx::Model apart = model({{"DequantizeLinear", {"x", "half", "none"}, {"a"}},
                               {"DequantizeLinear", {"x", "one", "none"}, {"b"}},
                               {"Add", {"a", "b"}, {"sum"}},
                               {"QuantizeLinear", {"sum", "one", "zero"}, {"y"}}},
                              constants);
    onnx::Model fused =
        model({{"QLinearAdd", {"x", "half", "none", "x", "one", "none", "one", "zero"}, {"y"}, {}, "com.microsoft"}},
              constants);
    fused.opsets["com.microsoft"] = 1;
    apart.graph.inputs[0].type = fused.graph.inputs[0].type = DType::u8;
    return verified(apart, fused).verdict.kind;
  };
  EXPECT_EQ(verdict_at(1), Kind::refuted);
  EXPECT_NE(verdict_at(2), Kind::refuted);
}

TEST(Onnx, AnOpaqueBodyIsTheSameUnderOtherDeclarationsAndImports) {
  const auto looping = [](const char* op, std::vector<onnx::ValueInfo> declared) {
    const onnx::Body body{"", {}, {{"u"}}, {{op, {"x"}, {"t"}}, {"Neg", {"t"}, {"u"}}}, {}, std::move(declared)};
    return model({{"Loop", {}, {"y"}, {{"body", std::make_shared<const onnx::Body>(body)}}}});
  };
  onnx::Model saved = looping("Relu", {{"t", DType::f32}});
  saved.opsets["com.microsoft"] = 1;
  EXPECT_EQ(verified(looping("Relu", {}), saved).verdict.kind, Kind::proved);
  EXPECT_EQ(verified(looping("Tanh", {}), saved).verdict.kind, Kind::unknown);
}

TEST(Onnx, AFusedOpIsNotItsStepsToTheBit) {
  const std::vector constants{floats("w", {1, 2, 3, 4, 5, 6, 7, 9}, {4, 2}), floats("b", {1, 2}, {2})};
  const onnx::Model fused = model({{"Gemm", {"x", "w", "b"}, {"y"}}}, constants);
  const onnx::Model apart = model({{"MatMul", {"x", "w"}, {"p"}}, {"Add", {"p", "b"}, {"y"}}}, constants);
  EXPECT_EQ(verified(fused, fused).verdict.exactness, Exactness::bits);
  EXPECT_EQ(verified(apart, fused).verdict.exactness, Exactness::reals);
}

TEST(Onnx, ADifferenceAtZeroStandsBesideTheProofOrRefutesIt) {
  // Where N is 0, the 0 in the target copies the extent 4.
  const auto reshaped = [](Int allow_zero) {
    return model({{"Shape", {"x"}, {"n"}, {{"end", Int{1}}}},
                  {"Concat", {"four", "n"}, {"to"}, {{"axis", Int{0}}}},
                  {"Reshape", {"x", "to"}, {"y"}, {{"allowzero", allow_zero}}}},
                 {integers("four", {4})});
  };
  const OnnxVerdict beside = verified(reshaped(1), reshaped(0));
  EXPECT_EQ(beside.verdict.kind, Kind::proved);
  ASSERT_EQ(beside.when_empty.size(), 1);
  EXPECT_EQ(beside.when_empty[0].verdict.counterexample->sizes, (Bindings{{"N", 0}}));

  const OnnxOptions empty{.verify = {.allow_empty = true}};
  EXPECT_EQ(verified(reshaped(1), reshaped(0), empty).verdict.kind, Kind::refuted);
  const Verdict widened = verified(reshaped(0), reshaped(1), empty).verdict;
  EXPECT_EQ(widened.kind, Kind::proved);
  EXPECT_THAT(widened.assumptions, Contains("N >= 0"));
}

TEST(Onnx, AnInitializerThatIsAnInputIsAnInputAndItsDefaultCounts) {
  const auto shifted = [](Number by, bool is_input) {
    onnx::Model result = model({{"Add", {"x", "b"}, {"y"}}}, {floats("b", {by, 1, 2, 3}, {4})});
    if (is_input) result.graph.inputs.push_back({"b", DType::f32, {{Int{4}}}});
    return result;
  };
  EXPECT_EQ(verified(shifted(0, true), shifted(0, true)).verdict.kind, Kind::proved);
  EXPECT_EQ(verified(shifted(0, true), shifted(0, false)).verdict.kind, Kind::refuted);
  EXPECT_EQ(verified(shifted(0, true), shifted(5, true)).verdict.kind, Kind::refuted);
}

TEST(Onnx, EachSetOfDefaultsMayBeLeftOut) {
  const auto summed = [](Number a, Number b) {
    onnx::Model result =
        model({{"Add", {"a", "b"}, {"s"}}, {"Mul", {"x", "s"}, {"y"}}}, {floats("a", {a}), floats("b", {b})});
    for (const char* name : {"a", "b"})
      result.graph.inputs.push_back({name, DType::f32, std::vector<onnx::Dimension>()});
    return result;
  };
  EXPECT_EQ(verified(summed(1, 2), summed(2, 1)).verdict.kind, Kind::refuted);
}

TEST(Onnx, TheNamesOfAxesAreAFilesOwn) {
  const auto named = [](const char* rows, const char* columns) {
    onnx::Model result = model({{"Relu", {"x"}, {"y"}}});
    result.graph.inputs[0].shape = {{std::string(rows), std::string(columns)}};
    return result;
  };
  EXPECT_EQ(verified(named("N", "M"), named("M", "N")).verdict.kind, Kind::proved);
  EXPECT_EQ(verified(named("N", "M"), named("M", "M")).verdict.kind, Kind::refuted);
  EXPECT_THAT(verified(named("N", "N+1"), named("a", "b")).verdict.assumptions,
              Contains("'x' has the shape [N, N + 1]"));
}

TEST(Onnx, OnlyOneNameMakesTwoAxesEqual) {
  const auto verdict = [](const char* rows, const char* columns) {
    onnx::Model before = model({{"Transpose", {"x"}, {"t"}}, {"Shape", {"t"}, {"y"}}});
    onnx::Model after = model({{"Shape", {"x"}, {"y"}}});
    before.graph.inputs[0].shape = after.graph.inputs[0].shape = {{std::string(rows), std::string(columns)}};
    return verified(before, after).verdict.kind;
  };
  EXPECT_EQ(verdict("a", "a"), Kind::proved);
  EXPECT_EQ(verdict("a", "(a)"), Kind::refuted);
  for (const char* blank : {"-1", "?", "*", "None"}) EXPECT_EQ(verdict(blank, blank), Kind::refuted) << blank;
}

TEST(Onnx, AnIntegerOpIsIdleOnlyIfNoFloatSaysSo) {
  const auto scaled = [](const char* by) {
    return model({{"Add", {"big", "one"}, {"sum"}},
                  {"Sub", {"sum", "big"}, {"rest"}},
                  {"Cast", {by}, {"factor"}, {{"to", Int{onnx::code_of(DType::i64)}}}},
                  {"Cast", {"x"}, {"whole"}, {{"to", Int{onnx::code_of(DType::i64)}}}},
                  {"Mul", {"whole", "factor"}, {"y"}}},
                 {floats("big", {1e8}), floats("one", {1})});
  };
  EXPECT_NE(verified(scaled("rest"), scaled("one")).verdict.exactness, Exactness::bits);
}

TEST(Onnx, OnlyTheOriginalsSoftmaxIsTakenToBeFinite) {
  const onnx::Model after = model({{"Softmax", {"w"}, {"s"}}, {"Add", {"x", "s"}, {"t"}}, {"Sub", {"t", "s"}, {"y"}}},
                                  {floats("w", {std::numeric_limits<Number>::infinity(), 1, 2, 3}, {4})});
  EXPECT_NE(verified(model({{"Identity", {"x"}, {"y"}}}), after).verdict.kind, Kind::proved);
}

TEST(Onnx, AProofThatUsesTheSignOrTheValuesOfAWeightIsForTheseWeights) {
  const std::vector weight{floats("w", {1, 2, 3, 5}, {4})};
  const onnx::Operation grown{"Exp", {"x"}, {"e"}};
  const onnx::Model plain = model({grown, {"Mul", {"e", "w"}, {"y"}}}, weight);
  const onnx::Model logged =
      model({grown, {"Mul", {"e", "w"}, {"t"}}, {"Log", {"t"}, {"l"}}, {"Exp", {"l"}, {"y"}}}, weight);
  const onnx::Model narrowed = model({grown,
                                      {"Cast", {"w"}, {"half"}, {{"to", Int{onnx::code_of(DType::f16)}}}},
                                      {"Cast", {"half"}, {"v"}, {{"to", Int{onnx::code_of(DType::f32)}}}},
                                      {"Mul", {"e", "v"}, {"y"}}},
                                     weight);
  EXPECT_EQ(verified(plain, plain).verdict.for_all_weights, true);
  EXPECT_EQ(verified(plain, logged).verdict.for_all_weights, false);
  EXPECT_EQ(verified(narrowed, plain).verdict.for_all_weights, false);
}

TEST(Onnx, AnAbsentBoundOfClipIsFinite) {
  EXPECT_EQ(verified(model({{"Clip", {"x"}, {"y"}}}), model({{"Identity", {"x"}, {"y"}}})).verdict.exactness,
            Exactness::reals);
}

TEST(Onnx, DeclaredShapesCarryAProofPastAnUnknownOpUnlessTheyAreStale) {
  const auto turned = [](bool twice, Int rank) {
    onnx::Model result = model({{"First", {"x"}, {"t"}, {}, "custom"}, {"Relu", {twice ? "back" : "t"}, {"y"}}});
    const onnx::Attribute swap{"perm", std::vector<Int>{1, 0}};
    result.graph.nodes.push_back({"Transpose", {"t"}, {"there"}, {swap}});
    result.graph.nodes.push_back({"Transpose", {"there"}, {"back"}, {swap}});
    result.graph.value_info.push_back({"t", DType::f32, std::vector<onnx::Dimension>(rank, Int{4})});
    return result;
  };
  EXPECT_THAT(verified(turned(true, 2), turned(false, 2)).verdict.assumptions,
              Contains(HasSubstr("that the file declares")));
  EXPECT_EQ(verified(turned(true, 3), turned(false, 3)).verdict.kind, Kind::unknown);
}

TEST(Onnx, AnUnknownOpSeesTheTypesOfItsOperands) {
  const auto like = [](DType type) {
    return model({{"First", {"x"}, {"t"}, {}, "custom"}, {"CastLike", {"t", "zero"}, {"y"}}},
                 {{"zero", make_stored(type, {}, std::vector<Number>{0})}});
  };
  EXPECT_EQ(verified(like(DType::f32), like(DType::f16)).verdict.kind, Kind::unknown);
}

TEST(Onnx, AnotherNameForAnAxisMayBeEmpty) {
  const auto count = [](onnx::Dimension extent, const char* op) {
    onnx::Model result = model({{"Shape", {"x"}, {"n"}}, {op, {"n", "one"}, {"y"}}}, {integers("one", {1})});
    result.graph.inputs[0].shape = {{std::move(extent)}};
    return result;
  };
  EXPECT_NE(verified(count(Int{0}, "Mul"), count({}, "Max")).verdict.kind, Kind::proved);
  EXPECT_EQ(verified(count(Int{0}, "Mul"), count(std::string("K"), "Max")).verdict.kind, Kind::refuted);
}

TEST(Onnx, AnUnusedUnknownOpMayFail) {
  const onnx::Operation relu{"Relu", {"x"}, {"y"}};
  const onnx::Model more = model({relu, {"Check", {"x"}, {"unused"}, {}, "custom"}});
  EXPECT_EQ(verified(model({relu}), more).verdict.kind, Kind::unknown);
  EXPECT_EQ(verified(more, more).verdict.kind, Kind::proved);
}

TEST(Onnx, UnknownOpsAreEqualOnlyToThemselvesAndAreAllListed) {
  const auto custom = [](Int mode) {
    return model({{"First", {"x"}, {"t"}, {{"mode", mode}}, "custom"}, {"Second", {"t"}, {"y"}, {}, "custom"}});
  };
  const Verdict same = verified(custom(1), custom(1)).verdict;
  EXPECT_EQ(same.kind, Kind::proved);
  EXPECT_THAT(same.assumptions, Contains("custom.First is deterministic"));
  for (const onnx::Model& after : {custom(2), model({{"Relu", {"x"}, {"y"}}})}) {
    const Verdict other = verified(custom(1), after).verdict;
    EXPECT_EQ(other.kind, Kind::unknown);
    EXPECT_THAT(other.reason, HasSubstr("custom.First, custom.Second"));
  }
}

TEST(Onnx, ComputingInAWiderTypeIsNoFaultAndANarrowerOneIs) {
  const auto through = [](DType wide) {
    return model({{"Cast", {"x"}, {"in"}, {{"to", Int{onnx::code_of(wide)}}}},
                  {"Tanh", {"in"}, {"out"}},
                  {"Cast", {"out"}, {"y"}, {{"to", Int{onnx::code_of(DType::f32)}}}}});
  };
  const onnx::Model plain = model({{"Tanh", {"x"}, {"y"}}});
  EXPECT_NE(verified(plain, through(DType::f64)).verdict.kind, Kind::refuted);
  EXPECT_EQ(verified(plain, through(DType::f16)).verdict.kind, Kind::refuted);
}

TEST(Onnx, AScatterHasAnExampleWithDistinctPlaces) {
  onnx::Model scatter = model({{"ScatterND", {"x", "places", "rows"}, {"y"}}});
  scatter.graph.inputs.push_back({"places", DType::i64, {{Int{6}, Int{1}}}});
  scatter.graph.inputs.push_back({"rows", DType::f32, {{Int{6}, Int{4}}}});
  EXPECT_EQ(verified(scatter, scatter).verdict.kind, Kind::proved);
}

TEST(Onnx, RandomOpsNeverEqualEachOther) {
  const onnx::Model noisy = model({{"RandomNormalLike", {"x"}, {"y"}}});
  EXPECT_EQ(verified(noisy, noisy).verdict.kind, Kind::unknown);
}

TEST(Onnx, ADeadNodeKeepsItsRequirement) {
  const onnx::Operation relu{"Relu", {"x"}, {"y"}};
  const onnx::Model fixed = model({relu, {"Reshape", {"x", "to"}, {"unused"}}}, {integers("to", {4})});
  EXPECT_EQ(verified(model({relu}), fixed).verdict.kind, Kind::refuted);
}

TEST(Onnx, AListOfIndicesIsItsSlices) {
  const onnx::Model before = model(
      {{"Split", {"x", "sizes"}, {"a", "b"}, {{"axis", Int{1}}}}, {"Concat", {"b", "a"}, {"y"}, {{"axis", Int{1}}}}},
      {integers("sizes", {1, 3})});
  const auto gathered = [](const std::vector<Number>& order) {
    return model({{"Gather", {"x", "order"}, {"y"}, {{"axis", Int{1}}}}}, {integers("order", order)});
  };
  EXPECT_EQ(verified(before, gathered({1, 2, 3, 0})).verdict.kind, Kind::proved);
  EXPECT_EQ(verified(before, gathered({1, 3, 2, 0})).verdict.kind, Kind::refuted);
}

TEST(Onnx, InputsThatDoNotMatchAreAnError) {
  const onnx::Model before = model({{"Relu", {"x"}, {"y"}}});
  onnx::Model after = before;
  after.graph.inputs[0].type = DType::f64;
  EXPECT_THROW(verified(before, after), Error);
}

}  // namespace
}  // namespace stridewise
