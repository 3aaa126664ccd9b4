#include <gmock/gmock.h>
#include <stridewise/fuzz/audit.hpp>
#include <stridewise/fuzz/process.hpp>

namespace stridewise::fuzz {
namespace {

using enum Outcome;
using testing::ElementsAre;
using testing::HasSubstr;

onnx::Model model_of(const std::string& op) {
  const std::vector<onnx::Dimension> shape{"N", Int{3}};
  return {.opsets = {{"", 17}},
          .graph = {"g", {{"x", DType::f32, shape}}, {{"y", DType::f32, shape}}, {{op, {"x"}, {"y"}}}}};
}

Judgement judge_script(const std::string& script, const PassLimits& limits = {}) {
  return judge(program_pass("sh -c '" + script + "' sh {in} {out}", limits), model_of("Relu"));
}

TEST(Commands, AreSplitAndNeverExpanded) {
  EXPECT_THAT(split_words(R"( a  'b c'd "e\"f" g\ h '' $HOME;* )"),
              ElementsAre("a", "b cd", "e\"f", "g h", "", "$HOME;*"));
  EXPECT_THROW(split_words("a 'b"), Error);
  EXPECT_THROW(program_pass("cp {in}", {}), Error);
  EXPECT_THROW(program_pass("no-such-program {in} {out}", {})(model_of("Relu")), Error);
}

TEST(Programs, HaveTheirEndingsToldApart) {
  EXPECT_EQ(judge_script("cp $1 $2").outcome, identical);
  EXPECT_EQ(judge_script("echo nonsense >$2").outcome, invalid_output);
  EXPECT_EQ(judge_script("exit 77").outcome, rejected);
  EXPECT_EQ(judge_script("true").outcome, crash);
  EXPECT_THAT(judge_script("kill -KILL $$").message, HasSubstr("Killed"));
  EXPECT_EQ(judge_script("echo first; echo last >&2; exit 4").message, "exit status 4: last");
  EXPECT_EQ(judge_script("sleep 60", {.per_run = std::chrono::milliseconds(20)}).outcome, hang);
  EXPECT_EQ(judge_script("sleep 60", {.should_stop = [] { return true; }}).outcome, stopped);
}

TEST(Workers, StayUntilTheyDieAndThenStartAgain) {
  const Pass pass = worker_pass(
      R"(sh -c 'echo noise; echo ready; read a; read b; cp "$a" "$b"; echo done; read a; read b; echo rejected why not; read a; exit 3')",
      {});
  for (const Outcome expected : {identical, rejected, crash, identical})
    EXPECT_EQ(judge(pass, model_of("Relu")).outcome, expected);
  EXPECT_THROW(worker_pass("true", {})(model_of("Relu")), Error);
}

TEST(Results, AreToldApart) {
  const auto outcome_with = [](const std::string& op) {
    return judge(function_pass([&](const onnx::Model&) { return model_of(op); }), model_of("Relu")).outcome;
  };
  EXPECT_EQ(outcome_with("Abs"), wrong_values);
  EXPECT_EQ(outcome_with("Transpose"), wrong_shapes);
  EXPECT_EQ(outcome_with("Add"), invalid_output);
}

TEST(Audits, NoticeAFalseProof) {
  Judgement judgement{.outcome = proved, .result = {.model = model_of("Neg")}, .verdict = OnnxVerdict()};
  audit(judgement, model_of("Identity"));
  EXPECT_EQ(judgement.outcome, disagreement);
}

}  // namespace
}  // namespace stridewise::fuzz
