#include <fstream>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <stridewise/api/trace.hpp>
#include <stridewise/api/verify.hpp>
#include <stridewise/graph/formats/source.hpp>
#include <unistd.h>

namespace stridewise::api {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

class TraceTest : public testing::Test {
 protected:
  TraceTest() { std::filesystem::create_directories(folder_); }
  ~TraceTest() override { std::filesystem::remove_all(folder_); }

  std::string saved(const std::string& name, const std::string& text) {
    std::filesystem::remove(folder_ / name);  // Writing over a file waits for the disk.
    std::ofstream(folder_ / name) << text;
    return folder_ / name;
  }

  Report traced(const std::string& text) { return trace({{"log", saved("log", text)}}); }

  /// The one step of a log of two dumps.
  Json step(const std::string& before, const std::string& after) {
    return traced(before + "\nPass: rewrite\n" + after + "\n").value["steps"].at(0);
  }

 private:
  std::filesystem::path folder_ = testing::TempDir() + fmt::format("stridewise-trace-{}", getpid());
};

Words assumptions(const Json& step) { return step["assumptions"]; }

std::string replaced(std::string text, const std::string& old_text, const std::string& new_text) {
  return text.replace(text.find(old_text), old_text.size(), new_text);
}

// Batch 2, 3 heads, 4 tokens and 4 features, so that wrong axes still fit.
const std::string head = R"(p = @param:p -> float_type, {2, 3, 4, 4}, {48, 16, 4, 1}
v = @param:v -> float_type, {2, 4, 3, 4}, {48, 12, 4, 1}
@2 = transpose[permutation={0, 2, 1, 3}](v) -> float_type, {2, 3, 4, 4}, {48, 4, 12, 1}
)";
const std::string merged = head + R"(@3 = reshape[dims={6, 4, 4}](@2) -> float_type, {6, 4, 4}, {16, 4, 1}
@4 = reshape[dims={6, 4, 4}](p) -> float_type, {6, 4, 4}, {16, 4, 1}
@5 = pointwise(@4), [mask] -> float_type, {6, 4, 4}, {16, 4, 1}
@6 = fused_reduce[axes={2}](@5), [norm] -> float_type, {6, 4, 4}, {16, 4, 1}
@7 = dot(@6,@3) -> float_type, {6, 4, 4}, {16, 4, 1}
@8 = reshape[dims={2, 3, 4, 4}](@7) -> float_type, {2, 3, 4, 4}, {48, 16, 4, 1}
)";
const std::string split = head + R"(@3 = pointwise(p), [mask] -> float_type, {2, 3, 4, 4}, {48, 16, 4, 1}
@4 = fused_reduce[axes={3}](@3), [norm_reshape] -> float_type, {2, 3, 4, 4}, {48, 16, 4, 1}
@5 = dot(@4,@2) -> float_type, {2, 3, 4, 4}, {48, 16, 4, 1}
)";

const std::string x = "x = @param:x -> float_type, {4, 4}, {4, 1}\n";
const std::string matrix = " -> float_type, {4, 4}, {4, 1}\n";

std::string scaled_by(const std::string& literal, const std::string& op = "mul") {
  return x + "@1 = @literal{" + literal + "} -> float_type, {1}, {0}\n" +
         "@2 = multibroadcast[out_lens={4, 4}](@1) -> float_type, {4, 4}, {0, 0}\n@3 = " + op + "(x,@2)" + matrix;
}

/// A program that calls `name`, whose body is `op` of its parameter.
std::string calling(const std::string& name, const std::string& op) {
  return fmt::format(
      "module: \"main\"\n{0}@1 = fused_reduce[axes={{1}}](x), [{1}]{2}@2 = @return(@1)\n\n"
      "module: \"{1}\"\nx0 = @param:x0{2}@1 = {3}(x0){2}@2 = @return(@1)\n",
      x, name, matrix, op);
}

