#include <gmock/gmock.h>
#include <stridewise/graph/formats/input.hpp>
#include <stridewise/graph/formats/migraphx.hpp>
#include <stridewise/graph/interpreter.hpp>

namespace stridewise::migraphx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

const std::string parameter = "x = @param:x -> float_type, {2, 3}, {3, 1}\n";
const std::string transposed = parameter + "@1 = transpose[permutation={1, 0}](x) -> float_type, {3, 2}, {1, 3}\n";

Log read(const std::string& text) { return read_log(as_source("log", text)); }

Translation translated(const std::string& text) {
  const Log log = read(text);
  return translate(log.dumps.front(), log.dumps.back());
}

/// The first result, where the inputs count up from 0.
std::vector<Number> values_of(const std::string& text) {
  const Graph graph = translated(text).after;
  Number next = 0;
  return interpret(graph, {}, make_inputs(graph, {}, [&](const Node&) { return next++; })).outputs.at(0).values;
}

TEST(Migraphx, MovesElementsAsItsOpsDo) {
  const std::pair<std::string, std::vector<Number>> cases[]{
      {transposed + "@2 = contiguous(@1) -> float_type, {3, 2}, {2, 1}", {0, 3, 1, 4, 2, 5}},
      {transposed + "@2 = reshape[dims={-1}](@1) -> float_type, {6}, {1}", {0, 3, 1, 4, 2, 5}},
      {transposed + "@2 = reshape_lazy[dims={0, 1, 2}](@1) -> float_type, {3, 1, 2}, {1, 1, 3}", {0, 3, 1, 4, 2, 5}},
      {transposed + "@2 = flatten[axis=2](@1) -> float_type, {6, 1}, {1, 1}", {0, 3, 1, 4, 2, 5}},
      {parameter + "@1 = layout[permutation={1, 0}](x) -> float_type, {2, 3}, {1, 2}", {0, 1, 2, 3, 4, 5}},
      {parameter + "@1 = slice[axes={-1},starts={-2},ends={9223372036854775807}](x) -> float_type, {2, 2}, {3, 1}",
       {1, 2, 4, 5}},
      {parameter + "@1 = step[axes={1},steps={2}](x) -> float_type, {2, 2}, {3, 2}", {0, 2, 3, 5}},
      {parameter + "@1 = reverse[axes={0}](x) -> float_type, {2, 3}, {3, 1}", {3, 4, 5, 0, 1, 2}},
      {parameter + "@1 = concat[axis=1](x,x) -> float_type, {2, 6}, {6, 1}", {0, 1, 2, 0, 1, 2, 3, 4, 5, 3, 4, 5}},
      {parameter + "@1 = unsqueeze[axes={1},steps={3}](x) -> float_type, {2, 3, 1}, {3, 1, 1}\n"
                   "@2 = squeeze[axes={}](@1) -> float_type, {2, 3}, {3, 1}",
       {0, 1, 2, 3, 4, 5}},
      {"@0 = @literal{7, 8} -> int32_type, {2}, {1}\n"
       "@1 = broadcast[axis=0,out_lens={2, 2}](@0) -> int32_type, {2, 2}, {1, 0}",
       {7, 7, 8, 8}},
      {"@0 = @literal{7, 8} -> int32_type, {2}, {1}\n"
       "@1 = multibroadcast[out_lens={2, 2},out_dyn_dims={}](@0) -> int32_type, {2, 2}, {0, 1}",
       {7, 8, 7, 8}},
      {"x = @param:x -> float_type, {2, 2}, {0, 1}", {0, 1, 0, 1}},
  };
  for (const auto& [text, values] : cases) EXPECT_EQ(values_of(text), values) << text;
}

