#include <fstream>
#include <limits>

#include <gmock/gmock.h>
#include <stridewise/graph/formats/expression.hpp>
#include <stridewise/graph/formats/onnx.hpp>
#include <stridewise/graph/interpreter.hpp>

namespace stridewise::onnx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
using Texts = std::vector<std::string>;

constexpr Int greatest = std::numeric_limits<Int>::max();

Constant tensor(const std::string& name, DType type, std::vector<Int> shape, const std::vector<Number>& values) {
  return {name, make_stored(type, std::move(shape), values)};
}
Constant scalar(const std::string& name, Int value) { return tensor(name, DType::i64, {}, {Number(value)}); }
Constant list(const std::string& name, const std::vector<Int>& values) {
  return tensor(name, DType::i64, {std::ssize(values)}, {values.begin(), values.end()});
}

/// With the input `x` and the output `y`.
Model model_of(std::vector<Dimension> shape, std::vector<Operation> nodes, std::vector<Constant> constants = {}) {
  return {.opsets = {{"", 18}, {"custom", 1}},
          .graph = {.inputs = {{"x", DType::f32, std::move(shape)}},
                    .outputs = {{"y"}},
                    .nodes = std::move(nodes),
                    .initializers = std::move(constants)}};
}

const Node& result(const Graph& graph) { return graph[graph.outputs.at(0)]; }
std::string shape_of(const Model& model, const ReadOptions& options = {}) {
  return to_string(result(to_graph(model, options)).shape);
}
std::string opaque_name(const Model& model) { return *result(to_graph(model)).arguments.at(0).as<std::string>(); }

Texts constraints(const Graph& graph) {
  Texts texts;
  for (const Requirement& requirement : graph.requirements) texts.push_back(to_string(requirement.condition));
  return texts;
}

std::vector<Number> values_at(const Graph& graph, const Bindings& sizes) {
  return interpret(graph, sizes, make_inputs(graph, sizes, [](const Node&) { return 2; })).outputs.at(0).values;
}

template <class Action>
void expect_error(const Action& action, const std::string& cause) {
  EXPECT_THAT(action, ThrowsMessage<Error>(HasSubstr(cause)));
}

const Operation shape_node{"Shape", {"x"}, {"shape"}};
const Operation first_extent{"Gather", {"shape", "zero"}, {"n"}};

TEST(OnnxSizes, ComputedShapesMakeNoNodes) {
  const Model model = model_of({"B", "S", 12},
                               {{"Shape", {"x"}, {"lead"}, {{"end", 2}}},
                                {"Concat", {"lead", "rest"}, {"target"}, {{"axis", 0}}},
                                {"Reshape", {"x", "target"}, {"y"}}},
                               {list("rest", {-1, 4})});
  const Graph graph = to_graph(model);
  EXPECT_EQ(shape_of(model), "[B, S, 3, 4]");
  EXPECT_EQ(graph.size(), 2U);
  EXPECT_THAT(graph.requirements, IsEmpty());
  EXPECT_EQ(graph.describe(result(graph).place), "node 'y' (Reshape)");
}

TEST(OnnxSizes, ARequirementSimplifiesShapes) {
  const Model model =
      model_of({"S"}, {shape_node, {"Slice", {"table", "start", "shape"}, {"part"}}, {"Add", {"x", "part"}, {"y"}}},
               {tensor("table", DType::f32, {4}, {1, 2, 3, 5}), list("start", {0})});
  EXPECT_EQ(shape_of(model), "[S]");
  EXPECT_THAT(constraints(to_graph(model)), ElementsAre("S <= 4"));
  EXPECT_THAT(constraints(to_graph(model, {.assumptions = {parse_condition("S <= 3")}})), IsEmpty());
  EXPECT_THAT(constraints(to_graph(model, {.fixed = {{"S", 5}}})), ElementsAre("False"));
}