TEST_F(TraceTest, FindsThePassThatBreaksTheExample) {
  const Report report = trace({{"log", STRIDEWISE_SOURCE_DIR "/examples/attention.trace"}});
  const Json& steps = report.value["steps"];
  EXPECT_EQ(report.status, Status::refuted);
  ASSERT_EQ(steps.size(), 2);
  EXPECT_EQ(steps[0]["verdict"], "proved");
  EXPECT_EQ(steps[0]["violations"].size(), 0);
  EXPECT_EQ(steps[1]["verdict"], "proved");
  EXPECT_EQ(steps[1]["passes"], Words{"simplify_reshapes"});
  EXPECT_EQ(report.value["first_fault"], 1);
  const Json& violation = steps[1]["violations"].at(0);
  EXPECT_EQ(violation["node"], "@11");
  EXPECT_THAT(violation["reason"].get<std::string>(), HasSubstr("1572864 != 12*64"));
  EXPECT_EQ(violation["copied_bytes"], 0);
  EXPECT_EQ(violation["contiguous"], (Json{{"operands", Json::array({1})}, {"copied_bytes", 2 * 12 * 2048 * 64 * 4}}));
}

TEST_F(TraceTest, PrintsWhatItAssumesOfAbsentBodies) {
  const Json proved = step(merged, split);
  EXPECT_EQ(proved["exactness"], "bits");
  EXPECT_THAT(assumptions(proved), Contains("module norm_reshape computes what norm does"));
  EXPECT_THAT(assumptions(proved), Contains("module mask, whose body is not printed, is unchanged"));
  EXPECT_THAT(assumptions(step(split, split)), Not(Contains(HasSubstr("computes what"))));
}

TEST_F(TraceTest, AContiguousRepairsTheDot) {
  const std::string repaired = replaced(
      split, "@5 = dot(@4,@2)", "@5 = contiguous(@2) -> float_type, {2, 3, 4, 4}, {48, 16, 4, 1}\n@6 = dot(@4,@5)");
  EXPECT_EQ(step(merged, split)["violations"].size(), 1);
  EXPECT_EQ(traced(merged + "Pass: rewrite\n" + repaired).status, Status::done);
}

TEST_F(TraceTest, NeitherProvesNorRefutesAFaultAroundAbsentBodies) {
  const std::pair<std::string, std::string> faults[]{
      {"axes={3}", "axes={2}"},
      {"dot(@4,@2)", "dot(@2,@4)"},
      {"{0, 2, 1, 3}](v) -> float_type, {2, 3, 4, 4}, {48, 4, 12, 1}",
       "{0, 2, 3, 1}](v) -> float_type, {2, 3, 4, 4}, {48, 4, 1, 12}"},
  };
  for (const auto& [right, wrong] : faults) {
    const Json found = step(merged, replaced(split, right, wrong));
    EXPECT_EQ(found["verdict"], "unknown") << wrong;
    EXPECT_THAT(found.value("hint", ""), HasSubstr("probably a fault")) << wrong;
  }
  for (const char* name : {"other", "norm_reshaped", "mask_reshape"})
    EXPECT_EQ(step(merged, replaced(split, "norm_reshape", name))["verdict"], "unknown") << name;
}

TEST_F(TraceTest, AReductionMaySplitItsAxis) {
  const std::string cube = " -> float_type, {4, 2, 2}, {4, 2, 1}\n";
  const std::string after = x + "@1 = reshape[dims={4, 2, 2}](x)" + cube +
                            "@2 = fused_reduce[axes={1, 2}](@1), [f_reshape]" + cube + "@3 = reshape[dims={4, 4}](@2)" +
                            matrix;
  const std::string before = x + "@1 = fused_reduce[axes={1}](x), [f]" + matrix;
  EXPECT_EQ(step(before, after)["verdict"], "proved");
  EXPECT_EQ(step(before, replaced(after, "axes={1, 2}", "axes={2}"))["verdict"], "unknown");
  EXPECT_EQ(step(before, replaced(after, "axes={1, 2}", "axes={0, 1}"))["verdict"], "unknown");
}

TEST_F(TraceTest, APrintedBodyCountsAndItsNameDoesNot) {
  const std::string before = calling("f", "softmax[axis=1]");
  EXPECT_EQ(step(before, calling("f", "softmax[axis=0]"))["verdict"], "refuted");
  EXPECT_EQ(step(before, calling("f_reshape", "softmax[axis=0]"))["verdict"], "refuted");
  const Json renamed = step(before, calling("g", "softmax[axis=-1]"));
  EXPECT_EQ(renamed["verdict"], "proved");
  EXPECT_THAT(assumptions(renamed), Not(Contains(HasSubstr("module"))));
}

