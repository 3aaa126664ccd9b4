#include <fmt/core.h>
#include <gmock/gmock.h>
#include <stridewise/graph/formats/sw.hpp>
#include <stridewise/verifier/model.hpp>

namespace stridewise {
namespace {

enum class Form { plain, transposed, distributed, wrong_side, cancelling };

/// Each layer reads its input three times, so there are 3^layers paths. The layer `special` has its own form.
Graph network(int layers, Form form, int special = -1, Form special_form = Form::plain) {
  Graph graph;
  const auto flip = [&](NodeId x) { return graph.add("transpose", {x}); };
  NodeId x = graph.add_input("x", DType::f32, {2, 2});
  for (int layer = 0; layer < layers; ++layer) {
    const NodeId w = graph.add_input("w" + std::to_string(layer), DType::f32, {2, 2});
    const Form own = layer == special ? special_form : form;
    const NodeId left = own == Form::transposed ? flip(flip(x)) : x;
    const NodeId y = graph.add("matmul", own == Form::wrong_side ? Arguments{w, left} : Arguments{left, w});
    const NodeId gate = graph.add("tanh", {x});
    NodeId sum = own == Form::distributed
                     ? graph.add("add", {graph.add("multiply", {gate, y}), graph.add("multiply", {gate, x})})
                     : graph.add("multiply", {gate, graph.add("add", {y, x})});
    if (own == Form::cancelling) {
      const NodeId root = graph.add("sqrt", {x});
      sum = graph.add("add", {sum, graph.add("subtract", {root, root})});
    }
    x = graph.add("sin", {sum});
  }
  graph.outputs = {x};
  return graph;
}

TEST(Model, ProvesManyLayersWithTheWeakestExactnessOfAny) {
  const Verdict moved = verify_model(network(60, Form::plain), network(60, Form::transposed));
  EXPECT_EQ(moved.kind, Verdict::Kind::proved) << moved.reason;
  EXPECT_EQ(moved.exactness, Exactness::bits);
  const Verdict reordered = verify_model(network(60, Form::plain), network(60, Form::transposed, 7, Form::distributed));
  EXPECT_EQ(reordered.kind, Verdict::Kind::proved) << reordered.reason;
  EXPECT_EQ(reordered.exactness, Exactness::reals);
  EXPECT_THAT(reordered.assumptions, testing::Contains("inputs are finite"));
}

TEST(Model, ADeepGraphOfExactLiteralsIsProvedButNotUpToRounding) {
  const auto deep = [](const std::string& start, const std::string& layer) {
    std::string text = "graph deep(x: f32[N, N], w: f32[N, N]) {\ny0 = " + start + "\n";
    for (int number = 0; number < 40; ++number)
      text += fmt::format("y{0} = tanh(y{1}) + {2}\n", number + 1, number, fmt::format(fmt::runtime(layer), number));
    return read_graph({"deep.sw", text + "return y40\n}"});
  };
  const Graph before = deep("x / 3", "y{} @ w");
  EXPECT_EQ(verify_exactly(before, deep("x / 3", "(w.T @ y{}.T).T")).kind, Verdict::Kind::proved);
  const Graph rounded = deep("x * 0.33333334", "y{} @ w");
  EXPECT_EQ(verify_model(before, rounded).exactness, Exactness::rounded_constants);
  EXPECT_NE(verify_exactly(before, rounded, {.timeout = std::chrono::milliseconds(600)}).kind, Verdict::Kind::proved);
}

TEST(Model, RefutesOneWrongLayerWhereverItIs) {
  for (const int layer : {0, 3, 5}) {
    for (const Form fault : {Form::wrong_side, Form::cancelling}) {
      EXPECT_EQ(verify_model(network(6, Form::plain), network(6, Form::transposed, layer, fault)).kind,
                Verdict::Kind::refuted)
          << layer;
    }
  }
}

TEST(Model, ACutKeepsThatItMayBeInfinite) {
  // Where `any` is infinite, `any - any` is not 0.
  const auto ending = [](Graph graph, bool cancels) {
    const NodeId any = graph.add("opaque", {std::string("f"), graph.outputs, DType::f32, Sizes{2, 2}});
    NodeId x = graph.inputs[0];
    if (cancels) x = graph.add("add", {x, graph.add("subtract", {any, any})});
    graph.outputs = {graph.add("add", {x, any}), any};
    return graph;
  };
  const Graph before = ending(network(6, Form::plain), false);
  const VerifyOptions brief{.timeout = std::chrono::milliseconds(500)};
  EXPECT_EQ(verify_model(before, ending(network(6, Form::transposed), false)).kind, Verdict::Kind::proved);
  EXPECT_EQ(verify_model(before, ending(network(6, Form::transposed), true), brief).kind, Verdict::Kind::unknown);
}

}  // namespace
}  // namespace stridewise
