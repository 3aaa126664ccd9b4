#include <stridewise/lowering/foreign_call.hpp>

#include "examples.hpp"

namespace stridewise::lowering {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

void expect_refused(const Contraction& contraction, const std::string& target, const Plan& plan,
                    const std::string& why) {
  EXPECT_THAT([&] { prove(contraction, find_target(target), plan); }, ThrowsMessage<Refused>(HasSubstr(why)));
}

TEST(Checker, RefusesEachKindOfFault) {
  const Contraction contraction = attention(2, 3, 8, 4);
  const Plan good = lower(contraction, find_target("hipblaslt"), in_place).plan();
  const auto refused = [&](const std::string& why, const std::function<void(Gemm&)>& corrupt) {
    Plan plan = good;
    corrupt(std::get<Gemm>(plan.steps.at(0)));
    expect_refused(contraction, "hipblaslt", plan, why);
  };
  refused("in bounds", [](Gemm& gemm) { ++gemm.matrices[right].start.offset; });
  refused("initialised twice", [](Gemm& gemm) { gemm.matrices[result].batch_stride = 0; });
  refused("compute the contraction", [](Gemm& gemm) { gemm.matrices[left].transposed = true; });
  refused("as many products", [](Gemm& gemm) { --gemm.k.total; });
  refused("added once", [](Gemm& gemm) { gemm.k.position = 0; });
  refused("and no others", [](Gemm& gemm) { gemm.repeats.clear(); });
  refused("a buffer of its own", [](Gemm& gemm) { gemm.matrices[result].start.buffer = left; });
  refused("reads only inputs", [](Gemm& gemm) { gemm.matrices[left].start.buffer = result; });
  refused("ldb is 3", [](Gemm& gemm) { gemm.matrices[right].leading = 3; });
  refused("no call for pointer arrays", [](Gemm& gemm) { std::swap(gemm.repeats, gemm.pointer_array); });
  expect_refused(contraction, "cblas", good, "batch is 3");
  expect_refused(contraction, "hipblaslt", {}, "and no others");
}

TEST(Checker, RefusesRoundingThatTheContractionDoesNotAskFor) {
  const Contraction half = on_dense("mk,kn", {8, 32}, {32, 8}, DType::bf16);
  Plan pieces = lower(half, find_target("rocblas")).plan();
  std::get<Gemm>(pieces.steps.at(0)).k.per_call = 16;
  expect_refused(half, "rocblas", pieces, "partial sums would be rounded to bf16");

  const Contraction triangle = on_dense("ikc,jkc->ijc", {384, 384, 128}, {384, 384, 128});
  Plan narrowed = lower(triangle, find_target("rocblas")).plan();
  narrowed.scratch.at(0).dtype = DType::f16;
  expect_refused(triangle, "rocblas", narrowed, "a copy keeps its values");
}

TEST(Checker, NeitherNegativeAddressesNorAnEmptySumProveEverything) {
  Contraction below_zero = on_dense("mk,kn", {4, 4}, {4, 4});
  below_zero.layouts[left].offset = -100;
  Plan transposed = lower(below_zero, find_target("rocblas")).plan();
  std::get<Gemm>(transposed.steps.at(0)).matrices[left].transposed = true;
  expect_refused(below_zero, "rocblas", transposed, "compute the contraction");

  const Contraction zeros = on_dense("m,k->m", {4}, {0});
  Plan copied = lower(zeros, find_target("rocblas")).plan();
  Nest& nest = std::get<Nest>(copied.steps.at(0));
  nest.copy = true;
  nest.summed.clear();
  expect_refused(zeros, "rocblas", copied, "compute the contraction");
}

TEST(Checker, ProvesASumOverAViewThatOverlapsItself) {
  const Contraction windows{"kj,ijklm->m",
                            {Layout<Int>{{1, 3}, {-2, 1}}, {{16, 3, 1, 12, 2}, {1, 26, -2, 2, 1}}, dense({2})}};
  for (const Candidate& candidate : candidates(windows, find_target("cblas"))) {
    EXPECT_NO_THROW(prove(windows, find_target("cblas"), candidate.plan));
  }
}

std::string judged(const PerOperand<Layout<Int>>& layouts, const ForeignCall& call,
                   const std::string& target = "cublas") {
  const Contraction contraction{matmul_equation(layouts[left].shape, layouts[right].shape), layouts};
  return find_fault(contraction, find_target(target), call).value_or(CallFault{"proved"}).reason;
}

TEST(ForeignCall, ProvesAnyRightDivisionOfTheWork) {
  const PerOperand<Layout<Int>> layouts{dense({6, 4, 5}), dense({5, 7}), dense({6, 4, 7})};
  EXPECT_EQ(judged(layouts, {4, 7, 5, 6, {5, 7, 7}, {20, 0, 28}}), "proved");
  EXPECT_EQ(judged(layouts, {24, 7, 5, 1, {5, 7, 7}}), "proved");
  EXPECT_EQ(judged(layouts, {6, 7, 5, 4, {5, 7, 7}, {30, 0, 42}}), "proved");
  EXPECT_EQ(judged(layouts, {3, 7, 5, 8, {40, 7, 56}, {5, 0, 7}}), "proved");
}

TEST(ForeignCall, ReadsColumnMajorCalls) {
  const PerOperand<Layout<Int>> layouts{dense({3, 5}), dense({5, 4}, {1, 0}), dense({3, 4}, {1, 0})};
  EXPECT_EQ(judged(layouts, {3, 4, 5, 1, {5, 5, 3}, {}, true, false, true}), "proved");
  EXPECT_THAT(judged(layouts, {3, 4, 5, 1, {4, 5, 3}, {}, true, false, true}), HasSubstr("lda is 4"));
  EXPECT_THAT(judged(layouts, {3, 4, 5, 1, {3, 5, 3}, {}, false, false, true}), HasSubstr("c[0, 0] gets"));
}

TEST(ForeignCall, ShowsAnElementThatIsWrong) {
  const PerOperand<Layout<Int>> layouts = attention(2, 3, 5, 4).layouts;
  EXPECT_THAT(judged(layouts, {5, 4, 5, 6, {5, 12, 4}, {25, 4, 20}}), HasSubstr("c[1, 0, 0, 0] gets"));
  EXPECT_EQ(judged(layouts, {5, 4, 5, 3, {5, 12, 4}, {25, 4, 20}}), "c[1, 0, 0, 0] is never written");
  EXPECT_THAT(judged(layouts, {5, 4, 5, 6, {5, 12, 4}, {25, 4, 0}}), HasSubstr("written twice"));
  EXPECT_THAT(judged({dense({3, 5}), dense({5, 4}), dense({3, 4})}, {4, 4, 5, 1, {5, 4, 4}}),
              HasSubstr("no element of c"));
}

TEST(ForeignCall, FindsTheFirstOffsetThatOverflows) {
  const PerOperand<Layout<Int>> layouts{dense({16, 1}), dense({1, 9}), dense({16, 9})};
  EXPECT_EQ(judged(layouts, {.m = 16, .n = 9, .k = 1, .leading = {1, 9, 9}, .offset_bits = 9}), "proved");
  EXPECT_THAT(judged(layouts, {.m = 16, .n = 9, .k = 1, .leading = {1, 9, 9}, .offset_bits = 8}),
              HasSubstr("row 14, column 2 and k 0, the offset into c is 128"));
}

TEST(ForeignCall, OnlyALibraryThatChecksItMindsANegativeStrideThatIsNotUsed) {
  const PerOperand<Layout<Int>> layouts{dense({3, 5}), dense({5, 4}), dense({3, 4})};
  const ForeignCall call{3, 4, 5, 1, {5, 4, 4}, {-15, 0, 0}};
  for (const char* target : {"cblas", "cublas", "cublaslt", "rocblas", "cutlass"})
    EXPECT_EQ(judged(layouts, call, target), "proved");
  EXPECT_THAT(judged(layouts, call, "hipblaslt"), HasSubstr("stride_a is negative"));
}

TEST(ForeignCall, AnI8ResultForCublasLtMayStartAnywhereButItsRowsAreFourElementsApart) {
  const auto judged_at = [](Int leading) {
    const Contraction bytes{
        "mk,kn->mn", {dense({4, 8}), dense({8, 4}, {1, 0}), {{4, 4}, {leading, 1}, 1}}, DType::i8, DType::i32};
    return find_fault(bytes, find_target("cublaslt"), {4, 4, 8, 1, {8, 8, leading}, {}, false, true});
  };
  EXPECT_FALSE(judged_at(4));
  EXPECT_THAT(judged_at(5).value().reason, HasSubstr("ldc must be a multiple of 16 bytes"));
}

TEST(ForeignCall, EmptyProblems) {
  EXPECT_EQ(judged({dense({3, 0}), dense({0, 4}), dense({3, 4})}, {3, 4, 0, 1, {1, 4, 4}}), "proved");
  EXPECT_EQ(judged({dense({0, 2}), dense({2, 4}), dense({0, 4})}, {0, 4, 2, 1, {2, 4, 4}}), "proved");
  EXPECT_THAT(judged({dense({0, 2}), dense({2, 4}), dense({0, 4})}, {1, 4, 2, 1, {2, 4, 4}}),
              HasSubstr("no element of c"));
}

}  // namespace
}  // namespace stridewise::lowering