TEST_F(TraceTest, AnOpaqueOpIsItsAttributesAndConsumesEveryAxis) {
  const std::string before = x + "@1 = logsoftmax[axis=1](x)" + matrix;
  EXPECT_EQ(step(before, before)["verdict"], "proved");
  EXPECT_EQ(step(before, replaced(before, "axis=1", "axis=0"))["verdict"], "unknown");
  const auto flipped = [](const std::string& op) {
    return x + "@1 = reverse[axes={1}](x)" + matrix + "@2 = " + op + "(@1)" + matrix + "@3 = reverse[axes={1}](@2)" +
           matrix;
  };
  EXPECT_EQ(step(x + "@1 = prefix_scan_sum[axis=1](x)" + matrix, flipped("prefix_scan_sum[axis=1]"))["verdict"],
            "unknown");
  EXPECT_EQ(step(x + "@1 = tan(x)" + matrix, flipped("tan"))["verdict"], "proved");
}

TEST_F(TraceTest, NeverProvesPastAnUnknownOrRandomOp) {
  for (const std::string op : {"frobnicate", "random_uniform", "hip::copy"}) {
    const std::string dump = fmt::format("{}@1 = {}(x){}", x, op, matrix);
    const Json found = step(dump, dump);
    EXPECT_EQ(found["verdict"], "unknown");
    EXPECT_THAT(found.value("reason", ""), HasSubstr(op));
  }
}

TEST_F(TraceTest, ANarrowingConversionIsNoIdentity) {
  const auto through = [](const std::string& number, const std::string& type) {
    return x + "@1 = convert[target_type=" + number + "](x) -> " + type +
           ", {4, 4}, {4, 1}\n@2 = convert[target_type=2](@1)" + matrix;
  };
  EXPECT_EQ(step(through("1", "half_type"), x)["verdict"], "unknown");
  EXPECT_EQ(step(through("3", "double_type"), x)["verdict"], "proved");
}

TEST_F(TraceTest, RoundedLiteralsAreAssumedAndRaiseNoFalseAlarm) {
  EXPECT_THAT(assumptions(step(scaled_by("0.333333"), scaled_by("0.333333"))),
              Contains("these literals have no more digits than are printed: 0.333333"));
  EXPECT_EQ(step(scaled_by("8", "div"), scaled_by("0.125"))["verdict"], "proved");
  EXPECT_EQ(step(scaled_by("3", "div"), scaled_by("0.333333"))["verdict"], "unknown");
  EXPECT_EQ(step(scaled_by("3", "div"), scaled_by("0.3"))["verdict"], "refuted");
}

TEST_F(TraceTest, HiddenLiteralsAreAssumedAndNeverRefute) {
  const std::string literals = "@0 = @literal{ ... }" + matrix + "@1 = @literal{ ... }" + matrix;
  const std::string before = literals + "@2 = dot(@0,@1)" + matrix;
  const Json same = step(before, before);
  EXPECT_EQ(same["verdict"], "proved");
  EXPECT_THAT(assumptions(same), Contains(HasSubstr("@1 of line 2 and @1 of line 7")));
  EXPECT_EQ(step(before, literals + "@2 = dot(@1,@0)" + matrix)["verdict"], "unknown");
  EXPECT_EQ(step(before, "@0 = @literal{ ... }" + matrix)["verdict"], "unknown");
  const std::string with_dead = literals + "@2 = exp(@0)" + matrix;
  EXPECT_EQ(step(with_dead, "@0 = @literal{ ... }" + matrix + "@1 = exp(@0)" + matrix)["verdict"], "proved");
}

TEST_F(TraceTest, ALogThatIsCutOffAnywhereIsNeitherProvedNorRefuted) {
  const std::string logs[]{merged + "\nPass: rewrite\n" + split,
                           calling("f", "exp") + "\nPass: rewrite\n" + calling("g", "exp")};
  for (const std::string& log : logs) {
    EXPECT_EQ(traced(log).value["steps"].at(0)["verdict"], "proved");
    for (std::size_t length = 0; length + 1 < log.size(); ++length) {
      try {
        const Report report = traced(log.substr(0, length));
        EXPECT_EQ(report.value["steps"].back()["verdict"], "unknown") << log.substr(0, length);
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), testing::ContainsRegex("log:[0-9]+: ")) << length;
      }
    }
  }
}

