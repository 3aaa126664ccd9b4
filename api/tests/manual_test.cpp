// The C++ that the pages under docs/ quote.
#include <filesystem>

#include <gmock/gmock.h>
#include <stridewise/graph/formats/sw.hpp>
#include <stridewise/lowering/planner/planner.hpp>
#include <stridewise/lowering/planner/programs.hpp>
#include <stridewise/lowering/planner/symbolic.hpp>
#include <stridewise/lowering/run/cpu.hpp>
#include <stridewise/lowering/run/programs.hpp>
#include <stridewise/verifier/verify.hpp>

using namespace stridewise;

namespace {

std::byte* bytes_of(std::vector<float>& values) { return reinterpret_cast<std::byte*>(values.data()); }

TEST(Manual, VerifiesTwoGraphs) {
  const std::filesystem::path folder = STRIDEWISE_SOURCE_DIR "/examples/attention";
  const Graph before = read_graph(read_source(folder / "before.sw"));
  const Verdict verdict = verify(before, read_graph(read_source(folder / "after.sw")));
  EXPECT_EQ(verdict.kind, Verdict::Kind::proved);
}

TEST(Manual, RunsAPlan) {
  std::vector<float> ones(2048, 1);
  std::vector<float> result(1024);
  const std::byte* a = bytes_of(ones);
  const std::byte* b = a;
  std::byte* c = bytes_of(result);
  const lowering::Contraction product{"mk,kn->mn", {dense({64, 32}), dense({32, 16}, {1, 0}), dense({64, 16})}};
  const lowering::ProvedPlan plan = lowering::lower(product, lowering::find_target("cblas"));
  lowering::run_on_cpu(plan, {a, b, c});  // std::byte pointers to address 0 of each layout
  EXPECT_THAT(result, testing::Each(32));

  std::ranges::fill(ones, 2);
  const lowering::CpuExecutable executable(lowering::lower(product, lowering::find_target("cblas")));
  executable.run({a, b, c});
  EXPECT_THAT(result, testing::Each(128));
}

TEST(Manual, RunsAConvolution) {
  std::vector<float> ones(1024, 1);
  std::vector<float> result(1024);
  const std::byte* images = bytes_of(ones);
  const std::byte* weights = images;
  std::byte* output = bytes_of(result);
  lowering::Operation layer{.kind = lowering::Convolution{.axes = {{.low = 1, .high = 1}, {.low = 1, .high = 1}}},
                            .inputs = {dense<Size>({2, 8, 8, 8}), dense<Size>({8, 8, 3, 3})}};
  layer.output = dense(lowering::output_shape(layer));
  layer.epilogue.activation = lowering::Activation::relu;
  const lowering::ProvedProgram proved = lowering::lower(layer, lowering::find_target("cblas"));
  lowering::run_on_cpu(proved.instantiate(), {{images, weights}, output});
  // A corner sees 4 taps of 8 channels, an edge 6, and the inside 9.
  EXPECT_THAT((std::array{result[0], result[1], result[9]}), testing::ElementsAre(32, 48, 72));
}

TEST(Manual, InstantiatesASymbolicPlan) {
  const Size rows = Size::symbol("M");
  const lowering::ContractionOf<Size> product{
      "mk,kn->mn", {dense<Size>({rows, 32}), dense<Size>({32, 16}), dense<Size>({rows, 16})}};
  const lowering::GuardedPlan guarded = lowering::lower(product, lowering::find_target("cublas"));
  const lowering::ProvedPlan plan = guarded.instantiate(std::array<Int, 1>{4096});
  EXPECT_THAT(plan.contraction().layouts[0].shape, testing::ElementsAre(4096, 32));
}

}  // namespace