TEST(OnnxSizes, ClosedIndicesBoundTheSizes) {
  const Graph graph = to_graph(model_of(
      {"S"}, {shape_node, first_extent, {"Range", {"zero", "n", "two"}, {"at"}}, {"Gather", {"table", "at"}, {"y"}}},
      {tensor("table", DType::f32, {3}, {1, 7, 5}), scalar("zero", 0), scalar("two", 2)}));
  EXPECT_THAT(values_at(graph, {{"S", 4}}), ElementsAre(1, 5));
  EXPECT_NE(failed_requirement(graph, {{"S", 5}}), nullptr);
  EXPECT_THAT(graph.requirements.at(0).loops, IsEmpty());
}

TEST(OnnxSizes, StoredIndicesAreCheckedByTheirRange) {
  std::vector<Int> squares(300);
  for (Int item = 0; item < 300; ++item) squares[item] = item * item % 7;
  const auto open = [&](Int extent) {
    const std::vector<Operation> nodes{{"Reshape", {"at", "rows"}, {"grid"}}, {"Gather", {"x", "grid"}, {"y"}}};
    return to_graph(model_of({extent}, nodes, {list("at", squares), list("rows", {3, -1})})).requirements.size();
  };
  EXPECT_EQ(open(5), 0U);
  EXPECT_EQ(open(4), 1U);
}

TEST(OnnxSizes, AZeroInAShapeCopiesAnExtent) {
  const Model model = model_of(
      {"B", "S"}, {shape_node, {"Gather", {"shape", "order"}, {"swapped"}}, {"Reshape", {"x", "swapped"}, {"y"}}},
      {list("order", {1, 0})});
  EXPECT_EQ(shape_of(model), "[S, B]");
  EXPECT_EQ(shape_of(model, {.fixed = {{"B", 2}, {"S", 0}}}), "[2, 2]");
  EXPECT_THAT(constraints(to_graph(model, {.fixed = {{"B", 2}, {"S", 0}}})), testing::Contains("False"));
}

TEST(OnnxSizes, IntegersTruncateAndWrap) {
  const auto computed = [](const Operation& last, Int number, Int size) {
    const Model model = model_of({"S"}, {shape_node, first_extent, {"Sub", {"n", "five"}, {"less"}}, last},
                                 {scalar("zero", 0), scalar("five", 5), scalar("number", number)});
    return values_at(to_graph(model), {{"S", size}}).at(0);
  };
  EXPECT_EQ(computed({"Div", {"less", "number"}, {"y"}}, 2, 2), -1);
  EXPECT_EQ(computed({"Div", {"less", "number"}, {"y"}}, -2, 8), -1);
  EXPECT_EQ(computed({"Mod", {"less", "number"}, {"y"}}, 2, 2), 1);
  EXPECT_EQ(computed({"Add", {"n", "number"}, {"y"}}, greatest, 1), Number(-greatest - 1));
  EXPECT_EQ(computed({"Cast", {"n"}, {"y"}, {{"to", code_of(DType::i8)}}}, 0, 130), -126);
}

TEST(OnnxSizes, FloatsThatOnlyComputeSizes) {
  Model model = model_of({"S"},
                         {shape_node,
                          {"Cast", {"shape"}, {"real"}, {{"to", code_of(DType::f32)}}},
                          {"Div", {"real", "divisor"}, {"ratio"}},
                          {"Ceil", {"ratio"}, {"whole"}},
                          {"Cast", {"whole"}, {"count"}, {{"to", code_of(DType::i64)}}},
                          {"ConstantOfShape", {"count"}, {"y"}}},
                         {tensor("divisor", DType::f32, {}, {7})});
  const Graph graph = to_graph(model);
  EXPECT_EQ(values_at(graph, {{"S", 7}}).size(), 1U);
  EXPECT_EQ(values_at(graph, {{"S", 8}}).size(), 2U);
  EXPECT_THAT(graph.premises, testing::Contains(HasSubstr("2^24")));
  model.graph.initializers = {tensor("divisor", DType::f32, {}, {0.7L})};
  EXPECT_TRUE(is_token(result(to_graph(model))));
}