TEST_F(TraceTest, AParameterKeepsItsLayout) {
  EXPECT_THAT([&] { step(x, replaced(x, "{4, 1}", "{1, 4}")); },
              testing::ThrowsMessage<Error>(HasSubstr("log:4: x = @param: it is printed as [4, 4]:[1, 4]")));
}

TEST_F(TraceTest, TheStartOfAChainIsNoFault) {
  const std::string start = x + "@1 = exp(x)" + matrix;
  const std::string whole = start + "@2 = tanh(@1)" + matrix;
  EXPECT_EQ(traced(whole + "Pass: p\n" + start).status, Status::unknown);
  EXPECT_EQ(traced(whole + "Pass: p\n" + start + "\n").status, Status::refuted);
  EXPECT_EQ(traced(whole + "Pass: p\n" + replaced(whole, "tanh", "sin")).status, Status::refuted);
}

TEST_F(TraceTest, ChecksTheStepsBeforeAPassThatFailed) {
  const Report report = traced(merged + "\nPass: rewrite\n" + split + "\nPass: gpu::lowering\nterminate called\n");
  EXPECT_EQ(report.value["steps"].at(0)["verdict"], "proved");
  EXPECT_EQ(report.value["steps"].at(1)["verdict"], "unknown");
  EXPECT_EQ(report.value["first_fault"], 0);
}

TEST_F(TraceTest, VerifyTakesDumpsToo) {
  const Report dumps = verify({{"before", saved("a.txt", merged)}, {"after", saved("b.txt", split)}});
  EXPECT_EQ(dumps.status, Status::done);
  EXPECT_THAT(assumptions(dumps.value), Contains("module norm_reshape computes what norm does"));
  const std::string graph = saved("a.sw", "graph g(x: f32[4, 4]) {\n  return x / 8\n}\n");
  EXPECT_EQ(verify({{"before", graph}, {"after", saved("b.txt", scaled_by("0.125"))}}).status, Status::done);
  EXPECT_EQ(verify({{"before", saved("b.txt", scaled_by("0.25"))}, {"after", graph}}).status, Status::refuted);
}

const std::string vector_x = "x = @param:x -> float_type, {2}, {1}\n";

std::string calling(const std::string& module) {
  return "module: \"main\"\n" + vector_x + "@1 = pointwise(x), [" + module +
         "] -> float_type, {2}, {1}\n@2 = @return(@1)\n\n";
}

std::string body(const std::string& module, const std::string& op) {
  return fmt::format(
      "module: \"{0}\"\n{0}:x0 = @param:x0 -> float_type, {{1}}, {{0}}\n{0}:@1 = {1}({0}:x0) -> float_type, {{1}}, "
      "{{0}}\n{0}:@2 = @return({0}:@1)\n\n",
      module, op);
}

TEST_F(TraceTest, NoAssumptionContradictsAPrintedBody) {
  const auto across_a_gap = [&](const std::string& op) {
    return traced(calling("m") + body("m", "exp") + "Pass: a\n" + calling("m") + "Pass: b\n" + calling("m") +
                  body("m", op))
        .status;
  };
  EXPECT_EQ(across_a_gap("exp"), Status::done);
  EXPECT_EQ(across_a_gap("neg"), Status::refuted);
  const std::string bodiless = replaced(calling("m_reshape"), "module: \"main\"\n", "");
  EXPECT_EQ(step(calling("m") + body("m", "exp") + body("m_reshape", "neg"), bodiless)["verdict"], "unknown");
}

TEST_F(TraceTest, DamagedLinesAndTypesAreBadInput) {
  const std::string negated = vector_x + "@1 = neg(x) -> float_type, {2}, {1}\n";
  EXPECT_THROW(step(negated, negated + "@return(x)\n"), Error);
  EXPECT_THROW(step(negated, negated + "2 = exp(@1) -> flo\n"), Error);
  EXPECT_THROW(step(vector_x, vector_x + "@1 = convert[target_type=1](x) -> float_type, {2}, {1}\n"), Error);
  EXPECT_THROW(verify({{"before", saved("a", vector_x)}, {"after", saved("b", replaced(vector_x, "{1}", "{2}"))}}),
               Error);
}

TEST_F(TraceTest, ElementsThatShareAnAddressRefuteNothing) {
  const std::string x = "x = @param:x -> float_type, {2, 2}, {1, 1}\n";
  EXPECT_EQ(step(x, x + "@1 = transpose[permutation={1, 0}](x) -> float_type, {2, 2}, {1, 1}\n")["verdict"], "unknown");
}

