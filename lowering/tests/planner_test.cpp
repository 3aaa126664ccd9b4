#include <stridewise/lowering/describe.hpp>
#include <stridewise/lowering/run/trial.hpp>
#include <stridewise/lowering/single_call.hpp>

#include "examples.hpp"

namespace stridewise::lowering {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::string form(const Contraction& contraction, const std::string& target, Preferences preferences = in_place) {
  return summary(lower(contraction, find_target(target), preferences).plan());
}

TEST(Planner, AttentionValuesNeedNoCopyOnAnyTarget) {
  const Contraction contraction = attention(2, 12, 2048, 64);
  for (const Target& target : targets()) {
    EXPECT_EQ(cost_of(lower(contraction, target).plan(), contraction, target).copied_bytes, 0) << target.name;
  }
  EXPECT_EQ(form(contraction, "hipblaslt"), "a loop of 2 strided batches");
  EXPECT_EQ(form(contraction, "cblas"), "a loop of 24 GEMMs");
  EXPECT_EQ(form(attention(64, 12, 128, 64), "rocblas"), "a pointer array");
  EXPECT_EQ(form(attention(1, 12, 128, 64), "rocblas"), "a strided batch");
}

// That call cannot be captured in a CUDA graph.
TEST(Planner, MakesNoPointerArrayOfI8ForCublas) {
  Contraction contraction = attention(64, 12, 128, 64, DType::i8);
  contraction.result_dtype = DType::i32;
  const auto has_array = [&](const std::string& target) {
    return std::ranges::any_of(candidates(contraction, find_target(target)), [](const Candidate& candidate) {
      return summary(candidate.plan).find("pointer array") != std::string::npos;
    });
  };
  EXPECT_FALSE(has_array("cublas"));
  EXPECT_TRUE(has_array("rocblas"));
}

TEST(Planner, ATinyMatmulIsOneCall) {
  for (const Target& target : targets())
    EXPECT_EQ(form(on_dense("mk,kn", {2, 3}, {3, 4}), target.name, {}), "one GEMM");
}

TEST(Planner, FoldsABatchIntoRows) {
  EXPECT_EQ(form(on_dense("bmk,kn->bmn", {8, 16, 32}, {32, 64}), "cublas"), "one GEMM");
}

TEST(Planner, CopiesWhereOnlyTinyCallsWouldAvoidIt) {
  const Contraction triangle = on_dense("ikc,jkc->ijc", {384, 384, 128}, {384, 384, 128}, DType::bf16);
  EXPECT_EQ(form(triangle, "cublas", {}), "copy a, then copy b, then a strided batch, then copy c");
}

TEST(Planner, SplitsWhatPassesALimit) {
  EXPECT_EQ(form(on_dense("bmk,bkn->bmn", {65537, 16, 8}, {65537, 8, 16}), "cutlass"), "a loop of 2 strided batches");
  EXPECT_EQ(form(on_dense("k,k->", {Int{1} << 32}, {Int{1} << 32}), "cblas"), "a loop of 3 accumulating GEMMs");
}

TEST(Planner, RefusesWhatIsNoContraction) {
  Contraction overlapping = attention(2, 2, 4, 4);
  overlapping.layouts[result].strides[0] = 0;
  EXPECT_THAT([&] { form(overlapping, "cblas"); }, ThrowsMessage<Error>(HasSubstr("share an address")));
  EXPECT_THAT([&] { form(attention(2, 2, 4, 4, DType::f16), "cblas"); },
              ThrowsMessage<Error>(HasSubstr("no GEMM for f16")));
  EXPECT_THAT([&] { on_dense("ij,jk", {2, 3}, {4, 5}); }, ThrowsMessage<Error>(HasSubstr("sizes 3 and 4")));
  EXPECT_THAT([&] { find_target("mkl"); }, ThrowsMessage<Error>(HasSubstr("rocblas")));
}

TEST(SingleCall, NamesTheStridesAndTheWayOut) {
  const auto obstacle = [](const Contraction& contraction) {
    const auto& [a, b, c] = contraction.layouts;
    return single_call_obstacle(a, b, c, DType::f32, find_target("rocblas"));
  };
  const std::optional<Obstacle> found = obstacle(attention(2, 12, 2048, 64));
  ASSERT_TRUE(found);
  EXPECT_THAT(found->reason, HasSubstr("1572864 != 12*64"));
  EXPECT_THAT(found->remedy, HasSubstr("ld=768"));
  EXPECT_EQ(found->copied_bytes, 0);
  EXPECT_FALSE(obstacle(attention(1, 12, 2048, 64)));
  EXPECT_FALSE(obstacle(attention(2, 12, 1, 64)));

  Contraction stepped = attention(1, 1, 4, 4);
  stepped.layouts[left].strides = {0, 0, 8, 2};
  stepped.layouts[right].strides = {0, 0, 8, 2};
  EXPECT_THAT(obstacle(stepped).value().reason, HasSubstr("strides 8 and 2"));
}

TEST(Cpu, RefusesMemoryThatTheProofDoesNotCover) {
  const ProvedPlan proved = lower(on_dense("ij,jk", {4, 4}, {4, 4}), find_target("cblas"));
  alignas(16) std::array<std::byte, 256> memory{};
  std::byte* const start = memory.data();
  run_on_cpu(proved, {start, start, start + 64});
  EXPECT_THAT([&] { run_on_cpu(proved, {start, start, start + 48}); }, ThrowsMessage<Error>(HasSubstr("overlaps a")));
  EXPECT_THAT([&] { run_on_cpu(proved, {start, start + 4, start + 128}); }, ThrowsMessage<Error>(HasSubstr("aligned")));
}

TEST(Trial, NoticesWrongMissingAndStrayWrites) {
  const Contraction contraction = attention(2, 3, 5, 4);
  const Trial trial(contraction, Values::random, 1);
  EXPECT_EQ(trial.judge().unwritten, 120);
  run_on_cpu(lower(contraction, find_target("cblas")), trial.memory());
  EXPECT_TRUE(trial.judge().right());
  reinterpret_cast<float*>(trial.memory().result)[21] += 1e-4F;
  EXPECT_EQ(trial.judge().first_wrong.value().index, (Shape<Int>{0, 1, 0, 1}));
  reinterpret_cast<float*>(trial.memory().result)[120] = 0;
  EXPECT_EQ(trial.judge().stray_writes, 1);
}

}  // namespace
}  // namespace stridewise::lowering
