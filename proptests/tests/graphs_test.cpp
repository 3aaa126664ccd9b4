#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <stridewise/proptests/graph_generators.hpp>

namespace stridewise::proptests {
namespace {

RC_GTEST_PROP(Graphs, KeepTheirMeaningWhenSumsAreSwapped, ()) {
  assert_preserves_meaning([](onnx::Model model) {
    for (onnx::Operation& node : model.graph.nodes) {
      if (node.op == "Add") std::swap(node.inputs[0], node.inputs[1]);
    }
    return model;
  });
}

TEST(Graphs, ShrinkToTheNodeThatAPassBreaks) {
  std::size_t nodes = 0;
  const auto forget_permutations = [&](onnx::Model model) {
    for (onnx::Operation& node : model.graph.nodes) {
      if (node.op != "Transpose") continue;
      node.attributes.clear();
      nodes = model.graph.nodes.size();
    }
    return model;
  };
  EXPECT_FALSE(rc::check([&] { assert_preserves_meaning(forget_permutations); }));
  EXPECT_EQ(nodes, 1);
}

}  // namespace
}  // namespace stridewise::proptests