TEST(Migraphx, ComputesAsItsOpsDo) {
  EXPECT_THAT(values_of(transposed + "@2 = dot(x,@1) -> float_type, {2, 2}, {2, 1}"), ElementsAre(5, 14, 14, 50));
  EXPECT_THAT(values_of(parameter + "@1 = reduce_mean[axes={1}](x) -> float_type, {2, 1}, {1, 1}"), ElementsAre(1, 4));
  EXPECT_THAT(values_of("@0 = @literal{1, 5} -> int8_type, {2}, {1}\n@1 = @literal{3, 3} -> int8_type, {2}, {1}\n"
                        "@2 = greater(@0,@1) -> int8_type, {2}, {1}\n"
                        "@3 = convert[target_type=2](@2) -> float_type, {2}, {1}"),
              ElementsAre(0, 1));
  EXPECT_THAT(values_of("@0 = @literal{-3.40282e+38} -> float_type, {1}, {0}"), ElementsAre(-info(DType::f32).largest));
  EXPECT_THAT(values_of("@0 = @literal{0.333252} -> half_type, {1}, {0}"), ElementsAre(0x1.554p-2));
}

TEST(Migraphx, GivesOperandsToABodysParametersInTheOrderOfTheirNames) {
  EXPECT_THAT(values_of(R"(module: "main"
a = @param:a -> float_type, {2}, {1}
b = @param:b -> float_type, {2}, {1}
@2 = pointwise(a,b), [main:f] -> [float_type, {2}, {1}, float_type, {2}, {1}]
@3 = get_tuple_elem[index=1](@2) -> float_type, {2}, {1}, target_id=1 # a name
@4 = @return(@3)

module: "main:f"
main:f:@0 = @literal{10} -> float_type, {1}, {0}
main:f:x1 = @param:x1 -> float_type, {1}, {0}
main:f:x0 = @param:x0 -> float_type, {1}, {0}
main:f:@3 = mul(main:f:x1,main:f:@0) -> float_type, {1}, {0}
main:f:@4 = sub(main:f:@3,main:f:x0) -> float_type, {1}, {0}
main:f:@5 = @return(main:f:@3,main:f:@4)
)"),
              ElementsAre(20, 29));
}

TEST(Migraphx, NamesTheLineAndTheCause) {
  const std::pair<std::string, std::string> cases[]{
      {"@2 = transpose[permutation={0, 0}](x) -> float_type, {2, 2}, {3, 3}",
       "@2 = transpose: [0, 0] is no permutation"},
      {"@2 = transpose[permutation={1, 0}](x) -> float_type, {3, 2}, {2, 1}",
       "@2 = transpose: it is printed with strides [2, 1], but its operand gives [1, 3]"},
      {"@2 = transpose[permutation={1, 0}](x) -> float_type, {2, 3}, {1, 3}",
       "@2 = transpose: it is printed with shape [2, 3]"},
      {"@2 = transpose(x) -> float_type, {3, 2}, {1, 3}", "@2 = transpose: the attribute 'permutation' is missing"},
      {"@2 = reshape_lazy[dims={6}](@1) -> float_type, {6}, {1}",
       "@2 = reshape_lazy: [3, 2]:[1, 3] has no view of shape [6]"},
      {"@2 = reshape[dims={5}](x) -> float_type, {5}, {1}", "@2 = reshape: [2, 3] cannot become [5]"},
      {"@2 = reshape[dims={3, 2}](x) -> float_type, {3, 2}, {1, 3}", "@2 = reshape: it is printed with strides"},
      {"@2 = contiguous(@1) -> float_type, {3, 2}, {1, 3}", "@2 = contiguous: it is printed with strides"},
      {"@2 = exp(x) -> float_type, {2, 3}, {4, 1}", "@2 = exp: it is printed with strides"},
      {"@2 = exp(x) -> half_type, {2, 3}, {3, 1}",
       "@2 = exp: it is printed as f16[2, 3], but its operands give f32[2, 3]"},
      {"@2 = pointwise(x), [f] -> float_type, {3, 2}, {2, 1}", "@2 = pointwise: it is printed as f32[3, 2]"},
      {"@2 = fused_reduce[axes={1}](x), [f] -> float_type, {3, 3}, {3, 1}",
       "@2 = fused_reduce: it is printed with size 3 on axis 0"},
      {"@2 = dot(x,x) -> float_type, {2, 3}, {3, 1}", "@2 = dot: [2, 3] and [2, 3] do not fit"},
      {"@2 = reduce_sum[axes={2}](x) -> float_type, {2, 1}, {1, 1}", "@2 = reduce_sum: there is no axis 2"},
      {"@2 = exp(@7) -> float_type, {2, 3}, {3, 1}", "@2 uses '@7'"},
      {"@1 = exp(x) -> float_type, {2, 3}, {3, 1}", "@1 is defined twice"},
      {"@2 = @literal{1, 2} -> float_type, {3}, {1}", "@2 = @literal: 2 elements do not fill"},
      {"y = @param:y -> float_type, {4294967296, 4294967296}, {4294967296, 1}",
       "y = @param: a size, stride or address overflows 64 bits"},
      {"y = @param:y -> float_type, {18446744073709551616}, {1}", "y = @param: 18446744073709551616 overflows 64 bits"},
  };
  for (const auto& [line, cause] : cases) {
    const std::string text = transposed + line + "\n";
    EXPECT_THAT([&] { translated(text); }, ThrowsMessage<Error>(HasSubstr("log:3: " + cause)));
  }
}

