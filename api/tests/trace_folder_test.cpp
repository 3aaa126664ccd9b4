#include <fmt/core.h>
#include <gmock/gmock.h>
#include <stridewise/api/trace.hpp>
#include <stridewise/graph/formats/npy.hpp>
#include <stridewise/graph/formats/onnx/model.hpp>
#include <stridewise/graph/formats/source.hpp>
#include <unistd.h>

namespace stridewise::api {
namespace {

using onnx::Operation;
using testing::HasSubstr;

class TraceFolder : public testing::Test {
 protected:
  TraceFolder() { std::filesystem::create_directories(folder); }
  ~TraceFolder() override { std::filesystem::remove_all(folder); }

  /// Attention's second matmul, on 3 heads of 4 features.
  void save(const std::string& pass, const std::vector<Operation>& middle, Int axis = -1) const {
    const auto list = [](const std::string& name, const std::vector<Number>& values) {
      return onnx::Constant{name, make_stored(DType::i64, {std::ssize(values)}, values)};
    };
    onnx::Model model{
        .opsets = {{"", 18}},
        .graph = {.inputs = {{"s", DType::f32, {{"batch", 3, 5, 5}}}, {"v", DType::f32, {{"batch", 5, 3, 4}}}},
                  .outputs = {{"y"}},
                  .nodes = {{"Softmax", {"s"}, {"p"}, {{"axis", axis}}, "", "weights"},
                            {"Transpose", {"v"}, {"heads"}, {{"perm", std::vector<Int>{0, 2, 1, 3}}}}},
                  .initializers = {list("to p", {-1, 5, 5}), list("to v", {-1, 5, 4}), list("to y", {-1, 3, 5, 4})}}};
    model.graph.nodes.insert(model.graph.nodes.end(), middle.begin(), middle.end());
    onnx::save(model, folder / (pass + ".onnx"));
  }

  const std::vector<Operation> merged{{"Reshape", {"p", "to p"}, {"p3"}},
                                      {"Reshape", {"heads", "to v"}, {"v3"}},
                                      {"MatMul", {"p3", "v3"}, {"y3"}},
                                      {"Reshape", {"y3", "to y"}, {"y"}}};
  const std::vector<Operation> split{{"MatMul", {"p", "heads"}, {"y"}}};
  const std::filesystem::path folder = testing::TempDir() + fmt::format("stridewise-passes-{}", getpid());
};

TEST_F(TraceFolder, NamesTheFirstPassThatChangesValuesInNaturalOrder) {
  save("8_export", split);
  save("9_merge", merged);
  save("10_fuse", merged, -2);
  save("11_clean", merged, -2);
  const Report report = trace({{"log", folder}, {"save_inputs", folder / "inputs"}, {"report", folder / "page.html"}});
  EXPECT_EQ(report.status, Status::refuted);
  EXPECT_EQ(report.value["first_fault"], 1);
  const Json& steps = report.value["steps"];
  EXPECT_EQ(steps[0]["verdict"], "proved");
  EXPECT_EQ(steps[1]["passes"], Json::array({"10_fuse"}));
  EXPECT_EQ(steps[1]["first_difference"]["after"], "weights");
  EXPECT_EQ(steps[1]["first_difference"]["differences"], Json::array({"axis is -1 before and -2 after"}));
  EXPECT_EQ(steps[2]["verdict"], "proved");
  EXPECT_EQ(read_npy(folder / "inputs/step2/v.npy").shape, (std::vector<Int>{1, 5, 3, 4}));
  EXPECT_THAT(read_source(folder / "page.html").text, HasSubstr("axis is -1 before"));
}

TEST_F(TraceFolder, BlamesOnlyThePassThatAddsAViolation) {
  save("1", merged);
  save("2", split);
  save("3", split);
  const Report report = trace({{"log", folder}});
  EXPECT_EQ(report.status, Status::refuted);
  EXPECT_EQ(report.value["first_fault"], 0);
  const Json& violation = report.value["steps"][0]["violations"].at(0);
  EXPECT_EQ(violation["copied_bytes"], 0);
  EXPECT_EQ(violation["contiguous"]["operands"], Json::array({1}));
  std::filesystem::remove(folder / "1.onnx");
  EXPECT_EQ(trace({{"log", folder}}).status, Status::done);
  std::filesystem::remove(folder / "2.onnx");
  EXPECT_THAT([&] { trace({{"log", folder}}); }, testing::ThrowsMessage<Error>(HasSubstr("two .onnx files or more")));
}

}  // namespace
}  // namespace stridewise::api
