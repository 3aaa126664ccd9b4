#include <stridewise/lowering/describe.hpp>
#include <stridewise/lowering/run/cpu.hpp>

#include "examples.hpp"

namespace stridewise::lowering {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Contraction layer(Activation activation, DType dtype = DType::f16) {
  Contraction contraction = on_dense("bmk,kn->bmn", {4, 512, 256}, {256, 128}, dtype);
  contraction.epilogue = {.scale = 0.5, .addends = {dense({128})}, .activation = activation};
  return contraction;
}

std::string form(const Contraction& contraction, const std::string& target) {
  return summary(lower(contraction, find_target(target), {.library_only = true}).plan());
}

TEST(Epilogue, IsFusedOnlyWhereTheTargetMeansTheSame) {
  EXPECT_EQ(form(layer(Activation::gelu_tanh), "hipblaslt"), "one GEMM");
  EXPECT_EQ(form(layer(Activation::gelu_erf), "hipblaslt"), "one GEMM, then the epilogue");
  EXPECT_EQ(form(layer(Activation::gelu_erf), "cutlass"), "one GEMM");
  EXPECT_EQ(form(layer(Activation::relu), "cublas"), "one GEMM, then the epilogue");

  Contraction one_element = layer(Activation::none);
  one_element.epilogue.addends[bias] = dense({1});
  EXPECT_EQ(form(one_element, "cublaslt"), "one GEMM, then the epilogue");
  Contraction both = layer(Activation::relu);
  both.epilogue.addends[residual] = both.layouts[result];
  EXPECT_EQ(form(both, "cublaslt"), "one GEMM");
  EXPECT_EQ(form(both, "cutlass"), "one GEMM, then the epilogue");
}

TEST(Epilogue, TheCheckerRefusesAnotherOne) {
  const Target& target = find_target("cublaslt");
  const auto refused = [&](const Contraction& contraction, const Plan& plan, const std::string& why) {
    EXPECT_THAT([&] { prove(contraction, target, plan); }, ThrowsMessage<Refused>(HasSubstr(why)));
  };
  Plan fused = lower(layer(Activation::gelu_tanh), target, in_place).plan();
  refused(layer(Activation::gelu_erf), fused, "the activation are the contraction's");
  std::get<Gemm>(fused.steps[0]).epilogue.activation = Activation::gelu_erf;
  refused(layer(Activation::gelu_erf), fused, "applies no gelu_erf");
  std::get<Gemm>(fused.steps[0]).epilogue = {};
  refused(layer(Activation::relu), fused, "the epilogue is applied");

  Plan after = lower(layer(Activation::gelu_erf), target, in_place).plan();
  after.scratch.at(0).dtype = DType::f16;
  refused(layer(Activation::gelu_erf), after, "keeps its values");
}

TEST(Epilogue, RunsOnTheHost) {
  Contraction contraction = on_dense("mk,kn", {2, 1}, {1, 2});
  contraction.epilogue = {2, {dense({2}), dense({2, 1})}, Activation::relu};
  alignas(16) const std::array<float, 16> inputs{1, -1, 0, 0, 3, 4, 0, 0, 10, 1, 0, 0, 100, -1};
  alignas(16) std::array<float, 4> output{};
  const auto at = [&](std::size_t element) { return reinterpret_cast<const std::byte*>(&inputs.at(element)); };
  Memory memory{at(0), at(4), reinterpret_cast<std::byte*>(output.data()), {at(8), at(12)}};
  const ProvedPlan proved = lower(contraction, find_target("cblas"));
  run_on_cpu(proved, memory);
  EXPECT_THAT(output, ElementsAre(116, 109, 3, 0));
  memory.addends[residual] = memory.result;
  EXPECT_THAT([&] { run_on_cpu(proved, memory); }, ThrowsMessage<Error>(HasSubstr("overlaps residual")));
  EXPECT_NEAR(activate(Activation::gelu_tanh, 2.7) - activate(Activation::gelu_erf, 2.7), 4.7e-4, 1e-5);
}

}  // namespace
}  // namespace stridewise::lowering