TEST_F(TraceTest, DynamicSizesAreSymbolsWithinTheirRanges) {
  const std::string start = R"(x = @param:x -> dynamic, float_type, {[1..8], 2, 3}
y = @param:y -> dynamic, float_type, {[ 1, 8, {4} ], [ 6, 6, {} ]}
b = @param:b -> float_type, {6}, {1}
@3 = multibroadcast[out_lens={},out_dyn_dims={[1..8], 6}](b,y) -> dynamic, float_type, {[1..8], 6}
)";
  const std::string before = start + R"(@4 = flatten[axis=1](x) -> dynamic, float_type, {[1..8], 6}
@5 = add(@4,y) -> dynamic, float_type, {[1..8], 6}
@6 = mul(@5,@3) -> dynamic, float_type, {[1..8], 6}
@7 = softmax[axis=1](@6) -> dynamic, float_type, {[1..8], 6}
@8 = slice[axes={1},starts={1},ends={3}](@7) -> dynamic, float_type, {[1..8], 2}
@9 = @return(@8)
)";
  const std::string after = replaced(replaced(before, "flatten[axis=1]", "reshape[dims={-1, 6}]"), "@4,y", "y,@4");
  const Json right = step(before, after);
  EXPECT_EQ(right["verdict"], "proved") << right;
  EXPECT_THAT(assumptions(right), testing::IsSupersetOf({"x_0 <= 8", "x_0 == y_0"}));
  // The fault shows only in a batch of two or more.
  const Json wrong =
      step(before, replaced(replaced(after, "softmax[axis=1](@6)", "softmax[axis=1](@r)"),
                            "@7 =", "@r = reverse[axes={0}](@6) -> dynamic, float_type, {[1..8], 6}\n@7 ="));
  EXPECT_EQ(wrong["counterexample"]["sizes"], Json({{"x_0", 2}, {"y_0", 2}})) << wrong;
  EXPECT_EQ(wrong["first_difference"]["after"], "@r");
  EXPECT_THAT([&] { step(before, replaced(after, "{[1..8], 2}", "{[1..8], 3}")); },
              testing::ThrowsMessage<Error>(HasSubstr("it is printed as f32[1..8, 3]")));
}

TEST_F(TraceTest, NamedSizesAreSharedAmongParameters) {
  const std::string start = R"(a = @param:a -> float_type, {n[1..64], 4}, {4, 1}
b = @param:b -> float_type, {n[1..64], 4}, {4, 1}
@2 = concat[axis=0](a,b) -> float_type, {2*n[2..128], 4}, {4, 1}
@3 = transpose[permutation={1, 0}](@2) -> float_type, {4, 2*n[2..128]}, {1, 4}
@4 = reduce_sum[axes={1}](@3) -> float_type, {4, 1}, {1, 1}
)";
  const Json swapped = step(start, replaced(start, "(a,b)", "(b,a)"));
  EXPECT_EQ(swapped["verdict"], "proved") << swapped;
  EXPECT_THAT(assumptions(swapped), Contains("n <= 64"));
  EXPECT_EQ(step(start, replaced(start, "(a,b)", "(a,a)"))["verdict"], "refuted");
}

TEST_F(TraceTest, ThePageDrawsTheFirstFaultAndKeepsNamesText) {
  const std::string before = R"(<b>&x = @param:<b>&x -> float_type, {2, 2}, {2, 1}
@1 = softmax[axis=1](<b>&x) -> float_type, {2, 2}, {2, 1}
@2 = exp(@1) -> float_type, {2, 2}, {2, 1}

)";
  const std::string after = "Pass: one\n" + replaced(before, "axis=1", "axis=0");
  const std::string file = saved("page.html", "");
  const Report report =
      trace({{"log", saved("log", before + after + replaced(after, "one", "two"))}, {"report", file}});
  EXPECT_FALSE(report.value["steps"][0].contains("around"));
  const std::string page = read_source(file).text;
  EXPECT_THAT(page, testing::AllOf(HasSubstr("axis is 1 before and 0 after"), HasSubstr("<g class=\"first\""),
                                   HasSubstr("&#60;b&#62;&#38;x"), Not(HasSubstr("<b>"))));
}

}  // namespace
}  // namespace stridewise::api