TEST(OnnxSizes, DimensionsBecomeSymbols) {
  const Operation copy{"Identity", {"x"}, {"y"}};
  EXPECT_EQ(shape_of(model_of({"past", "past + 1", {}, "?", "?", -1}, {copy})), "[past, past + 1, x_2, x_3, x_4, x_5]");
  EXPECT_EQ(shape_of(model_of({"a b", "a_b", "a b", "if", "2*k"}, {copy})), "[a_b_, a_b, a_b_, n_if, n_2_k]");
}

TEST(OnnxGraphs, AnInitializerThatIsAnInputIsAnInput) {
  Model model = model_of({1}, {{"Neg", {"x"}, {"y"}}}, {tensor("x", DType::f32, {1}, {3})});
  EXPECT_EQ(to_graph(model).inputs.size(), 1U);
  EXPECT_TRUE(to_graph(model).defaults.contains("x"));
  EXPECT_THAT(to_graph(model, {.defaults_are_constants = true}).inputs, IsEmpty());
  model.ir_version = 3;
  EXPECT_THAT(values_at(to_graph(model), {}), ElementsAre(-3));
}

TEST(OnnxGraphs, OnlyFusedStepsHaveAKernel) {
  const auto kernel = [](const Operation& node) { return result(to_graph(model_of({2, 2}, {node}))).kernel; };
  EXPECT_EQ(kernel({"Gemm", {"x", "x", "x"}, {"y"}}), "Gemm");
  EXPECT_EQ(kernel({"Gemm", {"x", "x", "x"}, {"y"}, {{"beta", 0.0F}}}), "");
  EXPECT_EQ(kernel({"Softmax", {"x"}, {"y"}}), "");
}

TEST(OnnxGraphs, FunctionsAreInlinedWithTheirAttributes) {
  Model model =
      model_of({1}, {{"Scale", {"half"}, {"y"}, {{"by", 3.0F}}, "custom"}, {"Scale", {"x"}, {"half"}, {}, "custom"}});
  const Operation factor{"Constant", {}, {"factor"}, {{"value_float", 0.0F, "by"}}};
  model.functions = {{.domain = "custom",
                      .body = {"Scale", {{"a"}}, {{"b"}}, {factor, {"Mul", {"a", "factor"}, {"b"}}}},
                      .opsets = model.opsets,
                      .defaults = {{"by", 0.5F}}}};
  EXPECT_THAT(values_at(to_graph(from_bytes(to_bytes(model))), {}), ElementsAre(3));
  model.functions[0].body.nodes = {{"Scale", {"a"}, {"b"}, {}, "custom"}};
  expect_error([&] { to_graph(model); }, "in a cycle");
}

Attribute branch(const std::string& name, const std::string& op) {
  return {name, std::make_shared<const Body>(Body{.outputs = {{"inner"}}, .nodes = {{op, {"x"}, {"inner"}}}})};
}

TEST(OnnxGraphs, TheFactsChooseABranch) {
  const Operation choice{"If", {"many"}, {"y"}, {branch("then_branch", "Neg"), branch("else_branch", "Abs")}};
  const Model model = model_of({"S"}, {shape_node, first_extent, {"Greater", {"n", "one"}, {"many"}}, choice},
                               {scalar("zero", 0), scalar("one", 1)});
  EXPECT_TRUE(result(to_graph(model, {.assumptions = {parse_condition("S >= 2")}})).is("negative"));
  EXPECT_TRUE(result(to_graph(model, {.fixed = {{"S", 1}}})).is("abs"));
  const Graph open = to_graph(model);
  EXPECT_THAT(result(open).operands, testing::Contains(open.inputs[0]));
}