TEST(Migraphx, NamesAllThatIsNotModelledAtOnce) {
  const auto translate_all = [] {
    translated(parameter +
               "@1 = frobnicate(x) -> float_type, {2, 3}, {3, 1}\n"
               "@2 = exp[base=2](@1) -> float_type, {2, 3}, {3, 1}\n"
               "@3 = random_uniform(x,x) -> float_type, {2, 3}, {3, 1}\n"
               "y = @param:y -> [[float_type, {3}, {1}]]\n"
               "z = @param:z -> fp8e4m3fnuz_type, {3}, {1}\n");
  };
  for (const char* cause :
       {"frobnicate", "exp[base=2]", "random_uniform is random", "nested tuples", "fp8e4m3fnuz_type"})
    EXPECT_THAT(translate_all, ThrowsMessage<Undecided>(HasSubstr(cause)));
}

TEST(Migraphx, ReadsALogAsATerminalSavesIt) {
  const Log log = read(
      "$ migraphx-driver compile m.onnx\r\nbatch = 1\r\n\x1b[1;32mPass: one\x1b[0m\r\none: 0.01ms\r\n"
      "  x = @param:x -> float_type, {2, 3}, {3, 1}\r\n\r\n"
      "@1 = \x1b[31mexp\x1b[m(x) -> float_type, {2, 3}, {3, 1}: 0.5ms, 3%\r\nValidate ...\r"
      "Module: main, Pass: two\r\n" +
      transposed + "\r\nAll done.");
  ASSERT_EQ(log.dumps.size(), 2);
  EXPECT_THAT(log.dumps[0].passes, ElementsAre("one"));
  EXPECT_EQ(log.dumps[0].main.instructions.at(1).op, "exp");
  EXPECT_EQ(log.dumps[0].last_line(), 7);
  EXPECT_THAT(log.dumps[1].passes, ElementsAre("two"));
}

TEST(Migraphx, KeepsTheInnerDumpsThatNeedNoBody) {
  const std::string heading = "module: \"main\"\n";
  const std::string fused = parameter + "@1 = pointwise(x), [f] -> float_type, {2, 3}, {3, 1}\n\n";
  const Log log = read(heading + parameter + "\nPass: outer\nPass: first\n" + transposed + "\nPass: second\n" + fused +
                       fused + "Pass: outer\n" + heading + fused + "Pass: lowering\nterminate called\n");
  ASSERT_EQ(log.dumps.size(), 3);
  EXPECT_THAT(log.dumps[1].passes, ElementsAre("outer", "first"));
  EXPECT_THAT(log.dumps[2].passes, ElementsAre("second", "outer"));
  EXPECT_THAT(log.failed_passes, ElementsAre("lowering"));
}

TEST(Migraphx, RefusesABodyThatCallsItself) {
  const std::string call = "@1 = pointwise(x), [f] -> float_type, {2, 3}, {3, 1}\n@2 = @return(@1)\n\n";
  EXPECT_THAT([&] { translated("module: \"main\"\n" + parameter + call + "module: \"f\"\n" + parameter + call); },
              ThrowsMessage<Error>(HasSubstr("nest deeper")));
}

}  // namespace
}  // namespace stridewise::migraphx
