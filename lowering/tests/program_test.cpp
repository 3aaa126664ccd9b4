#include <numeric>

#include <stridewise/lowering/describe.hpp>
#include <stridewise/lowering/planner/programs.hpp>
#include <stridewise/lowering/planner/symbolic.hpp>
#include <stridewise/lowering/run/trial.hpp>

#include "examples.hpp"

namespace stridewise::lowering {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Operation on_dense(const decltype(Operation::kind)& kind, const std::vector<Shape<Size>>& shapes,
                   DType dtype = DType::f32) {
  Operation operation{.kind = kind, .dtype = dtype};
  for (const Shape<Size>& shape : shapes) operation.inputs.push_back(dense(shape));
  operation.output = dense(output_shape(operation));
  return operation;
}

void expect_refused(const ProvedProgram& good, const Program& program, const std::string& why) {
  EXPECT_THAT([&] { prove(good.operation(), good.target(), program); }, ThrowsMessage<Refused>(HasSubstr(why)));
}

/// On inputs that count up from 1.
std::vector<float> results_of(const Operation& operation) {
  const ProgramTrial trial(lower(operation, find_target("cblas")), {}, Values::random, 1);
  for (std::size_t slot = input_slots; slot < trial.tensors.size(); ++slot) {
    auto* const elements = reinterpret_cast<float*>(trial.tensors[slot].zero());
    std::iota(elements, elements + element_count(trial.bound.buffers()[slot].layout.shape), 1.0F);
  }
  run_on_cpu(trial.bound, trial.memory());
  EXPECT_TRUE(trial.judge().right());
  const auto* const first = reinterpret_cast<const float*>(trial.memory().output);
  return {first, first + element_count(trial.bound.buffers()[output_slot].layout.shape)};
}

TEST(Convolutions, GiveWhatIsWorkedOutOnPaper) {
  EXPECT_THAT(results_of(on_dense(Convolution{{{2, 1, 1, 1}}}, {{1, 1, 5}, {1, 1, 3}})), ElementsAre(8, 20, 14));
  Operation gradient = on_dense(Convolution{.axes = {{3}}, .backward = true}, {{1, 1, 2}, {1, 1, 4}});
  gradient.output = dense<Size>({1, 1, 9});
  EXPECT_THAT(results_of(gradient), ElementsAre(1, 2, 3, 6, 4, 6, 8, 0, 0));
}

TEST(Convolutions, NeverCopyTheirWindows) {
  for (const Target& target : targets()) {
    const Convolution last{.axes = {{2, 1, 1, 1}, {2, 1, 1, 1}}, .channels_last = true};
    const ProvedProgram proved = lower(on_dense(last, {{8, 56, 56, 64}, {128, 3, 3, 64}}), target, in_place);
    EXPECT_EQ(summary(proved), "4 contractions");
    EXPECT_EQ(counts_of(proved).copied_bytes, 0) << target.name;
    for (const Stage& stage : proved.program().stages)
      EXPECT_TRUE(std::holds_alternative<GemmOf<Size>>(stage.plan.cases()[0].plan.steps.at(0)));
  }
}

TEST(Convolutions, OneLongSignalTakesAGemmForEachTap) {
  const Operation filter = on_dense(Convolution{.axes = {{}}, .channels_last = true}, {{1, 4096, 64}, {128, 5, 64}});
  EXPECT_EQ(summary(lower(filter, find_target("hipblaslt"))), "a loop of 5 accumulating GEMMs");
}

// A launcher that counts 2, 2 and 0 taps for these phases is wrong.
TEST(Convolutions, FourTapsAtStrideThreeFallIntoPhasesOfTwoOneAndOne) {
  const Operation gradient = on_dense(Convolution{.axes = {{3, 1, 3, 3}}, .backward = true}, {{1, 2, 5}, {2, 2, 4}});
  const ProvedProgram proved = lower(gradient, find_target("cblas"), in_place);
  std::vector<Size> taps;
  for (const Stage& stage : proved.program().stages)
    taps.push_back(stage.plan.contraction().layouts[right].shape.back());
  EXPECT_THAT(taps, ElementsAre(2, 1, 1));

  Program program = proved.program();
  ContractionOf<Size> no_taps = program.stages[2].plan.contraction();
  no_taps.layouts[left].shape.back() = no_taps.layouts[right].shape.back() = 0;
  program.stages[2].plan = search(no_taps, proved.target(), proved.space(), {}, {});
  expect_refused(proved, program, "the taps that meet the image");
  program.stages.pop_back();
  expect_refused(proved, program, "each position is in some part");
  program.stages.push_back(program.stages[1]);
  expect_refused(proved, program, "no position is in two parts");
}

TEST(Schedules, APartialTileFirstOnOneSideIsRightForSomeLengthsOnly) {
  const TileWalk last = TileWalk::partial_tile_last(32);
  const TileWalk first = TileWalk::partial_tile_first(32);
  EXPECT_NO_THROW(check_schedule({last, last, last}));
  EXPECT_NO_THROW(check_schedule({last, first, first}));
  const Size length = TileWalk::length();
  EXPECT_NO_THROW(check_schedule({last, last, first}, le(length, 32) || eq(floor_mod(length, 32), 0)));
  EXPECT_THAT([&] { check_schedule({last, last, first}, eq(length, 48)); },
              ThrowsMessage<Refused>(HasSubstr("length 48")));

  const ProvedProgram proved = lower(on_dense(BackToBack{}, {{81920, 576}, {576, 48}, {48, 256}}, DType::f16),
                                     find_target("cutlass"), {.fuse = true});
  expect_refused(proved, {.fused = {{last, last, first}}}, "fails at length 33");
  TileWalk short_of_the_end = last;
  short_of_the_end.count = floor_div(length, 32);
  expect_refused(proved, {.fused = {{short_of_the_end, last, last}}}, "cover their axis");
}

TEST(Chains, AreMultipliedInTheOrderOfLeastWork) {
  const ProvedProgram proved =
      lower(on_dense(Einsum{"ab,bc,cd,d"}, {{500, 500}, {500, 500}, {500, 500}, {500}}), find_target("cublas"));
  for (const BufferOf<Size>& temporary : proved.program().temporaries)
    EXPECT_THAT(temporary.layout.shape, ElementsAre(500));
  Program program = proved.program();
  program.stages[1].slots[left] = input_slots;
  expect_refused(proved, program, "the stages compute the operation");
}

TEST(Chains, TakeOneOperandOrThirty) {
  EXPECT_THAT(results_of(on_dense(Einsum{"ii"}, {{3, 3}})), ElementsAre(15));
  EXPECT_THAT(results_of(on_dense(Einsum{"ji"}, {{2, 2}})), ElementsAre(1, 3, 2, 4));
  const std::string letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcde";
  std::string equation = "AB";
  for (std::size_t link = 1; link < 30; ++link) equation += "," + letters.substr(link, 2);
  EXPECT_EQ(results_of(on_dense(Einsum{equation}, std::vector<Shape<Size>>(30, {2, 2}))).size(), 4);
}

ContractionOf<Size> batch_of(const Size& matrices) {
  return {"bmk,bkn->bmn",
          {dense<Size>({matrices, 64, 32}), dense<Size>({matrices, 32, 16}), dense<Size>({matrices, 64, 16})}};
}

TEST(SymbolicPlans, ABatchIsSplitUnlessItIsBounded) {
  const Size batch = Size::symbol("B");
  const GuardedPlan split = lower(batch_of(batch), find_target("cutlass"));
  EXPECT_EQ(summary(split.instantiate(std::array<Int, 1>{1000}).plan()), "a strided batch");
  EXPECT_EQ(summary(split.instantiate(std::array<Int, 1>{70000}).plan()), "a loop of 2 strided batches");

  Facts facts;
  facts.assume(le(batch, 65535));
  const GuardedPlan bounded = lower(batch_of(batch), find_target("cutlass"), facts);
  EXPECT_EQ(std::get<GemmOf<Size>>(bounded.cases()[0].plan.steps[0]).batch.per_call, batch);
  EXPECT_THAT([&] { (void)bounded.instantiate(std::array<Int, 1>{65536}); },
              ThrowsMessage<Error>(HasSubstr("B <= 65535")));

  GuardedPlan unbounded(split.contraction(), split.target(), split.space());
  unbounded.add(bounded.cases()[0].plan);
  EXPECT_TRUE(evaluate(unbounded.cases()[0].guard, {{"B", 65535}}));
  EXPECT_THROW((void)unbounded.instantiate(std::array<Int, 1>{65536}), Error);
}

TEST(SymbolicPlans, ManySummedSymbolsMergeIntoOneCall) {
  Shape<Size> summed;
  for (const char* name : {"A", "B", "C", "D", "E", "F"}) summed.push_back(Size::symbol(name));
  Shape<Size> rows = summed;
  rows.insert(rows.begin(), 64);
  const ProvedProgram proved =
      lower(on_dense(Einsum{"mabcdef,nabcdef->mn"}, {rows, rows}), find_target("cblas"), {.library_only = true},
            {{"A", 2}, {"B", 3}, {"C", 5}, {"D", 7}, {"E", 11}, {"F", 13}});
  const auto& gemm = std::get<GemmOf<Size>>(proved.program().stages.at(0).plan.cases()[0].plan.steps.at(0));
  EXPECT_EQ(gemm.k.total, element_count(summed));
}

TEST(SymbolicPlans, TheCheckerTakesNoCoincidenceAndNoIndexForASize) {
  const Size batch = Size::symbol("B");
  const GuardedPlan good = lower(batch_of(batch), find_target("rocblas"));
  GuardedPlan other(good.contraction(), good.target(), good.space());
  PlanOf<Size> plan = good.cases()[0].plan;
  Size& stride = std::get<GemmOf<Size>>(plan.steps[0]).matrices[left].batch_stride;
  stride = 128 * batch;
  EXPECT_THROW(other.add(plan), Refused);
  other.add(plan, true, {{"B", 16}});
  EXPECT_NO_THROW((void)other.instantiate(std::array<Int, 1>{16}));
  EXPECT_THROW((void)other.instantiate(std::array<Int, 1>{8}), Error);
  stride = Size::symbol("$0");
  EXPECT_THAT([&] { other.add(plan); }, ThrowsMessage<Error>(HasSubstr("none of the plan's sizes")));
}

TEST(SymbolicPlans, TakeStridesThatAreAllUnknown) {
  const auto symbol = [](const char* name) { return Size::symbol(name); };
  ContractionOf<Size> product = batch_of(symbol("B"));
  product.layouts[result].strides = {symbol("x"), symbol("y"), symbol("z")};
  const GuardedPlan guarded = lower(product, find_target("rocblas"));
  EXPECT_EQ(summary(guarded.instantiate(std::array<Int, 4>{5, 2000, 20, 1}).plan()), "a strided batch");
  const ProvedPlan reversed = guarded.instantiate(std::array<Int, 4>{5, 2, -10, 640});
  const Trial trial(reversed.contraction(), Values::random, 1);
  run_on_cpu(reversed, trial.memory());
  EXPECT_TRUE(trial.judge().right());
  for (const Int stride : {0, 1275, -20})
    EXPECT_THROW((void)guarded.instantiate(std::array<Int, 4>{5, stride, 20, 1}), Error);

  product.layouts[result].strides[2] = 0;
  Facts some;
  some.assume(ge(symbol("B"), 1));
  EXPECT_THAT([&] { lower(product, find_target("rocblas"), some); },
              ThrowsMessage<Error>(HasSubstr("share an address")));
}

TEST(SymbolicPlans, NeverTakeTwoBatchesToBeEqual) {
  const Operation product = on_dense(Einsum{"...mk,...kn"}, {{Size::symbol("A"), 4, 5}, {Size::symbol("B"), 5, 6}});
  const ProvedProgram proved = lower(product, find_target("cblas"));
  for (const auto& [a, b] : {std::pair(3, 3), {1, 3}, {3, 1}}) {
    const ProgramTrial trial(proved, {{"A", a}, {"B", b}}, Values::random, 1);
    run_on_cpu(trial.bound, trial.memory());
    EXPECT_TRUE(trial.judge().right());
  }
  EXPECT_THAT([&] { (void)proved.instantiate(std::array<Int, 2>{2, 3}); }, ThrowsMessage<Error>(HasSubstr("A == B")));
}

}  // namespace
}  // namespace stridewise::lowering
