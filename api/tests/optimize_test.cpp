#include <gmock/gmock.h>
#include <stridewise/api/model_plans.hpp>
#include <stridewise/api/optimize.hpp>
#include <stridewise/graph/formats/elements.hpp>
#include <stridewise/graph/formats/npy.hpp>
#include <stridewise/graph/formats/onnx/model.hpp>
#include <stridewise/graph/formats/source.hpp>

namespace stridewise::api {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class ModelFiles : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder); }
  void TearDown() override { fs::remove_all(folder); }

  std::string file(const std::string& name, const std::string& text) {
    write_file(folder / name, {text});
    return folder / name;
  }

  Report optimized(Json request) {
    request["input"] = file("in.sw", "graph g(a: f32[K, M], b: f32[K, N]) {\n  return exp(a.T @ b) * 2\n}\n");
    request["output"] = output;
    return optimize(request);
  }

  fs::path folder = fs::absolute("models in a folder");
  std::string output = folder / "out.sw";
};

TEST_F(ModelFiles, ARuleIsProvedBeforeItRuns) {
  const auto with_rule = [&](const std::string& right) {
    return optimized({{"rules", {file("rules.sw", "rule mine(x: f32[...P]) {\n  x * 2 => " + right + "\n}\n")}}})
        .status;
  };
  EXPECT_EQ(with_rule("x * x"), Status::refuted);
  EXPECT_EQ(with_rule("frobnicate(x)"), Status::unknown);
  EXPECT_FALSE(fs::exists(output));
  EXPECT_EQ(with_rule("x + x"), Status::done);
  EXPECT_THAT(read_source(output).text, testing::AllOf(HasSubstr("add("), HasSubstr("einsum(")));
}

TEST_F(ModelFiles, AResultThatIsNotProvedAsRequiredLeavesTheOldFile) {
  file("out.sw", "old");
  const Report report = optimized(
      {{"require", "bits"}, {"rules", {file("rules.sw", "rule mine(x: f32[...P]) {\n  x * 2 => x * 3 - x\n}\n")}}});
  EXPECT_EQ(report.status, Status::unknown);
  EXPECT_EQ(read_source(output).text, "old");
}

TEST_F(ModelFiles, AnInputIsNeverReplaced) {
  fs::create_symlink(folder / "in.sw", output);
  EXPECT_THROW(optimized({}), Error);
  output = file("rules.sw", "rule mine(x: f32[N]) {\n  x * 2 => x + x\n}\n");
  EXPECT_THROW(optimized({{"rules", {output}}}), Error);
}

TEST_F(ModelFiles, PassesAreSkippedByName) {
  EXPECT_EQ(optimized({}).value["rewrites"].size(), 1);
  EXPECT_EQ(optimized({{"skip", Json::array({"permutes", "layouts"})}}).value["rewrites"].size(), 0);
  EXPECT_THROW(optimized({{"skip", {"permute"}}}), Error);
}

TEST_F(ModelFiles, AModelKeepsItsMetadata) {
  onnx::Model model{.opsets = {{"", 17}}};
  model.graph.inputs = {{"x", DType::f32, {{"N"}}}};
  model.graph.nodes = {{"Relu", {"x"}, {"y"}}};
  model.graph.outputs = {{"y", DType::f32}};
  // Field 14 of a model: the key "k" with the value "v".
  const std::string entry = "\x72\x06\x0a\x01k\x12\x01v";
  output = folder / "out.onnx";
  EXPECT_EQ(optimize({{"input", file("in.onnx", onnx::to_bytes(model) + entry)}, {"output", output}}).status,
            Status::done);
  EXPECT_EQ(fs::file_size(output), onnx::to_bytes(model).size() + entry.size());
}

TEST_F(ModelFiles, ARunTakesItsSizesFromItsInputs) {
  NpyArray x{DType::f64, {2, 3}, std::vector<std::byte>(48), true};
  for (std::size_t position = 0; position < 6; ++position)
    store_element(x.dtype, &x.data[8 * position], static_cast<double>(position));
  write_npy(folder / "x.npy", x);
  const Report report = run_model({{"model", file("gram.sw", "graph g(x: f32[M, K]) {\n  return x @ x.T\n}\n")},
                                   {"inputs", {"x=" + (folder / "x.npy").string()}},
                                   {"save", folder.string()}});
  EXPECT_EQ(report.value["sizes"], Json({{"K", 3}, {"M", 2}}));
  const NpyArray y = read_npy(folder / "output0.npy");
  // The rows of x are [0, 2, 4] and [1, 3, 5].
  EXPECT_EQ(load_element(y.dtype, &y.data[4]), 26);
}

}  // namespace
}  // namespace stridewise::api