TEST(OnnxOpaque, TheNameCoversAllThatTheResultDependsOn) {
  const Operation plain{
      "Odd", {"x", "", "x"}, {"y", "z"}, {{"a", 1}, {"t", list("", {1, 2})}, branch("g", "Neg")}, "custom"};
  const auto name_with = [&](const std::function<void(Operation&, Model&)>& change) {
    Model model = model_of({2}, {plain});
    change(model.graph.nodes[0], model);
    return opaque_name(model);
  };
  const std::string name = opaque_name(model_of({2}, {plain}));
  EXPECT_THAT(name, testing::StartsWith("custom.Odd "));
  EXPECT_EQ(name, name_with([](Operation& node, Model&) { std::swap(node.attributes[0], node.attributes[1]); }));
  EXPECT_NE(name, name_with([](Operation& node, Model&) { node.attributes[0].value = 2; }));
  EXPECT_NE(name, name_with([](Operation& node, Model&) { node.attributes[1].value = list("", {1, 3}); }));
  EXPECT_NE(name, name_with([](Operation& node, Model&) { node.attributes[2] = branch("g", "Abs"); }));
  EXPECT_NE(name, name_with([](Operation& node, Model&) { node.inputs = {"x", "x", ""}; }));
  EXPECT_NE(name, name_with([](Operation& node, Model&) { node.outputs = {"z", "y"}; }));
  EXPECT_NE(name, name_with([](Operation&, Model& model) { model.opsets["custom"] = 2; }));
  EXPECT_NE(name, name_with([](Operation&, Model& model) { model.opsets[""] = 17; }));
}

TEST(OnnxOpaque, RandomOpsNeverEqualEachOther) {
  for (const Operation& node :
       {Operation{"RandomNormalLike", {"x"}, {"y"}, {{"seed", 1.0F}}}, Operation{"Dropout", {"x", "", "yes"}, {"y"}},
        Operation{"Odd", {"x"}, {"y"}, {branch("g", "Bernoulli")}, "custom"}}) {
    const Model model = model_of({2}, {node}, {tensor("yes", DType::boolean, {}, {1})});
    EXPECT_NE(opaque_name(model), opaque_name(model)) << node.op;
  }
}

TEST(OnnxOpaque, NothingIsPassedOver) {
  const auto form = [](const Operation& node) {
    return unsupported_ops(to_graph(model_of({2, 2}, {node, {"Neg", {"t"}, {"y"}}}))).at(0).form;
  };
  EXPECT_EQ(form({"Relu", {"x"}, {"t"}, {{"alpha", 0.5F}}}), "with the attribute 'alpha'");
  EXPECT_EQ(form({"ReduceMean", {"x"}, {"t"}, {{"axes", std::vector<Int>{0}}}}), "with the attribute 'axes'");
  EXPECT_EQ(form({"Softmax", {"x"}, {"t"}, {{"axis", 1.0F}}}), "with an attribute of another type");
  EXPECT_EQ(form({"Add", {"x", "x", "x"}, {"t"}}), "with input 3");
  EXPECT_EQ(form({"Relu", {"x"}, {"t", "u"}}), "with output 2");
}

TEST(OnnxOpaque, ARefusedNodeRequiresNothing) {
  const Model model = model_of({"M", "N"}, {{"MatMul", {"x", "x"}, {"t"}, {{"odd", 1}}}, {"Neg", {"x"}, {"y"}}});
  EXPECT_THAT(to_graph(model).requirements, IsEmpty());
  EXPECT_EQ(shape_of(model), "[M, N]");
}

TEST(OnnxOpaque, DeclaredShapesAreTrustedOnlyOnRequest) {
  Model model = model_of({"S"}, {{"Odd", {"x"}, {"t"}, {}, "custom"}, {"Neg", {"t"}, {"y"}}});
  model.graph.value_info = {{"t", DType::f32, {{"S", 3}}}};
  EXPECT_TRUE(is_token(result(to_graph(model))));
  EXPECT_EQ(unsupported_ops(to_graph(model)).size(), 1U);
  EXPECT_EQ(shape_of(model, {.trust_declared_shapes = true}), "[S, 3]");
  EXPECT_THAT(to_graph(model, {.trust_declared_shapes = true}).premises, ElementsAre(HasSubstr("custom.Odd")));
}

