#include <cmath>

#include <gmock/gmock.h>
#include <stridewise/graph/formats/sw.hpp>
#include <stridewise/graph/interpreter.hpp>

namespace stridewise {
namespace {

Graph graph_of(const std::string& result) {
  return read_graph({"a.sw",
                     "graph g(x: f32[B, 4, N, 6], w: f32[8, 2, 3, 3], m: f32[6, 40], k: i64[N], n: i8[N, 6]) {\n"
                     "  return " +
                         result + "\n}\n"});
}

/// Whole numbers, so that sums are exact in any order.
Arrays small_inputs(const Graph& graph, const Bindings& sizes) {
  return make_inputs(graph, sizes, [bits = std::size_t{1}](const Node& input) mutable {
    bits = hash_combine(bits, 0x5eed);
    return static_cast<Number>(bits % 4) - (input.name == "k" ? 0 : 1);
  });
}

bool same(Number a, Number b) { return std::isnan(a) ? std::isnan(b) : a == b || std::fabs(a - b) < 1e-13L; }

TEST(Interpreter, TablesEqualTheirElements) {
  for (const char* result : {
           "transpose(x, [3, 1, 0, 2])",
           "reshape(transpose(x, [0, 2, 1, 3]), [B*N, 3, 8])",
           "reshape(x, [2, -1, 3])[:, ::-2, 1:]",
           "x @ m",
           "transpose(m) @ transpose(x, [0, 1, 3, 2])",
           "einsum('bcnd,bcme->dnbme', x, x)",
           "einsum('bcnd,de,fe->bf', x, m, m)",
           "broadcast_to(m[0, 0], [30, 6]) @ m",
           "conv(x, w, padding=1, groups=2)",
           "conv(x, w[:, :1], stride=2, padding=[[2, 1], [0, 3]], dilation=[1, 2], groups=4)",
           "conv(concatenate([x, x], 0)[:, :2], w, padding=2, input_dilation=2)",
           "conv(x[:, :2], w / w, padding=1)",
           "max_pool(x / x, 2, padding=1)",
           "max_pool(x, 1, padding=1)",
           "avg_pool(x, 3, stride=2, padding=1)",
           "softmax(x, 2) + mean(x, axis=[1, 3], keepdims=True)",
           "cumsum(x, 2), cumsum(n * 100, 0), prod(n, axis=1), any(n, axis=0), min(x, axis=1)",
           "concatenate([x, x[:, :1] * 2, x[:, 1:1], flip(x, 1)], 1)",
           "stack([k, k + 9223372036854775806, k * k], 1)",
           "pad(x, [[0, 0], [1, 0], [2, 3], [0, 1]]), pad(m, 7, mode='reflect')",
           "take(x, k, 1), take(m, k), roll(x, N + 1, 3), tile(n, [2, B]), repeat(n, 3, 0)",
           "tril(x, 1), triu(n)",
           "where(x > 0, sqrt(x), power(x, x)), maximum(log(x), tanh(x)), minimum(erf(x), 1 / x), exp(-x) // 2",
           "[sum(m[i, j] * j for j in range(i * N) if j % 3 != 1) for i in range(6)]",
           "[m[(i - 3) % 6, (i - 9) // -2] if i > N else m[0, min(i, B)] for i in range(9)]",
       }) {
    const Graph graph = graph_of(result);
    Interpreter interpreter(graph);
    for (const Bindings& sizes : {Bindings{{"B", 1}, {"N", 1}}, {{"B", 2}, {"N", 5}}, {{"B", 3}, {"N", 2}}}) {
      const Arrays inputs = small_inputs(graph, sizes);
      for (const Precision precision : {Precision::f64, Precision::extended_down}) {
        const stridewise::Run fast = interpreter.run(sizes, inputs, {precision});
        const stridewise::Run slow = interpret(graph, sizes, inputs, {.precision = precision, .by_element = true});
        ASSERT_EQ(fast.failed, nullptr) << result;
        for (std::size_t output = 0; output < slow.outputs.size(); ++output) {
          EXPECT_EQ(fast.outputs[output].shape, slow.outputs[output].shape) << result;
          EXPECT_TRUE(std::ranges::equal(fast.outputs[output].values, slow.outputs[output].values, same))
              << result << ", output " << output << ", N = " << sizes.at("N");
        }
      }
    }
  }
}

TEST(Interpreter, AWeightIsMultipliedPanelByPanelInEitherLayout) {
  std::vector<Number> elements(std::size_t{300} * 260);
  for (std::size_t position = 0; position < elements.size(); ++position)
    elements[position] = static_cast<Number>(hash_combine(position, 7) % 9);
  for (const DType type : {DType::f32, DType::f16}) {
    Graph graph;
    const NodeId weight = graph.add("a stored tensor", {make_stored(type, {300, 260}, elements)});
    const NodeId wide = graph.add("matmul", {graph.add_input("x", type, {2, 300}), weight});
    graph.outputs = {graph.add("matmul", {wide, graph.add("transpose", {weight})})};
    const Arrays inputs = small_inputs(graph, {});
    const std::vector<Number> expected = interpret(graph, {}, inputs, {.by_element = true}).outputs[0].values;
    EXPECT_EQ(interpret(graph, {}, inputs, {.budget = 20000}).outputs[0].values, expected);
    EXPECT_EQ(interpret(graph, {}, inputs, {Precision::extended_up}).outputs[0].values, expected);
  }
}

TEST(Interpreter, APerturbationDependsOnTheMagnitudeAloneAndSparesRoundNumbers) {
  Values values = Values::of(make_stored(DType::f32, {5}, std::vector<Number>{0.1L, -0.1L, 0.5L, 3, -3.4e38L}));
  const std::vector<Number> plain = values.numbers();
  values.perturbation = 1;
  const std::vector<Number> moved = values.numbers();
  EXPECT_NE(moved[0], plain[0]);
  EXPECT_LE(std::fabs(moved[0] / plain[0] - 1), 0x1p-23L);
  EXPECT_THAT(moved, testing::ElementsAre(moved[0], -moved[0], 0.5L, 3, plain[4]));
  Values computed = Values::of(make_stored(DType::f32, {5}, plain)).copied<double>();
  computed.stored_type = DType::f32;
  computed.perturbation = 1;
  EXPECT_EQ(computed.numbers(), moved);
}

}  // namespace
}  // namespace stridewise
