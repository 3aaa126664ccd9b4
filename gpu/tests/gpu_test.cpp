#include <set>

#include <gmock/gmock.h>
#include <stridewise/gpu/check/check.hpp>
#include <stridewise/lowering/describe.hpp>

#include "emulation.hpp"
#ifdef STRIDEWISE_HAS_CUDA
#include "../cuda/compiler.hpp"
#endif

namespace stridewise::gpu {
namespace {

using namespace lowering;

Case best(const std::string& equation, const Shape<Int>& a, const Shape<Int>& b, const std::string& kind) {
  const Contraction contraction{equation, {dense(a), dense(b), dense(result_shape(equation, a, b))}, DType::bf16};
  for (const Candidate& candidate : candidates(contraction, find_target("cublas"))) {
    if (kind_of(candidate.plan) == kind) return {equation, prove(contraction, find_target("cublas"), candidate.plan)};
  }
  throw Error("no such plan");
}

void expect_right(const Case& test) {
  const auto device = emulated_device();
  const auto& [a, b, c] = test.proved.contraction().layouts;
  EXPECT_EQ(failure_of(*device, test), std::nullopt)
      << test.proved.contraction().equation << " " << to_string(a) << " " << to_string(b) << " " << to_string(c) << " "
      << testing::PrintToString(Executable(*device, test.proved, test.tiling).describe());
}

TEST(Emulated, RandomPlansOfEveryKindAreRight) {
  std::set<std::string> kinds;
  for (const Case& test : random_cases(static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed)), 90, 12'000)) {
    expect_right(test);
    kinds.insert(kind_of(test.proved.plan()));
  }
  EXPECT_THAT(kinds, testing::IsSupersetOf({"one GEMM", "our contraction kernel", "copy a, then one GEMM"}));
}

TEST(Emulated, TheContractionKernelIsRightAtEachTiling) {
  const std::string kind = "our contraction kernel";
  for (Case test :
       {best("aged,cbfg->fedcba", {8, 24, 1, 8}, {3, 5, 1, 24}, kind), best("mk,kn->mn", {33, 300}, {300, 20}, kind),
        best("dac,bcd->ba", {8, 24, 12}, {9, 12, 8}, kind), best("bqd,bkd->bqk", {2, 49, 32}, {2, 49, 32}, kind)}) {
    for (test.tiling = 0; test.tiling < 9; test.tiling += 3) expect_right(test);
  }
}

TEST(Emulated, TheCopyKernelIsRightAtEachTiling) {
  Case test = best("ikc,jkc->ijc", {9, 40, 24}, {12, 40, 24}, "copy a, then copy b, then a strided batch, then copy c");
  for (; test.tiling < 6; ++test.tiling) expect_right(test);
}

TEST(Emulated, AWrongCallIsCaughtAndShrunk) {
  const auto device = with_planted_fault(emulated_device());
  const Case test = best("bmk,bkn->bmn", {6, 20, 24}, {6, 24, 16}, "a strided batch");
  EXPECT_THAT(failure_of(*device, test).value_or(""), testing::HasSubstr("should be"));
  const Case small = shrink(*device, test);
  EXPECT_TRUE(failure_of(*device, small));
  EXPECT_LE(element_count(small.proved.contraction().layouts[result].shape), 4);
}

TEST(Cases, AllHaveProvedPlans) {
  EXPECT_EQ(named_cases().size(), 40);
  EXPECT_EQ(kind_of(probe("misaligned-pointers").proved.plan()), "a pointer array");
  EXPECT_LT(std::get<Gemm>(probe("negative-stride").proved.plan().steps[0]).matrices[left].batch_stride, 0);
}

TEST(Kernels, OffsetsAreWideOnlyWhereTheyMustBe) {
  const auto wide = [](const Case& test) {
    return kernel_for({meaning(test.proved.plan().steps.back()), DType::bf16, DType::bf16, 16}).wide;
  };
  const std::vector<Case> large = large_cases();
  EXPECT_TRUE(wide(large[1]) && wide(large[2]) && wide(large[3]));
  EXPECT_FALSE(wide(named_cases()[1]));
}

#ifdef STRIDEWISE_HAS_CUDA
TEST(Kernels, CompileForAmpereAndHopper) {
  const Case copying =
      best("ikc,jkc->ijc", {9, 40, 24}, {12, 40, 24}, "copy a, then copy b, then a strided batch, then copy c");
  const auto typed = [&](std::size_t step) {
    return TypedNest{meaning(copying.proved.plan().steps[step]), DType::bf16, DType::bf16, 16};
  };
  for (const Kernel& kernel : {kernel_for(typed(0)), kernel_for(typed(2)), plain_kernel(typed(2))}) {
    for (const int architecture : {80, 90}) {
      EXPECT_THAT(compile_to_cubin(source_of(kernel), architecture), testing::StartsWith("\177ELF"));
    }
  }
}
#endif

}  // namespace
}  // namespace stridewise::gpu