TEST(OnnxFiles, BadGraphsNameTheCause) {
  const auto expect = [](std::vector<Operation> nodes, const std::string& cause) {
    const Model model = model_of({2}, std::move(nodes));
    expect_error([&] { to_graph(model); }, cause);
  };
  expect({{"Neg", {"t"}, {"y"}}, {"Neg", {"y"}, {"t"}}}, "cycle");
  expect({{"Neg", {"missing"}, {"y"}}}, "node 'y' (Neg): 'missing' is no input");
  expect({{"Neg", {"x"}, {"y"}}, {"Abs", {"x"}, {"y"}}}, "two nodes compute 'y'");
  expect({{"Softmax", {"x"}, {"y"}, {{"axis", 1}}}}, "there is no axis 1");
  expect({{"Add", {"x"}, {"y"}}}, "input 2 is missing");
  expect({{"Split", {"x"}, {}, {{"num_outputs", 0}}}}, "no output");
  const Model nameless = model_of({2}, {{"Neg", {"x"}, {"y"}}}, {{"", nullptr}});
  expect_error([&] { to_graph(nameless); }, "an initializer has no name");
}

TEST(OnnxFiles, EveryTruncationIsRefused) {
  Model model = model_of({2}, {{"Add", {"x", "w"}, {"y"}}}, {tensor("w", DType::f16, {2}, {1, 2})});
  model.opsets.erase("custom");
  const std::string bytes = to_bytes(model);
  EXPECT_EQ(to_bytes(from_bytes(bytes)), bytes);
  for (std::size_t length = 0; length < bytes.size(); ++length)
    expect_error([&] { from_bytes(bytes.substr(0, length)); }, "truncated");
}

TEST(OnnxFiles, TheModelsMetadataIsKept) {
  const std::string labels =
      "\x72\x0e\x0a\x06labels\x12\x04"
      "cats";  // One entry of metadata_props
  const std::string bytes = to_bytes(model_of({"S"}, {{"Neg", {"x"}, {"y"}}})) + labels;
  EXPECT_THAT(to_bytes(from_bytes(bytes)), testing::HasSubstr(labels));
}

TEST(OnnxFiles, ExternalDataComesOnlyFromTheFolder) {
  const std::filesystem::path root =
      std::filesystem::path(testing::TempDir()) / ("stridewise-onnx-" + std::to_string(getpid()));
  std::filesystem::create_directories(root / "model");
  for (const char* name : {"outside", "model/data"}) std::ofstream(root / name) << "abcd";
  std::filesystem::create_symlink(root / "outside", root / "model/link");
  const auto field = [](char tag, const std::string& text) {
    return std::string{tag, static_cast<char>(text.size())} + text;
  };
  const auto read = [&](const std::string& location, const std::string& offset) {
    // A TensorProto of type u8[2], with two entries of external data.
    const std::string message = "\x08\x02\x10\x02\x70\x01" +
                                field('\x6a', field('\x0a', "location") + field('\x12', location)) +
                                field('\x6a', field('\x0a', "offset") + field('\x12', offset));
    save(model_of({1}, {}, {{"y", nullptr, {message}}}), root / "model/model.onnx");
    return values_at(to_graph(*load(root / "model/model.onnx")), {});
  };
  EXPECT_THAT(read("data", "1"), ElementsAre('b', 'c'));
  expect_error([&] { read("data", "3"); }, "has 4 bytes");
  expect_error([&] { read("gone", "0"); }, "the data file 'gone' cannot be read");
  for (const char* location : {"../outside", "link", "/outside"})
    expect_error([&] { read(location, "0"); }, "outside the model's folder");
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace stridewise::onnx
