#include <algorithm>
#include <numeric>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <stridewise/lowering/describe.hpp>
#include <stridewise/lowering/model/model_run.hpp>

namespace stridewise::lowering {
namespace {

using testing::ElementsAre;

/// A graph's plan, whose run must agree with the interpreter.
struct Lowered {
  Lowered(const std::string& parameters, const std::string& body, const Bindings& given = {},
          const char* target = "cublas") {
    const Graph graph = read_graph({"graph", fmt::format("graph g({}) {{\n{}\n}}", parameters, body)});
    const ModelPlan plan =
        lower(graph, completed_sizes(graph, given), find_target(target), {.no_copy = true, .library_only = true});
    copies = std::ranges::count(plan.buffers, true, &Buffer::is_copy);
    for (const PlannedGroup& planned : plan.groups) {
      steps.push_back(planned.program ? steps_of(planned.group) : planned.obstacle);
      if (!planned.program) continue;
      copies += counts_of(*planned.program).copied_bytes == 0 ? 0 : 1;
      summaries.push_back(summary(*planned.program));
    }
    std::mt19937 random(1);
    const Arrays inputs =
        make_inputs(graph, plan.sizes, [&](const Node&) { return std::uniform_real_distribution(-1.0, 1.0)(random); });
    const std::vector<Array> outputs = run_on_cpu(graph, plan, inputs);
    for (std::size_t output = 0; const Array& wanted : interpret(graph, plan.sizes, inputs).outputs) {
      const Array& got = outputs[output++];
      EXPECT_EQ(got.shape, wanted.shape);
      const auto is_close = [](Number a, Number b) { return std::fabs(a - b) <= 1e-4 * (1 + std::fabs(b)); };
      EXPECT_TRUE(std::ranges::equal(got.values, wanted.values, is_close)) << body;
    }
  }

  std::vector<std::string> steps;
  std::vector<std::string> summaries;
  std::ptrdiff_t copies = 0;
};

TEST(ModelPlan, AttentionWithSharedHeadsCopiesNothing) {
  for (const Target& target : targets()) {
    const Lowered block("x: f32[B, S, 32], w: f32[32, 64], bias: f32[64], out: f32[32, 32]", R"(
      all = x @ w + bias
      q = transpose(reshape(all[..., :32], [B, S, 4, 8]), [0, 2, 1, 3])
      pairs = transpose(reshape(all[..., 32:], [B, S, 2, 2, 1, 8]), [2, 0, 3, 4, 1, 5])
      shared = reshape(broadcast_to(pairs, [2, B, 2, 2, S, 8]), [2, B, 4, S, 8])
      heads = softmax(q @ shared[0].mT / 4, -1) @ shared[1]
      return x + reshape(transpose(heads, [0, 2, 1, 3]), [B, S, 32]) @ out)",
                        {}, target.name.c_str());
    EXPECT_EQ(block.copies, 0) << target.name;
    EXPECT_THAT(block.steps, ElementsAre("bias", "scale", "", "residual"));
    EXPECT_THAT(block.summaries.back(), testing::StartsWith("one GEMM"));
  }
}

TEST(ModelPlan, AKernelWritesWholeMatricesForItsConsumer) {
  EXPECT_EQ(Lowered("a: f32[B, N, N, 8]", "return exp(einsum('bikc,bjkc->bijc', tanh(a), sin(a)))").copies, 0);
}

TEST(ModelPlan, CountsTheCopyThatAnInputOrAnOutputForces) {
  EXPECT_EQ(Lowered("a: f32[2, 3], w: f32[3, 4]", "return reshape(a.T, [2, 3]) @ w").copies, 1);
  EXPECT_EQ(Lowered("a: f32[2, 3], w: f32[3, 4]", "return reshape(exp(a).T, [2, 3]) @ w").copies, 0);
  EXPECT_EQ(Lowered("a: f32[2, 3], b: f32[3, 2]", "return ravel(a.T) @ ravel(b.T)").copies, 1);
  EXPECT_EQ(Lowered("a: f32[2, 3], w: f32[3, 4]", "return (a @ w).T").copies, 0);
  EXPECT_EQ(Lowered("a: f32[2, 3], w: f32[3, 4]", "p = a @ w\nreturn p, p.T").copies, 1);
}

TEST(ModelPlan, AnActivationJoinsThroughAReshape) {
  EXPECT_THAT(
      Lowered("a: f32[B*3, 4], w: f32[4, 6], bias: f32[6]", "return relu(reshape(a @ w + bias, [B, 3, 6]))").steps,
      ElementsAre("bias and relu"));
}

TEST(ModelPlan, LowersConvolutionsInBothDirections) {
  const auto steps = [](const char* arguments) {
    return Lowered(
               "x: f32[2, 5, 6, 4], w: f32[6, 2, 3, 2], v: f32[2, 2, 3, 3, 2], bias: f32[6]",
               fmt::format("return relu(conv(moveaxis(x, 3, 1), {}, groups=2) + reshape(bias, [6, 1, 1]))", arguments))
        .steps;
  };
  EXPECT_THAT(steps("w, stride=[2, 1], padding=[[1, 0], [0, 1]]"), ElementsAre("bias and relu"));
  EXPECT_THAT(
      steps(
          "reshape(swapaxes(v, 1, 2), [6, 2, 3, 2]), padding=[[2, 1], [1, 3]], dilation=[1, 2], input_dilation=[2, 3]"),
      ElementsAre("bias and relu"));
}

TEST(ModelPlan, RunsWhatItCannotLowerAndSaysWhy) {
  EXPECT_THAT(Lowered("a: f32[2, 3], w: f64[3, 4], v: f64[4, 4]", "return a @ w @ v").steps,
              ElementsAre("its operands differ in type", ""));
  EXPECT_THAT(Lowered("a: f32[2, 3], w: f32[3, 4]", "return a[:, :0] @ w[:0]").steps, ElementsAre("it is empty"));
  EXPECT_THROW(Lowered("a: f32[M, 3], w: f32[K, 4]", "return a @ w", {{"K", 2}}), Error);
}

TEST(ModelPlan, AgreesWithTheInterpreterThroughRandomViews) {
  std::mt19937 random(1);
  const auto viewed = [&](std::string tensor) {
    constexpr std::array views{"transpose(reshape({}, [2, 3, 3, 2]), [2, 0, 3, 1])",
                               "reshape({}, [4, 9]).T",
                               "flip({}, 0)",
                               "{}.T",
                               "broadcast_to({}[1:4:2, None], [2, 3, 6])",
                               "tanh({})",
                               "transpose(reshape({}, [3, 2, 6]), [1, 0, 2])"};
    for (int step = 0; step < 2; ++step)
      tensor = "reshape(" + fmt::format(fmt::runtime(views.at(random() % views.size())), tensor) + ", [6, 6])";
    return tensor;
  };
  for (int round = 0; round < 100; ++round) {
    std::string body;
    for (const char* name : {"a", "b", "c"}) body += fmt::format("{0}1 = {1}\n", name, viewed(name));
    body += "p = " + viewed("(a1 @ b1 + c1)");
    EXPECT_EQ(Lowered("a: f32[6, 6], b: f32[6, 6], c: f32[6, 6]", body + "\nreturn " + viewed("(p @ a1)"), {}, "cblas")
                  .summaries.size(),
              2);
  }
}

}  // namespace
}  // namespace stridewise::lowering
