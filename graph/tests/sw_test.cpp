#include <gmock/gmock.h>
#include <stridewise/graph/formats/sw.hpp>
#include <stridewise/graph/interpreter.hpp>

namespace stridewise {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Graph graph_of(const std::string& result, const std::string& parameters = "x: f32[2, 3]") {
  return read_graph({"a.sw", "graph g(" + parameters + ") {\n  return " + result + "\n}\n"});
}

Arrays counting(const Graph& graph, const Bindings& sizes = {}) {
  return make_inputs(graph, sizes, [next = 0](const Node&) mutable { return next++ % 11; });
}

TEST(Sw, BadInputNamesTheFileThePlaceAndTheCause) {
  for (const auto& [result, message] : std::vector<std::pair<std::string, const char*>>{
           {"transpose(x, [0, 0])", "a.sw:2:10: transpose: [0, 0] repeats axis 0"},
           {"transpose(x, [0])", "is no permutation of 2 axes"},
           {"reshape(x, [4])", "a.sw:2:10: reshape: [2, 3] cannot become [4]"},
           {"broadcast_to(x, [4294967296, 4294967296, 2, 3])", "overflows 64 bits"},
           {"x @ x", "do not fit"},
           {"x[N\u22121]", "a.sw:2:13: this sign is not ASCII"},
           {"x + y", "a.sw:2:14: 'y' is not defined"},
           {"sum(x, axes=1)", "no parameter 'axes'"},
           {"x[0, 0, 0]", "3 indices for a tensor of rank 2"},
           {"x(1)", "hides the function"},
           {"einsum('ij->k', x)", "'k' must be in an operand"},
           {"exp(x", "a.sw:2:13: this '(' is never closed"},
           {"x if x[0, 0] > 0 else -x", "use where"},
           {std::string(5000, '[') + "x" + std::string(5000, ']'), "nested deeper"}}) {
    EXPECT_THAT([&bad = result] { graph_of(bad); }, ThrowsMessage<Error>(HasSubstr(message)));
  }
  EXPECT_THAT([] { graph_of("frobnicate(x)"); }, ThrowsMessage<Undecided>(HasSubstr("frobnicate")));
  EXPECT_THAT([] { read_graph({"a.sw", "graph g(x: f32[2]) {\n  y = x\n"}); },
              ThrowsMessage<Error>(HasSubstr("a.sw:3")));
}

TEST(Sw, StatementsThatDoubleAValueAreRefused) {
  for (const char* step : {"a = [a, a]\n", "a = a // N + a % N\n", "a = a * 1.5\n"}) {
    std::string text = "graph g(x: f32[N]) {\n a = N + 1\n";
    for (int round = 0; round < 300; ++round) text += step;
    EXPECT_THROW(read_graph({"a.sw", text + "return x\n}"}), Error) << step;
  }
  EXPECT_THROW(read_graph({"a.sw", "def f(a) {\n return f(a)\n}\ngraph g(x: f32) {\n return f(x)\n}"}), Error);
}

TEST(Sw, LineEndsTabsAndCommentsChangeNothing) {
  const std::string clean = "graph g(größe: f32[M, N]) {\n  y = exp(größe).T\n  return y\n}\n";
  const std::string saved =
      "\r\n# a\r\ngraph g(größe:\tf32[M,\r\n\u00a0N],) { # b\r\ty = np.exp(größe).T\r\n\treturn y\r\n}";
  EXPECT_EQ(print_graph(read_graph({"", saved})), print_graph(read_graph({"", clean})));
}

TEST(Interpreter, IntegersWrapAndFloor) {
  const Graph graph = graph_of("x * 100, (x - 3) // 2, (x - 3) % -2", "x: i8[4]");
  const stridewise::Run run = interpret(graph, {}, counting(graph));
  EXPECT_THAT(run.outputs[0].values, ElementsAre(0, 100, -56, 44));
  EXPECT_THAT(run.outputs[1].values, ElementsAre(-2, -1, -1, 0));
  EXPECT_THAT(run.outputs[2].values, ElementsAre(-1, 0, -1, 0));
}

TEST(Interpreter, CastsRoundToTheNearestEven) {
  EXPECT_EQ(round_to(DType::f16, 2049), 2048);
  EXPECT_EQ(round_to(DType::bf16, 259), 260);
  EXPECT_EQ(round_to(DType::f16, 0x1.8p-25L), 0x1p-24L);
  EXPECT_EQ(round_to(DType::f8e4m3, 0x1p-9L), 0x1p-9L);
  EXPECT_TRUE(std::isinf(round_to(DType::f16, 65520)));
}

TEST(Print, AnInputKeepsTheNameOfAnOp) {
  const Graph graph = graph_of("np.einsum('mk,mn->kn', np.exp(exp), einsum)", "exp: f32[M, K], einsum: f32[M, N]");
  const Graph again = read_graph({"printed", print_graph(graph)});
  EXPECT_EQ(again[again.inputs[0]].name, "exp");
  EXPECT_EQ(again[again.inputs[1]].name, "einsum");
}

TEST(Interpreter, PackedContractionsEqualTheirLoops) {
  const Graph graph = graph_of("einsum('kbm,nkb->nbm', a, w)", "a: f32[K, 3, M], w: f32[N, K, 3]");
  const Bindings sizes{{"K", 17}, {"M", 9}, {"N", 13}};
  const Arrays inputs = counting(graph, sizes);
  // The budget is too small for the loops, so the first run must be the packed one.
  const stridewise::Run packed = interpret(graph, sizes, inputs, {.budget = 6000});
  EXPECT_EQ(packed.outputs[0].values, interpret(graph, sizes, inputs, {Precision::extended_up}).outputs[0].values);
  EXPECT_THROW(interpret(graph, sizes, inputs, {Precision::extended_up, 6000}), Undecided);
}

TEST(Interpreter, AnIndexOutOfRangeIsUndefinedOnlyWhereItIsReached) {
  const Graph guarded = graph_of("[x[i - 1] if i > 0 else 0 for i in range(3)]", "x: f32[3]");
  EXPECT_THAT(interpret(guarded, {}, counting(guarded)).outputs[0].values, ElementsAre(0, 0, 1));
  const Graph unguarded = graph_of("[x[i - 1] for i in range(3)]", "x: f32[3]");
  EXPECT_NE(interpret(unguarded, {}, counting(unguarded)).failed, nullptr);
}

}  // namespace
}  // namespace stridewise
